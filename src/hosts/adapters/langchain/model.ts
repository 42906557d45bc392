/**
 * A LangChain chat model, guarded. LangGraph streams a model's tokens from its callbacks, so the real model runs with
 * none of the run's, and this one reports what may be shown.
 */

import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import { BaseChatModel, type BindToolsInput } from "@langchain/core/language_models/chat_models";
import { AIMessage, AIMessageChunk, type BaseMessage, HumanMessage, ToolMessage } from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult } from "@langchain/core/outputs";
import { AsyncLocalStorageProviderSingleton as Running } from "@langchain/core/singletons";
import type { ForkStep } from "../../../conversation/fork.ts";
import { offeredOptions, optionsNeedingContract } from "../../../conversation/provider-options.ts";
import { Reply } from "../../../conversation/reply.ts";
import type { Turn } from "../../../conversation/turn.ts";
import { MayflowError } from "../../../core/errors.ts";
import { own } from "../../../policy/evaluate.ts";
import type { Guard } from "../guard.ts";
import { codec, fieldsWith, messageOf, remember, restored, shownFields } from "./messages.ts";

type Options = BaseChatModel["ParsedCallOptions"];

interface Binding {
  readonly modelName?: string;
  readonly tools?: readonly BindToolsInput[];
  readonly settings?: Record<string, unknown>;
  /** LangChain asks for structured output by a bare definition of a tool, which nothing runs. */
  readonly structured?: boolean;
}

interface Begun {
  readonly turn: Turn;
  invoke(): Promise<AIMessageChunk>;
  stream(): Promise<AsyncIterable<AIMessageChunk>>;
  readonly isJson: boolean;
  /** The names of the tools whose arguments are the answer. */
  readonly formats: readonly string[];
}

/** On each call of a real model that a guarded one makes. */
export const GUARDED_TAG = "mayflow";

/** What LangChain and LangGraph put among a call's options for themselves. */
const NOT_OPTIONS = new Set(
  `model messages signal timeout callbacks tags metadata configurable context store writer interrupt control heartbeat
  executionInfo serverInfo durability streamMode subgraphs recursionLimit maxConcurrency maxRetries runId runName
  promptIndex encoding version outputVersion streamUsage ls_structured_output_format headers n`.split(/\s+/),
);

const providersOptions = (options: unknown): object =>
  Object.fromEntries(Object.entries(options ?? {}).filter(([name]) => !NOT_OPTIONS.has(name)));

export const toolName = (tool: unknown): string =>
  String(
    (tool as { name?: string }).name ??
      own(own(tool, "function"), "name") ??
      own(tool, "type") ??
      Object.keys(tool as object)[0],
  );

async function shownReply({ turn, invoke, isJson, formats }: Omit<Begun, "stream">): Promise<AIMessage> {
  const fields = await shownFields(turn, new Reply(turn, codec(false), isJson), await invoke());
  const tool_calls = [];
  for (const call of fields.tool_calls ?? []) {
    const answer = formats.includes(call.name) && (await turn.text(true).end(JSON.stringify(call.args)));
    tool_calls.push(answer ? { ...call, args: JSON.parse(answer) } : call);
    // LangChain repeats it in two messages of its own.
    if (answer) turn.said(answer, "tool");
    if (answer) turn.said(`Returning structured response: ${answer}`);
  }
  const message = new AIMessage({ ...fields, tool_calls } as never);
  remember(turn, message);
  return message;
}

/** A whole message has no chunks of its calls, which would then be lost when chunks are joined. */
function chunkOf(message: AIMessage | AIMessageChunk, fields: object): AIMessageChunk {
  const tool_call_chunks =
    (message as AIMessageChunk).tool_call_chunks ??
    message.tool_calls?.map(({ id, name, args }, index) => ({ id, name, args: JSON.stringify(args), index }));
  return new AIMessageChunk({ ...fields, tool_call_chunks } as never);
}

async function* shownChunks(begun: Begun): AsyncGenerator<AIMessageChunk> {
  const { turn, stream, isJson, formats } = begun;
  if (formats.length > 0) {
    const message = await shownReply(begun);
    return yield chunkOf(message, message.lc_kwargs);
  }
  const reply = new Reply(turn, codec(true), isJson);
  let whole: AIMessageChunk | undefined;
  const gathered = (chunk: AIMessageChunk): AIMessageChunk => {
    whole = whole ? whole.concat(chunk) : chunk;
    return chunk;
  };
  for await (const chunk of await stream()) yield gathered(chunkOf(chunk, await shownFields(turn, reply, chunk)));
  for (const rest of await reply.close())
    yield gathered(new AIMessageChunk({ id: whole?.id, ...fieldsWith([rest]) } as never));
  if (whole) remember(turn, whole);
}

function childOf(invoke: (messages: BaseMessage[]) => Promise<AIMessageChunk>, messages: BaseMessage[]): ForkStep {
  return async (input, turn) => {
    if (typeof input === "string") messages.push(new HumanMessage(input));
    else
      for (const { id, tool: name, text } of input)
        messages.push(new ToolMessage({ name, tool_call_id: id, content: text }));
    const reply = await invoke([...messages]);
    messages.push(reply);
    return shownReply({ turn, invoke: async () => reply, isJson: false, formats: [] });
  };
}

/** What would force a child to call a tool, or to answer in the parent's format. */
const FORCING = /^(tool_choice|response_format|outputConfig|responseSchema|ls_structured_output_format)$/;

export class GuardedChatModel extends BaseChatModel {
  readonly #guard: Guard;
  readonly #model: BaseChatModel & { _getModelInstance?(): Promise<BaseChatModel> };
  readonly #binding: Binding;

  constructor(guard: Guard, model: BaseChatModel, binding: Binding) {
    super({ tags: [GUARDED_TAG] });
    this.#guard = guard;
    this.#model = model;
    this.#binding = binding;
    guard.markGuarded(this);
  }

  _llmType(): string {
    return "mayflow";
  }

  override get profile(): BaseChatModel["profile"] {
    return this.#model.profile;
  }

  override bindTools(tools: BindToolsInput[], settings?: Record<string, unknown>): GuardedChatModel {
    return new GuardedChatModel(this.#guard, this.#model, { ...this.#binding, tools, settings });
  }

  override withStructuredOutput(...args: unknown[]): never {
    const structured = new GuardedChatModel(this.#guard, this.#model, {
      modelName: this.#binding.modelName,
      structured: true,
    });
    return Reflect.apply(super.withStructuredOutput, structured, args) as never;
  }

  async #begin(messages: BaseMessage[], options: Options): Promise<Begun> {
    // `initChatModel` gives a stand-in that makes the real model on demand.
    const model = (await this.#model._getModelInstance?.()) ?? this.#model;
    const { tools = [], settings = {}, structured } = this.#binding;
    const formats = structured ? tools.filter((tool) => own(tool, "type") === "function").map(toolName) : [];
    if ("tools" in options) throw new MayflowError("misuse", "Give a guarded model its tools with bindTools().");
    const { ls_provider = model._llmType(), ls_model_name = "" } = model.getLsParams(options);
    const built = [model.invocationParams({}), own(model, "modelKwargs"), own(model, "invocationKwargs")].map(
      providersOptions,
    );
    const bind = (turn: Pick<Turn, "offers">) => {
      const cure = "Give that option with the call or with bindTools(), where mayflow can leave it out.";
      if (!built.flatMap((each) => optionsNeedingContract(each)).every((name) => turn.offers(name)))
        throw new MayflowError(
          "unguarded_tool",
          `The model was built with an option that it may not use here. ${cure}`,
        );
      const offered = tools.filter((tool) => turn.offers(toolName(tool)));
      const needsBinding = tools.length + Object.keys(settings).length > 0;
      const bound = (needsBinding && model.bindTools?.(offered, offeredOptions(settings, turn))) || model;
      const config = { ...offeredOptions(options, turn), callbacks: [], tags: [GUARDED_TAG] } as Options;
      return { invoke: (given = sent) => bound.invoke(given, config), stream: () => bound.stream(sent, config) };
    };
    const sent = messages.map(restored);
    const turn = await this.#guard.begin({
      model: this.#binding.modelName ?? `${ls_provider}/${ls_model_name}`,
      messages: messages.map(messageOf),
      tools: tools.map(toolName).filter((name) => !formats.includes(name)),
      options: [providersOptions(settings), providersOptions(options), ...built],
      run: Running.getRunnableConfig()?.control,
      fork(child) {
        const offers = (name: string): boolean => child.offers(name) && !formats.includes(name) && !FORCING.test(name);
        return childOf((given) => bind({ offers }).invoke(given), [...sent]);
      },
    });
    const isJson = "response_format" in { ...settings, ...options };
    return { turn, invoke: () => bind(turn).invoke(), stream: () => bind(turn).stream(), isJson, formats };
  }

  async _generate(messages: BaseMessage[], options: Options): Promise<ChatResult> {
    const begun = await this.#begin(messages, options);
    const message = await begun.turn.around(() => shownReply(begun));
    return { generations: [{ text: message.text, message }] };
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: Options,
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const begun = await this.#begin(messages, options);
    for await (const message of begun.turn.along(shownChunks(begun))) {
      const chunk = new ChatGenerationChunk({ text: message.text, message });
      yield chunk;
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
    }
  }
}
