/** Turns a plan's values into plain data and back. Whatever is read on the way out is told to the machine's `see`. */
import { setKey } from "../../data/data.ts";
import { CONTAINER, SLOT } from "../limits.ts";
import { join, type Taint } from "./taint.ts";
import type { Tracker } from "./tracker.ts";
import { Container, type Key, List, type Primitive, Struct, Value, Wrapped } from "./values.ts";

/** The content of a value that is text. */
export function paid(m: Tracker, value: Value): string {
  const text = value.raw as string;
  if (value.unpaid) m.allocate(2 * text.length);
  value.unpaid = false;
  return text;
}

/** What JavaScript makes of a value in `+` or `<`. It never throws, and never runs a `toString` of the plan's. */
export function primitive(m: Tracker, value: Value, numeric = false, depth = 0): Primitive {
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
  if (!(raw instanceof Wrapped) && raw.kind !== "Error") return `[object ${raw.kind}]`;
  m.see(raw.shape);
  if (raw instanceof Wrapped) {
    const { inner, all } = raw;
    return numeric && inner instanceof Date ? inner.getTime() : primitive(m, new Value(String(inner), all));
  }
  const fields = ["name", "message"].map((key) => (raw as Struct).field(key));
  const parts = fields.map((field) => (field ? String(primitive(m, field, false, depth + 1)) : ""));
  // An error's name and message can be errors too, so the text can double at each level.
  m.work(2);
  m.text(parts.reduce((length, part) => length + part.length, 2));
  return parts.filter(Boolean).join(": ");
}

export const text = (m: Tracker, value: Value): string => String(primitive(m, value));
export const number = (m: Tracker, value: Value): number => Number(primitive(m, value, true));

export function joined(m: Tracker, list: List, separator: string, depth = 0): string {
  m.see(list.shape);
  m.work(1 + list.length);
  let length = 0;
  const parts = list.slice().map((item) => {
    const part = `${primitive(m, item, false, depth + 1) ?? ""}`;
    length += part.length + separator.length;
    m.fits(length);
    return part;
  });
  m.allocate(2 * length);
  return parts.join(separator);
}

/** What JSON writes as six characters: half an emoji, and most control characters. */
const ESCAPED = /[^\t\n\r -\ud7ff\ue000-\u{10ffff}]/u;

const bytesWritten = (text: string): number => text.length * (text.length > 32 && ESCAPED.test(text) ? 12 : 2);

/** A deep copy as plain data. Functions become `undefined`. Its size is counted as if it were written out as JSON. */
export function plain(m: Tracker, value: Value, depth = 0): unknown {
  const { raw } = value;
  m.see(value.taint);
  m.work(1);
  m.allocate(16 + (typeof raw === "string" ? bytesWritten(raw) : 0));
  if (typeof raw !== "object" || raw === null) return raw;
  if (!(raw instanceof Container)) return undefined;
  m.descend(depth);
  m.allocate(CONTAINER);
  m.see(raw.shape);
  if (raw instanceof List) return raw.slice().map((item) => plain(m, item, depth + 1));
  if (raw instanceof Wrapped && raw.inner instanceof Date) return new Date(raw.inner);
  if (raw instanceof Wrapped && raw.inner instanceof URL) return plain(m, new Value(raw.inner.href, raw.all));
  const copy: Record<string, unknown> = {};
  let highest = 0;
  for (const [key, field] of raw instanceof Struct ? raw.entries() : []) {
    // The engine makes room for every index below a small one, unless the gap is wide.
    const gap = /^[1-9]\d{0,3}$/.test(key) ? Number(key) - highest : 0;
    highest += gap;
    m.allocate(16 + bytesWritten(key) + (gap < 1024 ? 12 * gap : 0));
    setKey(copy, key, plain(m, field, depth + 1));
  }
  return copy;
}

/** A value as a person would want it in a log: text and errors as they are, and data as JSON. */
export function printed(m: Tracker, value: Value): Value {
  const isData = value.raw instanceof Container && value.raw.kind !== "Error";
  const { data, taint } = m.watch(() => (isData ? JSON.stringify(plain(m, value)) : text(m, value)));
  return new Value(data, taint);
}

/** The taint that new data gets: that of all that the running builtin has seen, and of the reason that it runs. */
export const origin = (m: Tracker): Taint => join(m.control, m.seen);

export function newList(m: Tracker, items: Value[], taint: Taint = origin(m)): Value {
  m.allocate(CONTAINER + SLOT * items.length);
  return new Value(new List(taint, items), taint);
}

export function newStruct(m: Tracker, fields: readonly (readonly [Key, Value])[], taint = origin(m)): Value {
  m.allocate(2 * CONTAINER + SLOT * fields.length);
  const struct = new Struct("Object", taint);
  for (const [key, value] of fields) struct.put(key, value);
  return new Value(struct, taint);
}

/** Plain data as a value that has one taint throughout, and that shares nothing with it. */
export function wrap(m: Tracker, data: unknown, taint: Taint = origin(m), depth = 0): Value {
  if (typeof data === "string") m.text(data.length);
  if (typeof data !== "object" || data === null) return new Value(data as Primitive, taint);
  m.descend(depth);
  if (Array.isArray(data)) {
    const items: Value[] = [];
    for (const item of data) items.push(wrap(m, item, taint, depth + 1));
    const list = newList(m, items, taint);
    const { index, groups } = data as RegExpExecArray;
    if (index !== undefined) (list.raw as List).named = wrap(m, { index, groups }, taint, depth + 1).raw as Struct;
    return list;
  }
  m.allocate(2 * CONTAINER);
  if (data instanceof Date) return new Value(new Wrapped(taint, new Date(data)), taint);
  const struct = new Struct("Object", taint);
  for (const key of Object.keys(data)) {
    m.allocate(SLOT);
    struct.put(key, wrap(m, (data as Record<string, unknown>)[key], taint, depth + 1));
  }
  return new Value(struct, taint);
}
