/** TOML, edited one statement at a time. The parser says where a statement ends, and which key it sets. */
import { parse, stringify, type TomlError } from "smol-toml";
import { isRecord } from "../policy/evaluate.ts";
import { type Bystander, type Edit, edited, type Format, type Path, startsWith, valueAt } from "./edit.ts";

interface Statement {
  readonly text: string;
  readonly kind: "header" | "pair" | "comment";
  /** The table that it opens or lies in, and the whole key that it opens or sets. */
  readonly table: Path;
  readonly path: Path;
}

/** In text that has parsed: a string of any kind, or a comment. */
const QUOTED = /"""(?:\\.|[^\\])*?"{3,5}|'''.*?'{3,5}|"(?:\\.|[^\\"])*"|'[^']*'|#[^\r\n]*/gs;

function parsedIfWhole(text: string): unknown {
  try {
    return parse(text);
  } catch {
    return undefined;
  }
}

const onlyPath = (data: unknown): string[] => {
  const [first] = isRecord(data) ? Object.entries(data) : [];
  return first ? [first[0], ...onlyPath(first[1])] : [];
};

function keyOf(pair: string): string[] {
  const unquoted = pair.replace(QUOTED, (quoted) => "x".repeat(quoted.length));
  return onlyPath(parse(`${pair.slice(0, unquoted.indexOf("="))}= 0`));
}

function statementsOf(source: string): Statement[] {
  const statements: Statement[] = [];
  let table: Path = [];
  let text = "";
  for (const line of source.split(/(?<=\n)/)) {
    text += line;
    const data = parsedIfWhole(text);
    if (data === undefined) continue;
    const kind = /^\s*\[/.test(text) ? "header" : onlyPath(data).length > 0 ? "pair" : "comment";
    if (kind === "header") table = onlyPath(data);
    statements.push({ text, kind, table, path: kind === "pair" ? [...table, ...keyOf(text)] : table });
    text = "";
  }
  return statements;
}

const dotted = (path: Path): string => path.map((key) => (/^[\w-]+$/.test(key) ? key : JSON.stringify(key))).join(".");

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (!isRecord(value) || value instanceof Date) return stringify({ v: value }).slice("v = ".length).trim();
  const pairs = Object.entries(value).map(([key, each]) => `${dotted([key])} = ${inline(each)}`);
  return `{ ${pairs.join(", ")} }`;
}

const pairOf = (table: Path, path: Path, value: unknown): string =>
  `${dotted(path.slice(table.length))} = ${inline(value)}\n`;

/** The statement's comments, each on a line above what takes its place. */
const replaced = ({ text }: Statement, by: string): string =>
  (text.match(QUOTED) ?? []).flatMap((each) => (each.startsWith("#") ? [`${each}\n`] : [])).join("") + by;

function rename(statements: readonly Statement[], path: Path, to: string, data: unknown): string[] {
  const renamed = (old: Path): Path => old.with(path.length - 1, to);
  return statements.map((each) => {
    if (each.kind === "comment" || !startsWith(each.path, path)) return each.text;
    if (each.kind === "header") return replaced(each, `[${dotted(renamed(each.path))}]\n`);
    if (startsWith(each.table, path)) return each.text;
    return replaced(each, pairOf(each.table, renamed(each.path), valueAt(data, each.path)));
  });
}

function set(statements: readonly Statement[], path: Path, value: unknown): string[] {
  const goes = (each: Statement) => each.kind !== "comment" && startsWith(each.path, path);
  const texts = statements.map((each) => (goes(each) ? replaced(each, "") : each.text));
  if (value === undefined) return texts;
  // The key goes at the end of the innermost table that holds it. Before the first header, that is the file itself.
  const holders = statements.filter((each) => each.kind !== "comment" && !goes(each) && startsWith(path, each.table));
  const last = holders.sort((a, b) => a.table.length - b.table.length).at(-1);
  return texts.toSpliced(last ? statements.indexOf(last) + 1 : 0, 0, pairOf(last?.table ?? [], path, value));
}

function edit(source: string, wanted: Edit): string {
  const statements = statementsOf(source === "" || source.endsWith("\n") ? source : `${source}\n`);
  const [before, { path }] = [parse(source), wanted];
  const after = edited(before, wanted);
  const holder = statements.find((each) => each.kind === "pair" && startsWith(path, each.path));
  const held = holder && valueAt(after, holder.path);
  const rewritten = (each: Statement) =>
    each === holder ? replaced(each, pairOf(each.table, each.path, held)) : each.text;
  let texts: string[];
  if (held !== undefined) texts = statements.map(rewritten);
  else if (wanted.kind === "rename") texts = rename(statements, path, wanted.to, before);
  else texts = set(statements, path, valueAt(after, path));
  return source.includes("\r\n") ? texts.join("").replace(/\r?\n/g, "\r\n") : texts.join("");
}

/** Each run of whole tables is one part, and so is each other pair. */
function bystanders(source: string, matters: (path: Path) => boolean): Bystander[] {
  const found: Bystander[] = [];
  let [offset, inRun] = [0, false];
  for (const { text, kind, path } of statementsOf(source)) {
    const [start, end] = [offset, offset + text.trimEnd().length];
    offset += text.length;
    if (kind === "comment") continue;
    if (matters(path)) inRun = false;
    else if (inRun) found.push({ ...(found.pop() as Bystander), end });
    else {
      inRun = kind === "header";
      found.push({ start, end, standIn: (key) => (kind === "header" ? `[${key}]` : `${key} = 0`) });
    }
  }
  return found;
}

export const toml: Format = {
  parse(text) {
    try {
      return parse(text);
    } catch (error) {
      throw new SyntaxError(String((error as TomlError).line));
    }
  },
  edit,
  bystanders,
};
