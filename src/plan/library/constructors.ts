/** What `new` can make, and what `instanceof` can ask. */
import { CONTAINER, SLOT } from "../limits.ts";
import { newList, origin, plain, primitive } from "../vm/convert.ts";
import { asList, elements, get } from "../vm/heap.ts";
import { CLEAN, join } from "../vm/taint.ts";
import {
  Container,
  clean,
  errorValue,
  isNullish,
  kindOf,
  type Struct,
  shapeOf,
  Table,
  UNDEFINED,
  Value,
  Wrapped,
} from "../vm/values.ts";
import { put } from "./collections.ts";
import { family, type Native, type Natives, primitives } from "./native.ts";
import { patternOf } from "./searches.ts";

const ERRORS = "Error TypeError RangeError SyntaxError";

function error(name: string): Native {
  return (m, [given = UNDEFINED]) => {
    const message = given.raw === undefined ? "" : String(primitive(m, given));
    m.allocate(CONTAINER + 2 * SLOT + 2 * message.length);
    return errorValue(name, message, origin(m));
  };
}

function table(kind: "Map" | "Set"): Native {
  return (m, [source = UNDEFINED]) => {
    const items = isNullish(source.raw) ? [] : elements(m, source);
    m.allocate(2 * CONTAINER);
    const made = clean(new Table(kind, origin(m)));
    for (const item of items) {
      m.see(item.taint);
      const key = kind === "Set" ? item : get(m, item, 0, CLEAN);
      m.see(key.taint);
      put(m, made, key, kind === "Set" ? item : get(m, item, 1, CLEAN));
    }
    return made;
  };
}

const array: Native = (m, args) => {
  const size = args[0]?.raw;
  if (args.length !== 1 || typeof size !== "number") return newList(m, [...args]);
  if (!Number.isInteger(size) || size < 0) throw new RangeError("Invalid array length");
  m.allocate(8 * size);
  return newList(m, new Array(size).fill(UNDEFINED));
};

const pattern: Native = (m, [source = UNDEFINED, flags = UNDEFINED]) => {
  const made = patternOf(m, source, flags.raw === undefined ? undefined : String(primitive(m, flags)));
  m.allocate(CONTAINER);
  return clean(new Wrapped(origin(m), made));
};

export const CONSTRUCTORS: Natives = {
  ...family(ERRORS, error),
  ...family(ERRORS, error, "new "),
  "new Map": table("Map"),
  "new Set": table("Set"),
  "new Array": array,
  Array: array,
  "new RegExp": pattern,
  RegExp: pattern,
  "new Date": (m, args) => Reflect.construct(Date, args.length > 0 ? primitives(m, args, true) : [m.now]),
  /** It is only ever wanted as text, so that is what it gives. */
  "new URLSearchParams": (m, [given = UNDEFINED]) => {
    const fields = plain(m, given.raw instanceof Table ? asList(m, given) : given);
    const length = JSON.stringify(fields ?? "").length;
    m.work(length);
    m.expect(9 * length);
    return String(new URLSearchParams(fields as string));
  },
  "new URL": (m, args) => {
    const [given, base] = primitives(m, args);
    const url = new URL(String(given), base === undefined ? base : String(base));
    m.work(20 + url.href.length);
    m.allocate(2 * CONTAINER + 2 * url.href.length);
    return clean(new Wrapped(origin(m), url));
  },
};

export const INSTANCE_TYPES = `${ERRORS} Object Array Map Set Date RegExp`.split(" ");

export function isInstance(value: Value, type: string): Value {
  const { raw, taint } = value;
  if (type === "Object") return new Value(raw instanceof Container, taint);
  if (kindOf(raw) !== "Error" || !/.Error$/.test(type)) return new Value(kindOf(raw) === type, taint);
  const name = (raw as Struct).field("name") ?? UNDEFINED;
  return new Value(name.raw === type, join(shapeOf(value), name.taint));
}
