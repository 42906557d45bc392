/** Opens a flow for use with MCP servers: its resolvers can ask them, and no tool can touch the file that names them. */

import { type Flow, kernelOf, open } from "../../api/flow.ts";
import type { OpenOptions, PolicySource } from "../../kernel/port.ts";
import { Definitions } from "./definitions.ts";
import type { GatewayOptions, Hub } from "./hub.ts";
import { callUnchecked } from "./servers/inspect.ts";
import { Server } from "./servers/server.ts";

/** None runs until it is needed, and none whose launch is held. */
type Fleet = Pick<Hub, "servers" | "definitions">;

export function fleetOf(flow: Flow, options: GatewayOptions): Fleet {
  const kernel = kernelOf(flow);
  const definitions = new Definitions(kernel, options.warn);
  const settings = { ...options, state: kernel.files.state, beforeLaunch: definitions.vetLaunch.bind(definitions) };
  return { definitions, servers: options.servers.map((config) => new Server(config, settings)) };
}

/** `fleet` is the resolvers' own, unless one gateway is given it too. `close` ends it, and then the flow. */
export async function openWithServers(
  policy: PolicySource,
  openOptions: OpenOptions,
  options: GatewayOptions,
): Promise<{ readonly flow: Flow; readonly fleet: Fleet; close(): Promise<void> }> {
  const flow: Flow = await open(policy, {
    ...openOptions,
    protect: [...new Set([...(openOptions.protect ?? []), ...options.servers.flatMap(({ file }) => file ?? [])])],
    callTool: (server, tool, args) => callUnchecked(fleet.servers, server, tool, args),
  });
  const fleet = fleetOf(flow, options);
  async function close(): Promise<void> {
    await Promise.all(fleet.servers.map((server) => server.close()));
    await flow.close();
  }
  return { flow, fleet, close };
}
