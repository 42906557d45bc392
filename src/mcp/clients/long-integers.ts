/** Keeps the digits of integers that a double would round, such as 64-bit ids, in an answer that is written out again. */
import { randomBytes } from "node:crypto";
import { visit } from "jsonc-parser";
import type { Reply } from "../protocol.ts";

/** Also matches inside a string, so a match only says where to look. */
export const LONG_INTEGER = /[:,[]\s*(-?\d{16,})(?=\s*[,}\]])/g;

/** What `write` makes of the reply. It is given a copy in which each long integer is a marked string. */
export function withLongIntegers(reply: Reply, write: (reply: Reply) => string): string {
  const line = reply.raw?.toString() ?? "";
  if (line.search(LONG_INTEGER) < 0) return write(reply);
  const mark = randomBytes(12).toString("hex");
  let marked = "";
  let done = 0;
  visit(line, {
    onLiteralValue(value, offset, length) {
      const literal = typeof value === "number" ? line.slice(offset, offset + length) : "";
      if (!/^-?\d{16,}$/.test(literal)) return;
      marked += `${line.slice(done, offset)}"${mark}${literal}"`;
      done = offset + length;
    },
  });
  // The quotes are escaped where structured content has become text.
  return write(JSON.parse(marked + line.slice(done))).replace(new RegExp(`\\\\?"${mark}(-?\\d+)\\\\?"`, "g"), "$1");
}
