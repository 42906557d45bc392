/** One call of a model. Its provider receives the whole context, and all that it writes inherits that label. */

import { portOf, resultListeners, type Task } from "../../api/task.ts";
import { admitModel } from "../../conversation/begin-turn.ts";
import { History, type Said } from "../../conversation/history.ts";
import { checkSystemText } from "../../conversation/retrieve.ts";
import { scalarsIn } from "../../data/data.ts";
import { type Result, rethrown } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";

export interface ModelRequest {
  /** The name that the policy's `models` knows it by. */
  readonly model: string;
  /** The conversation as the model will get it. The system prompt is the host's own, and is trusted. */
  readonly messages: readonly { readonly role: string; readonly content: unknown }[];
}

/**
 * Guards one call of a model that no adapter covers. `generate` gives the content of the reply, which is remembered, so
 * that it gets its label back when it returns as history.
 *
 * @example
 * const reply = await callModel(task, { model: "local/llama", messages }, () => complete(messages));
 */
export async function callModel<T>(
  task: Task,
  { model, messages }: ModelRequest,
  generate: () => T,
): Promise<Result<Awaited<T>>> {
  const port = portOf(task);
  const history = new History(port);
  // What the model has tools do from here on comes back to it as history.
  resultListeners.set(port, (result) => {
    new History(port).note([{ role: "tool", data: result.ok ? result.value : result.refusal.message }]);
  });
  const { system, rest } = splitSystem(messages);
  const parts = rest.flatMap((message) => partsOf(roleOf(message.role), [message.content, own(message, "tool_calls")]));
  checkSystemText(port, system);
  const admitted = await admitModel(port, model, await history.takeIn(parts));
  if (!admitted.ok) return admitted;
  const result = rethrown(await port.execute(admitted, () => generate()));
  if (result.ok) await history.remember(partsOf("assistant", [result.value]));
  return result as Result<Awaited<T>>;
}

const isText = (part: unknown): boolean => own(part, "type") === "text";

/** A content is one part or a list of them, and a text reads the same bare as in a part of its own. */
function partsOf(role: Said["role"], contents: readonly unknown[]): Said[] {
  const isToolValue = (content: unknown): boolean => role === "tool" && Array.isArray(content) && !content.some(isText);
  return contents
    .flatMap((content) => (isToolValue(content) ? [content] : content))
    .map((part) => ({ role, data: (isText(part) ? own(part, "text") : part) ?? "" }));
}

const roleOf = (role: string): Said["role"] => (role === "assistant" || role === "tool" ? role : "user");

/** Only the system messages at the start are the host's. One further on may have come with a client's history. */
export function splitSystem<M extends { readonly role?: string; readonly content?: unknown }>(
  messages: readonly M[],
): { system: string; rest: readonly M[] } {
  const first = messages.findIndex(({ role }) => role !== "system" && role !== "developer");
  const count = first < 0 ? messages.length : first;
  return {
    system: scalarsIn(messages.slice(0, count).map(({ content }) => content)).join("\n"),
    rest: messages.slice(count),
  };
}
