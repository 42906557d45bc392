/** One spelling for a part of a message. Frameworks hand a result on as data or as its JSON, with its keys in any order. */
import { randomUUID } from "node:crypto";
import { asText, canonicalJson } from "../data/data.ts";

/** Data that has no JSON is like nothing else. */
export function textOf(data: unknown): string {
  try {
    return asText(data);
  } catch {
    return randomUUID();
  }
}

/** The canonical JSON of what reads as JSON, and other text trimmed. */
export function spelling(text: string): string {
  try {
    return /^[[{]/.test(text) ? canonicalJson(JSON.parse(text)) : text.trim();
  } catch {
    return text.trim();
  }
}
