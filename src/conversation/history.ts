/**
 * Chat history that comes back from a client. Each message of ours is remembered by a keyed digest, with the label
 * that it was written under. A message that is recognised brings that label back; any other is untrusted.
 */

import { BOTTOM, covers, joinAll, type Label, label } from "../core/label.ts";
import { scalarsIn } from "../data/data.ts";
import { orThrow } from "../explain/refused.ts";
import { FROM_CONTEXT, type Handed, type LabelId, type Port, type Table, type TurnToken } from "../kernel/port.ts";
import { RecentTexts } from "./recent.ts";
import type { Said } from "./request.ts";
import { spelling, textOf } from "./spelling.ts";

/** A short message may have been said in many conversations. Past this many, its label is not worked out. */
const MAX_CONVERSATIONS = 100;

/** Data that no contract has labelled is the principal's alone, and a stranger may have written it. */
export async function takeInUnlabelled(port: Port): Promise<void> {
  orThrow(await port.call({ channel: "message", args: { author: "history" } }, FROM_CONTEXT, "unchecked", () => ""));
}

export class History {
  readonly #port: Port;
  /** Writes have a queue of their own, so that no call waits for one, and closing the flow waits for all. */
  readonly #queue: string;
  readonly #said: Table<LabelId>;
  #scope = "";
  #promptLabelledIn = "";
  /** What the context is known to cover: objects by identity, and the latest texts. The store has the rest. */
  #objects = new WeakSet<object>();
  #covered = { user: new RecentTexts(), assistant: new RecentTexts(), tool: new RecentTexts() };
  #unwritten: string[] = [];

  constructor(port: Port) {
    this.#port = port;
    this.#queue = `said/${port.context}`;
    this.#said = port.table("said/");
  }

  /** Another principal's messages are not found, or one could test guesses at them. */
  #prefix(role: Said["role"], text: string): string {
    const { kernel, principal, tenant } = this.#port;
    return `${kernel.digest(`${JSON.stringify([tenant, principal.id, role])}${text}`)}/`;
  }

  /** The spelling of a part that is new to this object, which from now on counts as covered. */
  #cover({ role, data }: Said): string | undefined {
    const isObject = typeof data === "object" && data !== null;
    if (isObject && this.#objects.has(data)) return undefined;
    if (isObject) this.#objects.add(data);
    const [covered, given] = [this.#covered[role], textOf(data)];
    if (covered.meet(given)) return undefined;
    const text = spelling(given);
    return text !== "" && (text === given || !covered.meet(text)) ? text : undefined;
  }

  #forget(): void {
    this.#unwritten = [];
    this.#objects = new WeakSet();
    for (const set of Object.values(this.#covered)) set.clear();
  }

  /**
   * Notes parts whose label is in the context already. The rows are written together, once the caller is idle. One that
   * is lost only makes its message untrusted.
   */
  note(parts: readonly Said[]): void {
    const idle = this.#unwritten.length === 0;
    for (const part of parts) {
      const text = this.#cover(part);
      if (text !== undefined) this.#unwritten.push(this.#prefix(part.role, text));
    }
    if (!idle || this.#unwritten.length === 0) return;
    this.#port.kernel.inOrder(this.#queue, () => new Promise(setImmediate).then(() => this.#write())).catch(() => {});
  }

  /** Like `note`, but done only when any process would recognise them. */
  remember(parts: readonly Said[]): Promise<void> {
    this.note(parts);
    return this.#write();
  }

  async #write(): Promise<void> {
    const prefixes = this.#unwritten.splice(0);
    if (prefixes.length === 0) return;
    const { scope, id } = await this.#port.turn();
    // After a reset, the label that they were written under is no longer the context's.
    if (this.#scope !== "" && scope !== this.#scope) return;
    await this.#said.change(async (rows) => {
      for (const prefix of prefixes) rows.write(prefix + scope, id);
    });
  }

  /** Whether a conversation of this principal has said this. */
  async knows({ role, data }: Said): Promise<boolean> {
    await this.#port.kernel.inOrder(this.#queue, async () => {});
    return (await this.#said.first(this.#prefix(role, spelling(textOf(data))), 1)).length > 0;
  }

  /** Nothing if no conversation of this principal has said it. */
  async #labelElsewhere(prefix: string): Promise<Label | undefined> {
    const rows = await this.#said.first(prefix, MAX_CONVERSATIONS);
    if (rows.length === 0) return undefined;
    const found = await Promise.all(rows.map((id) => this.#port.kernel.storedLabel(id)));
    return joinAll([...found, rows.length === MAX_CONVERSATIONS ? label("external") : BOTTOM]);
  }

  /** Makes the context cover these parts, and gives it. Only a `prompt` may hold what a running tool was handed. */
  takeIn(parts: readonly Said[], as: "prompt" | "call" = "prompt"): Promise<TurnToken> {
    // One at a time, since a part counts as covered from when it is first met.
    return this.#port.kernel.inOrder(`intake/${this.#port.context}`, () => this.#takeIn(parts, as === "prompt"));
  }

  /** A person's words and the system text take the prompt's label, anew after a reset or a change of policy. */
  async #labelPrompt(): Promise<TurnToken> {
    const context = await this.#port.turn();
    const state = `${context.scope} ${this.#port.kernel.rules.policy.version}`;
    if (state === this.#promptLabelledIn) return context;
    await this.#port.labelPrompt();
    this.#promptLabelledIn = state;
    return this.#port.turn();
  }

  /** A handle's value may have reached the prompt in any form, even as a text that is known already. */
  async #joinHanded(context: TurnToken, calls: readonly Handed[]): Promise<TurnToken> {
    const handed = joinAll(calls.map((each) => each.label));
    if (covers(context.label, handed)) return context;
    await this.#port.taint(handed, "#message");
    return this.#port.turn();
  }

  async #takeIn(parts: readonly Said[], isPrompt: boolean): Promise<TurnToken> {
    const before = await (isPrompt ? this.#labelPrompt() : this.#port.turn());
    const calls = isPrompt ? await this.#port.handed() : [];
    const context = await this.#joinHanded(before, calls);
    if (this.#scope !== "" && context.scope !== this.#scope) this.#forget();
    this.#scope = context.scope;
    const fresh = parts.flatMap((part) => {
      const text = this.#cover(part);
      return text === undefined ? [] : [{ ...part, prefix: this.#prefix(part.role, text) }];
    });
    if (fresh.length === 0) return context;
    try {
      await this.#join(context, fresh, calls);
    } catch (error) {
      this.#forget();
      throw error;
    }
    return this.#port.turn();
  }

  async #join(
    context: TurnToken,
    fresh: readonly (Said & { readonly prefix: string })[],
    calls: readonly Handed[],
  ): Promise<void> {
    const port = this.#port;
    await port.kernel.inOrder(this.#queue, async () => {});
    const here = await this.#said.getAll(fresh.map(({ prefix }) => prefix + context.scope));
    const others = fresh.filter((_, i) => here[i] === undefined);
    if (others.length === 0) return;
    const prompts = await port.prompts();
    // A task joins its trusted messages with blank lines.
    const isPrompt = ({ role, data }: Said): boolean =>
      role === "user" && prompts.some((text) => `\n\n${text}\n\n`.includes(`\n\n${data}\n\n`));
    // The context covers a tool's arguments by now, so a sub-agent may have one for its prompt.
    const handed = new Set<unknown>(scalarsIn(calls.map(({ args }) => args)));
    const labels: Label[] = [];
    let unlabelledResult = false;
    for (const part of others.filter((each) => !isPrompt(each) && !(each.role === "user" && handed.has(each.data)))) {
      const found = await this.#labelElsewhere(part.prefix);
      labels.push(found ?? label("external"));
      unlabelledResult ||= !found && part.role === "tool";
    }
    if (labels.length > 0) await port.taint(joinAll(labels), "#message");
    if (unlabelledResult) await takeInUnlabelled(port);
    this.#unwritten.push(...others.map(({ prefix }) => prefix));
    await this.#write();
  }
}
