/**
 * Any field of a reply that its format does not list may hold what the provider found, or a link. It is taken out, at
 * whatever depth, before a codec reads the reply. So a field that a codec forgets is lost, and never passed on unchecked.
 */
import { type Arrival, NAME } from "../../conversation/threads/entry.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { fieldsOf, textOf } from "./wire.ts";

/** Gives a value without its unlisted fields, and adds to `found` if it had any. */
export type Shape = (value: unknown, found: Arrival[]) => unknown;
type Shapes = Readonly<Record<string, Shape>>;

function holdsText(value: unknown): boolean {
  if (typeof value !== "object") return typeof value === "string" && value !== "";
  return Object.entries(value ?? {}).some(([key, inner]) => !NAME.test(key) || holdsText(inner));
}

/** Servers add many counts, timings and ids of their own. Those say nothing, and need no place in a list. */
const saysNothing = (key: string, value: unknown): boolean =>
  NAME.test(key) && (typeof value === "string" ? NAME.test(value) : !holdsText(value));

/** An object, or a list of them. Those in `list` are kept whole. What an envelope loses may come back once it is checked. */
export function fields(list: string, nested: Shapes = {}, place?: "envelope"): Shape {
  const listed = list.split(/\s+/);
  return function sift(value, found): unknown {
    if (Array.isArray(value)) return value.map((each) => sift(each, found));
    if (!isRecord(value)) return value;
    const [kept, lost]: [[string, unknown][], [string, unknown][]] = [[], []];
    for (const [key, inner] of Object.entries(value)) {
      if (Object.hasOwn(nested, key)) kept.push([key, nested[key]?.(inner, found)]);
      else (listed.includes(key) || saysNothing(key, inner) ? kept : lost).push([key, inner]);
    }
    if (lost.length > 0) found.push({ kind: "found", fields: place && Object.fromEntries(lost) });
    return Object.fromEntries(kept);
  };
}

/** A part of any other type is a provider's result or is unknown, and is checked as a whole. */
export const byType = (shapes: Shapes): Shape =>
  function sift(value, found): unknown {
    if (Array.isArray(value)) return value.map((each) => sift(each, found));
    // Responses lets a message leave out its type.
    const type = textOf(fieldsOf(value).type ?? "message");
    return Object.hasOwn(shapes, type) ? shapes[type]?.(value, found) : value;
  };

export const LOGPROBS = fields("token", { top_logprobs: fields("token") });
const SIGNED = fields("signature thought_signature");
/** What Anthropic, Gemini and LiteLLM add to a call, in any format. */
export const OF_CALL = {
  caller: fields("type"),
  extra_content: fields("", { google: SIGNED }),
  provider_specific_fields: SIGNED,
};
