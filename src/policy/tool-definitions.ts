/** Reads tools as MCP, OpenAI, Anthropic or a framework defines them. What a definition says of itself is unchecked. */
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import type { ParseError } from "jsonc-parser";
import { MayflowError } from "../core/errors.ts";
import { isRecipientName, isUrlName, wordsOf } from "./argument-names.ts";
import { isRecord, own } from "./evaluate.ts";
import { readText } from "./text.ts";

/** In MCP's form. */
export interface ToolDefinition {
  readonly name: string;
  readonly inputSchema?: unknown;
  readonly outputSchema?: unknown;
  readonly annotations?: unknown;
}

export const propertiesOf = (schema: unknown): [name: string, schema: unknown][] =>
  Object.entries(Object(own(schema, "properties")));

export const isRequired = ({ inputSchema }: ToolDefinition, name: string): boolean =>
  [own(inputSchema, "required")].flat().includes(name);

/** The types and formats of a value, of its items, and of its alternatives. */
export function kindsOf(schema: unknown, depth = 0): string {
  if (!isRecord(schema) || depth > 3) return "";
  const inner = [schema.items, schema.anyOf, schema.oneOf].flat().map((each) => kindsOf(each, depth + 1));
  return [schema.type, schema.format, ...inner].join(" ").toLowerCase();
}

export const namesHost = (name: string, schema: unknown): boolean =>
  isUrlName(name) || /\bur[il]\b/.test(kindsOf(schema));

export const namesPerson = (name: string, schema: unknown): boolean =>
  isRecipientName(name) || /\bemails?$/.test(wordsOf(name)) || kindsOf(schema).includes("email");

export const soundsLikeWrite = (tool: ToolDefinition): boolean =>
  own(tool.annotations, "readOnlyHint") === false ||
  /\b(send|write|save|create|update|delete|remove|add|upload|publish|submit|pay|transfer|set|move|run|execute|and)\b|^(post|reply|share|refund)\b/.test(
    wordsOf(tool.name),
  );

export const soundsLikeRead = (tool: ToolDefinition): boolean =>
  !soundsLikeWrite(tool) &&
  (own(tool.annotations, "readOnlyHint") === true ||
    /\b(get|list|read|search|view|find|show|fetch|browse|look ?up|describe)\b/.test(wordsOf(tool.name)));

export const soundsPublic = (tool: ToolDefinition): boolean =>
  own(tool.annotations, "openWorldHint") === true ||
  /\b(web|webpage|internet|online|news)\b/.test(wordsOf(tool.name)) ||
  propertiesOf(tool.inputSchema).some(([name, schema]) => namesHost(name, schema));

/** Zod and its peers can write themselves as JSON Schema, and the AI SDK wraps one. */
function asJsonSchema(schema: unknown, side: "input" | "output"): unknown {
  const { "~standard": standard, jsonSchema } = Object(schema);
  if (standard && !standard.jsonSchema) throw new Error("has a schema that cannot be written as JSON Schema");
  return standard?.jsonSchema[side]({ target: "draft-07" }) ?? jsonSchema ?? schema;
}

function definitionOf(key: string | undefined, given: unknown): ToolDefinition {
  const tool = Object(own(given, "function") ?? given);
  const name = key ?? tool.name ?? tool.id ?? tool.type;
  if (typeof name !== "string" || !isRecord(given)) throw new Error("is no tool with a name");
  // The plainest form gives each argument a type, and says of each whether it is required.
  const plain = isRecord(tool.arguments) && {
    properties: tool.arguments,
    required: Object.keys(tool.arguments).filter((each) => own(tool.arguments[each], "required")),
  };
  const input = tool.inputSchema ?? tool.input_schema ?? tool.parameters ?? tool.schema ?? (plain || undefined);
  const outputSchema = asJsonSchema(tool.outputSchema ?? tool.output_schema, "output");
  return { name, inputSchema: asJsonSchema(input, "input"), outputSchema, annotations: tool.annotations };
}

/** With comments and trailing commas, as editors save their own settings. */
async function parseJson(file: string, text: string): Promise<unknown> {
  const errors: ParseError[] = [];
  const value = (await import("jsonc-parser")).parse(text, errors, { allowTrailingComma: true });
  if (!errors[0]) return value;
  const line = text.slice(0, errors[0].offset).split("\n").length;
  const why = text.trim() ? "this is not valid JSON" : "the file is empty";
  throw new MayflowError("unreadable_file", `${file}:${line}: cannot read the tools: ${why}.`);
}

/** A JSON file, or a module that exports `tools`, which is then run. Either holds a list, or a map by name. */
export async function readTools(file: string): Promise<ToolDefinition[]> {
  const text = readText(file, "the tools");
  let at = "loading it failed:";
  try {
    const saved = await (/\.[cm]?[jt]s$/i.test(file)
      ? import(pathToFileURL(resolve(file)).href)
      : parseJson(file, text));
    const tools = saved?.tools ?? saved?.result?.tools ?? saved?.default ?? saved;
    const entries = Object.entries(Object(tools));
    at = "it";
    if (entries.length === 0) throw new Error("holds no tools");
    return entries.map(([key, tool], i) => {
      at = `tool ${i + 1}`;
      return definitionOf(Array.isArray(tools) ? undefined : key, tool);
    });
  } catch (cause) {
    if (cause instanceof MayflowError) throw cause;
    const why = `${at} ${(cause as Error).message}`;
    throw new MayflowError("unreadable_file", `${file}:1: cannot read the tools: ${why}.`, { cause });
  }
}
