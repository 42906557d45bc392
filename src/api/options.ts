/** The options that the library takes. */

import { isPlain } from "../data/data.ts";
import { FLAG, type Kind, type Shape, TEXT } from "../data/options.ts";
import { type ForkOptions, isResolvedLabel, type OpenOptions, type TaskOptions } from "../kernel/port.ts";
import { isRecord } from "../policy/evaluate.ts";

const isText = (value: unknown): boolean => typeof value === "string";
const listOf = (what: string, test: Kind[1]): Kind => [what, (value) => Array.isArray(value) && value.every(test)];

function isPrincipal(value: unknown): boolean {
  if (!isRecord(value)) return isText(value);
  const { id, tenant = "", ...others } = value;
  return isText(id) && isText(tenant) && Object.keys(others).length === 0;
}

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
  system: ["a label: { owner, readers, purposes, trust, sealed }", isResolvedLabel],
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
export const RESET = { principal: PRINCIPAL, conversation: TEXT, by: TEXT };
