/** The methods of text, numbers and dates. Each bounds its result before the engine makes it. */
import { SHARED_LENGTH } from "../limits.ts";
import { number, paid, plain, text } from "../vm/convert.ts";
import { rewrite } from "../vm/heap.ts";
import { CHANGES } from "../vm/library-effects.ts";
import type { Machine } from "../vm/machine.ts";
import { add } from "../vm/operators.ts";
import { clean, UNDEFINED, type Value, type Wrapped } from "../vm/values.ts";
import { engine, family, type Native, type Natives, primitives } from "./native.ts";

/** Steps for one call that goes through the engine's locale data. */
const LOCALE_COST = 400;

type Reader = (m: Machine, self: Value) => unknown;

/** The engine's methods of these names, on whatever `read` makes of the receiver. */
const methodsOf = (read: Reader, names: string): Natives =>
  family(names, (name) => (m, args, self) => engine(read(m, self), name, primitives(m, args)));

/** The same for those that take a locale and options, which are passed on as plain data. */
const localisedMethodsOf = (read: Reader, names: string): Natives =>
  family(names, (name) => (m, args, self) => {
    m.work(args.length > 1 ? 4 * LOCALE_COST : name === "localeCompare" ? 4 : LOCALE_COST);
    const given = args.map((value) => plain(m, value));
    return engine(read(m, self), name, given);
  });

function padding(name: string): Native {
  return (m, args, self) => {
    const subject = text(m, self);
    const size = number(m, args[0] ?? UNDEFINED);
    m.fits(name === "repeat" ? subject.length * size : size);
    return engine(subject, name, primitives(m, args));
  };
}

export const STRING_METHODS: Natives = {
  ...methodsOf(paid, "at charAt charCodeAt codePointAt startsWith endsWith toString valueOf"),
  ...family("slice substring substr", (name) => (m, args, self) => {
    const part = engine(paid(m, self), name, primitives(m, args)) as string;
    return part.length > SHARED_LENGTH ? clean(part) : part;
  }),
  ...methodsOf(text, "toLowerCase toUpperCase toLocaleLowerCase toLocaleUpperCase trim trimStart trimEnd"),
  ...localisedMethodsOf(text, "localeCompare toLocaleString"),
  ...family("repeat padStart padEnd", padding),
  concat: (m, args, self) => args.reduce((sum, part) => add(m, sum, part), self),
  normalize: (m, args, self) => {
    const subject = text(m, self);
    // One character may become eighteen.
    m.expect(36 * subject.length);
    // Sorting a run of combining marks takes the engine quadratic time.
    const marks = subject.replace(/\P{M}{1,999}/gu, "").length;
    m.work(marks * (marks >> 6));
    return engine(subject, "normalize", primitives(m, args));
  },
};

const itself: Reader = (_, self) => self.raw;

export const NUMBER_METHODS: Natives = {
  ...methodsOf(itself, "toFixed toPrecision toExponential toString valueOf"),
  ...localisedMethodsOf(itself, "toLocaleString"),
};

const date: Reader = (m, self) => {
  m.work(8);
  return (self.raw as Wrapped).inner;
};

const SETTERS = [...CHANGES].filter((name) => /^set./.test(name)).join(" ");

export const DATE_METHODS: Natives = {
  ...family(SETTERS, (name) => (m, args, self) => {
    const given = primitives(m, args, true);
    rewrite(m, self, m.seen);
    return engine(date(m, self), name, given);
  }),
  ...methodsOf(date, `${SETTERS.replaceAll("set", "get")} getDay getUTCDay getTimezoneOffset valueOf`),
  ...methodsOf(date, "toISOString toJSON toString toDateString toTimeString toUTCString"),
  ...localisedMethodsOf(date, "toLocaleString toLocaleDateString toLocaleTimeString"),
};
