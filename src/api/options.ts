/**
 * Checks what a host passes, since JavaScript has no compiler to do it. An ignored key would fail open: with
 * `conversationId` or `user`, every chat would share the default context and act as the default principal.
 */

import { MayflowError } from "../core/errors.ts";
import { isPlain } from "../data/data.ts";
import type { Answer, ForkOptions, OpenOptions, TaskOptions } from "../kernel/port.ts";
import { isRecord } from "../policy/evaluate.ts";
import { hint } from "../policy/spelling.ts";

type Kind = readonly [what: string, test: (value: unknown) => boolean];
type Shape<T> = Readonly<Record<keyof T, Kind>>;

const isText = (value: unknown): boolean => typeof value === "string";
const listOf = (what: string, test: Kind[1]): Kind => [what, (value) => Array.isArray(value) && value.every(test)];

function isPrincipal(value: unknown): boolean {
  if (!isRecord(value)) return isText(value);
  const { id, tenant = "", ...others } = value;
  return isText(id) && isText(tenant) && Object.keys(others).length === 0;
}

export const TEXT: Kind = ["text", isText];
const FLAG: Kind = ["true or false", (value) => typeof value === "boolean"];
export const FUNCTION: Kind = ["a function", (value) => typeof value === "function"];
export const LIST: Kind = ["a list", Array.isArray];
export const SCHEMA: Kind = ["a JSON Schema, as plain data", isPlain];
const TEXTS = listOf("a list of texts", isText);
const PRINCIPAL: Kind = ["a name, or { id, tenant } as texts", isPrincipal];

export const OPEN: Shape<OpenOptions> = {
  state: ["a folder, a URL or a pool", (value) => isText(value) || isRecord(value)],
  key: TEXT,
  patience: ["a number", (value) => typeof value === "number"],
  resolvers: ["an object of functions", isRecord],
  onAsk: FUNCTION,
  extract: FUNCTION,
  callTool: FUNCTION,
  observe: FLAG,
  protect: TEXTS,
};

export const TASK: Shape<TaskOptions> = {
  principal: PRINCIPAL,
  conversation: TEXT,
  purpose: TEXT,
  prompt: TEXT,
  messages: listOf("a list of { author, text }", (each) => isRecord(each) && isText(each.author) && isText(each.text)),
  audience: TEXTS,
  resume: FLAG,
  from: TEXT,
};

/** A call's arguments are the model's, so their faults are refusals. Only the keys are the host's. */
const ANY: Kind = ["anything", () => true];
export const CALL = {
  ...{ tool: TEXT, channel: TEXT, resume: ANY, server: TEXT },
  ...{ args: ANY, schema: ANY, env: ANY, hide: FLAG, blind: FLAG },
};

export const FORK: Shape<ForkOptions> = { hide: FLAG, audience: TEXTS };
export const ANSWER: Shape<Answer> = { by: TEXT, approve: FLAG, credential: TEXT, always: FLAG, forConversation: FLAG };
export const RESET = { principal: PRINCIPAL, conversation: TEXT, by: TEXT };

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
