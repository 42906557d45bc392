/**
 * The options of a model's API that only tune the model. Any other might have the provider search, fetch, call a server
 * or add stored text, as `mcp_servers` and `web_search_options` do, so it counts as a tool that the provider runs.
 */
import { isPlain } from "../data/data.ts";
import { isRecord } from "../policy/evaluate.ts";

/** One option has several spellings: `top_p` in an API, `topP` in an SDK. */
const spelling = (name: string): string => name.replace(/[_-]/g, "").toLowerCase();

const SAMPLING = `temperature top_p top_k min_p top_a seed random_seed stop stop_sequences frequency_penalty presence_penalty
  repetition_penalty repeat_penalty logit_bias logprobs top_logprobs max_tokens max_output_tokens max_completion_tokens
  num_ctx num_predict prediction`;
const REASONING = `thinking think thinking_config thinking_budget thinking_level enable_thinking include_thoughts effort
  reasoning reasoning_effort reasoning_summary reasoning_config reasoning_format send_reasoning force_reasoning
  reasoning_effort_update reasoning_mode reasoning_context task_budget`;
const FORMAT = `response_format output_config output_format text verbosity text_verbosity strict strict_json_schema
  strict_schemas structured_outputs structured_output_mode modalities response_modalities audio audio_timestamp
  image_config media_resolution system_message_mode response_schema response_mime_type format
  text_format mid_conversation_system_messages`;
const CALLS = `tool_choice parallel_tool_calls disable_parallel_tool_use max_tool_calls tool_streaming allowed_tools`;
const SERVICE = `stream stream_options include include_usage usage store metadata labels tags user safety_identifier
  safety_settings safe_prompt threshold service_tier speed inference_geo cache_control cache_point prompt_cache_key
  prompt_cache_options prompt_cache_retention truncation context_management keep_alive betas anthropic_beta
  zero_data_retention instructions order only sort`;

const setOf = (...lists: string[]): Set<string> => new Set(lists.join(" ").split(/\s+/).map(spelling));

const HARMLESS = setOf(SAMPLING, REASONING, FORMAT, CALLS, SERVICE);

/** These only hold further options. */
const GROUPS = setOf("extra_body generation_config inference_config additional_model_request_fields options");

/** An option that is switched off, or an empty list of servers, asks for nothing. */
const isUnset = (value: unknown): boolean =>
  value === undefined || value === null || value === false || (Array.isArray(value) && value.length === 0);

/** The names of those options that need a contract. `harmless` has more names, on the host's word. */
export function optionsNeedingContract(options: unknown, harmless: readonly string[] = []): string[] {
  return Object.entries(isRecord(options) ? options : {}).flatMap(([name, value]) => {
    if (isUnset(value) || HARMLESS.has(spelling(name)) || harmless.includes(name)) return [];
    return GROUPS.has(spelling(name)) && isRecord(value) ? optionsNeedingContract(value, harmless) : [name];
  });
}

/** The options without those that a turn does not offer. The very same object if it has none of them. */
export function offeredOptions<T>(options: T, turn: { offers(name: string): boolean }, depth = 6): T {
  if (depth === 0 || !isPlain(options)) return options;
  const entries = Object.entries(options);
  const kept = entries
    .filter(([name]) => turn.offers(name))
    .map(([name, value]) => [name, offeredOptions(value, turn, depth - 1)]);
  const isSame = kept.length === entries.length && kept.every(([, value], i) => value === entries[i]?.[1]);
  return isSame ? options : Object.fromEntries(kept);
}
