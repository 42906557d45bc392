/** The codec for a model of the OpenAI Agents SDK. */

import type { AgentInputItem, Model, ModelRequest, ModelSettings, ResponseStreamEvent } from "@openai/agents";
import type { ForkStep } from "../../../conversation/fork.ts";
import { type Codec, type Message, type Part, parseArgs } from "../../../conversation/parts.ts";
import { offeredOptions } from "../../../conversation/provider-options.ts";
import { Reply } from "../../../conversation/reply.ts";
import { roleOf } from "../../../conversation/request.ts";
import type { Turn } from "../../../conversation/turn.ts";
import { own } from "../../../policy/evaluate.ts";
import type { Guard } from "../guard.ts";
import { asideParts, asidesIn, withCitable } from "../metadata.ts";
import { currentRun } from "./runner.ts";

/** An item, a part of its content, or an event: as much as is read here. */
interface Piece {
  readonly type?: string;
  readonly role?: string;
  readonly text?: string;
  readonly refusal?: string;
  readonly delta?: string;
  readonly itemId?: string;
  readonly callId?: string;
  readonly name?: string;
  readonly arguments?: string;
  readonly output?: unknown;
  readonly image?: unknown;
  readonly content?: string | readonly Piece[];
  readonly rawContent?: readonly Piece[];
  readonly providerData?: Readonly<Record<string, unknown>>;
}

/** The SDK's words for a call that a person refused. */
const REJECTED = "Tool execution was not approved.";

/** Reasoning, and the calls and results of the tools that are not functions. */
const OPAQUE = /^(reasoning|compaction|program(_output)?|(hosted_tool|tool_search|computer|shell|apply_patch)_\w+)$/;
const OPAQUE_FIELDS = ["content", "rawContent", "arguments", "output", "action"];

function partOf(piece: Piece): Part {
  const { type = "", callId: id = "", name: tool = "", output } = piece;
  if (/^(input_text|output_text|refusal)$/.test(type))
    return { kind: "text", text: piece[type === "refusal" ? type : "text"] ?? "" };
  if (type === "function_call") return { kind: "call", id, tool, args: parseArgs(piece.arguments ?? "") };
  if (type === "function_call_result") {
    const value = own(output, "type") === "text" ? own(output, "text") : output;
    return { kind: "result", id, value: value === REJECTED ? "" : value };
  }
  if (/^(input_image|input_file|image|audio)$/.test(type)) return { kind: "media", data: piece };
  if (OPAQUE.test(type)) return { kind: "opaque", data: OPAQUE_FIELDS.map((key) => own(piece, key) ?? null) };
  return { kind: "unknown", data: piece };
}

const CODEC: Codec<Piece> = {
  decode(piece) {
    const { type, itemId: block = "", delta: text = "", image } = piece;
    if (type === "output_text_delta") return { kind: "delta", of: "text", block, text };
    if (type === "response_started") return { kind: "signal" };
    // A provider's raw event repeats the text as the model wrote it, and never comes back.
    if (type === "model") return { kind: "unknown", data: undefined };
    if (type === "input_text" || type === "reasoning_text") return { kind: "reasoning", text: piece.text ?? "" };
    return typeof image === "string" && /^\s*https?:/i.test(image) ? { kind: "link", url: image } : partOf(piece);
  },
  withText: (piece, text) => ({
    ...piece,
    [piece.type === "refusal" ? "refusal" : piece.type === "output_text_delta" ? "delta" : "text"]: text,
  }),
  withOriginal: (piece, original) => ({ ...piece, providerData: { ...piece.providerData, mayflow: original } }),
};

function restoredText(piece: Piece): Piece {
  const { mayflow, ...rest } = piece.providerData ?? {};
  if (mayflow === undefined) return piece;
  return { ...piece, text: String(mayflow), providerData: Object.keys(rest).length > 0 ? rest : undefined };
}

function restored(item: Piece): Piece {
  if (item.type !== "reasoning" || !Array.isArray(item.content)) return item;
  return { ...item, content: item.content.map(restoredText), rawContent: item.rawContent?.map(restoredText) };
}

const asidesOf = ({ output, ...item }: Piece): string[] =>
  asidesIn(
    OPAQUE.test(item.type ?? "") ? item : [item, item.content, output].flat().map((each) => own(each, "providerData")),
  );

function messageOf(item: Piece): Message {
  const { type = "message", role, content = [], callId, name } = item;
  const texts = typeof content === "string" ? [{ type: "input_text", text: content }] : content;
  const asides = asideParts([asidesOf(item), { callId, name }]);
  if (type !== "message" || role === undefined) return { role: "assistant", parts: [partOf(item), ...asides] };
  return { role: roleOf(role), parts: [...texts.map(partOf), ...asides] };
}

const itemsOf = (input: ModelRequest["input"]): Piece[] =>
  typeof input === "string" ? [{ role: "user", content: input }] : (input as Piece[]);

const offeredIn = (request: ModelRequest, turn: Pick<Turn, "offers">): ModelRequest => ({
  ...request,
  tools: request.tools.filter((tool) => turn.offers(tool.name)),
  modelSettings: offeredOptions(request.modelSettings, turn),
  conversationId: turn.offers("conversationId") ? request.conversationId : undefined,
  prompt: turn.offers("prompt") ? request.prompt : undefined,
});

type Generate = (request: ModelRequest) => Promise<readonly unknown[]>;

function childOf(generate: Generate, parent: ModelRequest, input: Piece[]): ForkStep {
  const modelSettings = { ...parent.modelSettings, toolChoice: undefined };
  const request = { ...parent, modelSettings, outputType: "text", tracing: false } as const;
  return async (added, turn) => {
    if (typeof added === "string") input.push({ role: "user", content: added });
    else {
      const result = { type: "function_call_result", status: "completed" };
      for (const { id, tool, text } of added)
        input.push({ ...result, callId: id, name: tool, output: { type: "text", text } });
    }
    const output = (await generate({ ...request, handoffs: [], input: [...input] as AgentInputItem[] })) as Piece[];
    input.push(...output);
    return shownItems(turn, new Reply(turn, CODEC), output);
  };
}

async function begin(guard: Guard, model: string, generate: Generate, given: ModelRequest) {
  const { systemInstructions = "", previousResponseId, conversationId, prompt, modelSettings } = given;
  const input = typeof given.input === "string" ? given.input : itemsOf(given.input).map(restored);
  const request = { ...given, input } as ModelRequest;
  const items = itemsOf(request.input);
  const { providerOptions = {}, ...providerData } = modelSettings.providerData ?? {};
  const turn = await guard.begin({
    model,
    messages: [{ role: "system", content: systemInstructions }, ...items].map(messageOf),
    tools: request.tools.map((tool) => tool.name),
    options: [{ previousResponseId, conversationId, prompt }, providerData, ...Object.values(providerOptions)],
    run: currentRun(),
    // A child stays out of the provider's conversation, without which the latest items make no sense.
    fork: (child) => childOf(generate, offeredIn(request, child), conversationId ? [] : [...items]),
  });
  return { turn, request: offeredIn(request, turn) };
}

async function streamedOutput(events: AsyncIterable<ResponseStreamEvent>): Promise<readonly unknown[]> {
  for await (const event of events) if (event.type === "response_done") return event.response.output;
  return [];
}

async function shownItems<T>(turn: Turn, reply: Reply<Piece>, items: readonly T[]): Promise<T[]> {
  const shownContent = async (content: readonly Piece[]): Promise<Piece[]> => {
    const shown = [];
    for (const piece of await reply.passAll(content)) {
      const annotations = await turn.citable(piece.providerData?.annotations);
      const fields = annotations ? { ...piece.providerData, annotations } : piece.providerData;
      shown.push(fields ? { ...piece, providerData: await withCitable(turn, fields) } : piece);
    }
    return shown;
  };
  const shown: Piece[] = [];
  for (const item of items as readonly Piece[]) {
    const { type, role, content, rawContent } = item;
    for (const aside of asidesOf(item)) turn.said(aside, "tool");
    if (type === "hosted_tool_call") await turn.providerLookedOutside(String(item.name));
    if (role !== "assistant" && (await reply.pass(item)).length === 0) continue;
    shown.push({
      ...item,
      ...(Array.isArray(content) && { content: await shownContent(content) }),
      ...(rawContent && { rawContent: await shownContent(rawContent) }),
    });
  }
  return shown as T[];
}

async function* shownEvents(turn: Turn, reply: Reply<Piece>, events: AsyncIterable<ResponseStreamEvent>) {
  for await (const event of events) {
    const shown = event.type === "response_done" ? await reply.close() : await reply.pass(event);
    yield* shown.filter(({ delta }) => delta !== "") as ResponseStreamEvent[];
    if (event.type !== "response_done") continue;
    turn.storedAs(event.response.id);
    yield { ...event, response: { ...event.response, output: await shownItems(turn, reply, event.response.output) } };
  }
}

/** The SDK chooses default settings by the model's name, which a guarded model no longer shows. */
function withDefaults(request: ModelRequest, { reasoning, text }: ModelSettings): ModelRequest {
  const given = request.modelSettings;
  const modelSettings = {
    ...given,
    ...(reasoning && { reasoning: { ...reasoning, ...given.reasoning } }),
    ...(text && { text: { ...text, ...given.text } }),
  };
  return { ...request, modelSettings };
}

/** `find` gives the real model for the run that is under way, and its name in the policy. */
export function guardModel(guard: Guard, defaults: ModelSettings, find: () => Promise<[Model, string]>): Model {
  let latest: Model | undefined;
  async function start(given: ModelRequest, streams: boolean) {
    const [model, name] = await find();
    latest = model;
    const generate: Generate = async (each) =>
      streams ? streamedOutput(model.getStreamedResponse(each)) : (await model.getResponse(each)).output;
    const { turn, request } = await begin(guard, name, generate, withDefaults(given, defaults));
    return { model, turn, request, reply: new Reply(turn, CODEC, request.outputType !== "text") };
  }
  return {
    async getResponse(given) {
      const { model, turn, request, reply } = await start(given, false);
      return turn.around(async () => {
        const response = await model.getResponse(request);
        turn.storedAs(response.responseId);
        return { ...response, output: await shownItems(turn, reply, response.output) };
      });
    },
    async *getStreamedResponse(given) {
      const { model, turn, request, reply } = await start(given, true);
      yield* turn.along(shownEvents(turn, reply, model.getStreamedResponse(request)));
    },
    getRetryAdvice: (failure) => latest?.getRetryAdvice?.(failure),
  };
}
