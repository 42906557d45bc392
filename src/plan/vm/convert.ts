/** Turns a plan's values into plain data and back. Whatever is read on the way out is told to the machine's `see`. */
import { CONTAINER, SLOT } from "../limits.ts";
import type { Machine } from "./machine.ts";
import { join, type Taint } from "./taint.ts";
import { Container, List, noFields, type Primitive, Struct, Table, Value, Wrapped } from "./values.ts";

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
  if (raw instanceof Struct && !raw.isError) return "[object Object]";
  m.see(raw.shape);
  if (raw instanceof Wrapped) {
    const { inner, all } = raw;
    return numeric && inner instanceof Date ? inner.getTime() : primitive(m, new Value(String(inner), all));
  }
  const { name, message } = (raw as Struct).fields;
  const parts = [name, message].map((field) => (field ? String(primitive(m, field, false, depth + 1)) : ""));
  return parts.filter(Boolean).join(": ");
}

export const text = (m: Machine, value: Value): string => String(primitive(m, value));
export const number = (m: Machine, value: Value): number => Number(primitive(m, value, true));

export function joined(m: Machine, list: List, separator: string, depth = 0): string {
  m.see(list.shape);
  m.work(1 + list.items.length);
  let length = 0;
  const parts = list.items.map((item) => {
    const part = String(primitive(m, item, false, depth + 1) ?? "");
    length += part.length + separator.length;
    m.fits(length);
    return part;
  });
  m.allocate(2 * length);
  return parts.join(separator);
}

/** A deep copy as plain data. Functions become `undefined`. Its size is counted as if it were written out as JSON. */
export function plain(m: Machine, value: Value, depth = 0): unknown {
  const { raw } = value;
  m.see(value.taint);
  m.work(1);
  m.allocate(typeof raw === "string" ? 16 + 2 * raw.length : 16);
  if (typeof raw !== "object" || raw === null) return raw;
  if (!(raw instanceof Container)) return undefined;
  m.descend(depth);
  m.allocate(CONTAINER);
  m.see(raw.shape);
  if (raw instanceof List) return raw.items.map((item) => plain(m, item, depth + 1));
  if (raw instanceof Wrapped && raw.inner instanceof Date) return new Date(raw.inner);
  if (raw instanceof Wrapped && raw.inner instanceof URL) return plain(m, new Value(raw.inner.href, raw.all));
  if (!(raw instanceof Struct)) return {};
  return Object.fromEntries(
    Object.keys(raw.fields).map((key) => {
      m.allocate(16 + 2 * key.length);
      return [key, plain(m, raw.fields[key] as Value, depth + 1)];
    }),
  );
}

/** A value as a person would want it in a log: text and errors as they are, and data as JSON. */
export function printed(m: Machine, value: Value): string {
  const isData = value.raw instanceof Container && !(value.raw instanceof Struct && value.raw.isError);
  return isData ? JSON.stringify(plain(m, value)) : text(m, value);
}

/** The taint that new data gets: that of all that the running builtin has seen, and of the reason that it runs. */
export const origin = (m: Machine): Taint => join(m.control, m.seen);

export function newList(m: Machine, items: Value[], taint: Taint = origin(m)): Value {
  m.allocate(CONTAINER + SLOT * items.length);
  return new Value(new List(taint, items), taint);
}

/** Plain data as a value that has one taint throughout. */
export function wrap(m: Machine, data: unknown, taint: Taint = origin(m), depth = 0): Value {
  if (typeof data === "string") {
    m.fits(data.length);
    m.allocate(2 * data.length);
  }
  if (typeof data !== "object" || data === null) return new Value(data as Primitive, taint);
  m.descend(depth);
  if (data instanceof Date) {
    m.allocate(2 * CONTAINER);
    return new Value(new Wrapped(taint, data), taint);
  }
  if (Array.isArray(data)) {
    m.allocate(CONTAINER + SLOT * data.length);
    const items: Value[] = new Array(data.length);
    for (let i = 0; i < items.length; i++) items[i] = wrap(m, data[i], taint, depth + 1);
    const list = new List(taint, items);
    if ("index" in data) {
      const { index, groups } = data as RegExpMatchArray;
      list.named = Object.assign(noFields(), { index: wrap(m, index, taint), groups: wrap(m, groups, taint) });
    }
    return new Value(list, taint);
  }
  const struct = new Struct(taint);
  m.allocate(CONTAINER);
  for (const key in data) {
    const field = (data as Record<string, unknown>)[key];
    const isText = typeof field === "string";
    m.allocate(isText ? SLOT + 2 * field.length : SLOT);
    struct.slots[key] = isText || typeof field === "number" ? field : wrap(m, field, taint, depth + 1);
  }
  struct.bare = true;
  return new Value(struct, taint);
}
