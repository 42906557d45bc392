/**
 * Between a client's entry for a server and the gateway's. Tokens, and whatever holds one of the client's variables,
 * stay in the client's entry as `env`: the client goes on filling them in, and the gateway passes them on by name.
 */
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { asText } from "../data/data.ts";
import { type Fields, fieldsOf, isFields } from "../hosts/mcp/protocol.ts";
import { type LocalConfig, passedOn, type RemoteConfig } from "../hosts/mcp/servers/config.ts";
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

const strings = (value: unknown): string[] => itemsOf(value).map(asText);
const mapValues = <T>(value: unknown, change: (text: string, key: string) => T): Record<string, T> =>
  Object.fromEntries(
    Object.entries(fieldsOf(value)).flatMap(([key, each]) => (each === null ? [] : [[key, change(asText(each), key)]])),
  );

/** The variable of a client's entry that holds a header, or text with one of the client's variables in it. */
export const variableFor = (about: string): string => `MAYFLOW_${hash("sha256", about).slice(0, 8).toUpperCase()}`;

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

/** VS Code takes `~` for the home folder. */
const withHome = (word: string, { client }: Entry): string =>
  client === "vscode" ? word.replace(/^~(?=$|[/\\])/, () => homedir()) : word;

/** In Cursor, `command` may be a whole command line. It may also be a path with a space in it. */
function wordsOf(entry: Entry, command: string, project: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|\S)+/g)?.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  const [program = ""] = words ?? [];
  const exists = (path: string) => existsSync(resolve(project, filledIn(path, entry, project)));
  const isLine = entry.client === "cursor" && !exists(command) && (!/[/\\]/.test(program) || exists(program));
  const first = isLine && words ? words : [command];
  return [...first, ...strings(entry.fields.args)].map((word) => withHome(word, entry));
}

/** Nothing, if the entry is neither a command nor a URL, or logs in by a way that only the client has. */
export function moveLaunch(entry: Entry, project: string): Moved | undefined {
  const { fields } = entry;
  const env: Variables = {};
  const hoist = (text: string, about: string): string => {
    const name = variableFor(about);
    env[name] = text;
    return `\${${name}}`;
  };
  // Named after the text, so that different launches stay different. A header is named after itself: its token may change.
  const kept = (text: string): string => (text.includes("$") ? hoist(text, text) : text);

  if (typeof fields.command === "string" && fields.command !== "") {
    const listed = itemsOf(fields.env_vars).map((each) => asText(fieldsOf(each).name ?? each));
    const names = [...Object.keys(environmentOf(entry, project)), ...listed];
    const passed = Object.fromEntries(names.map((name) => [name, passedOn(name)]));
    const cwd = fields.cwd ? { cwd: kept(withHome(asText(fields.cwd), entry)) } : {};
    const [command = "", ...args] = wordsOf(entry, fields.command, project).map(kept);
    return { launch: { command, args, ...cwd, env: passed }, env, forwarded: [] };
  }
  const url = fields.httpUrl ?? fields.url;
  if (typeof url !== "string" || /^(unix|pipe|wss?):/.test(url) || fields.type === "ws") return undefined;
  if (fields.headersHelper || fields.authProviderType || fields.auth) return undefined;
  const bearer = strings(fields.bearer_token_env_var);
  const headers = {
    ...mapValues(fields.headers ?? fields.http_headers, hoist),
    ...mapValues(fields.env_http_headers, passedOn),
    ...(bearer[0] && { Authorization: `Bearer \${${bearer[0]}}` }),
  };
  const oauth = isFields(fields.oauth) ? { oauth: fields.oauth } : {};
  const launch = { url: kept(url), ...(fields.type === "sse" && { type: "sse" }), headers, ...oauth };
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
  const fill = (text: string) => text.replace(/\$\{([^}]+?)(?::-)?\}/g, (whole, name) => env[name] ?? whole);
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
