/** Between a tool's MCP result and the value that is labelled. */
import { type Fields, fieldsOf } from "./protocol.ts";

/** The structured content; else a lone text, as JSON where it is an object or a list; else the content as it is. */
export function toolValue(result: Fields): unknown {
  if (result.structuredContent !== undefined) return result.structuredContent;
  const { content } = result;
  const { type, text } = fieldsOf(Array.isArray(content) && content.length === 1 ? content[0] : undefined);
  if (type !== "text" || typeof text !== "string") return content ?? null;
  if (!/^\s*[[{]/.test(text)) return text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
