import { EventEmitter } from "node:events";
import { splitLines } from "../../src/hosts/mcp/lines.ts";

/** Emits each "line" of a stream. From Node 24 on, `readline` also ends one at U+2028, which JSON text may hold. */
export function linesOf(stream) {
  const lines = new EventEmitter();
  const tooLong = () => lines.emit("error", new Error("A line is too long."));
  stream.on(
    "data",
    splitLines((line) => lines.emit("line", line.toString()), tooLong),
  );
  return lines;
}
