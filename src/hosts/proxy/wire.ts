/** Reading and writing JSON of unknown shape, as all three formats do. No error repeats a value. */
import { isDeepStrictEqual } from "node:util";
import { quotesIn } from "../../conversation/answer.ts";
import type { ToolDefinition } from "../../conversation/own-tools.ts";
import { parseArgs } from "../../conversation/parts.ts";
import { offeredOptions } from "../../conversation/provider-options.ts";
import type { CallEntry, Entry, Wire } from "../../conversation/threads/entry.ts";
import type { Outgoing } from "../../conversation/threads/request.ts";
import { MayflowError } from "../../core/errors.ts";
import { copy, NO_LIMITS } from "../../data/data.ts";
import { excessInResult } from "../../data/json-size.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { mayHoldLongIntegers, quoted } from "../mcp/long-integers.ts";
import { toolValue } from "../mcp/tool-value.ts";

export const badRequest = (message: string): MayflowError => new MayflowError("bad_request", message);

export const fieldsOf = (value: unknown): Wire => (isRecord(value) ? value : {});
export const listOf = (value: unknown): Wire[] => (Array.isArray(value) ? value.map(fieldsOf) : []);
export const textOf = (value: unknown): string => (typeof value === "string" ? value : "");
export const optionalText = (value: unknown): string | undefined => textOf(value) || undefined;

export const without = (fields: Wire, keys: readonly string[]): Wire =>
  Object.fromEntries(Object.entries(fields).filter(([key]) => !keys.includes(key)));

/** A list that went unread would go on unguarded, so in a request any other shape is refused. */
export function objectsIn(value: unknown, name: string): Wire[] {
  if (value === undefined || value === null) return [];
  if (Array.isArray(value) && value.every(isRecord)) return value;
  throw badRequest(`"${name}" must be a list of objects.`);
}

export function requiredText(value: unknown, name: string): string {
  if (typeof value === "string") return value;
  throw badRequest(`"${name}" must be text.`);
}

export function refuseOptions(body: Wire, cures: Readonly<Record<string, string>>): void {
  for (const [option, cure] of Object.entries(cures)) {
    if (body[option]) throw badRequest(`mayflow cannot guard a request with "${option}". ${cure}`);
  }
}

/** Stands before the digits of an integer that a double would round, from reading JSON until writing it. */
const LONG = "\u0000integer ";
const WRITTEN_LONG = /(?<=[:,[])"\\u0000integer (-?\d+)"/g;

export function parseJson(text: string): unknown {
  const parsed = JSON.parse(text);
  return mayHoldLongIntegers(text) ? JSON.parse(quoted(text, "\\u0000integer ")) : parsed;
}

/** Nothing for any other text. The parser's own message would quote it. */
export function parseObject(text: string): Wire | undefined {
  try {
    const value = parseJson(text);
    return isRecord(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

export function writeJson(value: unknown): string {
  const json = JSON.stringify(value);
  // This search is far quicker than the pattern's.
  return json.includes("\\u0000") ? json.replace(WRITTEN_LONG, "$1") : json;
}

/** A model can write the mark too. Before anything but an integer it reaches the client, so the policy must see it. */
const digitsIn = (text: string): string | undefined =>
  text.startsWith(LONG) ? /^-?\d+$/.exec(text.slice(LONG.length))?.[0] : undefined;

/** A policy reads such an integer as the text of its digits: rounded, it could be another record's id. */
export const forPolicy = (value: unknown): unknown => {
  try {
    return copy(value, (text) => digitsIn(text) ?? text, NO_LIMITS);
  } catch {
    // `admit` refuses what cannot be copied, and says why.
    return value;
  }
};

function spelledArgs(text: string): unknown {
  const args = excessInResult(text) ? text : parseArgs(text);
  return isRecord(args) && mayHoldLongIntegers(text) ? parseJson(text) : args;
}

export const readArgs = (text: string): unknown => forPolicy(spelledArgs(text));

/** The checked arguments. Those that no pin or handle changed keep the model's own integers. */
export function respelled(args: unknown, spelled: unknown): unknown {
  if (!isRecord(args) || !isRecord(spelled)) return args;
  const spelling = ([name, value]: [string, unknown]): [string, unknown] => [
    name,
    Object.hasOwn(spelled, name) && isDeepStrictEqual(forPolicy(spelled[name]), value) ? spelled[name] : value,
  ];
  return Object.fromEntries(Object.entries(args).map(spelling));
}

/** Arguments as text. The model's spelling stays, unless it writes a key twice: a client might take the unchecked one. */
export function writeArgs({ part, rewritten }: CallEntry, spelled: string): string {
  if (!isRecord(part.args)) return spelled;
  if (!rewritten && spelled.trim() === "") return spelled;
  const written = writeJson(respelled(part.args, spelledArgs(spelled)));
  return rewritten || quotesIn(written) !== quotesIn(spelled) ? written : spelled;
}

/** A result's content as a policy reads it: its text, or the list as it is if it holds more than text. */
export function resultValue(content: unknown): unknown {
  if (!Array.isArray(content)) return content ?? "";
  const texts = listOf(content).map(({ type, text }) => (/^(input_)?text$/.test(textOf(type)) ? text : undefined));
  if (texts.every((text) => typeof text === "string")) return texts.join("\n");
  return content.map((block) => without(fieldsOf(block), ["cache_control", "prompt_cache_breakpoint"]));
}

/** Clients send data as JSON text, and a contract's rules for items and fields must find it. */
export const asData = (value: unknown): unknown =>
  typeof value === "string" ? toolValue({ content: [{ type: "text", text: value }] }) : value;

/** Runs of entries that belong in one message. */
export function groupsOf(entries: readonly Entry[], together: (a: Entry, b: Entry) => boolean): [Entry, ...Entry[]][] {
  const groups: [Entry, ...Entry[]][] = [];
  for (const entry of entries) {
    const group = groups.at(-1);
    if (group && together(group.at(-1) as Entry, entry)) group.push(entry);
    else groups.push([entry]);
  }
  return groups;
}

/** The client's own message, if these entries are just that. */
export const untouched = (group: readonly Entry[]): Wire | undefined =>
  group.every(({ holder, rewritten }) => holder === group[0]?.holder && !rewritten) ? group[0]?.holder : undefined;

export const readTool = (name: string, tool: Wire, schemaKey: string): ToolDefinition => ({
  name,
  description: optionalText(tool.description),
  inputSchema: isRecord(tool[schemaKey]) ? tool[schemaKey] : undefined,
});

export const writeTool = (tool: Wire, shown: ToolDefinition | undefined, schemaKey: string): Wire =>
  shown ? { ...tool, description: shown.description, [schemaKey]: shown.inputSchema ?? tool[schemaKey] } : tool;

/** The request with these tools, and without the provider's options that were not admitted. */
export function withTools(body: Wire, tools: readonly Wire[], { withdrawn }: Outgoing): Wire {
  const offered = offeredOptions(body, { offers: (name) => !withdrawn.includes(name) });
  if (tools.length > 0) return { ...offered, tools };
  return listOf(body.tools).length > 0 ? without(offered, ["tools", "tool_choice", "parallel_tool_calls"]) : offered;
}

export const serverEvent = (data: Wire, name?: string): string =>
  `${name ? `event: ${name}\n` : ""}data: ${writeJson(data)}\n\n`;
