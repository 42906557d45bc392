/** Turns a client's bytes into a value, and refuses what could not be passed on exactly as it was checked. */

import { excessIn, REQUEST_LIMITS } from "../../../data/json-size.ts";
import { lostNumbers } from "../long-integers.ts";
import { CODE, fieldsOf, type Id, isId, LIMITS, type RpcFailure } from "../protocol.ts";

type Decoded = { readonly value: unknown } | { readonly id: Id | null; readonly error: RpcFailure };

const utf8 = new TextDecoder("utf-8", { fatal: true });

export const TOO_LARGE: RpcFailure = {
  code: CODE.invalidRequest,
  message: `The message is larger than ${LIMITS.frameBytes / 2 ** 20} MB.`,
};

const ID = String.raw`"id"\s*:\s*(\d{1,15}|"[\w-]*")`;
const ID_FIRST = new RegExp(String.raw`^\s*\{\s*(?:"\w+"\s*:\s*"[^"\\]*"\s*,\s*)*${ID}\s*,`);
const ID_LAST = new RegExp(String.raw`,\s*${ID}\s*(?:,\s*"\w+"\s*:\s*"[^"\\]*"\s*)*\}\s*$`);

/** The id of a request that is too large to parse, where it stands before or after the parameters. */
function idAtEdge(bytes: Buffer): Id | null {
  const [head, tail] = [bytes.toString("latin1", 0, 300), bytes.toString("latin1", Math.max(0, bytes.length - 300))];
  const [, id] = (`${head}${tail}`.includes('"method"') && (ID_FIRST.exec(head) ?? ID_LAST.exec(tail))) || [];
  return id === undefined ? null : id.startsWith('"') ? id.slice(1, -1) : Number(id);
}

/** Undefined for a blank line. The parser's own message quotes the input, so it is not used. */
export function decode(bytes: Buffer): Decoded | undefined {
  const excess = excessIn(bytes, REQUEST_LIMITS);
  if (excess) return { id: idAtEdge(bytes), error: { code: CODE.invalidParams, message: `The message ${excess}.` } };
  let text: string | undefined;
  let value: unknown;
  try {
    text = utf8.decode(bytes);
    value = JSON.parse(text);
  } catch {
    if (text?.trim() === "") return undefined;
    return { id: null, error: { code: CODE.parse, message: `The message is not valid ${text ? "JSON" : "UTF-8"}.` } };
  }
  const lost = lostNumbers(text, value);
  if (lost.length === 0) return { value };
  const { id, method } = fieldsOf(value);
  const error = { code: CODE.invalidParams, message: "A number is too large to pass on exactly; send it as a string." };
  // A faulty answer to one of our questions fails that question; it gets no response of its own.
  if (method === undefined && isId(id)) return { value: { jsonrpc: "2.0", id, error } };
  // A rounded id could be another request's.
  return { id: isId(id) && !lost.includes(id as number) ? id : null, error };
}
