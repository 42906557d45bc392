/**
 * Which context a request continues: the one that its caller names, or that issued an id in it, or whose reply ends just
 * this prefix. Otherwise it starts a new one, which loses nothing but permissions: each part still brings its label.
 */
import { createHash, randomBytes } from "node:crypto";
import { MayflowError } from "../../core/errors.ts";
import { BOTTOM } from "../../core/label.ts";
import type { Port, TurnToken } from "../../kernel/port.ts";
import { callName, contentOf, type Entry, isBlank, isPrompt, repliesIn, replyIdentity } from "./entry.ts";
import { Quotes } from "./quotes.ts";
import type { Caller, ModelRequest } from "./request.ts";
import type { Key, Rows, Source } from "./rows.ts";

export interface Thread {
  readonly port: Port;
  readonly caller: Caller;
  readonly rows: Rows;
  readonly quotes: Quotes;
  /** Names a row that counts in this context alone, and only until it is reset. */
  readonly keyHere: Rows["key"];
  /** The context as it stands, or was just `read`. Throws after a reset, whose label no longer covers the request. */
  now(read?: TurnToken): Promise<TurnToken>;
  /** The reply that the request goes on from, if that is one of ours. */
  readonly source?: Source;
  /** So many entries at the start of the history are just what the model has seen in this context. */
  readonly settled: number;
  readonly stored?: StoredReply;
  /** The context was made just now, with all of the history as its prompt. */
  readonly hasPrompt: boolean;
}

/** A reply that the provider has stored. */
export interface StoredReply {
  readonly source: Source;
  /** The provider's id for its last round. The client knows that of its first. */
  readonly lastId: string;
  /** mayflow's answers to that round's calls, which the model has yet to get. */
  readonly owed: readonly Entry[];
  /** The calls of its chain that have no result yet. Ids repeat, so each comes with the digest of its whole call. */
  readonly unanswered: readonly [id: string, digest: string][];
}

export type Prefixes = ReturnType<typeof prefixesOf>;

const MOST_IDS = 64;

/** Clients drop old reasoning, so a prefix leaves it out, with all else that only the provider reads. */
export function countsInPrefix({ role, part }: Entry): boolean {
  if (role !== "assistant") return part.kind !== "unknown";
  return part.kind === "call" || (part.kind === "text" && !part.text.includes("<think>") && !/^\s+$/.test(part.text));
}

/** Digests of a history: before its last reply, and whole. */
export function prefixesOf({ history, continues = "" }: ModelRequest) {
  const [lastReply] = repliesIn(history).at(-1) ?? [];
  const hash = createHash("sha256").update(JSON.stringify(continues));
  let beforeReply = "";
  for (const [i, entry] of history.entries()) {
    if (i === lastReply) beforeReply = hash.copy().digest("hex");
    if (!countsInPrefix(entry)) continue;
    const content = contentOf(entry.part);
    hash.update(`${entry.role} ${entry.part.kind} ${content.length} ${content}`);
  }
  return { beforeReply, whole: hash.digest("hex") };
}

export const prefixKey = (rows: Rows, before: string, reply: readonly Entry[]): Key<"source"> =>
  rows.key("source", `prefix ${before} ${replyIdentity(reply)}`);

export const idKey = (rows: Rows, id: string): Key<"source"> => rows.key("source", `id ${id}`);

/**
 * The ids by which a reply is known. One that tells of a waiting request is also known by its whole text, so that the
 * approval is found again. The request's id alone would not do: a model can write any.
 */
export function idsOf(reply: readonly Entry[]): string[] {
  const ids = reply.flatMap(({ part, id }) => [...(part.kind === "call" ? [callName(part)] : []), ...(id ? [id] : [])]);
  const namesRequest = reply.some(({ part }) => part.kind === "text" && part.text.includes("mfr_"));
  return namesRequest ? [...ids, `reply ${replyIdentity(reply)}`] : ids;
}

async function storedReply(rows: Rows, id: string): Promise<StoredReply> {
  const stored = await rows.readSealed<StoredReply>(rows.key("stored", id));
  if (stored) return stored;
  // Another principal's looks the same as one that does not exist.
  throw new MayflowError(
    "not_found",
    "The response to continue from did not come through mayflow for this principal, so its label is unknown. Send the whole history.",
  );
}

const isOne = (row?: Partial<Source>): row is Source => row?.context !== undefined;

async function findSource(rows: Rows, history: readonly Entry[], before: string): Promise<[Source?, number?]> {
  const replies = repliesIn(history);
  const [start, end] = replies.at(-1) ?? [];
  if (start === undefined) return [];
  const [byPrefix] = await rows.read([prefixKey(rows, before, history.slice(start, end))]);
  if (isOne(byPrefix)) return [byPrefix, byPrefix.differs ? 0 : end];
  const ids = replies.flatMap((span) => idsOf(history.slice(...span))).slice(-MOST_IDS);
  return [(await rows.read(ids.map((id) => idKey(rows, id)))).findLast(isOne)];
}

/** Typed text, as a task's messages. */
export const messagesOf = (prompts: readonly Entry[]) =>
  prompts.map(({ role, part }) => ({ author: role === "system" ? "operator" : "principal", text: contentOf(part) }));

export async function findThread(rows: Rows, caller: Caller, request: ModelRequest, before: string): Promise<Thread> {
  const { kernel } = rows;
  const { history, continues } = request;
  const { principal, purpose, task } = caller;
  const stored = continues === undefined ? undefined : await storedReply(rows, continues);
  const [source, settled = 0] = stored ? [stored.source] : await findSource(rows, history, before);
  const conversation = caller.conversation ?? source?.conversation ?? `proxy:${randomBytes(9).toString("hex")}`;
  const options = { principal, purpose, conversation };
  const goesOn = source?.conversation === conversation;
  const quotes = new Quotes(rows, history, source?.quoting);
  // Most chats begin with typed text that quotes nothing. That goes into the commit that makes their context.
  const isTypedStart = !source && !caller.conversation && caller.prompts === "typed" && history.every(isPrompt);
  const hasPrompt = isTypedStart && (await quotes.labelsOf(history)).every((label) => label === BOTTOM);
  const messages = messagesOf(hasPrompt ? history.filter((entry) => !isBlank(entry)) : []);
  // Even an empty prompt gives a new context the label that the policy states for prompts.
  const port = goesOn
    ? kernel.rejoin(task, options, source.context)
    : await kernel.start(task, { ...options, prompt: "", messages });
  const { scope, id } = await port.turn();
  // The context may be another, or have been reset. The history still holds what it held.
  if (source && source.label !== id) await port.taint(await kernel.storedLabel(source.label), "#history");
  if (goesOn && source.scope !== scope) await port.labelPrompt();
  const keyHere: Thread["keyHere"] = (kind, name) => `${kind}/${scope}/${kernel.digest(`${scope} ${name}`)}`;
  async function now(read?: TurnToken): Promise<TurnToken> {
    const token = read ?? (await port.turn());
    if (token.scope === scope) return token;
    throw new MayflowError("refused", "The conversation was reset during this request. Start a new chat.");
  }
  return { port, caller, rows, quotes, keyHere, now, source, settled: goesOn ? settled : 0, stored, hasPrompt };
}
