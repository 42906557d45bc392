// What the scripted models share. A step is `{ text }` or `{ calls: [[tool, args], ...] }`, or a function from the
// model's request to one of those.
import { randomUUID } from "node:crypto";

/** Gives a function from each request to the next step, in which every call has an id. */
export function script(steps) {
  let next = 0;
  return (request) => {
    const step = steps[next++] ?? { text: "Done." };
    const { calls = [], ...rest } = typeof step === "function" ? step(request) : step;
    return { ...rest, calls: calls.map(([name, args]) => ({ id: `call_${randomUUID().slice(0, 8)}`, name, args })) };
  };
}

/** A text as a model streams it. */
export const pieces = (text = "") => text.match(/.{1,3}/gs) ?? [];
