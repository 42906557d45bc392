/** Calls a server's tool: for the client, or for a plan or a fork. */

import { kernelOf } from "../../api/flow.ts";
import { type Admitted, type Args, plainName, Reported, type Ticket } from "../../kernel/port.ts";
import type { Entry } from "./catalog.ts";
import type { Exchange } from "./clients/exchange.ts";
import type { Destination } from "./flights.ts";
import { encodeHeader, mirroredArguments } from "./headers.ts";
import type { Hub } from "./hub.ts";
import { extrasOf, type Fields, fieldsOf, isFields, type Reply, without } from "./protocol.ts";
import type { Answered } from "./relay.ts";
import type { Server } from "./servers/server.ts";
import { refusedTool, toolError, toolShape } from "./shapes.ts";
import { isDivided, shownTool } from "./shown-tool.ts";
import { toolOutcome } from "./tool-value.ts";

/** A client may know a tool from before a restart, of a server that has not started since. */
function whyMissing(servers: readonly Server[]): string {
  const stopped = servers.filter(({ welcome }) => !welcome).map(({ name, status }) => `\nServer ${name}: ${status}.`);
  if (stopped.length === 0) return "It may have been removed: list the tools again.";
  return `It may have been removed, or belong to a server that is not running.${stopped.join("")}`;
}

/** The tool as its server offers it now, or the reason that it cannot be called. */
export async function findTool({ catalog, servers }: Hub, shownAs: string): Promise<Entry | string> {
  const entry = await catalog.find("tools", shownAs);
  const name = plainName(shownAs);
  if (!entry) return `mayflow: there is no tool "${name}". ${whyMissing(servers)}`;
  const { server } = entry;
  if (!server.welcome) return `mayflow: "${name}" did not run, since server "${server.name}" is ${server.status}.`;
  if (entry.held) {
    return `mayflow: "${name}" is held, since its definition has changed. A person can review it with \`mayflow approvals\`.`;
  }
  return catalog.problemOf(server) ? `mayflow: "${name}" did not run: ${catalog.problemOf(server)}` : entry;
}

export const callOf = ({ server, name, definition }: Entry, args: unknown, hide?: boolean) => ({
  server: server.name,
  tool: name,
  args: args as Args,
  hide,
  schema: isFields(definition.inputSchema) ? definition.inputSchema : undefined,
});

function destinationOf({ server, name, definition }: Entry, args: Args, params?: Fields): Destination {
  const mirrored =
    server.welcome?.modern && "url" in server.config ? mirroredArguments(definition.inputSchema, args) : undefined;
  const headers =
    mirrored && Object.fromEntries(mirrored.map(([header, value]) => [header, encodeHeader(String(value))]));
  const needsTask = !server.welcome?.modern && fieldsOf(definition.execution).taskSupport === "required";
  const sent = { name, arguments: args, task: needsTask ? {} : undefined, ...extrasOf(params) };
  return { server, method: "tools/call", params: sent, headers };
}

/** The one way by which an admitted call reaches its tool. With `ticket`, the client may hear its progress. */
function send(hub: Hub, exchange: Exchange, admitted: Admitted, to: Destination, ticket?: Ticket): Promise<Answered> {
  const plainly = () => hub.relay.fly(exchange, to, ticket);
  if (!kernelOf(hub.flow).rules.policy.envelopes) return plainly();
  return import("./envelopes.ts").then(
    async ({ sendSigned }) => (await sendSigned(hub, exchange, admitted, to)) ?? plainly(),
  );
}

/** Runs a tool's call that has been admitted. */
export function completeTool(
  hub: Hub,
  exchange: Exchange,
  entry: Entry,
  admitted: Admitted,
  params?: Fields,
): Promise<Reply> {
  // The schema that the client holds is that of the tool it called, which on resuming is not this one.
  const shape = toolShape(() => params && shownTool(hub, entry).outputSchema, isDivided(hub, entry));
  const destination = destinationOf(entry, admitted.args, params);
  return hub.relay.complete(admitted, shape, () => send(hub, exchange, admitted, destination, admitted.ticket));
}

/** Runs a tool for a plan, which admits and settles the call itself. */
export async function sendPlanned(
  hub: Hub,
  exchange: Exchange,
  shownAs: string,
  admitted: Admitted,
): Promise<Reported> {
  const entry = hub.catalog.current("tools", shownAs) ?? (await findTool(hub, shownAs));
  if (typeof entry === "string") return new Reported({ error: entry });
  const { result, error, provenance } = await send(hub, exchange, admitted, destinationOf(entry, admitted.args));
  return new Reported(result ? toolOutcome(result) : { error: error?.message }, provenance);
}

/** Gemini CLI adds this argument to every tool, to order its own calls, and then sends it along. */
const CLIENT_ARGUMENT = "wait_for_previous";

export function withoutClientArgument<T>(args: T, { inputSchema }: Fields = {}): T | Fields {
  const isAdded = typeof fieldsOf(args)[CLIENT_ARGUMENT] === "boolean";
  return isAdded && !(CLIENT_ARGUMENT in fieldsOf(fieldsOf(inputSchema).properties))
    ? without(fieldsOf(args), CLIENT_ARGUMENT)
    : args;
}

export async function callServerTool(
  hub: Hub,
  exchange: Exchange,
  name: string,
  args: unknown,
  { hide, params }: { readonly hide?: boolean; readonly params?: Fields } = {},
): Promise<Reply> {
  const entry = hub.catalog.current("tools", name) ?? (await findTool(hub, name));
  if (typeof entry === "string") return toolError(entry);
  const admission = await hub.relay.admit(exchange, callOf(entry, withoutClientArgument(args, entry.definition), hide));
  return admission.ok ? completeTool(hub, exchange, entry, admission, params) : refusedTool(admission.refusal);
}
