/** Between a tool's MCP result and the value that is labelled. */

import { isDeepStrictEqual } from "node:util";
import { excessInResult } from "../../data/json-size.ts";
import type { Return } from "../../kernel/port.ts";
import { exactly } from "./long-integers.ts";
import { type Fields, fieldsOf, hasOnly } from "./protocol.ts";

/** The structured content; else a lone text, as JSON where it is an object or a list; else the content as it is. */
export function toolValue(result: Fields): unknown {
  if (result.structuredContent !== undefined) return result.structuredContent;
  const { content } = result;
  const { type, text } = fieldsOf(Array.isArray(content) && content.length === 1 ? content[0] : undefined);
  if (type !== "text" || typeof text !== "string") return content ?? null;
  if (!/^\s*[[{]/.test(text) || excessInResult(text)) return text;
  try {
    return exactly(text, JSON.parse(text));
  } catch {
    return text;
  }
}

export const toolOutcome = (result: Fields): Return =>
  result.isError ? { error: toolValue(result), meta: result._meta } : { value: toolValue(result), meta: result._meta };

/** Whether the result says anything that its value does not. A client may show its model any key that MCP lacks. */
export function holdsMore(result: Fields): boolean {
  const { structuredContent } = result;
  const content = result.content ?? [];
  if (!hasOnly(result, "content", "structuredContent", "isError", "resultType", "_meta")) return true;
  if (!Array.isArray(content)) return true;
  if (content[0]?.type === "text" && !hasOnly(content[0], "type", "text", "annotations", "_meta")) return true;
  if (structuredContent === undefined || content.length === 0) return false;
  const shown = toolValue({ content });
  // Servers wrap a list or a text in an object of one key, since the older revisions demand an object.
  const same = [structuredContent, ...Object.values(fieldsOf(structuredContent))];
  return !same.some((value) => isDeepStrictEqual(value, shown) || (content.length === 1 && value === content[0]?.text));
}
