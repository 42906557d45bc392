/**
 * A server may answer a call with a task, whose result comes later. The gateway waits for that within the call, so the
 * result is labelled like any other, and the client never holds an id with which to fetch it unchecked.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { CODE, type Fields, fieldsOf, isFields, type Reply, without } from "./protocol.ts";
import { unavailable } from "./servers/connection.ts";

export interface TaskLine {
  ask(method: string, params: Fields): Promise<Reply>;
  /** Puts the server's questions to the client, and gives the checked answers. */
  gather(requests: Fields): Promise<Fields>;
}

const POLL_MS = { least: 20, usual: 1000, most: 30_000 };

/** Revision 2025-11-25 wraps the task, and the extension that followed it does not. */
export function taskIn({ result }: Reply, askedForOne: boolean): Fields | undefined {
  if (result?.resultType === "task") return result;
  return askedForOne && isFields(result?.task) ? result.task : undefined;
}

export async function resultOfTask(first: Fields, { ask, gather }: TaskLine): Promise<Reply> {
  const { taskId } = first;
  if (first.resultType === undefined) return ask("tasks/result", { taskId });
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
    if (Object.keys(requests).length > 0) await ask("tasks/update", { taskId, inputResponses: await gather(requests) });
    await sleep(Math.min(Math.max(Number(task.pollIntervalMs) || POLL_MS.usual, POLL_MS.least), POLL_MS.most));
    const { result, error } = await ask("tasks/get", { taskId });
    if (!result) return { error };
    task = result;
  }
}
