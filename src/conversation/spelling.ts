/** One spelling for a part of a message. Frameworks hand a result on as data or as its JSON, with its keys in any order. */
import { randomUUID } from "node:crypto";
import { asText, canonicalJson, isPlain } from "../data/data.ts";

/** Each listed key is looked up in each object, so a longer list would be slower than `canonicalJson`. */
const MOST_KEYS = 40;

/** Data that has no JSON is like nothing else. */
export function textOf(data: unknown): string {
  try {
    return asText(data);
  } catch {
    return randomUUID();
  }
}

/** Every key in the data, and whether each object has its own in order. Nothing if it holds more than plain JSON. */
function surveyKeys(data: unknown): { keys: Set<string>; inOrder: boolean } | undefined {
  const survey = { keys: new Set<string>(), inOrder: true };
  function visit(value: unknown): boolean {
    if (typeof value !== "object" || value === null) return true;
    if (Array.isArray(value)) return value.every(visit);
    if (!isPlain(value)) return false;
    let previous = "";
    for (const key in value) {
      survey.keys.add(key);
      survey.inOrder &&= previous <= key;
      previous = key;
      if (!visit(value[key])) return false;
    }
    return true;
  }
  return visit(data) && !survey.keys.has("toJSON") && !survey.keys.has("__proto__") ? survey : undefined;
}

/** The canonical JSON of what reads as JSON, and other text trimmed. `text` is `textOf(data)`. */
export function spelling(data: unknown, text: string): string {
  if (!/^[[{]/.test(text)) return text.trim();
  try {
    const parsed = typeof data === "string" ? JSON.parse(data) : data;
    // The engine's own serialiser gives the same text several times faster, which counts for a large result.
    const survey = surveyKeys(parsed);
    if (survey?.inOrder) return parsed === data ? text : JSON.stringify(parsed);
    if (survey && survey.keys.size <= MOST_KEYS) return JSON.stringify(parsed, [...survey.keys].sort());
    return canonicalJson(parsed === data ? JSON.parse(text) : parsed);
  } catch {
    return text.trim();
  }
}
