/** The answer, streamed. */

import { portOf, type Task } from "../../api/task.ts";
import { type AnswerOptions, AnswerStream, inertFor } from "../../conversation/answer.ts";

/**
 * `task.answer` for text that arrives in pieces. A refusal is thrown as a `RefusalError`, before any of what it protects.
 *
 * @example
 * for await (const piece of streamAnswer(task, completion)) response.write(piece);
 */
export async function* streamAnswer(
  task: Task,
  pieces: AsyncIterable<string> | Iterable<string>,
  options: AnswerOptions = {},
): AsyncGenerator<string> {
  const port = portOf(task);
  const stream = new AnswerStream(port, await port.turn(), inertFor(port, options));
  for await (const piece of pieces) {
    // Whatever writes the pieces may read more as it goes.
    stream.raise((await port.turn()).label);
    const shown = await stream.push(piece);
    if (shown !== "") yield shown;
  }
  const rest = await stream.end();
  if (rest) yield rest;
}
