/** Each client has its own way to write a server's entry. This puts any of them in the gateway's. */
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve, sep } from "node:path";
import { parseEnv } from "node:util";
import { asText } from "../../../data/data.ts";
import { itemsOf } from "../../../policy/evaluate.ts";
import { readText } from "../../../policy/text.ts";
import { type Fields, fieldsOf } from "../protocol.ts";

export const CLIENTS = ["claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini-cli"] as const;
export type Client = (typeof CLIENTS)[number];
export type Variables = Record<string, string>;

export interface LocalConfig {
  readonly command: string;
  readonly args?: readonly string[];
  readonly env?: Readonly<Variables>;
  readonly cwd?: string;
}

export interface RemoteConfig {
  readonly url: string;
  /** `sse` selects the transport of revision 2024-11-05. */
  readonly type?: string;
  readonly headers?: Readonly<Variables>;
  readonly oauth?: OAuthConfig;
}

/** The first four are for an authorisation server that does not register clients by itself. */
interface OAuthConfig {
  readonly clientId?: string;
  readonly clientSecret?: string;
  readonly callbackPort?: number;
  readonly redirectUri?: string;
  readonly scopes?: readonly string[];
  readonly resource?: string;
}

/** An entry, and the client that wrote it if that is known. */
export interface Written {
  readonly client?: Client;
  readonly fields: Fields;
}

/** As the value of `name` in `env`, this passes the variable on as it is: set or not, and however it is spelt. */
export const passedOn = (name: string): string => `\${${name}:-}`;

export const strings = (value: unknown): string[] => itemsOf(value).map(asText);

export const mapValues = <T>(value: unknown, change: (text: string, key: string) => T): Record<string, T> =>
  Object.fromEntries(
    Object.entries(fieldsOf(value)).flatMap(([key, each]) => (each === null ? [] : [[key, change(asText(each), key)]])),
  );

/** A copy with each string changed, however deep it lies. */
export const mapStrings = <T>(value: T, change: (text: string) => string): T =>
  JSON.parse(JSON.stringify(value), (_, each) => (typeof each === "string" ? change(each) : each));

/** The variables that editors define. */
export const editorVariables = (project: string): Variables => ({
  workspaceFolder: project,
  workspaceFolderBasename: basename(project),
  userHome: homedir(),
  pathSeparator: sep,
});

/** Text with the client's variables filled in, as far as they can be known here. */
export function filledIn(text: string, { client }: Written, project: string): string {
  if (client === "codex" || client === "claude-desktop") return text;
  const values: Record<string, string | undefined> = { ...process.env, ...editorVariables(project) };
  const braced = client === "gemini-cli" ? text.replace(/\$(\w+)/g, (_, name) => `\${${name}}`) : text;
  return braced.replace(
    /\$\{(?:env:)?(\w+)(?::-([^}]*))?\}/g,
    (whole, name, fallback) => values[name] ?? fallback ?? whole,
  );
}

/** Node 20's parser takes an indent, or a line of spaces, into the next name, and does not end a line at a lone CR. */
function readEnvFile(file: string): Variables {
  const text = readText(file, "the environment file").replace(/\r\n?/g, "\n");
  return parseEnv(text.replace(/^[ \t]+(?=$|#|(export )?\w+ *=)/gm, "")) as Variables;
}

/** What the client gives the command of an entry, before it fills in its variables. */
export function environmentOf(written: Written, project: string): Variables {
  const { env, envFile, env_vars } = written.fields;
  const file = typeof envFile === "string" ? resolve(project, filledIn(envFile, written, project)) : "";
  const listed = itemsOf(env_vars).map((each) => asText(fieldsOf(each).name ?? each));
  return {
    ...Object.fromEntries(listed.map((name) => [name, passedOn(name)])),
    ...(existsSync(file) && readEnvFile(file)),
    ...mapValues(env, String),
  };
}

/** In Cursor, `command` may be a whole command line. It may also be a path with a space in it. */
function wordsOf(written: Written, command: string, project: string): string[] {
  const words = command.match(/(?:"[^"]*"|'[^']*'|\S)+/g)?.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  const [program = ""] = words ?? [];
  const exists = (path: string) => existsSync(resolve(project, filledIn(path, written, project)));
  const mayBeLine = written.client === undefined || written.client === "cursor";
  const isLine = mayBeLine && !exists(command) && (!/[/\\]/.test(program) || exists(program));
  return isLine && words ? words : [command];
}

function localLaunch(written: Written, line: string, project: string): LocalConfig {
  const { args, cwd } = written.fields;
  // VS Code takes `~` for the home folder.
  const withHome = (word: string) => (written.client === "vscode" ? word.replace(/^~(?=$|[/\\])/, homedir) : word);
  // A number stays one, since a launch is remembered as it was written.
  const given = [...wordsOf(written, line, project), ...itemsOf(args)] as string[];
  const [command = "", ...words] = given.map((word) => (typeof word === "string" ? withHome(word) : word));
  return { command, args: words, ...(!!cwd && { cwd: withHome(asText(cwd)) }), env: environmentOf(written, project) };
}

/** Where a client has the browser come back to, unless it is told. A client id is registered with that address. */
function usualRedirect(client: Client | undefined, url: string): string | undefined {
  if (client === "codex") return `http://127.0.0.1/callback/${hash("sha256", url, "base64url").slice(0, 12)}`;
  if (client === "gemini-cli") return "http://localhost/oauth/callback";
  return client === "claude-code" ? "http://localhost/callback" : undefined;
}

function oauthOf({ client, fields }: Written, url: string): OAuthConfig | undefined {
  const given = fieldsOf(fields.oauth);
  const clientId = given.clientId ?? given.client_id;
  const scopes = given.scopes ?? fields.scopes;
  const oauth = {
    clientId,
    clientSecret: given.clientSecret ?? given.client_secret,
    callbackPort: given.callbackPort ?? given.callback_port,
    redirectUri: given.redirectUri ?? given.callback_url ?? (clientId && usualRedirect(client, url)),
    scopes: scopes && strings(scopes),
    resource: given.resource ?? fields.oauth_resource,
  };
  const entries = Object.entries(oauth).filter(([, value]) => value);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function remoteLaunch(written: Written, url: string): RemoteConfig {
  const { fields } = written;
  const [bearer] = strings(fields.bearer_token_env_var);
  const headers = {
    ...mapValues(fields.headers ?? fields.http_headers, String),
    ...mapValues(fields.env_http_headers, passedOn),
    ...(bearer && { Authorization: `Bearer \${${bearer}}` }),
  };
  const oauth = oauthOf(written, url);
  return { url, ...(fields.type === "sse" && { type: "sse" }), headers, ...(oauth && { oauth }) };
}

/** Nothing, if the entry has neither a command nor an address. The client's variables stay as they are written. */
export function launchOf(written: Written, project: string): LocalConfig | RemoteConfig | undefined {
  const { command, httpUrl, url = httpUrl } = written.fields;
  if (typeof command === "string" && command !== "") return localLaunch(written, command, project);
  return typeof url === "string" ? remoteLaunch(written, String(httpUrl ?? url)) : undefined;
}
