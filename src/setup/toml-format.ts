/** TOML, edited one statement at a time. The parser says where a statement ends, and which key it sets. */
import { parse, stringify, type TomlError } from "smol-toml";
import { isRecord } from "../policy/evaluate.ts";
import { edited, type Format, type Path, startsWith, valueAt } from "./edit.ts";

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

function pair(table: Path, path: Path, value: unknown, eol: string): Statement {
  return { text: `${dotted(path.slice(table.length))} = ${inline(value)}${eol}`, kind: "pair", table, path };
}

/** What is left of a statement that goes: its comments, each on a line. */
function commentsOf(statement: Statement, eol: string): Statement {
  const comments = statement.text.match(QUOTED)?.filter((each) => each.startsWith("#")) ?? [];
  return { ...statement, kind: "comment", text: comments.map((each) => each + eol).join("") };
}

/** The statements, with the key at `path` as it is in `data`. */
function withKey(statements: readonly Statement[], path: Path, data: unknown, eol: string): Statement[] {
  const holder = statements.find((each) => each.kind === "pair" && startsWith(path, each.path));
  const held = holder && valueAt(data, holder.path);
  if (holder && held !== undefined) {
    const rewritten = pair(holder.table, holder.path, held, eol);
    return statements.toSpliced(statements.indexOf(holder), 1, commentsOf(holder, eol), rewritten);
  }
  const kept = statements.map((each) =>
    each.kind !== "comment" && startsWith(each.path, path) ? commentsOf(each, eol) : each,
  );
  const value = valueAt(data, path);
  if (value === undefined) return kept;
  // The key goes at the end of the innermost table that holds it. Before the first header, that is the file itself.
  const holders = kept.filter((each) => each.kind !== "comment" && startsWith(path, each.table));
  const last = holders.sort((a, b) => a.table.length - b.table.length).at(-1);
  return kept.toSpliced(last ? kept.indexOf(last) + 1 : 0, 0, pair(last?.table ?? [], path, value, eol));
}

export const toml: Format = {
  parse(text) {
    try {
      return parse(text);
    } catch (error) {
      throw new SyntaxError(String((error as TomlError).line));
    }
  },
  edit(source, edits, eol) {
    let statements = statementsOf(source === "" || source.endsWith("\n") ? source : source + eol);
    let data: unknown = parse(source);
    for (const edit of edits) {
      data = edited(data, edit);
      statements = withKey(statements, edit.path, data, eol);
    }
    return statements.map(({ text }) => text).join("");
  },
};
