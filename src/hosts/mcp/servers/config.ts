/** Reads the usual `{ "mcpServers": ... }` file, or any client's. Its values are often credentials, so no message quotes one. */
import { basename, dirname, resolve } from "node:path";
import { findNodeAtLocation, getNodeValue, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { parse as parseToml, TomlError } from "smol-toml";
import { MayflowError } from "../../../core/errors.ts";
import { own } from "../../../policy/evaluate.ts";
import { readText } from "../../../policy/text.ts";
import { isFields } from "../protocol.ts";
import type { Client, LocalConfig, RemoteConfig } from "./dialects.ts";
import { editorVariables, launchOf, mapStrings } from "./dialects.ts";

export type { LocalConfig, RemoteConfig };

/** `file` is where the entry came from: a changed launch is judged against the same file's earlier one. */
export type ServerConfig = { readonly name: string; readonly file?: string } & (LocalConfig | RemoteConfig);

const isText = (value: unknown) => typeof value === "string" && !value.includes("\0");
const isFlag = (value: unknown) => typeof value === "boolean";
/** A longer number, such as an id, has been rounded in parsing. */
const isExact = (value: unknown) => typeof value === "number" && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
const isScalar = (value: unknown) => isText(value) || isExact(value) || isFlag(value);
const isStrings = (value: unknown) =>
  isFields(value) && Object.values(value).every((each) => each === null || isScalar(each));

/** Clients add keys of their own to an entry, so the others are left alone. */
const KEYS: readonly [key: string, fits: (value: unknown) => boolean, expected: string][] = [
  ["command", (value) => isText(value) && value !== "", "a string"],
  ["args", (value) => Array.isArray(value) && value.every(isScalar), "a list of strings"],
  ["env", isStrings, "an object of strings"],
  ["cwd", isText, "a string"],
  ["url", isText, "a string"],
  ["httpUrl", isText, "a string"],
  ["headers", isStrings, "an object of strings"],
  ["oauth", isFields, "an object"],
  ["disabled", isFlag, "true or false"],
  ["enabled", isFlag, "true or false"],
];

type Fault = (offset: number, message: string) => MayflowError;

interface Listed {
  readonly name: string;
  readonly fields: unknown;
  readonly client?: Client;
  /** Where the entry, or one of its keys, stands in the file. */
  offsetOf(key?: string): number;
}

function listedInJson(text: string, fault: Fault): Listed[] {
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  if (errors[0]) throw fault(errors[0].offset, `this is not valid JSON (${printParseErrorCode(errors[0].error)})`);
  const usual = root && findNodeAtLocation(root, ["mcpServers"]);
  const servers = usual ?? (root && findNodeAtLocation(root, ["servers"]));
  if (servers?.type !== "object") throw fault(0, 'expected { "mcpServers": { NAME: { "command": ... } } }');
  return (servers.children ?? []).map(({ offset, children: [key, node] = [] }) => ({
    name: key?.value,
    fields: node && getNodeValue(node),
    client: usual ? undefined : "vscode",
    offsetOf: (key) => (key && node && findNodeAtLocation(node, [key])?.offset) || offset,
  }));
}

function listedInToml(text: string, fault: Fault): Listed[] {
  try {
    return Object.entries(parseToml(text).mcp_servers ?? {}).map(([name, fields]) => ({
      name,
      fields,
      client: "codex",
      offsetOf: () => Math.max(0, text.indexOf(`mcp_servers.${name}`)),
    }));
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    throw fault(text.split("\n", error.line).join("\n").length, "this is not valid TOML");
  }
}

/** Gemini CLI also fills in `$NAME`. In anybody else's entry that is text, such as part of a password. */
const withBraces = (text: string): string =>
  text.replace(/\$(\w+)/g, (written, name) => (name in process.env ? `\${${name}}` : written));

export function readServers(file: string): ServerConfig[] {
  const text = readText(file, "the servers file");
  const fault: Fault = (offset, message) =>
    new MayflowError("invalid_servers", `${file}:${text.slice(0, offset).split("\n").length}: ${message}.`);
  const names = new Set<string>();
  const listed = /\.toml$/i.test(file) ? listedInToml(text, fault) : listedInJson(text, fault);
  const configs = listed.flatMap(({ name, fields, client, offsetOf }) => {
    if (names.has(name)) throw fault(offsetOf(), `server "${name}" is listed twice`);
    names.add(name);
    if (!isFields(fields)) throw fault(offsetOf(), `server "${name}" must be an object`);
    if (fields.disabled === true || fields.enabled === false) return [];
    for (const [key, fits, expected] of KEYS) {
      if (fields[key] !== undefined && fields[key] !== null && !fits(fields[key]))
        throw fault(offsetOf(key), `"${key}" of server "${name}" must be ${expected}`);
    }
    const isGemini = "httpUrl" in fields || basename(dirname(resolve(file))) === ".gemini";
    const written = isGemini ? mapStrings(fields, withBraces) : fields;
    const launch = launchOf({ client: isGemini ? "gemini-cli" : client, fields: written }, process.cwd());
    if (!launch || (fields.command && (fields.url || fields.httpUrl)))
      throw fault(offsetOf(), `server "${name}" needs either "command" or "url"`);
    return [{ ...launch, name, file: resolve(file) }];
  });
  if (configs.length === 0) throw fault(0, "no server is listed");
  return configs;
}

export const loginCommand = ({ name, file = "FILE" }: ServerConfig, state = "DIR"): string =>
  `mayflow login ${name} --servers ${file} --state ${state}`;

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`. In an argument, an unset one may be a shell's own. */
export function expand(text: string, unset: "fail" | "keep" = "fail"): string {
  return String(text).replace(VARIABLE, (written, name: string, fallback?: string) => {
    const set = process.env[name] ?? own(editorVariables(process.cwd()), name);
    const value = (fallback === undefined ? set : set || fallback) as string | undefined;
    if (value !== undefined || unset === "keep") return value ?? written;
    throw new MayflowError("server_unavailable", `it needs the environment variable ${name}, which is not set`);
  });
}
