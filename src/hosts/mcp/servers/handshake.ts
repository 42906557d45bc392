/** Agrees on a revision with a server: the client's own kind where the server has it, so that least is translated. */
import { packageVersion } from "../../../policy/package.ts";
import { unavailable } from "../failures.ts";
import { type Fields, fieldsOf, type Greeting, LEGACY, META, MODERN, TASKS, without } from "../protocol.ts";
import { atMost } from "../wait.ts";
import type { Connection } from "./connection.ts";

/** How a server introduced itself. */
export interface Welcome {
  readonly modern: boolean;
  readonly capabilities: Fields;
  readonly instructions?: string;
}

/** A legacy server may ignore `server/discover` altogether. */
const PROBE_MS = 5000;

let identity: Fields | undefined;
export const ownIdentity = (): Fields => (identity ??= { name: "mayflow", version: packageVersion() });

/** The gateway sees a server's tasks to their end by itself, whatever the client can do. It passes none to the client. */
function offered(capabilities: Fields, modern: boolean): Fields {
  const others = without(fieldsOf(capabilities.extensions), TASKS);
  const extensions = modern ? { ...others, [TASKS]: {} } : capabilities.extensions && others;
  return { ...without(capabilities, "tasks"), extensions };
}

/** What each request to a modern server carries in `_meta`. */
export const envelope = (greeting: Greeting): Fields => ({
  [META.version]: MODERN,
  [META.capabilities]: offered(greeting.capabilities, true),
  [META.client]: greeting.info ?? ownIdentity(),
});

function welcomeOf(result: Fields, modern: boolean): Welcome {
  const instructions = typeof result.instructions === "string" && result.instructions ? result.instructions : undefined;
  return { modern, capabilities: fieldsOf(result.capabilities), instructions };
}

async function discover(connection: Connection, greeting: Greeting): Promise<Welcome | undefined> {
  const { result } = await connection.request("server/discover", { _meta: envelope(greeting) }).reply;
  if (!Array.isArray(result?.supportedVersions) || !result.supportedVersions.includes(MODERN)) return undefined;
  return welcomeOf(result, true);
}

async function initialize(connection: Connection, greeting: Greeting): Promise<Welcome | undefined> {
  const { result } = await connection.request("initialize", {
    protocolVersion: greeting.version === MODERN ? LEGACY[0] : greeting.version,
    capabilities: offered(greeting.capabilities, false),
    clientInfo: greeting.info ?? ownIdentity(),
  }).reply;
  if (typeof result?.protocolVersion !== "string" || !/^\d{4}-\d\d-\d\d$/.test(result.protocolVersion))
    return undefined;
  connection.link?.useVersion?.(result.protocolVersion);
  connection.send({ method: "notifications/initialized" });
  return welcomeOf(result, false);
}

export async function handshake(connection: Connection, greeting: Greeting, probeFirst: boolean): Promise<Welcome> {
  let failure: unknown = unavailable("it accepted no revision of MCP that mayflow speaks");
  const failed = (error: unknown): undefined => {
    failure = error;
  };
  const welcome =
    (probeFirst ? await atMost(PROBE_MS, discover(connection, greeting)).catch(() => {}) : undefined) ??
    (await initialize(connection, greeting).catch(failed)) ??
    (await discover(connection, greeting).catch(failed));
  if (!welcome) throw failure;
  if (welcome.modern) connection.link?.useVersion?.(MODERN);
  return welcome;
}
