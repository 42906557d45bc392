// Plants a bug for the length of one test, to show that a property test can fail. It needs only the function's name.
import { onTestFinished } from "vitest";

/** `owner` is a module or a prototype. `broken` takes the sound function, and gives the one to put in its place. */
export function plant(owner, name, broken) {
  const sound = Object.getOwnPropertyDescriptor(owner, name);
  if (typeof owner[name] !== "function") throw new Error(`There is no function ${name} to plant a bug in.`);
  Object.defineProperty(owner, name, { value: broken(owner[name]), configurable: true });
  onTestFinished(() => Object.defineProperty(owner, name, sound));
}
