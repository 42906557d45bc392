/**
 * Answers one request. Where mayflow answers all of a round's calls itself, it asks the model again. The client sees one
 * ordinary reply, with only the calls that were allowed.
 */
import { toolName } from "../../explain/wording.ts";
import type { Kernel, Refusal } from "../../kernel/port.ts";
import { type Allowed, admitCalls } from "./admit-calls.ts";
import { beginRound, type Opened, openRequest } from "./begin-round.ts";
import { type Arrival, type Entry, isCall } from "./entry.ts";
import { prefixesOf } from "./find-thread.ts";
import { remember, rememberParts } from "./remember.ts";
import type { Caller, ModelRequest, Outgoing } from "./request.ts";
import { type End, Round, type Show } from "./round.ts";
import { Rows } from "./rows.ts";
import { type Answer, markSent, takeUndelivered } from "./undelivered.ts";

export interface Connection {
  /** Tells one format's requests from another's. */
  readonly api: string;
  /** The client says that it has sent this request before, and got no answer. */
  readonly isRetry: boolean;
  /** Sends one request to the provider. It throws if the client has gone. */
  ask(outgoing: Outgoing): AsyncIterable<Arrival>;
  /** For a client that streams: takes what may be shown before the reply is complete. */
  readonly show?: Show;
  /** Sends the reply, but for its first `streamed` entries. Gives whether all of it left. */
  finish(answer: Answer, streamed: number): Promise<boolean>;
}

/** All the rounds of one request. */
interface Played {
  /** What the client gets. */
  readonly shown: Entry[];
  /** What the model wrote, and what it was told. */
  readonly view: Entry[];
  readonly ends: End[];
  readonly waiting: Map<string, Refusal>;
  streamed: number;
  allowed: Allowed[];
  /** The end of `view`, which the provider has not had. */
  owed: Entry[];
}

const MOST_ROUNDS = 8;
const GAVE_UP = `mayflow: the model was stopped after ${MOST_ROUNDS} rounds in which none of its calls could go ahead. "mayflow log" lists them.`;

const notice = (text: string): Entry => ({ role: "assistant", part: { kind: "text", text }, rewritten: true });

function noticesOf({ thread: { caller }, request }: Opened, { waiting }: Played): Entry[] {
  const lines = [...waiting].map(
    ([id, { tool }]) => `mayflow: ${toolName(tool)} waits for approval, as request ${id}.`,
  );
  const text = `\n\n${lines.join("\n")}\nTo answer, ${caller.howToAnswer}. Then ask here to try again.`;
  return lines.length === 0 || request.isJson ? [] : [notice(text)];
}

/** Gives whether the model must be asked again. */
async function playRound(opened: Opened, connection: Connection, played: Played): Promise<boolean> {
  const { thread, request, tools } = opened;
  const { show } = connection;
  const [turn, outgoing] = await beginRound(opened, played.view);
  const round = new Round(turn, request.isJson, show);
  try {
    const onStart: Show = async (start) => (played.ends.length === 0 ? show?.(start) : undefined);
    played.ends.push(await round.read(connection.ask(outgoing), onStart));
  } finally {
    played.streamed = played.shown.push(...round.shown, ...round.unfinished);
  }
  const { allowed, answers, refusals } = await admitCalls(thread.port, round, tools.own);
  for (const refusal of refusals) if (refusal.request) played.waiting.set(refusal.request, refusal);
  played.view.push(...round.written, ...answers);
  played.allowed = [...allowed.values()];
  played.owed = answers;
  const isUnanswered = allowed.size === 0 && answers.length > 0;
  if (isUnanswered && played.ends.length < MOST_ROUNDS) return true;

  const rest: Entry[] = [];
  for (const entry of round.held) {
    const call = allowed.get(entry);
    if (call) rest.push(call.entry);
    else if (!isCall(entry)) rest.push(...(await round.check(entry)));
  }
  if (isUnanswered) for (const list of [rest, played.view, played.owed]) list.push(notice(GAVE_UP));
  const firstCall = allowed.size > 0 ? rest.findIndex(isCall) : rest.length;
  played.shown.push(...rest.toSpliced(firstCall, 0, ...noticesOf(opened, played)));
  return false;
}

async function play(opened: Opened, connection: Connection): Promise<Played> {
  const { thread } = opened;
  const played: Played = { shown: [], view: [], ends: [], waiting: new Map(), streamed: 0, allowed: [], owed: [] };
  try {
    while (await playRound(opened, connection, played));
    return played;
  } catch (error) {
    // A client may keep what it was shown before the failure.
    rememberParts(thread, played.shown, (await thread.port.turn()).label);
    await thread.changes.commit();
    throw error;
  }
}

export async function respond(
  kernel: Kernel,
  caller: Caller,
  request: ModelRequest,
  connection: Connection,
): Promise<void> {
  const rows = new Rows(kernel, kernel.principalOf(caller.principal));
  const prefixes = prefixesOf(request);
  const asked = [connection.api, request.model, caller.conversation, caller.task, caller.purpose, prefixes.whole];
  const key = rows.key("reply", JSON.stringify([...asked, request.tools.map(({ name }) => name)]));
  const deliver = async (answer: Answer, streamed: number, isKept: boolean): Promise<void> => {
    if ((await connection.finish(answer, streamed)) && isKept) await markSent(rows, key);
  };
  const earlier = request.tools.length > 0 ? await takeUndelivered(rows, key, connection.isRetry) : undefined;
  if (earlier) return deliver(earlier, 0, true);

  const opened = await openRequest(rows, caller, request, prefixes);
  const { thread } = opened;
  // The client has gone on from the reply before, so it has had that one.
  if (thread.source?.kept) thread.changes.put(thread.source.kept, undefined);
  const { shown, view, ends, streamed, allowed, owed } = await play(opened, connection);
  const answer = { entries: shown, envelopes: ends.map(({ envelope }) => envelope) };
  const [id, lastId] = [ends[0]?.id, ends.at(-1)?.id];
  const isKept = allowed.length > 0 || ends.length > 1;
  await remember(thread, {
    history: request.history,
    prefix: prefixes.whole,
    historyDiffers: opened.differs,
    shown,
    view,
    allowed,
    stored: id && lastId ? { id, lastId, owed } : undefined,
    kept: isKept ? { key, answer } : undefined,
  });
  await deliver(answer, streamed, isKept);
}

/** For a request that the provider reads and no model answers, as when it counts tokens. Gives what may be sent. */
export async function admitReading(kernel: Kernel, caller: Caller, request: ModelRequest): Promise<Outgoing> {
  const rows = new Rows(kernel, kernel.principalOf(caller.principal));
  const [, outgoing] = await beginRound(await openRequest(rows, caller, request, prefixesOf(request)), []);
  return outgoing;
}
