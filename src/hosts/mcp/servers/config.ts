/** Reads the usual `{ "mcpServers": ... }` file. Its values are often credentials, so no message quotes one. */
import { resolve } from "node:path";
import { findNodeAtLocation, getNodeValue, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { MayflowError } from "../../../core/errors.ts";
import { readText } from "../../../policy/text.ts";
import { isFields } from "../protocol.ts";

type Strings = Readonly<Record<string, string>>;

export interface LocalConfig {
  readonly command: string;
  readonly args?: readonly string[];
  readonly env?: Strings;
  readonly cwd?: string;
}

export interface RemoteConfig {
  readonly url: string;
  /** `sse` selects the transport of revision 2024-11-05. */
  readonly type?: string;
  readonly headers?: Strings;
  /** For an authorisation server that does not register clients by itself. */
  readonly oauth?: { readonly clientId?: string; readonly clientSecret?: string; readonly callbackPort?: number };
}

/** `file` is where the entry came from: a changed launch is judged against the same file's earlier one. */
export type ServerConfig = { readonly name: string; readonly file?: string } & (LocalConfig | RemoteConfig);

const isText = (value: unknown) => typeof value === "string" && !value.includes("\0");
const isScalar = (value: unknown) => isText(value) || typeof value === "number" || typeof value === "boolean";
const isStrings = (value: unknown) => isFields(value) && Object.values(value).every(isScalar);

/** Clients add keys of their own to an entry, so the others are left alone. */
const KEYS: readonly [key: string, fits: (value: unknown) => boolean, expected: string][] = [
  ["command", (value) => isText(value) && value !== "", "a string"],
  ["args", (value) => Array.isArray(value) && value.every(isScalar), "a list of strings"],
  ["env", isStrings, "an object of strings"],
  ["cwd", isText, "a string"],
  ["url", isText, "a string"],
  ["headers", isStrings, "an object of strings"],
  ["oauth", isFields, "an object"],
];

export function readServers(file: string): ServerConfig[] {
  const text = readText(file, "the servers file");
  const fault = (offset: number, message: string) =>
    new MayflowError("invalid_servers", `${file}:${text.slice(0, offset).split("\n").length}: ${message}.`);

  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true });
  if (errors[0]) throw fault(errors[0].offset, `this is not valid JSON (${printParseErrorCode(errors[0].error)})`);
  const servers = root && findNodeAtLocation(root, ["mcpServers"]);
  if (servers?.type !== "object") throw fault(0, 'expected { "mcpServers": { NAME: { "command": ... } } }');

  const names = new Set<string>();
  const configs = (servers.children ?? []).flatMap(({ offset, children: [key, node] = [] }) => {
    const name: string = key?.value;
    if (names.has(name)) throw fault(offset, `server "${name}" is listed twice`);
    names.add(name);
    if (node?.type !== "object") throw fault(offset, `server "${name}" must be an object`);
    const entry = getNodeValue(node);
    if (entry.disabled === true) return [];
    for (const [key, fits, expected] of KEYS) {
      if (entry[key] === undefined || fits(entry[key])) continue;
      throw fault(
        findNodeAtLocation(node, [key])?.offset ?? offset,
        `"${key}" of server "${name}" must be ${expected}`,
      );
    }
    if ("command" in entry === "url" in entry) throw fault(offset, `server "${name}" needs either "command" or "url"`);
    return [{ ...entry, name, file: resolve(file) } as ServerConfig];
  });
  if (configs.length === 0) throw fault(servers.offset, "no server is listed");
  return configs;
}

const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*)(?::-([^}]*))?\}/g;

/** Fills in `${NAME}`, `${env:NAME}` and `${NAME:-default}`. In an argument, an unset one may be a shell's own. */
export function expand(text: string, unset: "fail" | "keep" = "fail"): string {
  return String(text).replace(VARIABLE, (written, name: string, fallback?: string) => {
    const value = fallback === undefined ? process.env[name] : process.env[name] || fallback;
    if (value !== undefined || unset === "keep") return value ?? written;
    throw new MayflowError("server_unavailable", `it needs the environment variable ${name}, which is not set`);
  });
}

/** As the value of `name` in `env`, this passes the variable on as it is: set or not, and however it is spelt. */
export const passedOn = (name: string): string => `\${${name}:-}`;

export const expandEnv = (env: Strings = {}): Record<string, string | undefined> =>
  Object.fromEntries(
    Object.entries(env).map(([name, value]) => [name, value === passedOn(name) ? process.env[name] : expand(value)]),
  );
