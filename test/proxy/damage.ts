// Seeded damage, to data and to the bytes that spell it.
import fc from "fast-check";

const TYPES =
  "text tool_use tool_result thinking message reasoning function_call function_call_output custom namespace";
const ODD = [
  ...[null, undefined, 0, true, "", [], {}, [[]], [null], { toString: null }],
  ...["__proto__", "user", "assistant", "tool", "\ud800", ...TYPES.split(" ")],
];

export const damages = fc.array(fc.tuple(fc.nat(), fc.oneof(fc.constantFrom(...ODD), fc.nat())), {
  minLength: 1,
  maxLength: 3,
});

const placesIn = (value) =>
  typeof value === "object" && value !== null
    ? Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])])
    : [];

/** Each damage overwrites one place, with an odd value or with what another place holds. */
export function damaged(original, list) {
  const value = structuredClone(original);
  for (const [where, what] of list) {
    const places = placesIn(value);
    const [holder, key] = places[where % places.length];
    const [other, otherKey] = typeof what === "number" ? places[what % places.length] : [[what], 0];
    holder[key] = structuredClone(other[otherKey]);
  }
  return value;
}

/** Every copy of the data in which one place holds a value of another kind. */
export function* everyDamage(original) {
  for (const where of placesIn(original).keys())
    for (const what of [null, true, "x", [null], { toString: null }]) yield damaged(original, [[where, what]]);
}

const INSERTS = [
  "",
  '"',
  "\\",
  "\xff",
  "\0",
  "\n\n",
  "[".repeat(2000),
  ",12345678901234567890,",
  "1e999",
  "\\u0000integer 1",
];

/** A function that cuts some bytes out of a text, or all the rest, and puts others in. */
export const byteDamage = fc
  .tuple(fc.nat(), fc.constantFrom(0, 1, 40, 1e9), fc.constantFrom(...INSERTS))
  .map(([where, cut, insert]) => (text) => {
    const [bytes, at] = [Buffer.from(text), where % text.length];
    return Buffer.concat([bytes.subarray(0, at), Buffer.from(insert, "latin1"), bytes.subarray(at + cut)]);
  });

/** A function that drops, repeats or moves some of a stream's events. */
export const disorder = fc
  .array(fc.tuple(fc.nat(), fc.nat(), fc.constantFrom("drop", "repeat", "move")), { minLength: 1, maxLength: 3 })
  .map((steps) => (given) => {
    const events = [...given];
    for (const [from, to, how] of steps) {
      const taken = how === "repeat" ? [events[from % events.length]] : events.splice(from % events.length, 1);
      if (how !== "drop") events.splice(to % events.length, 0, ...taken);
    }
    return events;
  });
