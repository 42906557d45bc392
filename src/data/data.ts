/** Walks over arguments and results: plain data, with dates and bytes as leaves. */
import { hash } from "node:crypto";
import { foldCase } from "../policy/evaluate.ts";

export const MAX_DEPTH = 100;
const DATA_LIMITS = { depth: MAX_DEPTH, values: 4_000_000 };
export const NO_LIMITS = { depth: Number.POSITIVE_INFINITY, values: Number.POSITIVE_INFINITY };

/** Arguments or a value that cannot be checked. Its message names the limit and never the data. */
export class BadData extends Error {}
export class TooLarge extends BadData {}

export function isPlain(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** Assigning to `__proto__` would change the copy's prototype, and the key would escape every check. */
export function setKey(target: Record<string, unknown>, key: string, value: unknown): void {
  if (key === "__proto__")
    Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
  else target[key] = value;
}

/** For keys that start with `first`. V8 would give `{ 1000: x }` room for a thousand more, unless it has seen a far larger one. */
export function emptyMap(first = ""): Record<string, unknown> {
  const map: Record<string, unknown> = {};
  if (/^\d/.test(first)) {
    map[2 ** 31] = 0;
    delete map[2 ** 31];
  }
  return map;
}

/** A deep copy that shares nothing with the original, with each string passed through `onText`. */
export function copy(root: unknown, onText?: (text: string) => unknown, limits = DATA_LIMITS): unknown {
  let room = limits.values;
  function take(count: number): void {
    room -= count;
    // A part that is held twice counts twice: forty levels of that would fill any memory.
    if (room < 0) throw new TooLarge(`they hold more than ${limits.values.toLocaleString("en")} values`);
  }
  function visit(value: unknown, depth: number): unknown {
    if (typeof value === "string") return onText ? onText(value) : value;
    if (typeof value === "number" && !Number.isFinite(value)) throw new BadData("a number is not finite");
    if (value === null || value === undefined || typeof value === "number" || typeof value === "boolean") return value;
    if (depth >= limits.depth) throw new TooLarge(`they nest deeper than ${limits.depth} levels`);
    if (Array.isArray(value)) {
      take(value.length);
      const items = new Array(value.length);
      for (let i = 0; i < items.length; i++) items[i] = visit(value[i], depth + 1);
      return items;
    }
    if (value instanceof Date) return new Date(value);
    if (value instanceof Uint8Array) return Buffer.isBuffer(value) ? Buffer.from(value) : value.slice();
    if (!isPlain(value)) throw new BadData("they hold something other than JSON, dates and bytes");
    const keys = Object.keys(value);
    const result = emptyMap(keys[0]);
    take(keys.length);
    for (const key of keys) {
      const item = value[key];
      if (item !== undefined) setKey(result, key, visit(item, depth + 1));
    }
    return result;
  }
  return visit(root, 0);
}

/** Every string and number in a value, keys included. */
export function scalarsIn(value: unknown): string[] {
  const found: string[] = [];
  const seen = new Set<object>();
  for (const pending = [value]; pending.length > 0; ) {
    const next = pending.pop();
    if (typeof next === "string" || typeof next === "number") found.push(String(next));
    if (typeof next !== "object" || next === null || next instanceof Uint8Array || seen.has(next)) continue;
    seen.add(next);
    if (next instanceof Error) pending.push(next.message);
    else if (Array.isArray(next)) for (const item of next) pending.push(item);
    else for (const [key, item] of Object.entries(next)) pending.push(item, key);
  }
  return found;
}

/**
 * The same text for equal data, whatever the order of its keys. It is RFC 8785, but takes half an emoji too, as models
 * write. Bytes stand as their hash, since JSON would spell out each one.
 */
export function canonicalJson(value: unknown): string {
  if (typeof value === "number" && Number.isFinite(value)) return `${value}`;
  if (value instanceof Uint8Array) return `<${hash("sha256", value)}>`;
  let text = "";
  if (Array.isArray(value)) {
    for (const item of value) text += `${text && ","}${canonicalJson(item) || "null"}`;
    return `[${text}]`;
  }
  if (!isPlain(value)) return JSON.stringify(value) ?? "";
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) text += `${text && ","}${JSON.stringify(key)}:${canonicalJson(value[key])}`;
  }
  return `{${text}}`;
}

/** One spelling for the ids that a tool may well take for the same: 7, "7", " 07" and "7.0"; "A" and "a". */
export function sameId(id: unknown): unknown {
  if (Array.isArray(id)) return id.map(sameId);
  if (isPlain(id)) return Object.fromEntries(Object.entries(id).map(([key, item]) => [foldCase(key), sameId(item)]));
  if (typeof id !== "string" && typeof id !== "number") return id;
  const text = foldCase(String(id).normalize("NFKC").trim());
  // Longer figures would be rounded into each other.
  if (/^\d+$/.test(text)) return text.replace(/^0+(?=\d)/, "");
  return text !== "" && text.length <= 15 && Math.abs(Number(text)) < 1e15 ? String(Number(text)) : text;
}

/** A value as a model or a person reads it. */
export const asText = (value: unknown): string => (typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
