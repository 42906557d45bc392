/** Turns a plan's values into plain data and back. Whatever is read on the way out is told to the machine's `see`. */
import { setKey } from "../../data/data.ts";
import { CONTAINER, SLOT } from "../limits.ts";
import { MAX_PACKED } from "./layout.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, join, type Taint } from "./taint.ts";
import {
  Container,
  Fault,
  isIndex,
  List,
  type Packed,
  type Primitive,
  type Raw,
  Struct,
  Table,
  Value,
  Wrapped,
} from "./values.ts";

/** The content of a value that is text. */
export function paid(m: Machine, value: Value): string {
  const text = value.raw as string;
  if (value.unpaid) {
    m.allocate(2 * text.length);
    value.unpaid = false;
  }
  return text;
}

/** What JavaScript makes of a value in `+` or `<`. It never throws, and never runs a `toString` of the plan's. */
export function primitive(m: Machine, value: Value, numeric = false, depth = 0): Primitive {
  const { raw } = value;
  m.see(value.taint);
  if (typeof raw === "string") {
    m.work(raw.length >> 6);
    return paid(m, value);
  }
  if (typeof raw !== "object" || raw === null) return raw;
  if (!(raw instanceof Container)) return "function";
  m.descend(depth);
  if (raw instanceof List) return joined(m, raw, ",", depth);
  if (raw instanceof Table) return raw.isSet ? "[object Set]" : "[object Map]";
  if (raw instanceof Struct && !(raw instanceof Fault)) return "[object Object]";
  m.see(raw.shape);
  if (raw instanceof Wrapped) {
    const { inner, all } = raw;
    return numeric && inner instanceof Date ? inner.getTime() : primitive(m, new Value(String(inner), all));
  }
  const fields = ["name", "message"].map((key) => (raw as Struct).field(key, CLEAN));
  const parts = fields.map((field) => (field ? String(primitive(m, field, false, depth + 1)) : ""));
  return parts.filter(Boolean).join(": ");
}

export const text = (m: Machine, value: Value): string => String(primitive(m, value));
export const number = (m: Machine, value: Value): number => Number(primitive(m, value, true));

export function joined(m: Machine, list: List, separator: string, depth = 0): string {
  m.see(list.shape);
  m.work(1 + list.length);
  const parts: string[] = new Array(list.length);
  let length = 0;
  for (let i = 0; i < parts.length; i++) {
    const part = `${primitive(m, list.at(i, CLEAN), false, depth + 1) ?? ""}`;
    length += part.length + separator.length;
    m.fits(length);
    parts[i] = part;
  }
  m.allocate(2 * length);
  return parts.join(separator);
}

/** What JSON writes as six characters: half an emoji, and most control characters. */
const ESCAPED = /[^\t\n\r -\ud7ff\ue000-\u{10ffff}]/u;

function countWritten(m: Machine, text: string): void {
  m.allocate(2 * text.length);
  if (text.length > 32 && ESCAPED.test(text)) m.allocate(10 * text.length);
}

/** A deep copy as plain data. Functions become `undefined`. Its size is counted as if it were written out as JSON. */
export function plain(m: Machine, value: Value, depth = 0): unknown {
  const { raw } = value;
  m.see(value.taint);
  m.work(1);
  m.allocate(16);
  if (typeof raw === "string") countWritten(m, raw);
  if (typeof raw !== "object" || raw === null) return raw;
  if (!(raw instanceof Container)) return undefined;
  m.descend(depth);
  m.allocate(CONTAINER);
  m.see(raw.shape);
  if (raw instanceof List) return Array.from({ length: raw.length }, (_, i) => plain(m, raw.at(i, CLEAN), depth + 1));
  if (raw instanceof Wrapped && raw.inner instanceof Date) return new Date(raw.inner);
  if (raw instanceof Wrapped && raw.inner instanceof URL) return plain(m, new Value(raw.inner.href, raw.all));
  if (!(raw instanceof Struct)) return {};
  const copy: Record<string, unknown> = {};
  let highest = 0;
  raw.forEach((field, key) => {
    m.allocate(16);
    countWritten(m, key);
    if (key.length < 5 && isIndex(key)) {
      // The engine makes room for every index below a small one, unless the gap is wide.
      const gap = Number(key) - highest;
      if (gap < 1024) m.allocate(12 * gap);
      highest += gap;
    }
    setKey(copy, key, plain(m, field, depth + 1));
  });
  return copy;
}

/** A value as a person would want it in a log: text and errors as they are, and data as JSON. */
export function printed(m: Machine, value: Value): string {
  const isData = value.raw instanceof Container && !(value.raw instanceof Fault);
  return isData ? JSON.stringify(plain(m, value)) : text(m, value);
}

/** The taint that new data gets: that of all that the running builtin has seen, and of the reason that it runs. */
export const origin = (m: Machine): Taint => join(m.control, m.seen);

export function newList(m: Machine, items: Value[], taint: Taint = origin(m)): Value {
  m.allocate(CONTAINER + SLOT * items.length);
  return new Value(new List(taint, items), taint);
}

/** Plain data as a value that has one taint throughout, and that shares nothing with it. */
export const wrap = (m: Machine, data: unknown, taint: Taint = origin(m)): Value =>
  new Value(rawOf(m, data, taint, 0), taint);

function rawOf(m: Machine, data: unknown, taint: Taint, depth: number): Raw {
  if (typeof data === "string") m.text(data.length);
  if (typeof data !== "object" || data === null) return data as Primitive;
  m.descend(depth);
  if (Array.isArray(data)) return listOf(m, data, taint, depth + 1);
  if (!(data instanceof Date)) return structOf(m, data as Record<string, unknown>, taint, depth + 1);
  m.allocate(2 * CONTAINER);
  return new Wrapped(taint, new Date(data));
}

function listOf(m: Machine, data: readonly unknown[], taint: Taint, depth: number): List {
  m.allocate(CONTAINER + SLOT * data.length);
  const items: Raw[] = new Array(data.length);
  for (let i = 0; i < items.length; i++) items[i] = rawOf(m, data[i], taint, depth);
  const list = new List(taint, items, taint);
  if ("index" in data) {
    m.allocate(2 * CONTAINER);
    const { index, groups } = data as RegExpMatchArray;
    list.named = new Map([
      ["index", wrap(m, index, taint)],
      ["groups", wrap(m, groups, taint)],
    ]);
  }
  return list;
}

function structOf(m: Machine, data: Record<string, unknown>, taint: Taint, depth: number): Struct {
  const { shelf } = m;
  const start = shelf.open();
  const { values } = shelf;
  let layout = shelf.empty;
  for (const key in data) {
    if (layout.size === MAX_PACKED) return unpacked(m, data, taint, depth);
    values[start + layout.size] = data[key];
    layout = layout.followedBy(key, m);
  }
  shelf.used += layout.size;
  m.allocate(CONTAINER + SLOT * layout.size);
  // Only now that this object has its place can those inside it have theirs.
  for (let at = start; at < start + layout.size; at++) {
    const field = values[at];
    if (typeof field === "string") m.text(field.length);
    else if (typeof field === "object" && field !== null) values[at] = new Value(rawOf(m, field, taint, depth), taint);
  }
  return new Struct(taint, layout, values as Packed[], start);
}

function unpacked(m: Machine, data: Record<string, unknown>, taint: Taint, depth: number): Struct {
  const struct = new Struct(taint);
  for (const key in data) {
    m.allocate(2 * SLOT);
    struct.put(key, new Value(rawOf(m, data[key], taint, depth), taint));
  }
  return struct;
}
