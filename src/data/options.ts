/**
 * Checks what a host passes, since JavaScript has no compiler to do it. An ignored key would fail open: with
 * `conversationId` or `user`, every chat would share the default context and act as the default principal.
 */

import { MayflowError } from "../core/errors.ts";
import { isRecord } from "../policy/evaluate.ts";
import { hint } from "../policy/spelling.ts";

export type Kind = readonly [what: string, test: (value: unknown) => boolean];
export type Shape<T> = Readonly<Record<keyof T, Kind>>;

export const TEXT: Kind = ["text", (value) => typeof value === "string"];
export const FLAG: Kind = ["true or false", (value) => typeof value === "boolean"];

export function checkParameter(method: string, name: string, value: unknown, [what, test]: Kind): void {
  if (!test(value)) throw new MayflowError("misuse", `${method} needs "${name}" to be ${what}.`);
}

/** The error names keys, and never a value. */
export function checkOptions(method: string, options: unknown, shape: Readonly<Record<string, Kind>>): void {
  const misuse = (problem: string): MayflowError =>
    new MayflowError("misuse", `${method} ${problem} Its options are: ${Object.keys(shape).join(", ")}.`);
  if (!isRecord(options)) throw misuse("takes an object of options.");
  for (const key of Object.keys(options)) {
    if (options[key] === undefined) continue;
    if (!Object.hasOwn(shape, key)) throw misuse(`has no option "${key}".${hint(key, Object.keys(shape))}`);
    const [what, test] = shape[key] as Kind;
    if (!test(options[key])) throw misuse(`needs "${key}" to be ${what}.`);
  }
}
