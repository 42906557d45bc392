/** What a message holds beside its content. A provider may give that to the model, and a client may show it. */
import type { Message, Part } from "../../conversation/parts.ts";
import { spelling, textOf } from "../../conversation/spelling.ts";
import type { Turn } from "../../conversation/turn.ts";
import { scalarsIn } from "../../data/data.ts";

const WORD = /^[\w.:/+-]{0,48}$/;

/** One word under such a key may be said in every conversation, and would bring the labels of them all. */
const SETTINGS = /^(callId|type|role|author|status|phase|format|model|ttl|detail|imageDetail|finish_reason)$/;

/** The texts in metadata that history must account for. */
export function asidesIn(value: unknown, key = ""): string[] {
  if (typeof value === "string") return SETTINGS.test(key) && WORD.test(value) ? [] : [value];
  const fields = ArrayBuffer.isView(value) ? [] : Object.entries(value ?? {});
  return fields.flatMap(([name, each]) => [...(WORD.test(name) ? [] : [name]), ...asidesIn(each, name)]);
}

/** The same, as parts that count as a result does. */
export const asideParts = (value: unknown): Part[] => asidesIn(value).map((data) => ({ kind: "unknown", data }));

/** Metadata often repeats a call's id, name or arguments, and history accounts for those with the call. */
export function withoutRepeats(messages: readonly Message[]): Message[] {
  const inCall = (part: Part) =>
    part.kind === "call" ? [WORD.test(part.id) && part.id, part.tool, spelling(textOf(part.args))] : [];
  const known = new Set(messages.flatMap(({ parts }) => parts.flatMap(inCall)));
  const repeats = (part: Part): boolean =>
    "data" in part && typeof part.data === "string" && known.has(spelling(part.data));
  return messages.map(({ role, parts }) => ({ role, parts: parts.filter((part) => !repeats(part)) }));
}

/** These only repeat what the model wrote. */
const COPIES = /^(output|parsed|mayflow|refusal|reasoning(_content)?|tool_calls|function_call|logprobs)$/;

/** An address in any other field is a citation. A text refers to those by their places, so a field has all or none. */
export async function withCitable<T extends object>(turn: Turn, fields: T): Promise<T> {
  const kept = [];
  for (const [key, value] of Object.entries(fields)) {
    const urls = COPIES.test(key) ? [] : scalarsIn(value).filter((text) => /^\s*https?:/i.test(text));
    if (!(await turn.citable(urls.map((url) => ({ url }))))) kept.push([key, value]);
  }
  return Object.fromEntries(kept);
}
