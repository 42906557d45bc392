/** A policy and a store, opened. This is the trusted host's object: keep it away from models. */

import { startUpkeep } from "../audit/retention.ts";
import { MayflowError } from "../core/errors.ts";
import { checkOptions, checkParameter, TEXT } from "../data/options.ts";
import {
  type Answer,
  collect,
  Kernel,
  type OpenOptions,
  type People,
  type Permission,
  type PolicySource,
  type RequestRow,
  type RequestView,
  type StateOptions,
  type TaskOptions,
} from "../kernel/port.ts";
import { UNSAFE_actForPeople, UNSAFE_openArchive } from "../kernel/unsafe.ts";
import { OPEN, RESET, TASK } from "./options.ts";
import { Task } from "./task.ts";

const kernels = new WeakMap<Flow, Kernel>();

/** For mayflow's own hosts. */
export const kernelOf = (flow: Flow): Kernel => kernels.get(flow) as Kernel;

export class Flow {
  readonly #kernel: Kernel;
  readonly #people: People;
  readonly #stopPruning: () => void;

  /** @internal Use `open`. */
  constructor(kernel: Kernel) {
    this.#kernel = kernel;
    this.#people = UNSAFE_actForPeople(kernel);
    this.#stopPruning = startUpkeep(UNSAFE_openArchive(kernel));
    kernels.set(this, kernel);
  }

  /** The version of the policy in force. */
  get policy(): string {
    return this.#kernel.rules.policy.version;
  }

  /** Starts a task in a conversation, which keeps its label from earlier tasks. Without a name, the policy's default task. */
  task(options?: TaskOptions): Promise<Task>;
  task(name: string | undefined, options?: TaskOptions): Promise<Task>;
  async task(first?: string | TaskOptions, second?: TaskOptions): Promise<Task> {
    const [name, options = {}] = typeof first === "object" ? [undefined, first] : [first, second];
    checkOptions("flow.task()", options, TASK);
    return new Task(await this.#kernel.start(name, options));
  }

  /** The open requests that this person may see and answer. */
  async requests(approver: string): Promise<RequestView[]> {
    checkParameter("flow.requests()", "approver", approver, TEXT);
    return collect(this.#people.pendingFor(approver));
  }

  /** Records a person's answer to a request. It is `pending` still if more people must agree. */
  answer(request: string, answer: Answer): Promise<RequestRow["state"]> {
    return this.#people.answer(request, answer);
  }

  /** The standing permissions that approvers have left. */
  permissions(): Promise<Permission[]> {
    return collect(this.#people.permissions());
  }

  /** Ends the standing permissions with this id, and gives how many there were. */
  async revoke(id: string, by: string): Promise<number> {
    checkParameter("flow.revoke()", "by", by, TEXT);
    return this.#people.revoke(id, by);
  }

  /** A person's act. The model that saw the data still holds it, so they must also start a new chat. */
  async reset(options: Pick<TaskOptions, "principal" | "conversation"> & { readonly by: string }): Promise<void> {
    checkOptions("flow.reset()", options, RESET);
    await this.#people.reset(await this.#kernel.findContext(options.principal, options.conversation), options.by);
  }

  /** Reads the policy file again. If it is broken this throws, and the last good policy stays in force. */
  reload(): Promise<void> {
    return this.#kernel.reload();
  }

  /** Writes the last records, signs the log, and closes the store. */
  close(): Promise<void> {
    this.#stopPruning();
    return this.#kernel.close();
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
  return new Flow(await Kernel.open(policy, options));
}

/** Opens a store that exists, under the policy last used with it: for commands that inspect, approve or reset. */
export const attach = async (options: StateOptions): Promise<Flow> => new Flow(await Kernel.attach(options));
