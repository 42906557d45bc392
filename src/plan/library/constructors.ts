/** What `new` can make, and what `instanceof` can ask. */
import { CONTAINER, SLOT } from "../limits.ts";
import { newList, origin, plain, primitive, wrap } from "../vm/convert.ts";
import { elements, get, iterate } from "../vm/heap.ts";
import { CLEAN, join } from "../vm/taint.ts";
import {
  Container,
  errorValue,
  Fault,
  List,
  type Native,
  type Raw,
  Table,
  UNDEFINED,
  Value,
  Wrapped,
} from "../vm/values.ts";
import { put } from "./collections.ts";
import { argument, type Natives, primitives } from "./native.ts";
import { patternOf } from "./strings.ts";

const ERRORS = ["Error", "TypeError", "RangeError", "SyntaxError"];

const error =
  (name: string): Native =>
  (m, args) => {
    const [message = ""] = primitives(m, args.slice(0, 1));
    m.allocate(CONTAINER + 2 * SLOT);
    return errorValue(name, wrap(m, String(message)), origin(m));
  };

const table =
  (isSet: boolean): Native =>
  (m, args) => {
    const source = argument(args, 0);
    const items = source.raw === undefined || source.raw === null ? [] : elements(m, source);
    m.allocate(2 * CONTAINER);
    const made = new Value(new Table(origin(m), isSet), CLEAN);
    for (const item of items) {
      const key = isSet ? item : get(m, item, 0, CLEAN);
      m.see(key.taint);
      put(m, made, key, isSet ? item : get(m, item, 1, CLEAN));
    }
    return made;
  };

const array: Native = (m, args) => {
  const [size] = args;
  if (args.length !== 1 || typeof size?.raw !== "number") return newList(m, [...args]);
  if (!Number.isInteger(size.raw) || size.raw < 0) throw new RangeError("Invalid array length");
  m.allocate(8 * size.raw);
  return newList(m, new Array(size.raw).fill(UNDEFINED));
};

const pattern: Native = (m, args) => {
  const flags = primitive(m, argument(args, 1));
  const made = patternOf(m, argument(args, 0), flags === undefined ? undefined : String(flags));
  m.allocate(CONTAINER);
  return new Value(new Wrapped(origin(m), made), CLEAN);
};

export const CONSTRUCTORS: Natives = {
  ...Object.fromEntries(ERRORS.flatMap((name) => [name, `new ${name}`].map((form) => [form, error(name)]))),
  "new Map": table(false),
  "new Set": table(true),
  "new Array": array,
  Array: array,
  "new RegExp": pattern,
  RegExp: pattern,
  "new Date": (m, args) => wrap(m, Reflect.construct(Date, args.length > 0 ? primitives(m, args, true) : [m.now])),
  /** It is only ever wanted as text, so that is what it gives. */
  "new URLSearchParams": (m, args) => {
    const given = argument(args, 0);
    const fields = plain(m, given.raw instanceof Table ? iterate(m, given) : given);
    const length = JSON.stringify(fields ?? "").length;
    m.work(length);
    m.expect(9 * length);
    return wrap(m, String(new URLSearchParams(fields as string)));
  },
  "new URL": (m, args) => {
    const [given, base] = primitives(m, args);
    const url = new URL(String(given), base === undefined ? base : String(base));
    m.work(20 + url.href.length);
    m.allocate(2 * CONTAINER + 2 * url.href.length);
    return new Value(new Wrapped(origin(m), url), CLEAN);
  },
};

const kind =
  (is: (raw: Raw) => boolean) =>
  ({ raw, taint }: Value): Value =>
    new Value(is(raw), taint);

const named =
  (name: string) =>
  ({ raw, taint }: Value): Value => {
    if (!(raw instanceof Fault)) return new Value(false, taint);
    const field = raw.fields.get("name") ?? UNDEFINED;
    return new Value(field.raw === name, join(taint, join(raw.shape, field.taint)));
  };

export const INSTANCES: ReadonlyMap<string, (value: Value) => Value> = new Map([
  ...ERRORS.map((name) => [name, named(name)] as const),
  ["Error", kind((raw) => raw instanceof Fault)],
  ["Object", kind((raw) => raw instanceof Container)],
  ["Array", kind((raw) => raw instanceof List)],
  ["Map", kind((raw) => raw instanceof Table && !raw.isSet)],
  ["Set", kind((raw) => raw instanceof Table && raw.isSet)],
  ["Date", kind((raw) => raw instanceof Wrapped && raw.inner instanceof Date)],
  ["RegExp", kind((raw) => raw instanceof Wrapped && raw.inner instanceof RegExp)],
]);
