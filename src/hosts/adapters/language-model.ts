/** The codec for a language model of the AI SDK's specification (versions 2 to 4), which Mastra's models follow too. */
import type { ForkStep } from "../../conversation/fork.ts";
import { type Codec, type Message, type Part, parseArgs, type StreamPart } from "../../conversation/parts.ts";
import { offeredOptions } from "../../conversation/provider-options.ts";
import { Reply } from "../../conversation/reply.ts";
import { roleOf } from "../../conversation/request.ts";
import type { Turn } from "../../conversation/turn.ts";
import { RefusalError } from "../../explain/refused.ts";
import { collect } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import type { Guard } from "./guard.ts";
import { asideParts, asidesIn } from "./metadata.ts";

type Metadata = Record<string, Record<string, unknown> | undefined>;

/** A part of a prompt, a result or a stream: as much as is read here. */
interface Piece {
  readonly type: string;
  readonly id?: string;
  readonly text?: string;
  readonly delta?: string;
  readonly url?: string;
  readonly citations?: unknown;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: unknown;
  readonly providerExecuted?: boolean;
  readonly result?: unknown;
  readonly reason?: string;
  readonly output?: { readonly type: string; readonly value?: unknown; readonly reason?: string };
  readonly data?: unknown;
  readonly providerOptions?: Metadata;
  readonly providerMetadata?: Metadata;
}

interface Prompted {
  readonly role: string;
  readonly content: string | readonly Piece[];
  readonly providerOptions?: Metadata;
}

interface Params {
  readonly prompt: readonly Prompted[];
  readonly tools?: readonly { readonly name: string }[];
  readonly responseFormat?: { readonly type: string };
  readonly providerOptions?: Metadata;
}

interface Generated {
  readonly content?: readonly Piece[];
  readonly structuredOutputText?: string;
  readonly response?: { readonly id?: string };
  readonly stream?: ReadableStream<Piece>;
}

interface LanguageModel {
  readonly provider: string;
  readonly modelId: string;
  doGenerate(params: Params): PromiseLike<Generated>;
  doStream(params: Params): PromiseLike<Generated>;
}

/** What Mastra writes for a call that a person refused, and the SDK's UI for any error. They say nothing of anyone's. */
const STOCK_RESULTS: readonly unknown[] = ["Tool call was not approved by the user", "An error occurred."];

const SIGNALS = /^(stream-start|(text|reasoning)-start|tool-input-(start|delta|end)|tool-approval-request|ping|error)$/;

/** A part reads the same in a reply and in a later prompt, so that history recognises it. */
function partOf(piece: Piece): Part {
  const { type, text = "", toolCallId: id = "", toolName: tool = "", output } = piece;
  if (type === "text" || type === "reasoning") return { kind: type, text };
  if (type === "tool-call") return { kind: "call", id, tool, args: piece.input, byProvider: piece.providerExecuted };
  if (type === "tool-result") {
    const value = output ? output[output.type === "execution-denied" ? "reason" : "value"] : piece.result;
    return { kind: "result", id, value: STOCK_RESULTS.includes(value) ? "" : value };
  }
  if (type === "tool-approval-response") return { kind: "text", text: piece.reason ?? "" };
  // Some forms of a file's content have no JSON of their own.
  if (type === "file" || type === "reasoning-file") return { kind: "media", data: JSON.stringify(piece.data) };
  if (type === "custom") return { kind: "opaque", data: piece.providerOptions ?? piece.providerMetadata };
  return { kind: "unknown", data: piece };
}

const withParsedInput = (piece: Piece): Piece =>
  typeof piece.input === "string" ? { ...piece, input: parseArgs(piece.input) } : piece;

function decode(piece: Piece): Part | StreamPart {
  const { type, id, delta: text = "" } = piece;
  const [, of, phase] = /^(text|reasoning)-(delta|end)$/.exec(type) ?? [];
  if (of === "text" || of === "reasoning")
    return phase === "end" ? { kind: "end", block: `${of} ${id}` } : { kind: "delta", of, block: `${of} ${id}`, text };
  if (type === "finish") return { kind: "end" };
  const url = type === "source" ? piece.url : own(piece.data, "url");
  if (url !== undefined) return { kind: "link", url: String(url) };
  if (type === "source" || type === "response-metadata" || SIGNALS.test(type)) return { kind: "signal" };
  return partOf(withParsedInput(piece));
}

/** A block's last metadata replaces the earlier, which may hold the signature. So the original goes in beside that. */
function codec(): Codec<Piece> {
  const metadata = new Map<string | undefined, Metadata>();
  return {
    decode(piece) {
      if (piece.providerMetadata && piece.type.startsWith("reasoning-")) metadata.set(piece.id, piece.providerMetadata);
      return decode(piece);
    },
    withText: (piece, text) => (piece.delta === undefined ? { ...piece, text } : { ...piece, delta: text }),
    withOriginal: (piece, original) => ({
      ...piece,
      providerMetadata: { ...(piece.providerMetadata ?? metadata.get(piece.id)), mayflow: { original } },
    }),
  };
}

/** The prompt with each piece passed through `change`. */
const rewritten = (prompt: readonly Prompted[], change: (piece: Piece) => Piece): Prompted[] =>
  prompt.map((each) => (typeof each.content === "string" ? each : { ...each, content: each.content.map(change) }));

function restored(piece: Piece): Piece {
  const original = piece.type === "reasoning" && piece.providerOptions?.mayflow?.original;
  return original ? { ...piece, text: String(original) } : piece;
}

function messageOf(message: Prompted): Message {
  const pieces: readonly Piece[] =
    typeof message.content === "string" ? [{ type: "text", text: message.content }] : message.content;
  // No provider reads these two.
  const options = [message, ...pieces].map((each) => ({ ...each.providerOptions, mayflow: "", mastra: "" }));
  const names = pieces.map(({ toolCallId, toolName }) => ({ callId: toolCallId, toolName }));
  return { role: roleOf(message.role), parts: [...pieces.map(partOf), ...asideParts([options, names])] };
}

const offeredIn = (params: Params, turn: Pick<Turn, "offers">): Params => ({
  ...params,
  tools: params.tools?.filter(({ name }) => turn.offers(name)),
  providerOptions: offeredOptions(params.providerOptions, turn),
});

/** A reply's parts, with the deltas of each streamed block joined. */
async function contentOf({ content, stream }: Generated): Promise<readonly Piece[]> {
  if (content) return content;
  const parts = new Map<unknown, Piece>();
  for await (const piece of stream ?? []) {
    const [, type] = /^(text|reasoning)-/.exec(piece.type) ?? [];
    if (piece.type === "error") throw own(piece, "error");
    const key = type ? `${type} ${piece.id}` : piece;
    const { text = "", providerMetadata = undefined } = parts.get(key) ?? {};
    const metadata = piece.providerMetadata ?? providerMetadata;
    parts.set(key, type ? { type, text: text + (piece.delta ?? ""), providerMetadata: metadata } : piece);
  }
  return [...parts.values()];
}

function childOf(generate: LanguageModel["doGenerate"], params: Params): ForkStep {
  const prompt = [...params.prompt];
  return async (input, turn) => {
    if (typeof input === "string") prompt.push({ role: "user", content: [{ type: "text", text: input }] });
    else {
      const content = input.map(({ id: toolCallId, tool: toolName, text: value }) => ({
        ...{ type: "tool-result", toolCallId, toolName },
        output: { type: "text", value },
      }));
      prompt.push({ role: "tool", content });
    }
    const request = { ...params, prompt: [...prompt], toolChoice: { type: "auto" }, responseFormat: undefined };
    const reply = await contentOf(await generate(request));
    const content = reply
      .filter(({ type, text }) => /^(text|reasoning|tool-call)$/.test(type) && (type !== "text" || text))
      .map(({ providerMetadata, ...piece }) => ({ ...withParsedInput(piece), providerOptions: providerMetadata }));
    prompt.push({ role: "assistant", content });
    return collect(walk(turn, reply, false));
  };
}

async function* walk(turn: Turn, pieces: AsyncIterable<Piece> | Iterable<Piece>, isJson: boolean) {
  const reply = new Reply(turn, codec(), isJson);
  for await (const piece of pieces) {
    if (piece.type === "response-metadata") turn.storedAs(piece.id);
    for (const aside of asidesIn(piece.providerMetadata)) turn.said(aside, "tool");
    const citations = await turn.citable(piece.citations);
    for (const shown of await reply.pass(citations ? { ...piece, citations } : piece))
      if (shown.delta !== "" || shown.providerMetadata) yield shown;
  }
  yield* await reply.close();
}

/** A provider reports a failure in a stream as a part of it, and so does a refusal. */
function streamOf(pieces: AsyncGenerator<Piece>): ReadableStream<Piece> {
  return new ReadableStream({
    async pull(controller) {
      const next = await pieces.next().catch((error) => {
        if (!(error instanceof RefusalError)) throw error;
        return { done: false, value: { type: "error", error } };
      });
      if (next.done) controller.close();
      else controller.enqueue(next.value);
    },
    cancel: () => void pieces.return(undefined).catch(() => {}),
  });
}

async function call(
  guard: Guard,
  model: LanguageModel,
  method: "doGenerate" | "doStream",
  given: Params,
  name = `${model.provider}/${model.modelId}`,
): Promise<Generated> {
  // The host's code gets a result in the shape that its type promises, so only the model is told what was left out.
  const withNote = (piece: Piece): Piece => {
    const mayflow = piece.output && guard.calls.noteOn(piece.toolCallId ?? "");
    return mayflow ? { ...piece, output: { type: "json", value: { mayflow, value: piece.output?.value } } } : piece;
  };
  const generate = async (each: Params) => model[method](each);
  const prompt = rewritten(given.prompt, restored);
  const params = { ...given, prompt: rewritten(prompt, withNote) };
  const turn = await guard.begin({
    model: name,
    messages: prompt.map(messageOf),
    tools: given.tools?.map((tool) => tool.name),
    options: Object.values(given.providerOptions ?? {}),
    fork: (child) => childOf(generate, offeredIn(params, child)),
  });
  const isJson = params.responseFormat?.type === "json";
  const result = await generate(offeredIn(params, turn)).catch((error) => turn.failed(error));
  const { stream, structuredOutputText } = result;
  // Mastra's models give a stream either way, and that is what it reads.
  if (stream) return { ...result, content: undefined, stream: streamOf(turn.along(walk(turn, stream, isJson))) };
  return turn.around(async () => {
    turn.storedAs(result.response?.id);
    const content = await collect(walk(turn, result.content ?? [], isJson));
    const structured = structuredOutputText && (await turn.text(true).end(structuredOutputText));
    return { ...result, content, structuredOutputText: structured };
  });
}

const GUARDED = Symbol("guarded");

/** Whether any guard gave this model. */
export const isGuardedModel = (model: object): boolean => Reflect.get(model, GUARDED) === true;

/** The same model to the framework, of the same class, with both of its ways in guarded. */
export function guardLanguageModel<M extends object>(guard: Guard, model: M, name?: string): M {
  if (guard.isGuarded(model)) return model;
  const guarded = new Proxy(model, {
    get(target, key) {
      if (key === GUARDED) return true;
      if (key === "doGenerate" || key === "doStream")
        return (params: Params) => call(guard, target as LanguageModel, key, params, name);
      const value = Reflect.get(target, key);
      return typeof value === "function" && key !== "constructor" ? value.bind(target) : value;
    },
  });
  return guard.markGuarded(guarded);
}
