/** A policy and a store, opened. This is the trusted host's object: keep it away from models. */
import { resolve } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { type Answer, answerRequest, type RequestView } from "../kernel/grants/approvals.ts";
import { pendingFor, pendingRows } from "../kernel/grants/inbox.ts";
import { closeRequest, type RequestRow } from "../kernel/grants/requests.ts";
import { livePermissions, type Permission, revokePermissions } from "../kernel/grants/standing.ts";
import { checkResolvers } from "../kernel/resolvers.ts";
import { findContextId, loadContext, resetContext } from "../kernel/state/contexts.ts";
import type { Engine, HostOptions } from "../kernel/state/engine.ts";
import { Journal, NO_TENANT } from "../kernel/state/journal.ts";
import { LabelStore } from "../kernel/state/label-store.ts";
import { activate, activePolicy, operator, policyCache } from "../kernel/state/policies.ts";
import { collect } from "../kernel/state/rows.ts";
import { libraryConversation, startSession, statedPrincipal } from "../kernel/state/sessions.ts";
import { statusOf } from "../kernel/state/status.ts";
import type { TaskOptions } from "../kernel/types.ts";
import { compileText, loadPolicy, type ReadPolicy } from "../policy/load.ts";
import { Rules } from "../policy/rules.ts";
import { openState, type StateOptions } from "../store/open.ts";
import { checkOptions, checkParameter, OPEN, RESET, TASK, TEXT } from "./options.ts";
import { Task } from "./task.ts";

export type OpenOptions = HostOptions & Omit<StateOptions, "existing">;

/** A policy file's path, or the YAML itself. */
export type PolicySource = string | { readonly yaml: string };

const engines = new WeakMap<Flow, Engine>();

/** For mayflow's own modules. */
export const engineOf = (flow: Flow): Engine => engines.get(flow) as Engine;

/** Gives a context a clean label, and voids its handles and requests. History and records stay. */
export async function resetById(engine: Engine, id: string, by = operator()): Promise<void> {
  const tenant = (await statusOf(engine, id))?.principal.tenant ?? NO_TENANT;
  await engine.journal.transact(tenant, async (tx) => {
    const context = await loadContext({ engine, context: id }, tx);
    for await (const row of pendingRows(engine, { scope: context.scope })) closeRequest({ tx }, row, "void");
    resetContext(tx, context, engine.rules.name(by));
  });
}

async function enforce(engine: Engine, loaded: ReadPolicy): Promise<void> {
  const rules = new Rules(loaded.policy, loaded.listed);
  await checkResolvers({ engine, rules, principal: { id: "" }, purpose: undefined });
  await activate(engine.journal, loaded, engine.files.policy);
  engine.rules = rules;
}

export class Flow {
  readonly #engine: Engine;

  /** @internal Use `open`. */
  constructor(engine: Engine) {
    this.#engine = engine;
    engines.set(this, engine);
  }

  /** The version of the policy in force. */
  get policy(): string {
    return this.#engine.rules.policy.version;
  }

  /** Starts a task in a conversation, which keeps its label from earlier tasks. Without a name, the policy's default task. */
  task(options?: TaskOptions): Promise<Task>;
  task(name: string | undefined, options?: TaskOptions): Promise<Task>;
  async task(first?: string | TaskOptions, second?: TaskOptions): Promise<Task> {
    const [name, options = {}] = typeof first === "object" ? [undefined, first] : [first, second];
    checkOptions("flow.task()", options, TASK);
    return new Task(await startSession(this.#engine, name, options));
  }

  /** The open requests that this person may see and answer. */
  async requests(approver: string): Promise<RequestView[]> {
    checkParameter("flow.requests()", "approver", approver, TEXT);
    return collect(pendingFor(this.#engine, approver));
  }

  /** Records a person's answer to a request. It is `pending` still if more people must agree. */
  answer(request: string, answer: Answer): Promise<RequestRow["state"]> {
    return answerRequest(this.#engine, request, answer);
  }

  /** The standing permissions that approvers have left. */
  permissions(): Promise<Permission[]> {
    return collect(livePermissions(this.#engine));
  }

  /** Ends the standing permissions with this id, and gives how many there were. */
  async revoke(id: string, by: string): Promise<number> {
    checkParameter("flow.revoke()", "by", by, TEXT);
    return revokePermissions(this.#engine, id, by);
  }

  /** A person's act. The model that saw the data still holds it, so they must also start a new chat. */
  async reset(options: Pick<TaskOptions, "principal" | "conversation"> & { readonly by: string }): Promise<void> {
    checkOptions("flow.reset()", options, RESET);
    const { principal, conversation = libraryConversation(this.#engine), by } = options;
    const engine = this.#engine;
    await resetById(engine, await findContextId(engine, statedPrincipal(engine, principal), conversation), by);
  }

  /** Reads the policy file again. If it is broken this throws, and the last good policy stays in force. */
  async reload(): Promise<void> {
    const engine = this.#engine;
    if (!engine.files.policy) throw new MayflowError("misuse", "This policy did not come from a file.");
    await enforce(engine, await loadPolicy(engine.files.policy, policyCache(engine.store, engine.journal)));
  }

  /** Writes the last records, signs the log, and closes the store. */
  async close(): Promise<void> {
    const { journal, store, queues } = this.#engine;
    await Promise.allSettled(queues.values());
    try {
      await journal.drain(true);
    } finally {
      await store.close();
    }
  }
}

async function start(
  options: HostOptions & StateOptions,
  build: (parts: Omit<Engine, "rules" | "files">, folder: string | undefined) => Promise<Engine>,
): Promise<Flow> {
  const { folder, store, keys } = await openState(options);
  try {
    const parts = {
      store,
      keys,
      journal: new Journal(store, keys),
      labels: new LabelStore(store),
      host: options,
      queues: new Map(),
    };
    return new Flow(await build(parts, folder));
  } catch (error) {
    await store.close();
    throw error;
  }
}

/**
 * Loads a policy and opens the store, which is made on first use.
 *
 * @example
 * const flow = await open("mayflow.yaml");
 * const task = await flow.task({ principal: "mia@corp.example", conversation: chatId, prompt });
 */
export async function open(policy: PolicySource, options: OpenOptions = {}): Promise<Flow> {
  if (typeof policy !== "string" && typeof policy?.yaml !== "string")
    throw new MayflowError("misuse", "open() takes a policy's path as text, or { yaml }.");
  checkOptions("open()", options, OPEN);
  return start(options, async (parts, state) => {
    const cache = policyCache(parts.store, parts.journal);
    const isFile = typeof policy === "string";
    const loaded = await (isFile ? loadPolicy(policy, cache) : compileText("policy", policy.yaml, cache));
    const engine = {
      ...parts,
      files: {
        policy: isFile ? resolve(policy) : undefined,
        state,
        protect: options.protect?.map((path) => resolve(path)),
      },
    } as Engine;
    await enforce(engine, loaded);
    return engine;
  });
}

/** Opens a store that exists, under the policy last used with it: for commands that inspect, approve or reset. */
export function attach(options: StateOptions): Promise<Flow> {
  return start({ ...options, existing: true }, async (parts, state) => {
    const { policy, file } = await activePolicy(parts.store);
    return { ...parts, rules: new Rules(policy), files: { policy: file, state } };
  });
}
