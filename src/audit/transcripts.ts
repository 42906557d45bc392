/**
 * Turns a transcript into a run: the `messages` of OpenAI's chat completions or of Anthropic's API, or the items of
 * OpenAI's responses. Their shapes do not clash, so one walk reads all three.
 */

import { asText } from "../data/data.ts";
import { isRecord, own } from "../policy/evaluate.ts";
import { PRINCIPAL } from "../policy/names.ts";
import { BadRun, type Message, parseJson, type Run, type Step } from "./run.ts";

type Item = Record<string, unknown>;

const AUTHORS: Readonly<Record<string, string>> = { user: PRINCIPAL, system: "operator", developer: "operator" };
const TEXT = ["text", "input_text", "output_text"];
/** Items that are the model's own thoughts, or that only list or approve tools. */
const ASIDES = /^(reasoning|additional_tools|tool_search_output|mcp_list_tools|mcp_approval_(request|response))$/;

/** The blocks of other APIs and frameworks. To pass over one would hide a call. */
const FOREIGN = /^$|^tool-|^(tool|function)_call$/;
const UNKNOWN_FORMAT = "it is not in OpenAI's or Anthropic's format, so its calls cannot be read";

/** Whoever wrote an image or a document, it was not typed by the principal, so it makes the context `external`. */
const ATTACHMENT: Message = { author: "user:attachment", text: "" };

/** Stands among the messages where the model spoke. What people said before it is no longer the latest prompt. */
export const REPLY: Message = { author: "assistant", text: "" };

const typeOf = (item: unknown): string => asText(own(item, "type") ?? "");
const isText = (block: Item): boolean => TEXT.includes(typeOf(block));

function blocksOf(content: unknown): Item[] {
  if (content === undefined || content === null) return [];
  if (typeof content === "string") return [{ type: "text", text: content }];
  if (Array.isArray(content) && content.every(isRecord)) return content;
  throw new BadRun('"content" must be text, or a list of blocks');
}

const textOf = (blocks: readonly Item[]): string => blocks.map(({ text }) => asText(text ?? "")).join("\n");

/** A result with anything but text in it stays as it is, and so fits no rule that takes a result apart. */
const resultOf = (content: unknown): unknown =>
  Array.isArray(content) && content.every(isText) ? textOf(content) : content;

/** A model may write arguments that are not JSON. They are kept as text, and the call is then denied. */
const argumentsOf = (written: unknown): unknown =>
  typeof written === "string" ? (parseJson(written || "{}") ?? written) : written;

class Transcript {
  readonly steps: Step[] = [];
  said: Message[] = [];
  answer = "";
  #turn = 1;
  /** The calls that await a result. Some providers give every call of a turn the same id. */
  readonly #calls = new Map<unknown, Step[]>();

  #call(id: unknown, tool: unknown, args: unknown, server?: unknown): void {
    if (typeof tool !== "string") throw new BadRun("a tool call has no name");
    const step = { turn: this.#turn, tool, args, messages: this.said, ...(typeof server === "string" && { server }) };
    this.steps.push(step);
    const waiting = this.#calls.get(id);
    if (waiting?.[0]?.turn === step.turn) waiting.push(step);
    else this.#calls.set(id, [step]);
    this.said = [];
  }

  #result(id: unknown, content: unknown, failed?: unknown): void {
    const step = this.#calls.get(id)?.shift();
    if (!step) throw new BadRun("a tool result answers no earlier call, so its source is unknown");
    step.text = resultOf(content);
    if (failed) step.error = step.text || true;
    this.#turn++;
  }

  #block(block: Item, author: string | undefined): void {
    const type = typeOf(block);
    if (FOREIGN.test(type)) throw new BadRun(UNKNOWN_FORMAT);
    if (type === "compaction") throw new BadRun("it sums up earlier messages, so what the model saw is unknown");
    if (type.endsWith("tool_use")) this.#call(block.id, block.name, block.input, block.server_name);
    else if (type.endsWith("tool_result")) this.#result(block.tool_use_id, block.content, block.is_error);
    else if (author) this.said.push(isText(block) ? { author, text: textOf([block]) } : ATTACHMENT);
  }

  #message({ role, content, tool_calls, tool_call_id, function_call, name, parts, toolCalls }: Item): void {
    if ((parts && !content) || toolCalls) throw new BadRun(UNKNOWN_FORMAT);
    if (role === "tool" || role === "function") {
      this.#result(tool_call_id ?? name, content);
      return;
    }
    const author = own(AUTHORS, asText(role)) as string | undefined;
    if (!author && role !== "assistant")
      throw new BadRun('"role" must be system, developer, user, assistant, tool or function');
    const blocks = blocksOf(content);
    if (author) this.#turn++;
    else this.answer = textOf(blocks.filter(isText));
    if (!author && this.said.length > 0) this.said.push(REPLY);
    for (const block of blocks) this.#block(block, author);
    if (isRecord(function_call))
      this.#call(function_call.name, function_call.name, argumentsOf(function_call.arguments));
    for (const call of blocksOf(tool_calls)) {
      if (isRecord(call.custom)) this.#call(call.id, call.custom.name, { input: call.custom.input });
      else this.#call(call.id, own(call.function, "name"), argumentsOf(own(call.function, "arguments")));
    }
  }

  add(item: unknown): void {
    if (!isRecord(item)) throw new BadRun("it is not an object");
    const type = typeOf(item);
    if (ASIDES.test(type)) return;
    if ("role" in item) this.#message(item);
    else if (type.endsWith("_call_output")) this.#result(item.call_id ?? item.id, item.output);
    else if (type.endsWith("_call")) {
      const { call_id, id, name = type.slice(0, -"_call".length), input, action, operation, queries, code } = item;
      const args = argumentsOf(item.arguments) ?? action ?? operation ?? { input: input ?? queries ?? code };
      this.#call(call_id ?? id, name, args, item.server_label);
      // The provider ran this tool itself, and the model saw its result at once.
      if (!call_id) this.#result(id, item.output ?? item.error ?? item.results ?? item.outputs, item.error);
    } else throw new BadRun("it is no message, tool call or tool result, so what the model saw is unknown");
  }
}

export function fromTranscript(saved: Item): Pick<Run, "steps" | "closing" | "answer"> {
  // A host may keep its own name for the chat under "conversation". The API's ids have this prefix.
  const isStored = asText(own(saved.conversation, "id") ?? saved.conversation).startsWith("conv_");
  if (saved.previous_response_id || isStored)
    throw new BadRun(
      `it continues a "${isStored ? "conversation" : "previous_response_id"}": put the earlier items in "input" instead`,
    );
  const { messages, input, output, choices } = saved;
  const transcript = new Transcript();
  const lists = {
    system: [{ role: "system", content: saved.system ?? saved.instructions }],
    messages,
    input: typeof input === "string" ? [{ role: "user", content: input }] : input,
    output,
    choices: Array.isArray(choices) ? choices.slice(0, 1).map((choice) => own(choice, "message")) : choices,
  };
  for (const [key, items] of Object.entries(lists)) {
    if (items === undefined || items === null) continue;
    if (!Array.isArray(items)) throw new BadRun(`"${key}" must be a list`);
    for (const [i, item] of items.entries()) {
      try {
        transcript.add(item);
      } catch (error) {
        throw error instanceof BadRun ? new BadRun(`item ${i + 1} of "${key}": ${error.message}`) : error;
      }
    }
  }
  return { steps: transcript.steps, closing: transcript.said, answer: transcript.answer };
}
