/** Keeps the digits of integers that a double would round, such as 64-bit ids. */
import { randomBytes } from "node:crypto";
import { createRequire } from "node:module";
import type { Reply } from "./protocol.ts";

/** Also matches inside a string, so a match only says where to look. */
const LONG_INTEGER = /[:,[]\s*(-?\d{16,})(?=\s*[,}\]])/g;

/** The first test is far quicker. */
export const mayHoldLongIntegers = (json: string): boolean => /\d{16}/.test(json) && json.search(LONG_INTEGER) >= 0;

/** The same JSON, with each such integer as a string of `mark` and its digits. */
export function quoted(json: string, mark: string): string {
  const { createScanner }: typeof import("jsonc-parser") = createRequire(import.meta.url)("jsonc-parser");
  let text = "";
  let done = 0;
  for (const scanner = createScanner(json, true); scanner.getPosition() < json.length; ) {
    scanner.scan();
    const token = json.slice(scanner.getTokenOffset(), scanner.getPosition());
    if (!/^-?\d{16,}$/.test(token) || Number.isSafeInteger(Number(token))) continue;
    text += `${json.slice(done, scanner.getTokenOffset())}"${mark}${token}"`;
    done = scanner.getPosition();
  }
  return text + json.slice(done);
}

/**
 * For data that is labelled, hidden or taken apart. Such an integer becomes the text of its digits: rounded, it could be
 * another record's id, or another tenant's. `parsed` is what `JSON.parse` made of it.
 */
export const exactly = <T>(json: string, parsed: T): T =>
  mayHoldLongIntegers(json) ? JSON.parse(quoted(json, "")) : parsed;

/** What `write` makes of a reply that is passed on whole. It is given a copy in which such integers are marked strings. */
export function withLongIntegers(reply: Reply, write: (reply: Reply) => string): string {
  const line = reply.raw?.toString() ?? "";
  if (!mayHoldLongIntegers(line)) return write(reply);
  const mark = randomBytes(12).toString("hex");
  // The quotes are escaped where structured content has become text.
  return write(JSON.parse(quoted(line, mark))).replace(new RegExp(`\\\\?"${mark}(-?\\d+)\\\\?"`, "g"), "$1");
}

/** The numbers in a value that may have been rounded. Quicker than a search of the text, which is mostly strings. */
export function unsafeNumbersIn(value: unknown): number[] {
  const found: number[] = [];
  for (const pending = [value]; pending.length > 0; ) {
    const next = pending.pop();
    if (typeof next === "number" && Math.abs(next) > Number.MAX_SAFE_INTEGER) found.push(next);
    if (typeof next === "object" && next !== null) for (const each of Object.values(next)) pending.push(each);
  }
  return found;
}

/** The numbers in `parsed` that are not what `json` spells out. */
export function lostNumbers(json: string, parsed: unknown): number[] {
  const unsafe = unsafeNumbersIn(parsed);
  const literals = unsafe.length > 0 ? [...json.matchAll(LONG_INTEGER)].map((match) => match[1]) : [];
  const rounded = new Set(literals.filter((literal) => String(Number(literal)) !== literal).map(Number));
  return unsafe.filter((number) => !Number.isFinite(number) || rounded.has(number));
}
