/** Measures JSON before it is parsed: parsing a few megabytes of brackets takes seconds, and a hundred times their size. */

export interface JsonLimits {
  readonly depth: number;
  /** Items of lists and entries of maps, all told. */
  readonly values: number;
  /** Of one map. Each of very many costs ten times what an item of a list does. */
  readonly keys: number;
}

const [QUOTE, BACKSLASH, COMMA, COLON, LIST, LIST_END, MAP, MAP_END] = Buffer.from('"\\,:[]{}');

/** For what a tool gave, or a recording holds. */
const RESULT_LIMITS: JsonLimits = { depth: 1000, values: 4_000_000, keys: 1_000_000 };
export const REQUEST_LIMITS: JsonLimits = { depth: 200, values: 1_000_000, keys: 100_000 };

function endOfString(bytes: Buffer, start: number): number {
  for (let end = bytes.indexOf(QUOTE as number, start + 1); end > 0; end = bytes.indexOf(QUOTE as number, end + 1)) {
    let escapes = 0;
    while (bytes[end - 1 - escapes] === BACKSLASH) escapes++;
    if (escapes % 2 === 0) return end;
  }
  return bytes.length;
}

/** How it is too large, as the end of a sentence. Whether it is JSON at all is left to the parser. */
export function excessIn(bytes: Buffer, limits: JsonLimits): string | undefined {
  /** For each list or map that is open, its keys so far. */
  const open: number[] = [];
  let values = 0;
  for (let i = 0; i < bytes.length; i++) {
    const byte = bytes[i];
    if (byte === QUOTE) i = endOfString(bytes, i);
    else if (byte === LIST_END || byte === MAP_END) open.pop();
    else if (byte === COLON) {
      const keys = (open.pop() ?? 0) + 1;
      if (keys > limits.keys) return `holds a map of more than ${limits.keys.toLocaleString("en")} keys`;
      open.push(keys);
    } else if (byte === COMMA || byte === LIST || byte === MAP) {
      if (byte !== COMMA && open.push(0) > limits.depth) return `is nested more than ${limits.depth} levels deep`;
      if (++values > limits.values) return `holds more than ${limits.values.toLocaleString("en")} values`;
    }
  }
  return undefined;
}

/** A text passes no limit without having more characters than the least of them. */
export const excessInResult = (json: Buffer | string): string | undefined =>
  json.length <= RESULT_LIMITS.depth
    ? undefined
    : excessIn(typeof json === "string" ? Buffer.from(json) : json, RESULT_LIMITS);
