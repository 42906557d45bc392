/** One call of a model. Its provider receives the whole context, and all that it writes inherits that label. */

import { portOf, resultListeners, type Task } from "../../api/task.ts";
import { admitModel } from "../../conversation/begin-turn.ts";
import { History } from "../../conversation/history.ts";
import type { Message, Part } from "../../conversation/parts.ts";
import { readRequest, roleOf } from "../../conversation/request.ts";
import { asText } from "../../data/data.ts";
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
  const admitted = await admitModel(port, model, await history.takeIn(readRequest(port, messages.map(messageOf))));
  if (!admitted.ok) return admitted;
  const result = rethrown(await port.execute(admitted, () => generate()));
  if (result.ok) await history.remember(readRequest(port, [messageOf({ role: "assistant", content: result.value })]));
  return result as Result<Awaited<T>>;
}

const isText = (part: unknown): boolean => own(part, "type") === "text";

/**
 * A model may read any field but a word that names the message. Each is one part or a list of them, and a text reads the
 * same bare as in a part of its own. Some formats give a result no role, or put it in a user's message.
 */
function messageOf(message: ModelRequest["messages"][number]): Message {
  const role = roleOf(message.role ?? "tool");
  const isToolValue = (content: unknown): boolean => role === "tool" && Array.isArray(content) && !content.some(isText);
  const parts = Object.entries(message)
    .filter(
      ([key, value]) => !/^(role|type|name|status|id|(tool_)?call_id):[\w.:-]{0,64}$/.test(`${key}:${asText(value)}`),
    )
    .flatMap(([, content]): unknown => (isToolValue(content) ? [content] : content))
    .map((part): Part => {
      const data = (isText(part) ? own(part, "text") : part) ?? "";
      if (own(part, "type") === "tool_result") return { kind: "result", id: "", value: own(part, "content") };
      return role === "tool" ? { kind: "result", id: "", value: data } : { kind: "opaque", data };
    });
  return { role, parts };
}
