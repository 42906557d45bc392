/** Which handler answers which method, in which revisions. A method that is not here reaches no server. */
import { portOf } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import { own } from "../../policy/evaluate.ts";
import { takeNote } from "../hooks/relay.ts";
import { RpcError } from "./failures.ts";
import { hasCallers, type Job } from "./hub.ts";
import { ownToolNamed, ownTools } from "./own-tools.ts";
import { CHANGING, CODE, type Fields, fieldsOf, LOG_LEVELS, META, MODERN, type Reply, without } from "./protocol.ts";
import { completeArgument, getPrompt, listDefinitions, listResources, readResource, subscribe } from "./resources.ts";
import { ownIdentity } from "./servers/handshake.ts";
import { toolError } from "./shapes.ts";
import { shownTool } from "./shown-tool.ts";
import { filterOf } from "./subscriptions.ts";
import { callServerTool, withoutClientArgument } from "./tools.ts";
import { capabilitiesOf, introductionOf } from "./welcome.ts";

type Handler = (job: Job, params: Fields) => Promise<Reply>;

const DONE: Reply = { result: {} };

async function listTools(job: Job): Promise<Reply> {
  // No model can ask its client for this list.
  const theirs = (await job.catalog.list("tools", () => true)).map((entry) => {
    const tool = shownTool(job, entry);
    // The older revisions know only objects as structured content, and their clients reject a list that says otherwise.
    return job.exchange.modern || tool.outputSchema?.type === "object" ? tool : without(tool, "outputSchema");
  });
  const ours = await Promise.all(ownTools(job).map(async ({ name, define }) => ({ name, ...(await define()) })));
  return { result: { tools: [...theirs, ...ours] } };
}

async function callTool(home: Job, params: Fields): Promise<Reply> {
  const { name, arguments: args } = params;
  if (typeof name !== "string") throw new RpcError(CODE.invalidParams, "A tool call needs a name.");
  const call = (job: Job, params: Fields): Promise<Reply> =>
    ownToolNamed(job, name)?.call(job, withoutClientArgument(fieldsOf(args))) ??
    callServerTool(job, name, args, { params });
  try {
    if (hasCallers(home)) return await (await import("./envelopes.ts")).answerSigned(home, params, call);
    // Where a coding agent's hook has said which of its conversations makes this call, it is decided in that one.
    const port = portOf(home.task);
    const note = home.options.hooks && (await takeNote(port, home.options.hooks, name, fieldsOf(args)));
    const task = note && (await home.flow.task(port.task, { ...note, purpose: port.purpose }));
    return await call(task ? { ...home, task } : home, params);
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    home.warn(error.message);
    return toolError(`mayflow could not finish this call: ${error.message}`, { verdict: "deny", code: error.code });
  }
}

async function initialize(job: Job): Promise<Reply> {
  const { client, greeting } = job.exchange.round;
  const result = { protocolVersion: greeting.version, serverInfo: ownIdentity(), ...(await introductionOf(job)) };
  const lists = CHANGING.filter((list) => result.capabilities[list]);
  job.subscriptions.add(client, lists, (method, params) => client.notify(method, params));
  return { result };
}

async function setLogLevel({ exchange, clients, servers }: Job, params: Fields): Promise<Reply> {
  const level = LOG_LEVELS.find((level) => level === params.level);
  if (!level) throw new RpcError(CODE.invalidParams, `The level must be one of: ${LOG_LEVELS.join(", ")}.`);
  exchange.round.client.logLevel = level;
  // Servers say all that any client wants, and each client is told what it asked for.
  const lowest = LOG_LEVELS.find((level) => [...clients].some(({ logLevel }) => logLevel === level));
  for (const server of servers) server.setLogLevel(lowest ?? level);
  return DONE;
}

/** Answers only when it is cancelled. */
async function listen(job: Job, params: Fields): Promise<Reply> {
  const { exchange, subscriptions } = job;
  const wanted = fieldsOf(params.notifications);
  const _meta = { [META.subscription]: exchange.round.id };
  const capabilities = capabilitiesOf(job);
  const lists = CHANGING.filter((list) => wanted[`${list}ListChanged`] === true && capabilities[list]);
  let acknowledged = false;
  const notify = (method: string, params?: Fields) => acknowledged && exchange.notify(method, { ...params, _meta });
  const cancelled = new Promise<void>((resolve) => (exchange.over ? resolve() : exchange.onCancel.add(resolve)));
  subscriptions.add(exchange, lists, notify);
  const uris: string[] = [];
  const asked = capabilities.resources && wanted.resourceSubscriptions;
  for (const uri of Array.isArray(asked) ? asked : [])
    if (!exchange.over && (await subscribe(job, exchange, uri).catch(() => undefined))?.result) uris.push(uri);
  acknowledged = true;
  notify("notifications/subscriptions/acknowledged", { notifications: filterOf(lists, uris) });
  await cancelled;
  subscriptions.remove(exchange);
  return DONE;
}

/** Each method's handler, and the capability that it needs. */
type Methods = Readonly<Record<string, readonly [handler: Handler, capability?: string]>>;

const SHARED: Methods = {
  "tools/call": [callTool],
  "tools/list": [listTools],
  "prompts/list": [(job) => listDefinitions(job, "prompts"), "prompts"],
  "prompts/get": [getPrompt, "prompts"],
  "resources/list": [listResources, "resources"],
  "resources/templates/list": [(job) => listDefinitions(job, "resourceTemplates"), "resources"],
  "resources/read": [readResource, "resources"],
  "completion/complete": [completeArgument, "completions"],
};

const discover: Handler = async (job) => ({
  result: { supportedVersions: [MODERN], ...(await introductionOf(job)), _meta: { [META.server]: ownIdentity() } },
});

const unsubscribe: Handler = async ({ subscriptions, exchange }, { uri }) => {
  subscriptions.unsubscribe(exchange.round.client, String(uri));
  return DONE;
};

const MODERN_METHODS: Methods = { ...SHARED, "server/discover": [discover], "subscriptions/listen": [listen] };

const LEGACY_METHODS: Methods = {
  ...SHARED,
  initialize: [initialize],
  ping: [async () => DONE],
  "logging/setLevel": [setLogLevel],
  "resources/subscribe": [(job, { uri }) => subscribe(job, job.exchange.round.client, uri), "resources"],
  "resources/unsubscribe": [unsubscribe],
};

export function serveMethod(job: Job): Promise<Reply> {
  const { modern, round } = job.exchange;
  const [handler, capability] = (own(modern ? MODERN_METHODS : LEGACY_METHODS, round.method) ?? []) as Methods[string];
  // A client that was promised a capability while a server was starting may still use it.
  const isOffered = !capability || (!modern && !hasCallers(job)) || capabilitiesOf(job)[capability];
  if (handler && isOffered) return handler(job, round.params);
  return Promise.reject(new RpcError(CODE.unknownMethod, "Method not found."));
}
