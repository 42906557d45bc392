/** Retrieval: a search whose contract labels each chunk, run for the principal and for where the result will go. */

import { portOf, type Task } from "../api/task.ts";
import { MayflowError } from "../core/errors.ts";
import { scalarsIn } from "../data/data.ts";
import { type Args, FROM_CONTEXT, type Port, type Result, type Transport } from "../kernel/port.ts";

export interface Retrieval<A extends Args> {
  /** Its contract's name. That labels the chunks with `each`. */
  readonly tool: string;
  readonly args: A;
  /** Where text made from the chunks will go, besides the task's audience. */
  readonly destination?: readonly string[];
}

/** Shorter text, such as a title, may well be in a system prompt by chance. */
const LEAST_CHUNK = 40;
const CHUNKS_WATCHED = 1000;

const retrieved = new WeakMap<Port, string[]>();

/** Throws if the text holds a whole chunk that this task has lately retrieved. */
export function checkSystemText(port: Port, text: string): void {
  if (!retrieved.get(port)?.some((chunk) => text.includes(chunk))) return;
  const cure = "A model takes a system prompt for the operator's words: put the text in a tool's result or a message.";
  throw new MayflowError("misuse", `The system prompt holds retrieved text. ${cure}`);
}

/** Chunks that the principal or the destination may not read are withheld, so they never enter the context. */
export async function retrieve<A extends Args, T>(
  task: Task,
  { tool, args, destination = [] }: Retrieval<A>,
  search: (args: A) => readonly T[] | Promise<readonly T[]>,
): Promise<Result<T[]>> {
  const port = portOf(task);
  const run: Transport = (checked) => search(checked as A);
  const result = await port.withAudience(destination).call({ tool, args }, FROM_CONTEXT, "shown", run);
  const chunks = result.ok ? scalarsIn(result.value).filter(({ length }) => length >= LEAST_CHUNK) : [];
  retrieved.set(port, [...(retrieved.get(port) ?? []), ...chunks].slice(-CHUNKS_WATCHED));
  return result as Result<T[]>;
}
