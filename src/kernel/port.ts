/**
 * The kernel's one door. A host gets a `Kernel` for an opened policy and a `Port` for each task, and never the store,
 * the keys or a policy that it could change. Nothing here lowers a label: what can is in `unsafe.ts`.
 */

import { decide } from "../core/decide.ts";
import type { Label } from "../core/label.ts";
import type { Fault, Verdict } from "../core/question.ts";
import type { Status } from "../explain/status.ts";
import type { Rules } from "../policy/rules.ts";
import type { TaskRule } from "../policy/types.ts";
import { NO_TENANT } from "../store/journal.ts";
import type { StateOptions } from "../store/open.ts";
import type { LabelId, LogRecord } from "../store/records.ts";
import { admit } from "./admit/admit.ts";
import { examine } from "./admit/examine.ts";
import { prepare, taskRule } from "./admit/prepare.ts";
import { admitAsking, type Executed, execute, rethrown, type Transport } from "./execute.ts";
import { type EarlierFork, type ForkOptions, fork } from "./forks.ts";
import { expectResult, principalMayAnswer } from "./grants/host-prompt.ts";
import { loadPrompts } from "./grants/prompt.ts";
import { waitingCall } from "./grants/requests.ts";
import { type Handed, handedIn } from "./handed.ts";
import { engines, sessions } from "./insides.ts";
import { BY_CONTRACT, type Delivery, type Origin, type Provenance, TurnToken } from "./modes.ts";
import {
  attachEngine,
  closeEngine,
  followActivePolicy,
  type OpenOptions,
  openEngine,
  type PolicySource,
  reloadPolicy,
} from "./open.ts";
import { afterRunningFork } from "./running-forks.ts";
import { type Settled, settle, settleShown } from "./settle/settle.ts";
import { describeTicket, sealTicket, type TicketFacts, unsealTicket, wholeLabelOf } from "./settle/ticket.ts";
import {
  type ContextRow,
  contextId,
  currentContext,
  findContextId,
  withContext,
  withContextInOrder,
} from "./state/contexts.ts";
import { type Engine, inOrder, type Session } from "./state/engine.ts";
import { labelPrompt } from "./state/prompt-label.ts";
import { raiseByFailure, raiseContext } from "./state/raise-context.ts";
import { libraryConversation, principalOf, sessionFor, startSession, statedPrincipal } from "./state/sessions.ts";
import { allContexts, statusOf } from "./state/status.ts";
import { type HostPrefix, Table } from "./state/table.ts";
import type { Admission, Admitted, Call, Principal, Resume, Return, TaskOptions, Ticket } from "./types.ts";

export type { LabelTree } from "../core/deliver.ts";
export { type Status, statusLines } from "../explain/status.ts";
export { NO_TENANT } from "../store/journal.ts";
export { contextOf, type LabelId, type LogRecord } from "../store/records.ts";
export { collect } from "../store/rows.ts";
export { plainName } from "./admit/prepare.ts";
export { type Executed, Reported, rethrown, type Transport } from "./execute.ts";
export type { ForkOptions } from "./forks.ts";
export { placeOf } from "./grants/inbox.ts";
export type { People } from "./grants/people.ts";
export { type IndexRow, isRequestId, type RequestRow } from "./grants/requests.ts";
export type { Permission } from "./grants/standing.ts";
export type { Handed } from "./handed.ts";
export type { Delivery, Origin, Provenance, TurnToken } from "./modes.ts";
export { BY_CONTRACT, deliveryOf, FROM_CONTEXT, fromTurn } from "./modes.ts";
export type { OpenOptions, PolicySource } from "./open.ts";
export { isResolvedLabel } from "./settle/label-rule.ts";
export type { Settled } from "./settle/settle.ts";
export type { TicketFacts } from "./settle/ticket.ts";
export { handlesIn, isHandle, type Value } from "./state/handles.ts";
export { operator } from "./state/policies.ts";
export { defaultConversation } from "./state/sessions.ts";
export type { Table, TableChange } from "./state/table.ts";
export type * from "./types.ts";
export type { StateOptions };

/** What a call would do: whom it would reach, and the places that it would write to and read from. */
export interface Rehearsal extends Pick<TicketFacts, "contract" | "scope"> {
  readonly verdict: Verdict;
  readonly recipients: readonly string[];
  readonly keeps: readonly string[];
  readonly recalls: readonly string[];
}

/** A policy and a store, opened. */
export class Kernel {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
    engines.set(this, engine);
  }

  static async open(policy: PolicySource, options: OpenOptions): Promise<Kernel> {
    return new Kernel(await openEngine(policy, options));
  }

  /** Opens a store that exists, under the policy last used with it: for commands that inspect, approve or reset. */
  static async attach(options: StateOptions): Promise<Kernel> {
    return new Kernel(await attachEngine(options));
  }

  /** The policy in force. A reload replaces it whole. */
  get rules(): Rules {
    return this.#engine.rules;
  }

  get files(): Engine["files"] {
    return this.#engine.files;
  }

  /** What the host gave when it opened this. */
  get options(): Pick<OpenOptions, "observe" | "extract"> {
    const { observe, extract } = this.#engine.host;
    return { observe, extract };
  }

  /** Starts a task: finds or makes its context, and takes in its messages. Without a name, the policy's default task. */
  async start(task: string | undefined, options: TaskOptions): Promise<Port> {
    return new Port(this, await startSession(this.#engine, task, options));
  }

  /** A task that was started before, perhaps by another process. If its context is not in the store, each call fails. */
  rejoin(task: string | undefined, options: TaskOptions, context?: string): Port {
    const session = sessionFor(this.#engine, task, options);
    return new Port(this, { ...session, context: context ?? session.context });
  }

  /** The principal as the policy names them, with the tenant that the host states or the policy infers. */
  principalOf(given?: string | Principal): Principal {
    return principalOf(this.#engine, given);
  }

  /** The same, with only the tenant that the host states. */
  statedPrincipal(given?: string | Principal): Principal {
    return statedPrincipal(this.#engine, given);
  }

  /** The id of the context that a conversation has, or would have if it began now. */
  findContext(principal?: string | Principal, conversation = libraryConversation(this.#engine)): Promise<string> {
    return findContextId(this.#engine, statedPrincipal(this.#engine, principal), conversation);
  }

  /** The id that a new conversation would get. It takes no trip to the store. */
  newContextId(principal: Principal, conversation: string): string {
    return contextId(this.#engine, principal, conversation);
  }

  status(context: string): Promise<Status | undefined> {
    return statusOf(this.#engine, context);
  }

  /** Every context with an id after this one, in order. */
  contexts(after = ""): AsyncGenerator<[id: string, row: ContextRow]> {
    return allContexts(this.#engine, after);
  }

  /** A stored label, as a turn's `id` names it. */
  storedLabel(id: LabelId): Promise<Label> {
    return this.#engine.labels.load(id);
  }

  table<T>(prefix: HostPrefix, tenant = NO_TENANT): Table<T> {
    return new Table(this.#engine, prefix, tenant);
  }

  /** Keyed, so that a short secret cannot be guessed from it. */
  digest(text: string): string {
    return this.#engine.keys.digest(text);
  }

  /** Encrypts a host's own data. What leaves the store as a `token` opens as nothing else. */
  seal(value: unknown, use?: "token"): string {
    return this.#engine.keys.seal(value, use);
  }

  unseal<T>(sealed: string, use?: "token"): T {
    return this.#engine.keys.unseal(sealed, use);
  }

  /** Runs the work of one queue in the order that it was asked for. `close` waits for all of it. */
  inOrder<T>(queue: string, work: () => Promise<T>): Promise<T> {
    return inOrder({ engine: this.#engine, context: `host ${queue}` }, work);
  }

  /** `listener` is told of records once they are in the store. */
  onRecords(listener: (records: readonly LogRecord[]) => void): void {
    this.#engine.journal.onWritten = listener;
  }

  /** Throws if the store cannot be read. */
  async checkStore(): Promise<void> {
    await this.#engine.store.get(["key"]);
  }

  reload(): Promise<void> {
    return reloadPolicy(this.#engine);
  }

  followActivePolicy(): Promise<void> {
    return followActivePolicy(this.#engine);
  }

  /** Writes the last records and signs the log, for a process that ends without closing the store. */
  flush(): Promise<void> {
    return this.#engine.journal.drain(true);
  }

  close(): Promise<void> {
    return closeEngine(this.#engine);
  }
}

/** One task in one context. */
export class Port {
  readonly kernel: Kernel;
  readonly principal: Principal;
  /** Whose log its records go to. */
  readonly tenant: string;
  readonly conversation: string;
  readonly context: string;
  readonly task: string;
  readonly purpose: string | undefined;
  readonly audience: readonly string[];
  readonly #session: Session;

  constructor(kernel: Kernel, session: Session) {
    this.kernel = kernel;
    this.principal = { ...session.principal };
    this.tenant = session.tenant;
    this.conversation = session.conversation;
    this.context = session.context;
    this.task = session.task;
    this.purpose = session.purpose;
    this.audience = [...session.audience];
    this.#session = session;
    sessions.set(this, session);
  }

  /** What the policy in force says of this task. */
  get rule(): TaskRule {
    return taskRule(this.kernel.rules, this.task);
  }

  /** Decides a call, and records the decision. `objections` are failures that the host has found itself. */
  admit(call: Call | Resume, origin: Origin, delivery: Delivery, objections?: readonly Fault[]): Promise<Admission> {
    return afterRunningFork(this.#session, () => admit(this.#session, call, origin, delivery, objections));
  }

  /** `admit`, with an `ask` put to the host's `onAsk`, if it gave one. */
  admitAsking(...given: Parameters<Port["admit"]>): Promise<Admission> {
    return afterRunningFork(this.#session, () => admitAsking(this.#session, ...given));
  }

  /** Runs an admitted call, and settles what it gives or throws. */
  execute(admitted: Admitted, transport: Transport): Promise<Executed> {
    return execute(this.#session, admitted, transport);
  }

  /** `admitAsking`, then `execute`. What the transport throws is thrown on, once its label is in the context. */
  async call(call: Call | Resume, origin: Origin, delivery: Delivery, transport: Transport): Promise<Settled> {
    const admission = await this.admitAsking(call, origin, delivery);
    return admission.ok ? rethrown(await execute(this.#session, admission, transport)) : admission;
  }

  /** Labels what came back from a call that something else ran. Show the model only what this returns. */
  settle(ticket: Ticket, outcome: Return, provenance: Provenance = BY_CONTRACT): Promise<Settled> {
    return settle(this.#session, ticket, outcome, provenance);
  }

  /** The same, where each chunk's result is shown too. One that is hidden then raises the context, since it can be counted. */
  settleShown(ticket: Ticket, outcome: Return): Promise<Settled> {
    return settleShown(this.#session, ticket, outcome);
  }

  /** Joins a label into the context. `cause` is what `status` will name, and `decision` the record that explains it. */
  taint(label: Label, cause: string, decision?: string): Promise<void> {
    return raiseContext(this.#session, label, cause, decision);
  }

  /** The same, for a label that only a failure brings. In a fork, the contexts above it take it too. */
  taintByFailure(label: Label, cause: string, decision?: string): Promise<void> {
    return raiseByFailure(this.#session, label, cause, decision);
  }

  /** Says that a model is given a person's words or a system prompt, which the context then holds under the prompt's label. */
  async labelPrompt(): Promise<void> {
    await withContextInOrder(this.#session, labelPrompt);
  }

  /** The context as it stands, once the calls already under way have joined it. */
  async turn(): Promise<TurnToken> {
    const { scope, stored } = await afterRunningFork(this.#session, () => currentContext(this.#session));
    return new TurnToken(scope, stored.id, stored.label);
  }

  /** The verdict that a call would get without grants. Nothing is recorded, so its arguments must be the host's own. */
  rehearse(call: Call, origin: Origin): Promise<Rehearsal> {
    return withContext(this.#session, async (attempt) => {
      const prepared = await prepare(attempt, { call, origin, delivery: "shown", objections: [] });
      const { contract, scope } = prepared;
      const { question, mentions, declared } = await examine(prepared);
      const { keeps, recalls } = declared;
      return { contract, scope, verdict: decide(question).verdict, recipients: [...mentions.keys()], keeps, recalls };
    });
  }

  /** Runs `work` in a child context. Only what it returns joins this one. */
  fork(work: (child: Port) => unknown, options: ForkOptions & EarlierFork): Promise<Settled> {
    return fork(this.#session, (child) => work(new Port(this.kernel, child)), options);
  }

  /** The same task, for results that must also be fit for these readers. */
  withAudience(more: readonly string[]): Port {
    const audience = [...this.audience, ...more.map((name) => this.kernel.rules.name(name))];
    return new Port(this.kernel, { ...this.#session, audience });
  }

  describe(ticket: Ticket): TicketFacts {
    return describeTicket(this.#session, ticket);
  }

  /** The label of all that a settled call gave, for a host whose client holds the parts that the model did not get. */
  wholeLabel(ticket: Ticket): Label {
    return wholeLabelOf(ticket);
  }

  /** Puts a label in the store, for a host's row to name. */
  storeLabel(label: Label): Promise<LabelId> {
    return withContext(this.#session, async ({ engine, tx, context }) =>
      engine.labels.saveAsDifference(tx, label, [context.stored]),
    );
  }

  /** A ticket as text, for a caller in another process. */
  sealTicket(ticket: Ticket): Promise<string> {
    return sealTicket(this.#session, ticket);
  }

  unsealTicket(text: string): Ticket {
    return unsealTicket(this.#session, text);
  }

  /** The call that one of this context's requests holds. Admitting it spends the approval, so first see that it can run. */
  waitingCall(request: unknown): Promise<Call | undefined> {
    return waitingCall(this.#session, request);
  }

  /** Whether the principal's word alone would answer a request. */
  principalMayAnswer(request: string): Promise<boolean> {
    return principalMayAnswer(this.#session, request);
  }

  /** For a call that the host asks about itself, and may then run with no further event: its labels count from now. */
  expectResult(call: Call, decision: string): Promise<void> {
    return expectResult(this.#session, call, decision);
  }

  /** The trusted messages of this conversation, the latest first. */
  prompts(): Promise<string[]> {
    return withContext(this.#session, async (attempt) => (await loadPrompts(attempt)).map(({ text }) => text));
  }

  /** What the tools that are running now were handed, here or in a context that this one is a fork of. */
  async handed(): Promise<Handed[]> {
    return handedIn(this.#session, await currentContext(this.#session));
  }

  table<T>(prefix: HostPrefix): Table<T> {
    return this.kernel.table(prefix, this.tenant);
  }
}
