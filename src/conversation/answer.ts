/**
 * The answer on its way to a screen: checked against its audience before the first byte, its handles filled in, and
 * each link put to the `link` channel.
 */
import { decide } from "../core/decide.ts";
import { covers, join, type Label } from "../core/label.ts";
import { asText, isPlain } from "../data/data.ts";
import { Inert, type Judge } from "../evidence/inert.ts";
import { orThrow, RefusalError } from "../explain/refused.ts";
import { examine } from "../kernel/admit/examine.ts";
import { prepare } from "../kernel/admit/prepare.ts";
import { admitAsking, guardedCall } from "../kernel/call.ts";
import { labelOf } from "../kernel/forks.ts";
import { settle } from "../kernel/settle/settle.ts";
import { pendingOf } from "../kernel/settle/ticket.ts";
import { loadContext } from "../kernel/state/contexts.ts";
import type { Session } from "../kernel/state/engine.ts";
import { handlesIn } from "../kernel/state/handles.ts";
import type { Result } from "../kernel/types.ts";
import { urlOf } from "../policy/names.ts";

export interface AnswerOptions {
  /** `false` if the text is shown as it is, by something that follows no link. Links are then left alone. */
  readonly rendered?: boolean;
}

/** Each link is a recorded decision. Those past this many are made inert without one. */
const MOST_LINKS = 5000;

/** The start of a handle, at the end of what has come so far. */
const PARTIAL_HANDLE = /m(?:f(?:h(?:_[0-9a-f]{0,23})?)?)?$/;

const quotesIn = (json: string): number => json.replace(/\\./g, "").split('"').length;

/** One text, or several that were written under one label. Each method throws a `RefusalError` where it is refused. */
export class AnswerStream implements Judge {
  readonly #session: Session;
  readonly #inert: Inert | undefined;
  readonly #verdicts = new Map<string, boolean>();
  #control: Label;
  #label: Label;
  #held = "";
  #streams: boolean | undefined;

  /** `control` is the label that the text was written under. Without `inert`, links are left alone. */
  constructor(session: Session, control: Label, inert: Inert | undefined) {
    this.#session = session;
    this.#control = control;
    this.#inert = inert;
    this.#label = control;
  }

  /** The label of all that has been given out, with what filled its handles. */
  get label(): Label {
    return this.#label;
  }

  /** What follows was written under a higher label, so it is checked again. */
  raise(control: Label): void {
    if (covers(this.#control, control)) return;
    this.#control = join(this.#control, control);
    this.#label = join(this.#label, control);
    this.#verdicts.clear();
    if (this.#streams) this.#streams = undefined;
  }

  isPublic(): boolean {
    return this.#label.restrictions.length === 0;
  }

  async allows(url: string): Promise<boolean> {
    if (!this.#inert) return true;
    let verdict = this.#verdicts.get(url);
    if (verdict === undefined) {
      if (this.#verdicts.size >= MOST_LINKS) return false;
      const call = { channel: "link", args: { url, host: urlOf(url)?.hostname ?? "" } };
      // A handle that came out of a value would be filled in for the check, and not on the screen.
      const lens = { control: this.#label, detached: true };
      verdict = handlesIn(url).length === 0 && (await guardedCall(this.#session, call, () => {}, lens)).ok;
      this.#verdicts.set(url, verdict);
    }
    return verdict;
  }

  async #admit(text: unknown): Promise<unknown> {
    const session = this.#session;
    const call = { channel: "answer", args: { text } };
    const { ticket, args } = orThrow(await admitAsking(session, call, { control: this.#control }));
    const label = join(this.#label, pendingOf(session, ticket).carried);
    if (label !== this.#label) this.#verdicts.clear();
    this.#label = label;
    await settle(session, ticket, { value: undefined });
    return args.text;
  }

  /** A rule that reads the text, or a person who must approve it, needs all of it. This look decides nothing. */
  #mayStream(): Promise<boolean> {
    const session = this.#session;
    return session.engine.journal.transact(session.tenant, async (tx) => {
      const ledger = { session, tx, context: await loadContext(session, tx) };
      const prepared = await prepare(ledger, { channel: "answer", args: { text: "" } }, { control: this.#control });
      const { inspects, schema } = prepared.contract;
      if (inspects === "all" || inspects.includes("text") || schema) return false;
      return decide((await examine(prepared)).question).verdict === "allow";
    });
  }

  async #show(text: string, checked: boolean): Promise<string> {
    const filled = checked && handlesIn(text).length === 0 ? text : asText(await this.#admit(text));
    return this.#inert ? this.#inert.push(filled, this) : filled;
  }

  /** Gives as much as may be shown so far. */
  async push(text: string): Promise<string> {
    const checked = this.#streams !== undefined;
    this.#streams ??= await this.#mayStream();
    this.#held += text;
    if (!this.#streams) return "";
    const partial = PARTIAL_HANDLE.exec(this.#held.slice(-27))?.[0] ?? "";
    const ready = this.#held.slice(0, this.#held.length - partial.length);
    this.#held = partial;
    return this.#show(ready, checked);
  }

  /** Gives the rest. Called alone, it takes a whole text. */
  async end(text = ""): Promise<string> {
    const rest = this.#held + text;
    this.#held = "";
    const shown = rest === "" ? "" : await this.#show(rest, this.#streams === true);
    return shown + ((await this.#inert?.end(this)) ?? "");
  }

  /** For a whole text that is JSON, whose strings may each be rendered. */
  async json(text: string): Promise<string> {
    let data: unknown;
    try {
      data = JSON.parse(text);
    } catch {
      return this.end(text);
    }
    const filled = await this.#admit(data);
    const shown = JSON.stringify(this.#inert ? await this.#inertData(filled) : filled);
    // A key that is written twice has a value that parsing dropped, and nothing checked.
    return shown === JSON.stringify(data) && quotesIn(text) === quotesIn(shown) ? text : shown;
  }

  async #inertData(value: unknown): Promise<unknown> {
    if (typeof value === "string") {
      const inert = new Inert();
      return (await inert.push(value, this)) + (await inert.end(this));
    }
    if (Array.isArray(value)) return Promise.all(value.map((item) => this.#inertData(item)));
    return isPlain(value)
      ? Object.fromEntries((await this.#inertData(Object.entries(value))) as [string, unknown][])
      : value;
  }
}

/** Where mayflow only observes, it changes no text. */
export const inertFor = ({ engine }: Session, { rendered = true }: AnswerOptions): Inert | undefined =>
  rendered && !engine.host.observe ? new Inert() : undefined;

/** A whole answer. */
export async function answer(session: Session, text: string, options: AnswerOptions = {}): Promise<Result<string>> {
  const stream = new AnswerStream(session, await labelOf(session), inertFor(session, options));
  try {
    return { ok: true, value: await stream.end(asText(text)), rebuilt: false, withheld: 0, hidden: [] };
  } catch (error) {
    if (error instanceof RefusalError) return { ok: false, refusal: error.refusal };
    throw error;
  }
}
