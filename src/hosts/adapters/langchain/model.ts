/**
 * A LangChain chat model, guarded. LangGraph streams a model's tokens from its callbacks, so the real model runs with
 * none of the run's, and this one reports what may be shown.
 */
import type { CallbackManagerForLLMRun } from "@langchain/core/callbacks/manager";
import { BaseChatModel, type BindToolsInput } from "@langchain/core/language_models/chat_models";
import {
  AIMessage,
  AIMessageChunk,
  type BaseMessage,
  type MessageContent,
  ToolMessage,
} from "@langchain/core/messages";
import { ChatGenerationChunk, type ChatResult } from "@langchain/core/outputs";
import type { Runnable } from "@langchain/core/runnables";
import { callSaid } from "../../../conversation/calls.ts";
import type { Guard, Part } from "../../../conversation/guard.ts";
import type { Turn } from "../../../conversation/turn.ts";
import { MayflowError } from "../../../core/errors.ts";
import { own } from "../../../policy/evaluate.ts";
import { splitSystem } from "../../boundaries/model.ts";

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
  readonly model: Runnable<BaseMessage[], AIMessageChunk>;
  readonly isJson: boolean;
  /** The names of the tools whose arguments are the answer. */
  readonly formats: readonly string[];
}

export const toolName = (tool: unknown): string =>
  String(
    (tool as { name?: string }).name ??
      own(own(tool, "function"), "name") ??
      own(tool, "type") ??
      Object.keys(tool as object)[0],
  );

/** Blocks that repeat a message's tool calls. */
const CALL_BLOCKS = /^(tool_use|tool_call|tool_call_chunk|input_json_delta|function_call|functionCall)$/;

/** A message's text as one, since streaming divides it anyhow, and then its other blocks. */
function contentSaid(message: BaseMessage): unknown[] {
  const blocks = typeof message.content === "string" ? [] : message.content;
  return [message.text, ...blocks.filter(({ type }) => type !== "text" && !CALL_BLOCKS.test(type))];
}

function partsOf(message: BaseMessage): Part[] {
  if (ToolMessage.isInstance(message)) return [{ role: "tool", data: message.content, id: message.tool_call_id }];
  if (!AIMessage.isInstance(message)) return contentSaid(message).map((data) => ({ role: "user", data }));
  const calls = (message.tool_calls ?? []).map(({ id = "", name, args }) => ({
    ...callSaid({ id, tool: name, args }),
    id,
  }));
  return [...contentSaid(message).map((data): Part => ({ role: "assistant", data })), ...calls];
}

function noteOutput(turn: Turn, message: AIMessage | AIMessageChunk): void {
  for (const data of contentSaid(message)) turn.said(data);
  for (const { id = "", name, args } of message.tool_calls ?? []) turn.wrote({ id, tool: name, args });
}

async function mapText(content: MessageContent, show: (text: string) => Promise<string>): Promise<MessageContent> {
  if (typeof content === "string") return content === "" ? content : show(content);
  const blocks = [];
  for (const block of content)
    blocks.push(block.type === "text" ? { ...block, text: await show(String(block.text)) } : block);
  return blocks;
}

const fieldsOf = (message: AIMessage | AIMessageChunk) => {
  const { id, name, additional_kwargs, response_metadata, usage_metadata, tool_calls, invalid_tool_calls } = message;
  return { id, name, additional_kwargs, response_metadata, usage_metadata, tool_calls, invalid_tool_calls };
};

async function guardReply(
  { turn, model, isJson, formats }: Begun,
  messages: BaseMessage[],
  options: Options,
): Promise<AIMessage> {
  const reply = await model.invoke(messages, { ...options, callbacks: [] });
  const content = await mapText(reply.content, (text) => turn.text(isJson).end(text));
  const tool_calls = [];
  for (const call of reply.tool_calls ?? []) {
    const answer = formats.includes(call.name) && (await turn.text(true).end(JSON.stringify(call.args)));
    tool_calls.push(answer ? { ...call, args: JSON.parse(answer) } : call);
    // LangChain repeats it in two messages of its own.
    if (answer) turn.said(answer, "tool");
    if (answer) turn.said(`Returning structured response: ${answer}`);
  }
  const message = new AIMessage({ ...fieldsOf(reply), content, tool_calls } as never);
  noteOutput(turn, message);
  return message;
}

/** A whole message has no chunks of its calls, which would then be lost when chunks are joined. */
function chunkOf(reply: AIMessage | AIMessageChunk, content: MessageContent): AIMessageChunk {
  const tool_call_chunks =
    (reply as AIMessageChunk).tool_call_chunks ??
    reply.tool_calls?.map(({ id, name, args }, index) => ({ id, name, args: JSON.stringify(args), index }));
  return new AIMessageChunk({ ...fieldsOf(reply), tool_call_chunks, content } as never);
}

async function* guardChunks(begun: Begun, messages: BaseMessage[], options: Options): AsyncGenerator<AIMessageChunk> {
  const { turn, model, isJson, formats } = begun;
  if (formats.length > 0) {
    const reply = await guardReply(begun, messages, options);
    return yield chunkOf(reply, reply.content);
  }
  const text = turn.text(isJson);
  let whole: AIMessageChunk | undefined;
  let lastBlock: object | undefined;
  const gathered = (chunk: AIMessageChunk): AIMessageChunk => {
    whole = whole ? whole.concat(chunk) : chunk;
    return chunk;
  };
  for await (const reply of await model.stream(messages, { ...options, callbacks: [] })) {
    const content = await mapText(reply.content, text.push);
    if (typeof content !== "string") lastBlock = content.findLast(({ type }) => type === "text") ?? lastBlock;
    yield gathered(chunkOf(reply, content));
  }
  const rest = await text.end();
  const content = lastBlock ? [{ type: "text", index: own(lastBlock, "index"), text: rest }] : rest;
  if (rest !== "") yield gathered(new AIMessageChunk({ id: whole?.id, content } as never));
  if (whole) noteOutput(turn, whole);
}

export class GuardedChatModel extends BaseChatModel {
  readonly #guard: Guard;
  readonly #model: BaseChatModel & { _getModelInstance?(): Promise<BaseChatModel> };
  readonly #binding: Binding;

  constructor(guard: Guard, model: BaseChatModel, binding: Binding) {
    super({});
    this.#guard = guard;
    this.#model = model;
    this.#binding = binding;
    guard.gives(this);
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
    const { system, rest } = splitSystem(
      messages.map((message) => ({ role: message.type, content: message.content, message })),
    );
    const turn = await this.#guard.begin({
      model: this.#binding.modelName ?? `${ls_provider}/${ls_model_name}`,
      system,
      parts: rest.flatMap(({ message }) => partsOf(message)),
      tools: tools.map(toolName).filter((name) => !formats.includes(name)),
    });
    const offered = tools.filter((tool) => turn.offers(toolName(tool)));
    const bound = tools.length + Object.keys(settings).length > 0 ? model.bindTools?.(offered, settings) : undefined;
    return { turn, model: bound ?? model, isJson: "response_format" in { ...settings, ...options }, formats };
  }

  async _generate(messages: BaseMessage[], options: Options): Promise<ChatResult> {
    const begun = await this.#begin(messages, options);
    const message = await begun.turn.around(() => guardReply(begun, messages, options));
    return { generations: [{ text: message.text, message }] };
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: Options,
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const begun = await this.#begin(messages, options);
    for await (const message of begun.turn.along(guardChunks(begun, messages, options))) {
      const chunk = new ChatGenerationChunk({ text: message.text, message });
      yield chunk;
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
    }
  }
}
