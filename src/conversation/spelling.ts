/** One spelling for a part of a message. Frameworks hand a result on as data or as its JSON, with its keys in any order. */
import { randomUUID } from "node:crypto";
import { asText, canonicalJson, isPlain } from "../data/data.ts";

/** Data that has no JSON is like nothing else. */
export function textOf(data: unknown): string {
  try {
    return asText(data);
  } catch {
    return randomUUID();
  }
}

/** Given a list of keys, `JSON.stringify` tries each of them on every object. */
const FEW_KEYS = 24;

function addKeys(value: unknown, keys: Set<string>): Set<string> {
  if (Array.isArray(value)) for (const item of value) addKeys(item, keys);
  else if (isPlain(value)) for (const key in value) addKeys(value[key], keys.add(key));
  return keys;
}

/** A long result is mostly rows with the same few keys, which Node sorts several times faster than `canonicalJson`. */
function sorted(parsed: unknown): string {
  const keys = addKeys(parsed, new Set());
  return keys.size > FEW_KEYS || keys.has("__proto__")
    ? canonicalJson(parsed)
    : JSON.stringify(parsed, [...keys].sort());
}

/** The canonical JSON of what reads as JSON, and other text trimmed. */
export function spelling(text: string): string {
  try {
    return /^[[{]/.test(text) ? sorted(JSON.parse(text)) : text.trim();
  } catch {
    return text.trim();
  }
}
