/** Starts servers as their clients would, with no policy, to list their tools. */
import type { Definitions } from "../hosts/mcp/definitions.ts";
import { reasonOf, unavailable } from "../hosts/mcp/failures.ts";
import type { Tool } from "../hosts/mcp/protocol.ts";
import type { ServerConfig } from "../hosts/mcp/servers/config.ts";
import { mapValues, passedOn } from "../hosts/mcp/servers/dialects.ts";
import { listAll } from "../hosts/mcp/servers/list.ts";
import { Server, type ServerOptions } from "../hosts/mcp/servers/server.ts";
import { atMost } from "../hosts/mcp/wait.ts";
import { choosePack } from "./choose-pack.ts";
import type { Trial } from "./launch.ts";

/** Long enough for a package runner to download the server first. */
const PATIENCE_MS = 60_000;

/** A server that was tried. */
export interface Candidate {
  /** Its name in the policy. */
  readonly name: string;
  readonly launch: ServerConfig;
  readonly pack?: string;
  /** As the server wrote them: text that nobody has checked. */
  readonly tools: readonly Tool[];
  readonly hasResources?: boolean;
  /** Why it could not be listed. */
  readonly problem?: string;
  readonly needsLogin?: boolean;
  readonly needsItsClient?: boolean;
}

/** A server that fails for want of a value that only its client has is not broken. What a gateway saw of it stands in. */
export async function tryServer(launch: Trial, options?: ServerOptions, definitions?: Definitions): Promise<Candidate> {
  const server = new Server(launch, options);
  const known = { name: launch.name, launch, pack: choosePack(launch), tools: [] };
  try {
    const tools = await atMost(PATIENCE_MS, listAll(server, "tools"));
    if (!tools) throw unavailable("it did not answer in time");
    return { ...known, tools: tools as Tool[], hasResources: Boolean(server.welcome?.capabilities.resources) };
  } catch (error) {
    if (!launch.needsItsClient) return { ...known, problem: reasonOf(error), needsLogin: server.needsLogin };
    const tools = (await definitions?.acceptedTools(launch.name)) ?? [];
    if (tools.length > 0) return { ...known, tools };
    return { ...known, problem: "only its client can fill in its values", needsItsClient: true };
  } finally {
    await server.close();
  }
}

/** Most clients give a server all of their variables, and the gateway does not. */
export async function startsWithEveryVariable(config: ServerConfig): Promise<boolean> {
  if (!("command" in config)) return false;
  const env = { ...mapValues({ ...process.env }, (_, name) => passedOn(name)), ...config.env };
  return (await tryServer({ ...config, env })).problem === undefined;
}
