/** A reply's fields beside its content. Any that its format does not list may hold what the provider found, or a link. */
import { type Arrival, type Entry, NAME, type Wire } from "../../conversation/threads/entry.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { without } from "./wire.ts";

export const names = (list: string): string[] => list.split(/\s+/);

function holdsText(value: unknown): boolean {
  if (typeof value !== "object") return typeof value === "string" && value !== "";
  return Object.entries(value ?? {}).some(([key, inner]) => !NAME.test(key) || holdsText(inner));
}

/** Servers add many counts, timings and ids of their own. Those say nothing, and need no place in a list. */
export function unlistedIn(fields: Wire, listed: readonly string[]): Wire {
  const saysMore = ([key, value]: [string, unknown]): boolean => {
    if (listed.includes(key)) return false;
    // LiteLLM moves a server's own fields into this one.
    if (key === "provider_specific_fields" && isRecord(value)) return Object.entries(value).some(saysMore);
    return typeof value === "string" ? !NAME.test(value) : holdsText(value);
  };
  return Object.fromEntries(Object.entries(fields).filter(saysMore));
}

/** Gives an envelope without its unlisted fields, which must first be checked. */
export function takeUnlisted(envelope: Wire, listed: readonly string[]): [rest: Wire, found: Arrival[]] {
  const fields = unlistedIn(envelope, listed);
  const keys = Object.keys(fields);
  return keys.length > 0 ? [without(envelope, keys), [{ kind: "found", fields }]] : [envelope, []];
}

/** A text's block loses its unlisted fields. `holding` gives the entry's `wire`, if that is more than the block. */
export function wholeEntry(entry: Entry, block = entry.wire, holding = (rest: Wire) => rest): Arrival[] {
  if (entry.part.kind !== "text") return [{ kind: "whole", entry }];
  const [rest, found] = takeUnlisted(block ?? {}, names("type text refusal citations annotations logprobs"));
  const whole: Arrival = { kind: "whole", entry: { ...entry, wire: holding(rest) } };
  return found.length > 0 ? [{ kind: "found" }, whole] : [whole];
}
