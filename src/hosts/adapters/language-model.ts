/** A language model of the AI SDK's specification (versions 2 to 4), which Mastra's models follow too. */

import { callSaid } from "../../conversation/calls.ts";
import type { Guard, Part } from "../../conversation/guard.ts";
import { parseArgs } from "../../conversation/parts.ts";
import type { Text, Turn } from "../../conversation/turn.ts";
import { RefusalError } from "../../explain/refused.ts";
import { splitSystem } from "../boundaries/model.ts";

type Metadata = Record<string, Record<string, unknown> | undefined>;

/** A part of a prompt, a result or a stream: as much as is read here. */
interface Piece {
  readonly type: string;
  readonly id?: string;
  readonly text?: string;
  readonly delta?: string;
  readonly url?: string;
  readonly citations?: readonly { readonly source?: Piece; readonly url?: string }[];
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: unknown;
  readonly result?: unknown;
  readonly output?: { readonly type: string; readonly value?: unknown; readonly reason?: string };
  readonly data?: unknown;
  readonly providerOptions?: Metadata;
  readonly providerMetadata?: Metadata;
}

interface Params {
  readonly prompt: readonly { readonly role: string; readonly content: string | readonly Piece[] }[];
  readonly tools?: readonly { readonly name: string }[];
  readonly responseFormat?: { readonly type: string };
}

interface Generated {
  readonly content?: readonly Piece[];
  readonly structuredOutputText?: string;
  readonly stream?: ReadableStream<Piece>;
}

export interface LanguageModel {
  readonly provider: string;
  readonly modelId: string;
  doGenerate(params: Params): PromiseLike<Generated>;
  doStream(params: Params): PromiseLike<Generated>;
}

/** A provider signs its reasoning, so what was made inert for the client keeps its original beside it. */
const keepingOriginal = (metadata: Metadata | undefined, original: string): Metadata => ({
  ...metadata,
  mayflow: { original },
});

const originalOf = (piece: Piece): unknown =>
  piece.type === "reasoning" ? piece.providerOptions?.mayflow?.original : undefined;

function restored(message: Params["prompt"][number]): Params["prompt"][number] {
  const { content } = message;
  if (typeof content === "string" || !content.some(originalOf)) return message;
  return {
    ...message,
    content: content.map((piece) => ({ ...piece, ...(originalOf(piece) ? { text: String(originalOf(piece)) } : {}) })),
  };
}

/** Mastra's words for a call that a person refused. */
const DECLINED = "Tool call was not approved by the user";

/** A file as it is remembered: some forms of its content have no JSON of their own. */
const fileSaid = ({ data }: Piece): unknown => JSON.stringify(data);

function partOf(role: string, piece: Piece): Part {
  const { type, toolCallId: id = "", toolName: tool = "", output } = piece;
  if (type === "tool-call") return { ...callSaid({ id, tool, args: piece.input }), id };
  if (output?.type === "execution-denied") return { role: "user", data: output.reason ?? "", id };
  if (type === "tool-result" && output?.value === DECLINED) return { role: "user", data: "" };
  if (type === "tool-result") return { role: "tool", data: output?.value, id };
  return { role: role === "assistant" ? role : "user", data: piece.text ?? fileSaid(piece) ?? "" };
}

async function begin(guard: Guard, model: string, given: Params): Promise<[Turn, Params]> {
  const prompt = given.prompt.map(restored);
  const { system, rest } = splitSystem(prompt);
  const parts = rest.flatMap(({ role, content }): Part[] =>
    typeof content === "string" ? [{ role: "user", data: content }] : content.map((piece) => partOf(role, piece)),
  );
  const tools = given.tools?.map(({ name }) => name) ?? [];
  const turn = await guard.begin({ model, system, parts, tools });
  return [turn, { ...given, prompt, tools: given.tools?.filter(({ name }) => turn.offers(name)) }];
}

/** What is the same in a result and in a stream. Gives nothing for a source that may not be shown as a link. */
async function pass(turn: Turn, piece: Piece): Promise<Piece | undefined> {
  const { type, toolCallId: id = "", toolName: tool = "", citations } = piece;
  if (type === "tool-call")
    turn.wrote({ id, tool, args: typeof piece.input === "string" ? parseArgs(piece.input) : piece.input });
  if (type === "tool-result") turn.said(piece.result, "tool");
  if (type === "file") turn.said(fileSaid(piece));
  if (type === "source" && piece.url !== undefined && !(await turn.allows(piece.url))) return undefined;
  if (!citations) return piece;
  const allowed = await Promise.all(citations.map((each) => turn.allows(each.source?.url ?? each.url ?? "")));
  return { ...piece, citations: citations.filter((_, i) => allowed[i]) };
}

async function guardContent(turn: Turn, content: readonly Piece[], isJson: boolean): Promise<Piece[]> {
  const shown: Piece[] = [];
  for (const each of content) {
    const piece = await pass(turn, each);
    if (piece?.type === "text") shown.push({ ...piece, text: await turn.text(isJson).end(piece.text) });
    else if (piece?.type === "reasoning") {
      const { text: original = "", providerMetadata } = piece;
      const text = await turn.reasoning().end(original);
      turn.said(original);
      shown.push(
        text === original ? piece : { ...piece, text, providerMetadata: keepingOriginal(providerMetadata, original) },
      );
    } else if (piece) shown.push(piece);
  }
  return shown;
}

interface Block {
  readonly kind: string;
  readonly id?: string;
  readonly text: Text;
  original: string;
  shown: string;
  metadata?: Metadata;
}

async function* guardStream(turn: Turn, stream: AsyncIterable<Piece>, isJson: boolean): AsyncGenerator<Piece> {
  const open = new Map<string, Block>();
  async function* close(key: string, block: Block, end?: Piece): AsyncGenerator<Piece> {
    const { kind, id, original } = block;
    open.delete(key);
    const delta = await block.text.end();
    if (delta !== "") yield { type: `${kind}-delta`, id, delta };
    if (kind === "reasoning") turn.said(original);
    const changed = kind === "reasoning" && block.shown + delta !== original;
    if (end) yield changed ? { ...end, providerMetadata: keepingOriginal(block.metadata, original) } : end;
  }
  for await (const each of stream) {
    const piece = await pass(turn, each);
    if (!piece) continue;
    const [, kind, phase] = /^(text|reasoning)-(start|delta|end)$/.exec(piece.type) ?? [];
    if (!kind) {
      if (piece.type === "finish") for (const [key, block] of open) yield* close(key, block);
      yield piece;
      continue;
    }
    const key = `${kind} ${piece.id}`;
    const block = open.get(key) ?? {
      kind,
      id: piece.id,
      text: kind === "text" ? turn.text(isJson) : turn.reasoning(),
      original: "",
      shown: "",
    };
    open.set(key, block);
    block.metadata = piece.providerMetadata ?? block.metadata;
    if (phase === "start") yield piece;
    else if (phase === "end") yield* close(key, block, piece);
    else {
      const delta = await block.text.push(piece.delta ?? "");
      block.original += piece.delta ?? "";
      block.shown += delta;
      if (delta !== "" || piece.providerMetadata) yield { ...piece, delta };
    }
  }
  for (const [key, block] of open) yield* close(key, block);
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
  const [turn, params] = await begin(guard, name, given);
  const isJson = params.responseFormat?.type === "json";
  let result: Generated;
  try {
    result = await model[method](params);
  } catch (error) {
    await turn.end("model_error");
    throw error;
  }
  const { stream, content = [], structuredOutputText } = result;
  // Mastra's models give a stream either way, and that is what it reads.
  if (stream) return { ...result, content: undefined, stream: streamOf(turn.along(guardStream(turn, stream, isJson))) };
  return turn.around(async () => ({
    ...result,
    content: await guardContent(turn, content, isJson),
    structuredOutputText: structuredOutputText && (await turn.text(true).end(structuredOutputText)),
  }));
}

/** The same model to the framework, of the same class, with both of its ways in guarded. */
export function guardLanguageModel<M extends object>(guard: Guard, model: M, name?: string): M {
  if (guard.gave(model)) return model;
  const guarded = new Proxy(model, {
    get(target, key) {
      if (key === "doGenerate" || key === "doStream")
        return (params: Params) => call(guard, target as LanguageModel, key, params, name);
      const value = Reflect.get(target, key);
      return typeof value === "function" && key !== "constructor" ? value.bind(target) : value;
    },
  });
  return guard.gives(guarded);
}
