/** Calls a server's tool: for the client, or for a plan or a fork. */
import { type Admission, type Admitted, type Args, plainName, Reported } from "../../kernel/port.ts";
import type { Entry, MayAsk } from "./catalog.ts";
import { encodeHeader, mirroredArguments } from "./headers.ts";
import { type Hub, type Job, mayHear } from "./hub.ts";
import { extrasOf, type Fields, fieldsOf, isFields, type Reply, without } from "./protocol.ts";
import { type Answered, admit, complete } from "./relay.ts";
import { type Destination, send } from "./send.ts";
import { toolError, toolShape } from "./shapes.ts";
import { shownTool } from "./shown-tool.ts";
import { toolOutcome } from "./tool-value.ts";

/** A client may know a tool from before a restart, of a server that has not started since. */
function whyMissing({ servers }: Hub): string {
  const stopped = servers.filter(({ welcome }) => !welcome).map(({ name, status }) => `\nServer ${name}: ${status}.`);
  if (stopped.length === 0) return "It may have been removed: list the tools again.";
  return `It may have been removed, or belong to a server that is not running.${stopped.join("")}`;
}

/** The tool as its server offers it now, or the reason that it cannot be called. */
export async function findTool(hub: Hub, shownAs: string, mayAsk: MayAsk = mayHear(hub)): Promise<Entry | string> {
  const entry = await hub.catalog.find("tools", shownAs, mayAsk);
  const name = plainName(shownAs);
  if (!entry) return `mayflow: there is no tool "${name}". ${whyMissing(hub)}`;
  const { server, held } = entry;
  if (held)
    return `mayflow: "${name}" is held, since its definition has changed. A person can review it with \`mayflow approvals\`.`;
  const problem = server.welcome ? hub.catalog.problemOf(server) : `server "${server.name}" is ${server.status}`;
  // A server that could not be tried again now is tried once the call is admitted.
  return problem && (await mayAsk(server)) ? `mayflow: "${name}" did not run, since ${problem}.` : entry;
}

export const schemaOf = ({ definition }: Entry): Fields | undefined =>
  isFields(definition.inputSchema) ? definition.inputSchema : undefined;

function destinationOf({ server, name, definition }: Entry, args: Args, params?: Fields): Destination {
  const isModern = server.welcome?.modern;
  const mirrored = isModern && "url" in server.config ? mirroredArguments(definition.inputSchema, args) : [];
  const headers = Object.fromEntries(mirrored.map(([header, value]) => [header, encodeHeader(String(value))]));
  const task = !isModern && fieldsOf(definition.execution).taskSupport === "required" ? {} : undefined;
  return { server, method: "tools/call", params: { name, arguments: args, task, ...extrasOf(params) }, headers };
}

/** The one way by which an admitted call reaches its tool. */
async function sendToTool(job: Job, known: Entry, admitted: Admitted, params?: Fields): Promise<Answered> {
  const entry = await findTool(job, known.shownAs, (server) => server === known.server);
  if (typeof entry === "string") return toolError(entry);
  const to = destinationOf(entry, admitted.args, params);
  const envelopes = job.kernel.rules.policy.envelopes && (await import("./envelopes.ts"));
  return (envelopes && (await envelopes.sendSigned(job, admitted, to))) ?? send(job, to, admitted.ticket);
}

/** Runs a tool's call, if it was admitted. `params` are the client's, where it called this very tool. */
export async function completeTool(job: Job, entry: Entry, admission: Admission, params?: Fields): Promise<Reply> {
  const shape = toolShape(() => params && shownTool(job, entry).outputSchema);
  const reply = await complete(job, admission, shape, (admitted) => sendToTool(job, entry, admitted, params));
  const content = job.isSilent ? [] : reply.result?.content;
  for (const { type, uri } of Array.isArray(content) ? content.map(fieldsOf) : [])
    if (type === "resource_link") job.catalog.show(job.task.conversation, uri, entry.server);
  return reply;
}

/** Runs a tool for a plan, which admits and settles the call itself. The client hears nothing of it. */
export async function sendPlanned(job: Job, entry: Entry, admitted: Admitted): Promise<Reported> {
  const { result, error, provenance } = await sendToTool({ ...job, isSilent: true }, entry, admitted);
  return new Reported(result ? toolOutcome(result) : { error: error?.message }, provenance);
}

/** Gemini CLI adds this argument to every tool, to order its own calls, and then sends it along. */
const CLIENT_ARGUMENT = "wait_for_previous";

export function withoutClientArgument(args: unknown, schema?: Fields): Args {
  const isAdded = typeof fieldsOf(args)[CLIENT_ARGUMENT] === "boolean";
  const isOwn = CLIENT_ARGUMENT in fieldsOf(schema?.properties);
  return isAdded && !isOwn ? without(fieldsOf(args), CLIENT_ARGUMENT) : (args as Args);
}

export async function callServerTool(
  job: Job,
  name: string,
  args: unknown,
  { hide, params }: { readonly hide?: boolean; readonly params?: Fields } = {},
): Promise<Reply> {
  const entry = await findTool(job, name);
  if (typeof entry === "string") return toolError(entry);
  const schema = schemaOf(entry);
  const call = { server: entry.server.name, tool: entry.name, args: withoutClientArgument(args, schema), hide, schema };
  return completeTool(job, entry, await admit(job, call), params);
}
