/** Edits to another program's settings, as data: so they can be shown, made in JSON or TOML, checked and undone. */
import { isDeepStrictEqual } from "node:util";
import { setKey } from "../data/data.ts";
import { own } from "../policy/evaluate.ts";

export type Path = readonly string[];

/** `set` with no value removes the key. `add` and `drop` concern one item of the list at `path`. */
export type Edit = { readonly path: Path } & (
  | { readonly kind: "set"; readonly value?: unknown }
  | { readonly kind: "add" | "drop"; readonly item: unknown }
);

export interface Format {
  /** Throws a `SyntaxError` whose message is the line at fault, and quotes nothing. */
  parse(text: string): unknown;
  /** Keeps every comment, and the layout of what it does not change. New lines end in `eol`. */
  edit(text: string, edits: readonly Edit[], eol: string): string;
}

export const set = (path: Path, value?: unknown): Edit => ({ kind: "set", path, value });

export const valueAt = (data: unknown, path: Path): unknown => path.reduce(own, data);

export const listAt = (data: unknown, path: Path): unknown[] => {
  const list = valueAt(data, path);
  return Array.isArray(list) ? list : [];
};

/** Parsers differ in the prototypes that they give, and TOML's gives dates. */
const asJson = (value: unknown): unknown => JSON.parse(JSON.stringify(value) ?? "null");

export const same = (a: unknown, b: unknown): boolean => isDeepStrictEqual(asJson(a), asJson(b));

export const startsWith = (path: Path, start: Path): boolean => start.every((step, i) => path[i] === step);

/** A copy of `data` with the edit made. */
export function edited(data: unknown, edit: Edit): unknown {
  const { path } = edit;
  if (edit.kind !== "set") {
    const others = listAt(data, path).filter((item) => edit.kind === "add" || !same(item, edit.item));
    return edited(data, set(path, edit.kind === "add" ? [...others, edit.item] : others));
  }
  const [key, ...rest] = path;
  if (key === undefined) return edit.value;
  if (edit.value === undefined && valueAt(data, path) === undefined) return data;
  const copy = { ...(data as object) } as Record<string, unknown>;
  const value = edited(own(data, key), { ...edit, path: rest });
  if (value === undefined) delete copy[key];
  else setKey(copy, key, value);
  return copy;
}

export const inverse = (data: unknown, edit: Edit): Edit =>
  edit.kind === "set"
    ? set(edit.path, valueAt(data, edit.path))
    : { ...edit, kind: edit.kind === "add" ? "drop" : "add" };
