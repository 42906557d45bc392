import { expect, test } from "vitest";
import { splitLines } from "./lines.ts";

test("lines come out whole wherever the chunks end, and one past the limit is skipped", () => {
  const bytes = Buffer.from("één\n\n0123456789\n01234567\nrest");
  for (let size = 1; size <= bytes.length; size++) {
    const seen = [];
    const feed = splitLines(
      (line) => seen.push(`${line}`),
      () => seen.push("too long"),
      8,
    );
    for (let at = 0; at < bytes.length; at += size) feed(bytes.subarray(at, at + size));
    expect(seen).toEqual(["één", "too long", "01234567"]);
  }
});
