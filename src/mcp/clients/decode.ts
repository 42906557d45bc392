/** Turns a client's bytes into a value, and refuses what could not be passed on exactly as it was checked. */

import { LONG_INTEGER } from "../long-integers.ts";
import { CODE, fieldsOf, type Id, isId, LIMITS, type RpcFailure } from "../protocol.ts";

export type Decoded = { readonly value: unknown } | { readonly id: Id | null; readonly error: RpcFailure };

const utf8 = new TextDecoder("utf-8", { fatal: true });

export const TOO_LARGE: RpcFailure = {
  code: CODE.invalidRequest,
  message: `The message is larger than ${LIMITS.frameBytes / 2 ** 20} MB.`,
};

/** The integers that the text spells out and a double cannot hold, as they were rounded. */
function roundedIntegers(text: string): Set<number> {
  const literals = [...text.matchAll(LONG_INTEGER)].map((match) => match[1]);
  return new Set(literals.filter((literal) => String(Number(literal)) !== literal).map(Number));
}

function faultIn(value: unknown, depth: number, isRounded: (value: number) => boolean): string | undefined {
  if (typeof value === "number") {
    const lost = Math.abs(value) > Number.MAX_SAFE_INTEGER && (!Number.isFinite(value) || isRounded(value));
    return lost ? "A number is too large to pass on exactly; send it as a string." : undefined;
  }
  if (typeof value !== "object" || value === null) return undefined;
  if (depth > LIMITS.depth) return `The message is nested more than ${LIMITS.depth} levels deep.`;
  for (const item of Object.values(value)) {
    const fault = faultIn(item, depth + 1, isRounded);
    if (fault) return fault;
  }
  return undefined;
}

/** Undefined for a blank line. The parser's own message quotes the input, so it is not used. */
export function decode(bytes: Uint8Array): Decoded | undefined {
  let text: string | undefined;
  let value: unknown;
  try {
    text = utf8.decode(bytes);
    value = JSON.parse(text);
  } catch {
    if (text?.trim() === "") return undefined;
    return { id: null, error: { code: CODE.parse, message: `The message is not valid ${text ? "JSON" : "UTF-8"}.` } };
  }
  let rounded: Set<number> | undefined;
  const message = faultIn(value, 0, (number) => {
    rounded ??= roundedIntegers(text);
    return rounded.has(number);
  });
  if (!message) return { value };
  const { id, method } = fieldsOf(value);
  const error = { code: CODE.invalidParams, message };
  // A faulty answer to one of our questions fails that question; it gets no response of its own.
  if (method === undefined && isId(id)) return { value: { jsonrpc: "2.0", id, error } };
  // A rounded id could be another request's.
  return { id: isId(id) && !rounded?.has(id as number) ? id : null, error };
}
