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
import { splitSystem } from "../../boundaries/model.ts";
import { own } from "../../policy/evaluate.ts";
import { callSaid } from "../calls.ts";
import type { Guard, Part } from "../guard.ts";
import type { Turn } from "../turn.ts";

type Options = BaseChatModel["ParsedCallOptions"];

interface Binding {
  readonly tools: readonly BindToolsInput[];
  readonly settings: Record<string, unknown>;
}

export const toolName = (tool: unknown): string =>
  String(
    (tool as { name?: string }).name ??
      own(own(tool, "function"), "name") ??
      own(tool, "type") ??
      Object.keys(tool as object)[0],
  );

/** A bare definition is how LangChain asks for structured output. Nothing runs it. */
const isOutputFormat = (tool: unknown): boolean => own(tool, "type") === "function";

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

export class GuardedChatModel extends BaseChatModel {
  readonly #guard: Guard;
  readonly #model: () => Promise<BaseChatModel>;
  readonly #binding: Binding;
  readonly #given: BaseChatModel;

  constructor(guard: Guard, model: BaseChatModel, binding: Binding = { tools: [], settings: {} }) {
    super({});
    this.#guard = guard;
    this.#given = model;
    this.#binding = binding;
    // `initChatModel` gives a stand-in that makes the real model on demand.
    this.#model = async () =>
      (model as { _getModelInstance?(): Promise<BaseChatModel> })._getModelInstance?.() ?? model;
  }

  _llmType(): string {
    return "mayflow";
  }

  override get profile(): BaseChatModel["profile"] {
    return this.#given.profile;
  }

  override bindTools(tools: BindToolsInput[], settings: Record<string, unknown> = {}): GuardedChatModel {
    return new GuardedChatModel(this.#guard, this.#given, { tools, settings });
  }

  async #begin(
    messages: BaseMessage[],
    options: Options,
  ): Promise<[Turn, Runnable<BaseMessage[], AIMessageChunk>, boolean]> {
    const model = await this.#model();
    const { tools, settings } = this.#binding;
    const { ls_provider = model._llmType(), ls_model_name = "" } = model.getLsParams(options);
    const { system, rest } = splitSystem(
      messages.map((message) => ({ role: message.type, content: message.content, message })),
    );
    const turn = await this.#guard.begin({
      model: `${ls_provider}/${ls_model_name}`,
      system,
      parts: rest.flatMap(({ message }) => partsOf(message)),
      tools: [...tools.filter((tool) => !isOutputFormat(tool)), ...((own(options, "tools") ?? []) as unknown[])].map(
        toolName,
      ),
    });
    const offered = tools.filter((tool) => !turn.refused.has(toolName(tool)));
    const bound = tools.length + Object.keys(settings).length > 0 ? model.bindTools?.(offered, settings) : undefined;
    return [turn, bound ?? model, "response_format" in settings || "response_format" in options];
  }

  async _generate(messages: BaseMessage[], options: Options): Promise<ChatResult> {
    const [turn, model, isJson] = await this.#begin(messages, options);
    return turn.around(async () => {
      const reply = await model.invoke(messages, { ...options, callbacks: [] });
      const content = await mapText(reply.content, (text) => turn.text(isJson).end(text));
      const message = new AIMessage({ ...fieldsOf(reply), content } as never);
      noteOutput(turn, message);
      return { generations: [{ text: message.text, message }] };
    });
  }

  override async *_streamResponseChunks(
    messages: BaseMessage[],
    options: Options,
    run?: CallbackManagerForLLMRun,
  ): AsyncGenerator<ChatGenerationChunk> {
    const [turn, model, isJson] = await this.#begin(messages, options);
    for await (const message of turn.along(guardChunks(turn, model, messages, options, isJson))) {
      const chunk = new ChatGenerationChunk({ text: message.text, message });
      yield chunk;
      await run?.handleLLMNewToken(chunk.text, undefined, undefined, undefined, undefined, { chunk });
    }
  }
}

async function* guardChunks(
  turn: Turn,
  model: Runnable<BaseMessage[], AIMessageChunk>,
  messages: BaseMessage[],
  options: Options,
  isJson: boolean,
): AsyncGenerator<AIMessageChunk> {
  const text = turn.text(isJson);
  let whole: AIMessageChunk | undefined;
  let lastBlock: object | undefined;
  const gathered = (chunk: AIMessageChunk): AIMessageChunk => {
    whole = whole ? whole.concat(chunk) : chunk;
    return chunk;
  };
  for await (const reply of await model.stream(messages, { ...options, callbacks: [] })) {
    const content = await mapText(reply.content, text.push);
    lastBlock =
      (typeof content === "string" ? undefined : content.findLast(({ type }) => type === "text")) ?? lastBlock;
    // A model that does not stream gives one whole message, whose calls would be lost when chunks are joined.
    const tool_call_chunks =
      reply.tool_call_chunks ??
      reply.tool_calls?.map(({ id, name, args }, index) => ({ id, name, args: JSON.stringify(args), index }));
    yield gathered(new AIMessageChunk({ ...fieldsOf(reply), tool_call_chunks, content } as never));
  }
  const rest = await text.end();
  const content = lastBlock ? [{ type: "text", index: own(lastBlock, "index"), text: rest }] : rest;
  if (rest !== "") yield gathered(new AIMessageChunk({ id: whole?.id, content } as never));
  if (whole) noteOutput(turn, whole);
}
