/** Starts servers as their clients would, to list their tools. */
import type { Definitions } from "../hosts/mcp/definitions.ts";
import type { ServerConfig } from "../hosts/mcp/servers/config.ts";
import { mapValues, passedOn, type Variables } from "../hosts/mcp/servers/dialects.ts";
import { type Inspection, inspectServers } from "../hosts/mcp/servers/inspect.ts";
import type { ServerOptions } from "../hosts/mcp/servers/server.ts";
import type { Entry } from "./clients.ts";
import { asLaunched, needsItsClient } from "./launch.ts";

/** Long enough for a package runner to download the server first. */
const PATIENCE_MS = 60_000;

export type Trial = ServerConfig & { readonly needsItsClient?: boolean };
export type Tried = Inspection & { readonly needsItsClient?: boolean };

export const trialOf = (config: ServerConfig, entry: Entry, project: string, added?: Variables): Trial => ({
  ...asLaunched(config, entry, project, added),
  needsItsClient: needsItsClient(entry, project, added),
});

/** A server that fails for want of a value that only its client has is not broken. What a gateway saw of it stands in. */
export async function tryServers(
  trials: readonly Trial[],
  options: ServerOptions,
  definitions: Definitions | undefined,
): Promise<Tried[]> {
  const inspections = await inspectServers(trials, { ...options, timeoutMs: PATIENCE_MS });
  return Promise.all(
    inspections.map(async (found, i) => {
      if (!found.problem || !trials[i]?.needsItsClient) return found;
      const tools = (await definitions?.acceptedTools(found.name)) ?? [];
      if (tools.length > 0) return { ...found, tools, problem: undefined };
      return { ...found, problem: "only its client can fill in its values", needsLogin: false, needsItsClient: true };
    }),
  );
}

/** Most clients give a server all of their variables, and the gateway does not. */
export async function startsWithEveryVariable(config: ServerConfig): Promise<boolean> {
  if (!("command" in config)) return false;
  const env = { ...mapValues({ ...process.env }, (_, name) => passedOn(name)), ...config.env };
  const [found] = await inspectServers([{ ...config, env }], { timeoutMs: PATIENCE_MS });
  return found?.problem === undefined;
}
