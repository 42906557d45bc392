/** Resources, prompts and completions. Each is a call on one of its server's channels. */
import { type Args, plainName } from "../../kernel/port.ts";
import type { Entry } from "./catalog.ts";
import type { Exchange } from "./clients/exchange.ts";
import type { Hub } from "./hub.ts";
import { CODE, extrasOf, type Fields, fieldsOf, isFields, type Reply, RpcError, without } from "./protocol.ts";
import { reasonOf, type Server } from "./servers/server.ts";
import { resultShape, type Shape, textOf } from "./shapes.ts";

async function started(server: Server): Promise<Server> {
  await server.start().catch((error) => {
    throw new RpcError(CODE.internal, `mayflow: server "${server.name}" is not running: ${reasonOf(error)}.`);
  });
  return server;
}

async function serverOf({ catalog }: Hub, uri: unknown): Promise<Server> {
  if (typeof uri !== "string") throw new RpcError(CODE.invalidParams, "The request needs a URI.");
  const server = await catalog.serverOf(uri);
  if (!server) throw new RpcError(CODE.legacyUnknownResource, "No server offers this resource.", { uri });
  return started(server);
}

async function promptOf({ catalog }: Hub, name: unknown): Promise<Entry> {
  const shownAs = String(name);
  const entry = catalog.current("prompts", shownAs) ?? (await catalog.find("prompts", shownAs));
  if (entry && !entry.held) return { ...entry, server: await started(entry.server) };
  const problem = entry ? "is held, since its definition has changed" : "does not exist";
  throw new RpcError(CODE.invalidParams, `mayflow: the prompt "${plainName(shownAs)}" ${problem}.`);
}

/** Admits a call on a server's channel, and sends the copy that was checked as the request's parameters. */
async function forward(
  { relay }: Hub,
  exchange: Exchange,
  server: Server,
  call: { readonly channel: string; readonly args: Args },
  shape: Shape,
): Promise<Reply> {
  const admission = await relay.admit(exchange, { ...call, server: server.name });
  if (!admission.ok) return shape.refused(admission.refusal);
  const { method, params } = exchange.round;
  // The method is an argument only so that a policy can tell a list from a read.
  const destination = { server, method, params: { ...without(admission.args, "method"), ...extrasOf(params) } };
  return relay.complete(admission, shape, () => relay.fly(exchange, destination, admission.ticket));
}

export async function listDefinitions({ catalog }: Hub, kind: "prompts" | "resourceTemplates"): Promise<Reply> {
  const entries = (await catalog.list(kind)).filter(({ held }) => !held);
  const shown = ({ definition, shownAs }: Entry) =>
    kind === "prompts" ? { ...definition, name: shownAs } : definition;
  return { result: { [kind]: entries.map(shown) } };
}

/** The names of a server's resources are its data. A server whose list may not be read here is left out. */
export async function listResources({ catalog, servers, task, warn }: Hub): Promise<Reply> {
  const entries = await catalog.list("resources");
  const resources: unknown[] = [];
  for (const server of servers) {
    const own = entries.filter((entry) => entry.server === server).map(({ definition }) => definition);
    if (own.length === 0) continue;
    const call = { server: server.name, channel: "resources", args: { method: "resources/list", uri: "" } };
    const result = await task.call(call, () => ({ resources: own }));
    if (!result.ok) warn(`The resources of server "${server.name}" are left out.\n${result.refusal.message}`);
    const delivered = result.ok ? fieldsOf(result.value).resources : undefined;
    if (Array.isArray(delivered)) for (const each of delivered) if (isFields(each) && each.uri) resources.push(each);
  }
  return { result: { resources } };
}

export async function readResource(hub: Hub, exchange: Exchange): Promise<Reply> {
  const { method, params } = exchange.round;
  const server = await serverOf(hub, params.uri);
  const call = { channel: "resources", args: { method, uri: params.uri } };
  const shape = resultShape((text) => ({ contents: [{ uri: params.uri, mimeType: "text/plain", text }] }));
  return forward(hub, exchange, server, call, shape);
}

/** `owner` is whoever will hear of the changes. */
export async function subscribe(hub: Hub, exchange: Exchange, owner: object, uri: unknown): Promise<Reply> {
  const server = await serverOf(hub, uri);
  const shape = resultShape(() => ({}));
  const call = { server: server.name, channel: "resources", args: { method: "resources/subscribe", uri } };
  const admission = await hub.relay.admit(exchange, call);
  if (!admission.ok) return shape.refused(admission.refusal);
  // The URI as written, with no handle filled in, since the client will hear it again.
  return hub.relay.complete(admission, shape, () => hub.subscriptions.subscribe(owner, server, uri as string));
}

export async function getPrompt(hub: Hub, exchange: Exchange): Promise<Reply> {
  const { params } = exchange.round;
  const { server, name } = await promptOf(hub, params.name);
  const call = { channel: "prompts", args: { name, arguments: params.arguments } };
  const shape = resultShape((text) => ({ messages: [{ role: "user", content: textOf(text) }] }));
  return forward(hub, exchange, server, call, shape);
}

export async function complete(hub: Hub, exchange: Exchange): Promise<Reply> {
  const { params } = exchange.round;
  const given = fieldsOf(params.ref);
  const prompt = given.type === "ref/prompt" ? await promptOf(hub, given.name) : undefined;
  const server = prompt?.server ?? (await serverOf(hub, given.uri));
  const nothing: Fields = { completion: { values: [] } };
  if (!server.welcome?.capabilities.completions && hub.servers.length > 1) return { result: nothing };
  const ref = prompt ? { ...given, name: prompt.name } : given;
  const call = { channel: "completions", args: { ref, argument: params.argument, context: params.context } };
  const shape = resultShape(() => nothing);
  return forward(hub, exchange, server, call, shape);
}
