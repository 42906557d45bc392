/** Sends an admitted request to its server, and sees it to its end: through progress, questions, and tasks. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Ticket } from "../../kernel/port.ts";
import { RpcError, unavailable } from "./failures.ts";
import { checkQuestion, checkReply, type Flight, passes } from "./flight.ts";
import { encodeHeader } from "./headers.ts";
import type { Job } from "./hub.ts";
import type { Fields, Reply } from "./protocol.ts";
import { CODE, fieldsOf, hasOnly, isFields, META, missingCapability, without } from "./protocol.ts";
import type { Pending, RequestOptions } from "./servers/connection.ts";
import type { Server } from "./servers/server.ts";

export interface Destination {
  readonly server: Server;
  readonly method: string;
  readonly params: Fields;
  readonly headers?: Record<string, string>;
}

type Ask = (method: string, params: Fields, options?: RequestOptions) => Promise<Reply>;

/** How often a server may ask for more input before it answers. */
const MOST_ROUNDS = 32;
const POLL_MS = { least: 20, usual: 1000, most: 30_000 };

/** Unknown keys of `_meta` go along. Those that speak to the gateway itself do not. */
async function firstParams({ task }: Flight, { server, params }: Destination): Promise<Fields> {
  const { _meta, inputResponses, ...sent } = params;
  const meta = without(fieldsOf(_meta), META.version, META.capabilities, META.client, "progressToken");
  if (Object.keys(meta).length > 0) sent._meta = meta;
  if (isFields(inputResponses)) sent.inputResponses = await checkReply(task, server.name, inputResponses);
  return sent;
}

async function passProgress(flight: Flight, update: Fields): Promise<void> {
  const { exchange } = flight;
  if (exchange.meta.progressToken === undefined) return;
  const isNumber = (value: unknown) => typeof value === "number";
  const wordless = hasOnly(update, "progressToken", "progress", "total") && Object.values(update).every(isNumber);
  if (!(await passes(flight, wordless ? null : JSON.stringify(update)))) return;
  // A modern client may have come back meanwhile, with another token.
  const { progressToken } = exchange.meta;
  if (progressToken !== undefined) exchange.notify("notifications/progress", { ...update, progressToken });
}

/** Puts a modern server's questions to the client, whichever revision that speaks, and gives the checked answers. */
async function gather(flight: Flight, server: Server, requests: Fields): Promise<Fields> {
  const { exchange, task } = flight;
  const questions = [];
  for (const [key, request] of Object.entries(requests)) {
    const question = { method: String(fieldsOf(request).method), params: fieldsOf(fieldsOf(request).params) };
    const missing = missingCapability(exchange.round.greeting, question);
    if (missing) {
      const data = { requiredCapabilities: { [missing]: {} } };
      throw new RpcError(CODE.missingCapability, "The server needs something that this client lacks.", data);
    }
    questions.push({ key, question: await checkQuestion(task, server.name, question, [flight], key) });
  }
  const answers = await Promise.all(questions.map(({ key, question }) => exchange.ask(key, question)));
  if (answers.some(({ result }) => !result)) throw unavailable("the client did not answer its question");
  const responses = Object.fromEntries(questions.map(({ key }, i) => [key, answers[i]?.result]));
  return questions.length > 0 ? checkReply(task, server.name, responses) : responses;
}

/**
 * A server may answer with a task, whose result comes later. Waiting for it here gets that labelled like any other, and
 * the client never holds an id with which to fetch it unchecked.
 */
async function resultOfTask(flight: Flight, server: Server, first: Fields, ask: Ask): Promise<Reply> {
  const { taskId } = first;
  // A remote server's router finds the task by this header.
  const options = { headers: { "mcp-name": encodeHeader(String(taskId)) } };
  if (first.resultType === undefined) return ask("tasks/result", { taskId }, options);
  const answered: string[] = [];
  for (let task = first; ; ) {
    if (task.status === "completed" && isFields(task.result)) return { result: task.result };
    if (task.status === "failed" && isFields(task.error))
      return { error: { code: CODE.internal, message: "The task failed.", ...task.error } };
    // The answer that makes a task holds its status alone.
    if (task !== first && task.status !== "working" && task.status !== "input_required")
      throw unavailable("its task ended with no result");
    const requests = without(fieldsOf(task.inputRequests), ...answered);
    answered.push(...Object.keys(requests));
    if (Object.keys(requests).length > 0)
      await ask("tasks/update", { taskId, inputResponses: await gather(flight, server, requests) }, options);
    await sleep(Math.min(Math.max(Number(task.pollIntervalMs) || POLL_MS.usual, POLL_MS.least), POLL_MS.most));
    const { result, error } = await ask("tasks/get", { taskId }, options);
    if (!result) return { error };
    task = result;
  }
}

/** Without its ticket, the client hears nothing that the server says meanwhile. Fails if there is no answer. */
export async function send(job: Job, destination: Destination, ticket?: Ticket): Promise<Reply> {
  const { exchange } = job;
  const { server, method, headers } = destination;
  const flight: Flight = { exchange, task: job.task, ticket: job.isSilent ? undefined : ticket, backlog: 0 };
  const ms = job.options.callTimeoutMs;
  const timeout = ms ? { ms, reason: "it was silent for too long" } : undefined;
  const wantsProgress = timeout || exchange.meta.progressToken !== undefined;
  const onProgress = wantsProgress ? (update: Fields) => void passProgress(flight, update).catch(() => {}) : undefined;
  let pending: Pending | undefined;
  let task: unknown;
  const cancel = () => {
    pending?.cancel("the call was cancelled");
    if (isFields(task)) server.tell("tasks/cancel", { taskId: task.taskId });
  };
  const ask: Ask = (method, params, options) => {
    if (exchange.over) throw unavailable("the call was cancelled");
    pending = server.request(method, params, { ...options, timeout }, exchange.round.greeting);
    return pending.reply;
  };
  if (exchange.over) throw unavailable("the call was cancelled");
  server.flights.add(flight);
  exchange.onCancel.add(cancel);
  try {
    let params = await firstParams(flight, destination);
    server.hasBeenCalled = true;
    for (let round = 0; round < MOST_ROUNDS; round++) {
      const reply = await ask(method, params, { headers, onProgress });
      const { resultType = "complete", inputRequests, requestState } = fieldsOf(reply.result);
      // Revision 2025-11-25 wraps the task, and the extension that followed it does not.
      task = resultType === "task" ? reply.result : params.task && reply.result?.task;
      if (isFields(task)) return await resultOfTask(flight, server, task, ask);
      if (resultType === "complete") return reply;
      if (resultType !== "input_required")
        throw unavailable("it answered with a kind of result that it was not offered");
      params = { ...params, inputResponses: await gather(flight, server, fieldsOf(inputRequests)), requestState };
    }
    throw unavailable(`it asked for more input ${MOST_ROUNDS} times`);
  } catch (error) {
    if (pending) server.unlabelled++;
    throw error;
  } finally {
    exchange.onCancel.delete(cancel);
    // It is no longer running, so no later message waits for a ticket that is about to be settled.
    server.flights.delete(flight);
    if (flight.ahead) await flight.ahead;
  }
}
