/**
 * Judges what one conversation's confined commands do, and keeps the judgement true while they run: labels rise, and a
 * process may outlive the decision that gave it a secret or a connection.
 */
import type { Socket } from "node:net";
import type { Label } from "../../core/label.ts";
import { type Args, FROM_CONTEXT } from "../../kernel/port.ts";
import { UNSAFE_ALREADY_RAN } from "../../kernel/unsafe.ts";
import type { CodingEnv, CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { factsOf, isClean, isTrusted, packCall, packOf } from "../hooks/calls.ts";
import type { Conversation } from "../hooks/conversations.ts";
import { refusalFor, remember } from "../hooks/questions.ts";
import { settingOf } from "./rights.ts";
import { asWriter, joinRunning, noteRunning, recheckRunning, type Tracked } from "./running.ts";
import { Values } from "./secrets.ts";

/** A command that is running, or that has left something running. */
export interface Live extends Tracked {
  readonly line: string;
  readonly isInstalling: boolean;
  /** The hosts that it was let reach, each with how many restrictions the conversation then had. */
  readonly hosts: Map<string, number>;
  /** False if nobody is listening any more. */
  tell(note: string): boolean;
  /** Ends it if it was let change an instruction file while the conversation was trusted. Gives once it cannot write. */
  loseTrust?(): Promise<void>;
}

export class Confinement {
  readonly conversation: Conversation;
  readonly values: Values;
  readonly live = new Set<Live>();
  readonly #connections = new Map<Socket, { host: string; port: number }>();
  readonly #localServers = new Map<string, number>();
  readonly #untold = new Set<string>();
  /** What the open connections were judged under. */
  #judgedUnder = "";
  #announced = "";

  /** What the store has of each running command. */
  readonly #noted = new WeakMap<Live, string>();

  constructor(conversation: Conversation, values = new Values()) {
    this.conversation = conversation;
    this.values = values;
  }

  /** Labels this command's changes. After a reset, the conversation itself no longer has the label. `work` may run twice. */
  over<T>(command: Live, work: (writer: Confinement) => Promise<T>): Promise<T> {
    return asWriter(this.conversation, command.scope, (writer) => {
      if (writer === this.conversation) return work(this);
      const former = new Confinement(writer, this.values);
      former.live.add(command);
      return work(former);
    });
  }

  /** Nothing may come between a look at the label and the right that follows from it. */
  inOrder<T>(work: () => Promise<T>): Promise<T> {
    return this.conversation.port.kernel.inOrder("confinement", work);
  }

  /**
   * For what may raise the label. Other conversations' processes can read what ours then write, so they are judged again
   * first, and ours after them. They may be waiting for us, so that is done out of order.
   */
  async raising(work: () => Promise<unknown>): Promise<void> {
    await this.inOrder(work);
    const { id, label } = await this.conversation.port.turn();
    const state = JSON.stringify([id, ...[...this.live].map((command) => command.id)]);
    if (isClean(label) || state === this.#announced) return;
    await recheckRunning(this.conversation, {}, this.conversation.port.conversation);
    await this.inOrder(() => joinRunning(this.conversation).then(() => this.recheck()));
    this.#announced = state;
  }

  async label(): Promise<Label> {
    return (await this.conversation.port.turn()).label;
  }

  /** Whether the conversation has the label of the coding pack's secrets, and so may see them. */
  async hasSeenSecrets(): Promise<boolean> {
    const server = packOf(this.conversation.port.kernel)?.name;
    return (await this.label()).restrictions.some(({ sealed, source }) => sealed && source.startsWith(`${server}/`));
  }

  get holds(): string[] {
    return [...new Set([...this.live].flatMap(({ holds }) => holds))];
  }

  /** A running command can read, and print, what other conversations have written since it began. */
  async joinWritten(): Promise<void> {
    const reads = [...new Set([...this.live].flatMap(({ baseline }) => baseline.roots))];
    if (reads.length === 0) return;
    await joinRunning(this.conversation);
    await this.admit("files", { reads }, {}, true);
  }

  /** Shown with the output of the running commands, or else with the next one's. */
  tell(...notes: readonly string[]): void {
    for (const note of [...this.#untold, ...notes]) {
      if ([...this.live].filter((command) => command.tell(note)).length > 0) this.#untold.delete(note);
      else if (this.#untold.size < 20) this.#untold.add(note);
    }
  }

  /** Gives the pack's facts, or the words of a refusal. `isAgreed` says that the hook or the person let this very thing. */
  async admit(
    tool: CodingEnv["tool"],
    args: Args,
    more: Partial<CodingEnv> = {},
    isAgreed = false,
  ): Promise<CodingFacts | string> {
    const { conversation } = this;
    const before = await this.label();
    const call = await packCall(conversation, tool, args, more);
    const admission = await conversation.port.admit(call, isAgreed ? UNSAFE_ALREADY_RAN : FROM_CONTEXT, "unchecked");
    if (!admission.ok) return refusalFor(conversation, call, admission.refusal);
    if (isAgreed && admission.observed?.verdict === "deny") return refusalFor(conversation, call, admission.observed);
    const facts = factsOf(conversation.port.describe(admission.ticket)) as CodingFacts;
    await remember(conversation, admission.ticket.decision, facts, before);
    return facts;
  }

  /** Joins the label of these secret files. */
  async takeSecrets(files: readonly string[]): Promise<void> {
    if (files.length > 0) await this.admit("files", { reads: files }, { secretFiles: files }, true);
    for (const { holds } of (await this.hasSeenSecrets()) ? this.live : []) holds.length = 0;
  }

  /**
   * One use of a host takes many connections, so leave for one covers the rest of that command. For a server on this
   * machine, such as a database, it covers later commands too. Both end when there is more that they could carry.
   */
  async #judgeConnection(host: string, port: number): Promise<boolean> {
    const commands = [...this.live];
    // Commands share the network, so we cannot tell whose connection this is. One to a registry is taken for a running
    // install's, which has no secret: while any process does hold one, the danger is only accident.
    const isRegistry = settingOf(this.conversation.port.kernel, "registries").includes(host);
    const install = commands.find(({ isInstalling }) => isRegistry && isInstalling);
    const [holds, command] = install ? [[], install.line] : [this.holds, undefined];
    await joinRunning(this.conversation);
    const { label, scope } = await this.conversation.port.turn();
    const { length } = label.restrictions;
    const isLocal = host === "localhost";
    const key = isLocal || holds.length > 0 ? JSON.stringify([host, port, holds, scope, isTrusted(label)]) : host;
    const leaves = isLocal ? [this.#localServers] : commands.map(({ hosts }) => hosts);
    const isAgreed = leaves.some((each) => each.get(key) === length);
    const covers = isLocal ? "this server, until the conversation reads more" : "this host, until the command ends";
    const judged = await this.admit(
      "connect",
      { host, port, holds, covers, ...(command && { command }) },
      {},
      isAgreed,
    );
    // The call itself recalls the project, which another conversation may have written since.
    if (isAgreed && (await this.label()).restrictions.length > length) return this.#judgeConnection(host, port);
    if (typeof judged === "string") this.tell(judged);
    // Only the latest command gets it, or a server in the background would keep it for all that follow.
    else if (!isAgreed) leaves.at(-1)?.set(key, length);
    return typeof judged !== "string";
  }

  async mayConnect(host: string, port: number, socket: Socket): Promise<boolean> {
    let isAllowed = false;
    await this.raising(async () => {
      await this.recheck();
      isAllowed = await this.#judgeConnection(host, port);
      if (!isAllowed || socket.destroyed) return;
      if (!this.#connections.has(socket)) socket.once("close", () => this.#connections.delete(socket));
      this.#connections.set(socket, { host, port });
      await this.recheck();
    });
    return isAllowed && !socket.destroyed;
  }

  /**
   * A stranger's text could steer a process that holds a secret, so the conversation then takes the secret's label. So it
   * does after a right guess at one. An open connection is judged again when there is more that it could carry, or when another
   * conversation says so.
   */
  async recheck(isForced = false): Promise<void> {
    this.values.mayBeProbed = !isTrusted(await this.label());
    for (const command of this.values.mayBeProbed ? this.live : []) await command.loseTrust?.();
    const exposed = this.values.mayBeProbed ? [...new Set([...this.holds, ...this.values.takeGuessed()])] : [];
    if (exposed.length > 0) await this.takeSecrets(exposed);
    const { id, scope, label } = await this.conversation.port.turn();
    for (const command of this.live) {
      const state = JSON.stringify([id, command.holds, command.agreed]);
      if (command.scope === scope && state !== this.#noted.get(command))
        await noteRunning(this.conversation, command, id);
      this.#noted.set(command, state);
    }
    const now = JSON.stringify([label.restrictions.length, this.holds]);
    if (now === this.#judgedUnder && !isForced) return;
    this.#judgedUnder = now;
    for (const [socket, { host, port }] of this.#connections)
      if (!(await this.#judgeConnection(host, port))) socket.destroy();
  }
}
