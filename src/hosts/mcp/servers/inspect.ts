/** Uses configured servers with no client and no policy: for set-up, and for the lookups of a policy's resolvers. */
import { MayflowError } from "../../../core/errors.ts";
import { reasonOf } from "../failures.ts";
import type { Fields, Tool } from "../protocol.ts";
import { toolValue } from "../tool-value.ts";
import { atMost } from "../wait.ts";
import type { ServerConfig } from "./config.ts";
import { listAll } from "./list.ts";
import { Server, type ServerOptions } from "./server.ts";

export interface Inspection {
  readonly name: string;
  /** As the server wrote them: text that nobody has checked. */
  readonly tools: readonly Tool[];
  readonly capabilities: Fields;
  /** Why it could not be listed. */
  readonly problem?: string;
  readonly needsLogin?: boolean;
}

/** Starts each server, lists its tools, and ends it. One that fails has a `problem`, and delays no other. */
export function inspectServers(
  configs: readonly ServerConfig[],
  options: ServerOptions & { readonly timeoutMs?: number } = {},
): Promise<Inspection[]> {
  return Promise.all(
    configs.map(async (config) => {
      const server = new Server(config, options);
      const nothing = { name: config.name, tools: [], capabilities: {} };
      try {
        const tools = await atMost(options.timeoutMs ?? 30_000, listAll(server, "tools", options.warn));
        if (!tools) return { ...nothing, problem: "it did not answer in time" };
        return { name: config.name, tools: tools as Tool[], capabilities: server.welcome?.capabilities ?? {} };
      } catch (error) {
        return { ...nothing, problem: reasonOf(error), needsLogin: server.needsLogin };
      } finally {
        await server.close();
      }
    }),
  );
}

/** Calls a tool with NO check and returns its value. Only for resolvers, whose answers no model sees. */
export async function callUnchecked(servers: readonly Server[], name: string, tool: string, args: unknown) {
  const server = servers.find((server) => server.name === name);
  if (!server) throw new MayflowError("server_unavailable", `No server is named "${name}" in the servers file.`);
  await server.start();
  const { result } = await server.ask("tools/call", { name: tool, arguments: args });
  if (result && !result.isError && result.resultType !== "input_required") return toolValue(result);
  throw new MayflowError("server_unavailable", `The lookup through ${name}/${tool} failed.`);
}
