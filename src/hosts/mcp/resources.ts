/** Resources, prompts and completions. Each is a call on one of its server's channels. */
import { plainName } from "../../kernel/port.ts";
import type { Entry } from "./catalog.ts";
import { RpcError } from "./failures.ts";
import { type Hub, type Job, mayHear } from "./hub.ts";
import { CODE, extrasOf, type Fields, fieldsOf, LISTS, type Reply, without } from "./protocol.ts";
import { admit, complete } from "./relay.ts";
import { send } from "./send.ts";
import type { Server } from "./servers/server.ts";
import { resultShape, textOf } from "./shapes.ts";

async function serverOf(hub: Hub, uri: unknown): Promise<Server> {
  if (typeof uri !== "string") throw new RpcError(CODE.invalidParams, "The request needs a URI.");
  const server = await hub.catalog.serverOf(hub.task.conversation, uri, mayHear(hub));
  if (!server) throw new RpcError(CODE.legacyUnknownResource, "No server offers this resource.", { uri });
  return server;
}

async function promptOf(hub: Hub, name: unknown): Promise<Entry> {
  const shownAs = String(name);
  const entry = await hub.catalog.find("prompts", shownAs, mayHear(hub));
  if (entry && !entry.held) return entry;
  const problem = entry ? "is held, since its definition has changed" : "does not exist";
  throw new RpcError(CODE.invalidParams, `mayflow: the prompt "${plainName(shownAs)}" ${problem}.`);
}

/** Admits a call on a server's channel, and sends the copy that was checked as the request's parameters. */
async function forward(job: Job, server: Server, channel: string, args: Fields, wrap: (text: string) => Fields) {
  const { method, params } = job.exchange.round;
  const admission = await admit(job, { server: server.name, channel, args });
  return complete(job, admission, resultShape(wrap), async (admitted) => {
    await server.start();
    // The method is an argument only so that a policy can tell a list from a read.
    const sent = { ...without(admitted.args, "method"), ...extrasOf(params) };
    return send(job, { server, method, params: sent }, admitted.ticket);
  });
}

export async function listDefinitions(hub: Hub, kind: "prompts" | "resourceTemplates"): Promise<Reply> {
  const shown = ({ definition, shownAs }: Entry) => ({ ...definition, [LISTS[kind].key]: shownAs });
  return { result: { [kind]: (await hub.catalog.list(kind, mayHear(hub))).map(shown) } };
}

/** The names of a server's resources are its data. A server whose list may not be read here is left out. */
export async function listResources(hub: Hub): Promise<Reply> {
  const { catalog, servers, task, warn } = hub;
  const entries = await catalog.list("resources", mayHear(hub));
  const resources: Fields[] = [];
  for (const server of servers) {
    const own = entries.filter((entry) => entry.server === server).map(({ definition }) => definition);
    if (own.length === 0) continue;
    const call = { server: server.name, channel: "resources", args: { method: "resources/list", uri: "" } };
    const result = await task.call(call, () => ({ resources: own }));
    if (!result.ok) warn(`The resources of server "${server.name}" are left out.\n${result.refusal.message}`);
    const delivered = result.ok ? fieldsOf(result.value).resources : undefined;
    for (const each of Array.isArray(delivered) ? delivered.map(fieldsOf).filter(({ uri }) => uri) : []) {
      resources.push(each);
      catalog.show(task.conversation, each.uri, server);
    }
  }
  return { result: { resources } };
}

export async function readResource(job: Job, { uri }: Fields): Promise<Reply> {
  const wrap = (text: string) => ({ contents: [{ uri, mimeType: "text/plain", text }] });
  return forward(job, await serverOf(job, uri), "resources", { method: "resources/read", uri }, wrap);
}

/** `owner` is whoever will hear of the changes. */
export async function subscribe(job: Job, owner: object, uri: unknown): Promise<Reply> {
  const server = await serverOf(job, uri);
  const call = { server: server.name, channel: "resources", args: { method: "resources/subscribe", uri } };
  const shape = resultShape(() => ({}));
  // The URI as written, with no handle filled in, since the client will hear it again.
  return complete(job, await admit(job, call), shape, () => job.subscriptions.subscribe(owner, server, uri as string));
}

export async function getPrompt(job: Job, params: Fields): Promise<Reply> {
  const { server, name } = await promptOf(job, params.name);
  const wrap = (text: string) => ({ messages: [{ role: "user", content: textOf(text) }] });
  return forward(job, server, "prompts", { name, arguments: params.arguments }, wrap);
}

export async function completeArgument(job: Job, { ref: written, argument, context }: Fields): Promise<Reply> {
  const given = fieldsOf(written);
  const prompt = given.type === "ref/prompt" ? await promptOf(job, given.name) : undefined;
  const server = prompt?.server ?? (await serverOf(job, given.uri));
  const nothing: Fields = { completion: { values: [] } };
  if (!server.welcome?.capabilities.completions && job.servers.length > 1) return { result: nothing };
  const ref = prompt ? { ...given, name: prompt.name } : given;
  return forward(job, server, "completions", { ref, argument, context }, () => nothing);
}
