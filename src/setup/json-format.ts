/** JSON with comments and trailing commas, as editors keep it. */
import type { FormattingOptions, JSONPath, ParseError } from "jsonc-parser";
import { applyEdits, findNodeAtLocation, modify, parse, parseTree, visit } from "jsonc-parser";
import { type Edit, edited, type Format, listAt, valueAt } from "./edit.ts";

/** None, for a file that is all on one line, and stays so. */
type Style = FormattingOptions | undefined;

function read(text: string): unknown {
  const errors: ParseError[] = [];
  const data = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  if (errors[0]) throw new SyntaxError(String(text.slice(0, errors[0].offset).split("\n").length));
  return data ?? {};
}

function commentsIn(text: string): string[] {
  const comments: string[] = [];
  visit(text, { onComment: (offset, length) => void comments.push(text.slice(offset, offset + length)) });
  return comments;
}

const isOneLine = (text: string): boolean => !text.trim().includes("\n");
const marginAt = (text: string, offset: number): string => /^[ \t]*/.exec(text.slice(offset))?.[0] ?? "";

function change(text: string, path: JSONPath, value: unknown, style: Style): string {
  const edits = modify(text, path, value, { formattingOptions: style });
  const changed = applyEdits(text, edits);
  // The library drops the comments in and before what it replaces. They go back in above the changed lines.
  const kept = commentsIn(changed);
  const lost = commentsIn(text).filter((comment) => !kept.includes(comment) || !kept.splice(kept.indexOf(comment), 1));
  const at = edits[0]?.offset ?? 0;
  const lines = lost.map((comment) => marginAt(changed, at) + comment + (style?.eol ?? "\n"));
  return changed.slice(0, at) + lines.join("") + changed.slice(at);
}

function editOnce(text: string, edit: Edit, style: Style): string {
  const { path } = edit;
  const data = read(text);
  // The other items of a list stay as they are written.
  if (edit.kind === "add" && listAt(data, path).length > 0) return change(text, [...path, -1], edit.item, style);
  // The library can put nothing inside a `null`.
  const at = path.map((_, i) => path.slice(0, i)).find((start) => valueAt(data, start) === null) ?? path;
  return change(text, [...at], valueAt(edited(data, edit), at), style);
}

/** Each edit parses its text again, so it is made in the innermost object that holds it: the rest may be megabytes. */
function editAll(text: string, edits: readonly Edit[], style: Style): string {
  const root = parseTree(text);
  const here: Edit[] = [];
  const parts = [...new Set(edits.map(({ path }) => path[0] as string))].flatMap((key) => {
    const own = edits.filter(({ path }) => path[0] === key);
    const node = root && findNodeAtLocation(root, [key]);
    const { offset = 0, length = 0 } = node ?? {};
    const inner = marginAt(text, text.lastIndexOf("\n", offset) + 1) + text.slice(offset, offset + length);
    // An object of one line is laid out afresh, which takes the lines around it.
    if (node?.type !== "object" || isOneLine(inner) !== isOneLine(text) || own.some(({ path }) => path.length === 1)) {
      here.push(...own);
      return [];
    }
    const within = own.map((edit) => ({ ...edit, path: edit.path.slice(1) }));
    return { offset, length, content: editAll(inner, within, style).trimStart() };
  });
  return here.reduce((sofar, edit) => editOnce(sofar, edit, style), applyEdits(text, parts));
}

export const json: Format = {
  parse: read,
  edit(text, edits, eol) {
    const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
    const style = { insertSpaces: indent[0] === " ", tabSize: indent.length, eol };
    return editAll(text, edits, isOneLine(text) && text.includes(":") ? undefined : style);
  },
};
