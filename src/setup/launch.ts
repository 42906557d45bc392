/**
 * Between a client's entry for a server and the gateway's. Tokens, and whatever holds one of the client's variables,
 * stay in the client's entry as `env`: the client goes on filling them in, and the gateway passes them on by name.
 */
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { type Fields, fieldsOf } from "../mcp/protocol.ts";
import type { LocalConfig, RemoteConfig } from "../mcp/servers/config.ts";
import { itemsOf } from "../policy/evaluate.ts";
import { readText } from "../policy/text.ts";
import type { Entry } from "./clients.ts";

export type Launch = LocalConfig | RemoteConfig;
type Variables = Record<string, string>;

export interface Moved {
  readonly launch: Launch;
  /** What the client's entry must add to its `env`. */
  readonly env: Variables;
  /** For Codex, which passes on only the variables that an entry lists. */
  readonly forwarded: readonly string[];
}

/** The keys of an entry that say how to reach the server. The rest, such as lists of allowed tools, stay. */
export const LAUNCH_KEYS = "url httpUrl headers oauth cwd http_headers env_http_headers bearer_token_env_var".split(
  " ",
);

const strings = (value: unknown): string[] => itemsOf(value).map(String);
const mapValues = <T>(value: unknown, change: (text: string, key: string) => T): Record<string, T> =>
  Object.fromEntries(Object.entries(fieldsOf(value)).map(([key, each]) => [key, change(String(each), key)]));

/** Text with the client's variables filled in, as far as they can be known here. */
function filledIn(text: string, { client }: Entry, project: string): string {
  if (client === "codex" || client === "claude-desktop") return text;
  const known = {
    workspaceFolder: project,
    workspaceFolderBasename: basename(project),
    userHome: homedir(),
    pathSeparator: sep,
  };
  const values: Record<string, string | undefined> = { ...process.env, ...known };
  const braced = client === "gemini-cli" ? text.replace(/\$(\w+)/g, (_, name) => `\${${name}}`) : text;
  return braced.replace(
    /\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g,
    (whole, name, fallback) => values[name] ?? fallback ?? whole,
  );
}

/** What the client gives the command of an entry. */
function environmentOf(entry: Entry, project: string): Variables {
  const { env, envFile } = entry.fields;
  const file = typeof envFile === "string" ? resolve(project, filledIn(envFile, entry, project)) : "";
  const fromFile = existsSync(file) ? (parseEnv(readText(file, "the environment file")) as Variables) : {};
  return { ...fromFile, ...mapValues(env, (value) => filledIn(value, entry, project)) };
}

/** Nothing, if the entry is neither a command nor a URL, or logs in by a way that only the client has. */
export function moveLaunch(entry: Entry, project: string): Moved | undefined {
  const { fields, client } = entry;
  const env: Variables = {};
  const hoist = (text: string, about: string): string => {
    const name = `MAYFLOW_${hash("sha256", about).slice(0, 8).toUpperCase()}`;
    env[name] = text;
    return `\${${name}}`;
  };
  // Named after the text, so that different launches stay different. A header is named after itself: its token may change.
  const kept = (value: unknown): string =>
    String(value).includes("$") ? hoist(String(value), String(value)) : String(value);
  const passed = (names: string[]) => Object.fromEntries(names.map((name) => [name, `\${${name}:-}`]));

  if (typeof fields.command === "string" && fields.command !== "") {
    const names = [...Object.keys(environmentOf(entry, project)), ...strings(fields.env_vars)];
    const cwd = fields.cwd === undefined ? {} : { cwd: kept(fields.cwd) };
    const launch = { command: kept(fields.command), args: strings(fields.args).map(kept), ...cwd, env: passed(names) };
    return { launch, env, forwarded: [] };
  }
  const url = fields.httpUrl ?? fields.url;
  if (typeof url !== "string" || fields.headersHelper || fields.authProviderType || fields.auth || fields.type === "ws")
    return undefined;
  const bearer = strings(fields.bearer_token_env_var);
  const headers = {
    ...mapValues(fields.headers ?? fields.http_headers, hoist),
    ...mapValues(fields.env_http_headers, (name) => `\${${name}}`),
    ...(bearer[0] && { Authorization: `Bearer \${${bearer[0]}}` }),
  };
  const sse = fields.type === "sse" || (client === "gemini-cli" && !fields.httpUrl && !fields.type);
  const oauth = fields.oauth === undefined ? {} : { oauth: fields.oauth as Fields };
  const launch = { url: kept(url), ...(sse && { type: "sse" }), headers, ...oauth };
  return { launch, env, forwarded: [...bearer, ...strings(Object.values(fieldsOf(fields.env_http_headers)))] };
}

export const whyUnmovable = ({ fields }: Entry): string =>
  typeof (fields.httpUrl ?? fields.url) === "string"
    ? "only its client can reach it in that way"
    : 'it has neither a "command" nor a "url"';

/** The launch as the gateway would have it when the client starts it with this entry. */
export function asLaunched<T extends Launch>(launch: T, entry: Entry, project: string, added: Variables = {}): T {
  const env = environmentOf(
    { ...entry, fields: { ...entry.fields, env: { ...fieldsOf(entry.fields.env), ...added } } },
    project,
  );
  const fill = (text: string) => text.replace(/\$\{([^}:]+)(?::-)?\}/g, (whole, name) => env[name] ?? whole);
  return JSON.parse(JSON.stringify(launch), (_, value) => (typeof value === "string" ? fill(value) : value));
}

/** For a person to recognise, without what looks like a credential. */
export function describeLaunch({ command, args, url, httpUrl }: Fields): string {
  if (typeof command !== "string") return URL.parse(String(httpUrl ?? url))?.origin ?? "a remote server";
  return [command, ...strings(args)]
    .join(" ")
    .replace(/(:\/\/)[^\s/]*@/g, "$1…@")
    .replace(/((?:token|key|secret|password|authorization)[=: ]+(?:bearer )?)\S+/gi, "$1…");
}

/** The options of an entry that starts the gateway, and nothing for any other. */
export function gatewayOptions({ command, args }: Fields): ((option: string) => string | undefined) | undefined {
  const words = [String(command), ...strings(args)].flatMap((word) =>
    word.startsWith("--") ? word.split(/=(.*)/s, 2) : word,
  );
  const at = words.indexOf("gateway");
  if (at < 1 || !/mayflow|cli\.js$/.test(words[at - 1] as string) || !words.includes("--servers")) return undefined;
  return (option) => (words.includes(option) ? (words[words.indexOf(option) + 1] ?? "") : undefined);
}
