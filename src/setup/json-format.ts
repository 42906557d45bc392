/** JSON with comments and trailing commas, as editors keep it. */
import {
  applyEdits,
  findNodeAtLocation,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  visit,
} from "jsonc-parser";
import { type Bystander, type Edit, edited, type Format, listAt, type Path, same, valueAt } from "./edit.ts";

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

function change(text: string, path: readonly (string | number)[], value: unknown, isArrayInsertion = false): string {
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? "  ";
  const eol = text.includes("\r\n") ? "\r\n" : "\n";
  const formattingOptions = { insertSpaces: indent[0] === " ", tabSize: indent.length, eol };
  const edits = modify(text, [...path], value, { formattingOptions, isArrayInsertion });
  const changed = applyEdits(text, edits);
  // The library drops the comments in and before what it replaces. They go back in above the changed lines.
  const kept = commentsIn(changed);
  const lost = commentsIn(text).filter((comment) => !kept.includes(comment) || !kept.splice(kept.indexOf(comment), 1));
  const at = edits[0]?.offset ?? 0;
  const margin = /^[ \t]*/.exec(changed.slice(at))?.[0] ?? "";
  return changed.slice(0, at) + lost.map((comment) => margin + comment + eol).join("") + changed.slice(at);
}

function edit(text: string, wanted: Edit): string {
  const { path } = wanted;
  const data = read(text);
  // The library can put nothing inside a `null`.
  const empty = path.map((_, i) => path.slice(0, i)).find((start) => valueAt(data, start) === null);
  if (empty) return change(text, empty, valueAt(edited(data, wanted), empty));
  if (wanted.kind === "set") return change(text, path, wanted.value);
  if (wanted.kind === "rename") {
    const root = parseTree(text);
    const key = root && findNodeAtLocation(root, [...path])?.parent?.children?.[0];
    return key
      ? applyEdits(text, [{ offset: key.offset, length: key.length, content: JSON.stringify(wanted.to) }])
      : text;
  }
  const items = listAt(data, path);
  if (wanted.kind === "add") {
    return valueAt(data, path)
      ? change(text, [...path, items.length], wanted.item, true)
      : change(text, path, [wanted.item]);
  }
  const others = items.filter((item) => !same(item, wanted.item));
  return others.length === items.length ? text : change(text, path, others);
}

/** Each run of neighbouring properties is one part. */
function bystandersIn(node: Node | undefined, path: Path, matters: (path: Path) => boolean): Bystander[] {
  const found: Bystander[] = [];
  let inRun = false;
  for (const { offset, length, children: [key, value] = [] } of (node?.type === "object" && node.children) || []) {
    const inner = [...path, key?.value];
    const isIdle = !matters(inner);
    if (isIdle) {
      const start = inRun ? (found.pop() as Bystander).start : offset;
      found.push({ start, end: offset + length, standIn: (name) => `"${name}": 0` });
    } else found.push(...bystandersIn(value, inner, matters));
    inRun = isIdle;
  }
  return found;
}

export const json: Format = {
  parse: read,
  edit,
  bystanders: (text, matters) => bystandersIn(parseTree(text), [], matters),
};
