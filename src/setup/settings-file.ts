/** Reads and rewrites another program's settings. They hold credentials, so no message quotes them. */
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { realPath } from "../packs/paths.ts";
import { isRecord } from "../policy/evaluate.ts";
import { readText } from "../policy/text.ts";
import { type Edit, edited, same, valueAt } from "./edit.ts";
import { json } from "./json-format.ts";
import { toml } from "./toml-format.ts";

const BOM = "\ufeff";

export const settingsFault = (message: string) => new MayflowError("invalid_settings", message);

const formatOf = (file: string) => (file.endsWith(".toml") ? toml : json);
const textOf = (file: string): string => (existsSync(file) ? readText(file, "the settings") : "");

/** A file that is not there is empty. */
export function readSettings(file: string, text = textOf(file)): Record<string, unknown> {
  let line = "1";
  try {
    const data = formatOf(file).parse(text);
    if (isRecord(data)) return data;
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    line = error.message;
  }
  throw settingsFault(`${file}:${line}: these settings cannot be parsed. Repair them, and run this again.`);
}

/** An empty table may be written or left out, and means the same. */
const pruned = (value: unknown): unknown => {
  if (!isRecord(value) || value instanceof Date) return value;
  const entries = Object.entries(value).map(([key, each]) => [key, pruned(each)]);
  return entries.some(([, each]) => each !== undefined) ? Object.fromEntries(entries) : undefined;
};

/** The file's text with the edits made. It is parsed again, and must mean exactly what was meant. */
export function editedText(file: string, edits: readonly Edit[]): string {
  const before = textOf(file);
  let wanted: unknown = readSettings(file, before);
  const needed = edits.filter((edit) => {
    const present = valueAt(wanted, edit.path);
    wanted = edited(wanted, edit);
    return !same(present, valueAt(wanted, edit.path));
  });
  try {
    const text = formatOf(file).edit(before, needed, before.includes("\r\n") ? "\r\n" : "\n");
    if (same(pruned(readSettings(file, text)), pruned(wanted)))
      return existsSync(file) && readFileSync(file, "utf8").startsWith(BOM) ? BOM + text : text;
  } catch {
    // reported below
  }
  const cure = "Look for a key that it has twice, or make the change by hand.";
  throw settingsFault(`${file}:1: this file cannot be changed safely, and is as it was. ${cure}`);
}

/** All or nothing. A link stays a link, a file keeps its mode, and a new one is its owner's alone. */
export function replaceFile(file: string, content: string | Uint8Array): void {
  const target = realPath(file, process.cwd());
  const draft = `${target}.${process.pid}.tmp`;
  try {
    mkdirSync(dirname(target), { recursive: true, mode: 0o700 });
    writeFileSync(draft, content, { mode: 0o600, flush: true });
    if (existsSync(target)) chmodSync(draft, statSync(target).mode);
    renameSync(draft, target);
  } catch (cause) {
    if (existsSync(draft)) rmSync(draft);
    const { code } = cause as NodeJS.ErrnoException;
    throw new MayflowError("unwritable_file", `${file}: cannot write it (${code}). It is as it was.`, { cause });
  }
}
