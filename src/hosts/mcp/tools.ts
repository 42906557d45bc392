/** Calls a server's tool: for the client, or for a plan or a fork. */
import { type Admission, type Admitted, type Args, plainName, Reported, type Ticket } from "../../kernel/port.ts";
import type { Entry } from "./catalog.ts";
import { encodeHeader, mirroredArguments } from "./headers.ts";
import type { Hub, Job } from "./hub.ts";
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
export async function findTool(hub: Hub, shownAs: string): Promise<Entry | string> {
  const entry = await hub.catalog.find("tools", shownAs);
  const name = plainName(shownAs);
  if (!entry) return `mayflow: there is no tool "${name}". ${whyMissing(hub)}`;
  const { server, held } = entry;
  if (!server.welcome) return `mayflow: "${name}" did not run, since server "${server.name}" is ${server.status}.`;
  if (held)
    return `mayflow: "${name}" is held, since its definition has changed. A person can review it with \`mayflow approvals\`.`;
  const problem = hub.catalog.problemOf(server);
  return problem ? `mayflow: "${name}" did not run: ${problem}` : entry;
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

/** The one way by which an admitted call reaches its tool. With `ticket`, the client may hear its progress. */
async function sendToTool(job: Job, admitted: Admitted, to: Destination, ticket?: Ticket): Promise<Answered> {
  const envelopes = job.kernel.rules.policy.envelopes && (await import("./envelopes.ts"));
  return (envelopes && (await envelopes.sendSigned(job, admitted, to))) ?? send(job, to, ticket);
}

/** Runs a tool's call, if it was admitted. `params` are the client's, where it called this very tool. */
export function completeTool(job: Job, entry: Entry, admission: Admission, params?: Fields): Promise<Reply> {
  const shape = toolShape(() => params && shownTool(job, entry).outputSchema);
  return complete(job, admission, shape, (admitted) =>
    sendToTool(job, admitted, destinationOf(entry, admitted.args, params), admitted.ticket),
  );
}

/** Runs a tool for a plan, which admits and settles the call itself. */
export async function sendPlanned(job: Job, shownAs: string, admitted: Admitted): Promise<Reported> {
  const entry = await findTool(job, shownAs);
  if (typeof entry === "string") return new Reported({ error: entry });
  const { result, error, provenance } = await sendToTool(job, admitted, destinationOf(entry, admitted.args));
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
