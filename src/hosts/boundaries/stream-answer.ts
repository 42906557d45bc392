/** The answer, streamed. */

import { sessionOf, type Task } from "../../api/task.ts";
import { type AnswerOptions, AnswerStream, inertFor } from "../../conversation/answer.ts";
import { BOTTOM } from "../../core/label.ts";
import { labelOf } from "../../kernel/forks.ts";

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
  const session = sessionOf(task);
  const stream = new AnswerStream(session, BOTTOM, inertFor(session, options));
  for await (const piece of pieces) {
    // Whatever writes the pieces may read more as it goes.
    stream.raise(await labelOf(session));
    const shown = await stream.push(piece);
    if (shown !== "") yield shown;
  }
  const rest = await stream.end();
  if (rest) yield rest;
}
