/**
 * Answers one request. Where mayflow answers all of a round's calls itself, it asks the model again. The client sees one
 * ordinary reply, with only the calls that were allowed.
 */
import { setImmediate } from "node:timers/promises";
import { MayflowError } from "../../core/errors.ts";
import { toolName } from "../../explain/wording.ts";
import type { Kernel, Refusal } from "../../kernel/port.ts";
import { admitCalls } from "./admit-calls.ts";
import { beginRound, type Opened, openRequest } from "./begin-round.ts";
import { type Arrival, type Entry, isCall } from "./entry.ts";
import { prefixesOf } from "./find-thread.ts";
import { fullPassages } from "./passages.ts";
import { Quotes } from "./quotes.ts";
import { throwChecked, withCheckedRemarks } from "./remarks.ts";
import { answerOf, type Played, remember, rememberParts } from "./remember.ts";
import type { Caller, ModelRequest, Outgoing } from "./request.ts";
import { Round, type Show } from "./round.ts";
import { Rows } from "./rows.ts";
import { streamTo } from "./streamed.ts";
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

interface Playing extends Played {
  readonly waiting: Map<string, Refusal>;
  /** The commit of what became of the request's results. */
  readonly resultsNoted: Promise<void> | undefined;
  readonly stream: ReturnType<typeof streamTo>;
  streamed: number;
}

const MOST_ROUNDS = 8;
const GAVE_UP = `mayflow: the model was stopped after ${MOST_ROUNDS} rounds in which none of its calls could go ahead. "mayflow log" lists them.`;

const notice = (text: string): Entry => ({ role: "assistant", part: { kind: "text", text }, rewritten: true });

function noticesOf({ caller, request }: Opened, { waiting }: Playing): Entry[] {
  const lines = [...waiting].map(
    ([id, { tool }]) => `mayflow: ${toolName(tool)} waits for approval, as request ${id}.`,
  );
  const text = `\n\n${lines.join("\n")}\nTo answer, ${caller.howToAnswer}. Then ask here to try again.`;
  return lines.length === 0 || request.isJson ? [] : [notice(text)];
}

/** Gives whether the model must be asked again. */
async function playRound(opened: Opened, connection: Connection, played: Playing): Promise<boolean> {
  const { port, request, tools } = opened;
  const [turn, outgoing] = await beginRound(opened, played.view);
  const show = connection.show && ((arrival: Arrival) => played.stream.add(arrival, turn.shownLabel));
  const round = new Round(turn, request.isJson, show);
  try {
    const onStart: Show = async (start) => (played.ends.length === 0 ? show?.(start) : undefined);
    played.ends.push(await round.read(withCheckedRemarks(opened, turn, connection.ask(outgoing)), onStart));
  } finally {
    played.streamed = played.shown.push(...round.shown, ...round.unfinished);
  }
  await played.resultsNoted;
  const { allowed, answers, refusals } = await admitCalls(port, round, tools.own);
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

async function play(opened: Opened, connection: Connection): Promise<Playing> {
  const { port, rows } = opened;
  // A result is settled once, so a retry must find what became of it. Its label is in the context already, and so that
  // is noted while the model works.
  const resultsNoted = opened.hasNewResults ? setImmediate().then(() => rows.commit(port)) : undefined;
  resultsNoted?.catch(() => {});
  const [stream, waiting] = [streamTo(connection.show, opened), new Map()];
  const played = { shown: [], view: [], ends: [], allowed: [], owed: [], waiting, resultsNoted, stream, streamed: 0 };
  try {
    while (await playRound(opened, connection, played));
    await stream.stop();
    return played;
  } catch (error) {
    await Promise.allSettled([resultsNoted, stream.stop()]);
    // A client may keep what it was shown before the failure.
    rememberParts(opened, played.shown, (await opened.now()).label);
    await rows.commit(port);
    await stream.release();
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
  // The client has gone on from the reply before, so it has had that one.
  if (opened.source?.kept) rows.put(opened.source.kept, undefined);
  const played = await play(opened, connection);
  const isKept = played.allowed.length > 0 || played.ends.length > 1;
  await remember(opened, played, isKept ? key : undefined);
  await played.stream.release();
  await deliver(answerOf(played), played.streamed, isKept);
}

/** For a request that the provider reads and no model answers, as when it counts tokens. Gives what `send` gives. */
export async function sendForReading<T>(
  kernel: Kernel,
  caller: Caller,
  request: ModelRequest,
  send: (outgoing: Outgoing) => Promise<T>,
): Promise<T> {
  const rows = new Rows(kernel, kernel.principalOf(caller.principal));
  const opened = await openRequest(rows, caller, request, prefixesOf(request));
  if (opened.hasNewResults) await rows.commit(opened.port);
  const [turn, outgoing] = await beginRound(opened, []);
  return send(outgoing).catch((error) => throwChecked(opened, turn, error).finally(() => rows.commit(opened.port)));
}

/** For a request that names no model to be cleared, as when it lists them. */
export async function refuseQuotes(kernel: Kernel, { principal }: Caller, text: string): Promise<void> {
  const quoted = await new Quotes(new Rows(kernel, kernel.principalOf(principal)), []).labelOf(text, fullPassages);
  if (quoted.restrictions.length > 0 && !kernel.options.observe)
    throw new MayflowError("refused", "This request's address or a header quotes restricted data. Leave that out.");
}
