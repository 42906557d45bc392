/**
 * Between a client's entry for a server and the gateway's. Tokens, and whatever holds one of the client's variables,
 * stay in the client's entry as `env`: the client goes on filling them in, and the gateway passes them on by name.
 */
import { hash } from "node:crypto";
import { type Fields, fieldsOf } from "../hosts/mcp/protocol.ts";
import type { LocalConfig, RemoteConfig, ServerConfig } from "../hosts/mcp/servers/config.ts";
import type { Variables } from "../hosts/mcp/servers/dialects.ts";
import {
  environmentOf,
  filledIn,
  launchOf,
  mapStrings,
  mapValues,
  passedOn,
  strings,
} from "../hosts/mcp/servers/dialects.ts";
import type { Entry } from "./clients.ts";
import { readSettings } from "./settings-file.ts";

export type Launch = LocalConfig | RemoteConfig;

export interface Moved {
  readonly launch: Launch;
  /** What the client's entry must add to its `env`. */
  readonly env: Variables;
  /** For Codex, which passes on only the variables that an entry lists. */
  readonly forwarded: readonly string[];
}

/** The keys of an entry that say how to reach the server. The rest, such as lists of allowed tools, stay. */
export const LAUNCH_KEYS = `url httpUrl headers oauth cwd http_headers env_http_headers bearer_token_env_var
  oauth_resource scopes auth`.split(/\s+/);

const NETWORK = /^((HTTPS?|NO)_PROXY|NODE_EXTRA_CA_CERTS)$/i;

/** With one of these, an entry logs in by a way that only its client has. */
const CLIENT_LOGIN_KEYS = ["headersHelper", "http_headers_helper", "bearer_token", "authProviderType", "auth"];

/** The variable of a client's entry that holds a header, or text with one of the client's variables in it. */
export const variableFor = (about: string): string => `MAYFLOW_${hash("sha256", about).slice(0, 8).toUpperCase()}`;

/** Codex keeps the callback for all of its servers at the top of the file. */
function withSharedCallback(entry: Entry): Entry {
  if (entry.client !== "codex" || !entry.fields.oauth) return entry;
  const { mcp_oauth_callback_port: callback_port, mcp_oauth_callback_url: callback_url } = readSettings(entry.file);
  return { ...entry, fields: { ...entry.fields, oauth: { callback_port, callback_url, ...entry.fields.oauth } } };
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

  const launch = launchOf(withSharedCallback(entry), project);
  if (!launch) return undefined;
  if ("command" in launch) {
    const { command, args = [], cwd } = launch;
    const passed = mapValues(launch.env, (_, name) => passedOn(name));
    const moved = { command: kept(command), args: strings(args).map(kept), ...(cwd && { cwd: kept(cwd) }) };
    return { launch: { ...moved, env: passed }, env, forwarded: [] };
  }
  if (/^(unix|pipe|wss?):/.test(launch.url) || fields.type === "ws") return undefined;
  if (CLIENT_LOGIN_KEYS.some((key) => fields[key] && fields[key] !== "oauth")) return undefined;
  const written = fieldsOf(fields.headers ?? fields.http_headers);
  const headers = mapValues(launch.headers, (text, name) =>
    text === String(written[name]) ? hoist(text, name) : text,
  );
  const { clientId, clientSecret } = launch.oauth ?? {};
  const oauth = launch.oauth && {
    ...launch.oauth,
    clientId: clientId && kept(clientId),
    clientSecret: clientSecret && hoist(clientSecret, "client secret"),
  };
  // Codex reached the server itself, by way of these. Now the gateway must.
  const network = entry.client === "codex" ? Object.keys(process.env).filter((name) => NETWORK.test(name)) : [];
  const forwarded = strings([
    ...strings(fields.bearer_token_env_var),
    ...Object.values(fieldsOf(fields.env_http_headers)),
  ]);
  return { launch: { ...launch, url: kept(launch.url), headers, oauth }, env, forwarded: [...forwarded, ...network] };
}

export const whyUnmovable = ({ fields }: Entry): string =>
  typeof (fields.httpUrl ?? fields.url) === "string"
    ? "only its client can reach it in that way"
    : 'it has neither a "command" nor a "url"';

/** `needsItsClient`: it has a value that nobody but its editor can fill in, such as `${input:port}`. */
export type Trial = ServerConfig & { readonly needsItsClient?: boolean };

/** The launch as the gateway would have it when the client starts it with this entry. */
export function asLaunched<T extends ServerConfig>(config: T, entry: Entry, project: string, added?: Variables) {
  const env = mapValues({ ...environmentOf(entry, project), ...added }, (text) => filledIn(text, entry, project));
  const fill = (text: string) => text.replace(/\$\{([^}]+?)(?::-)?\}/g, (whole, name) => env[name] ?? whole);
  const isEditor = entry.client === "vscode" || entry.client === "cursor";
  const needsItsClient = isEditor && Object.values(env).some((text) => text.includes("${"));
  return { ...mapStrings(config, fill), needsItsClient };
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
