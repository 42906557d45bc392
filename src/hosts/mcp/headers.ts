/** The HTTP headers that mirror parts of a request's body, from revision 2026-07-28 on. */

import { own } from "../../policy/evaluate.ts";
import { fieldsOf } from "./protocol.ts";

const ENCODED = /^=\?base64\?(.*)\?=$/;
const PLAIN = /^[!-~]([ -~]*[!-~])?$/;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

export const encodeHeader = (text: string): string =>
  PLAIN.test(text) && !ENCODED.test(text) ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;

/** Undefined when the header is missing or badly encoded. */
export function decodeHeader(header: string | null): string | undefined {
  const encoded = header?.match(ENCODED)?.[1];
  if (encoded === undefined) return header ?? undefined;
  const bytes = Buffer.from(encoded, "base64");
  return bytes.toString("base64") === encoded ? bytes.toString() : undefined;
}

/** Each argument that its schema marks with `x-mcp-header`, beside the name of its header. */
export function mirroredArguments(
  schema: unknown,
  args: unknown,
): [header: string, value: string | number | boolean][] {
  return Object.entries(fieldsOf(fieldsOf(schema).properties)).flatMap(([key, property]) => {
    const value = own(args, key);
    if (value === undefined || value === null) return [];
    if (typeof value === "object") return mirroredArguments(property, value);
    const name = fieldsOf(property)["x-mcp-header"];
    return typeof name === "string" && TOKEN.test(name) ? [[`Mcp-Param-${name}`, value as string]] : [];
  });
}
