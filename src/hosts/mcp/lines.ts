/** Splits a byte stream into lines, in time linear in its length and with a bound on what is held. */
import { LIMITS } from "./protocol.ts";

const NEWLINE = 10;

/** Returns the function to feed with chunks. A line past the limit is skipped, after one call of `onTooLong`. */
export function splitLines(
  onLine: (line: Buffer) => void,
  onTooLong: () => void,
  limit: number = LIMITS.frameBytes,
): (chunk: Buffer) => void {
  let parts: Buffer[] = [];
  let size = 0;
  return (chunk) => {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, end < 0 ? chunk.length : end);
      const fitted = size <= limit;
      size += part.length;
      if (size <= limit) parts.push(part);
      else if (fitted) {
        parts = [];
        onTooLong();
      }
      if (end < 0) return;
      const line = parts.length > 1 ? Buffer.concat(parts, size) : parts[0];
      parts = [];
      size = 0;
      start = end + 1;
      if (line?.length) onLine(line);
    }
  };
}
