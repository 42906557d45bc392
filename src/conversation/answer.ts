/**
 * The answer on its way to a screen: checked against its audience before the first byte, its handles filled in, and
 * each link put to the `link` channel.
 */

import { covers, join, type Label } from "../core/label.ts";
import { asText, isPlain } from "../data/data.ts";
import { Inert, type Judge } from "../evidence/inert.ts";
import { orThrow, RefusalError } from "../explain/refused.ts";
import { fromTurn, handlesIn, type Port, type Result, type TurnToken } from "../kernel/port.ts";
import { urlOf } from "../policy/names.ts";

export interface AnswerOptions {
  /** `false` if the text is shown as it is, by something that follows no link. Links are then left alone. */
  readonly rendered?: boolean;
}

/** Each link is a recorded decision. Those past this many are made inert without one. */
const MOST_LINKS = 5000;

/** The start of a handle, at the end of what has come so far. */
const PARTIAL_HANDLE = /m(?:f(?:h(?:_[0-9a-f]{0,23})?)?)?$/;

/** A key that is written twice has a value that parsing dropped. It shows in this count. */
export const quotesIn = (json: string): number => json.replace(/\\./g, "").split('"').length;

/** A copy of JSON data with each string and key put through `change`, but for the fields that `isSafe` names. */
export async function withTexts(
  value: unknown,
  change: (text: string) => Promise<string>,
  isSafe?: (key: string, holder: unknown) => boolean,
): Promise<unknown> {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return Promise.all(value.map((item) => withTexts(item, change, isSafe)));
  if (!isPlain(value)) return value;
  const fields = Object.entries(value).map((each) =>
    isSafe?.(each[0], value) ? each : withTexts(each, change, isSafe),
  );
  return Object.fromEntries((await Promise.all(fields)) as [string, unknown][]);
}

/** One text, or several that were written under one label. Each method throws a `RefusalError` where it is refused. */
export class AnswerStream implements Judge {
  readonly #port: Port;
  readonly #inert: Inert | undefined;
  readonly #verdicts = new Map<string, boolean>();
  #turn: TurnToken;
  #label: Label;
  #held = "";
  #streams: boolean | undefined;

  /** `turn` is what the text was written in. Without `inert`, links are left alone. */
  constructor(port: Port, turn: TurnToken, inert: Inert | undefined) {
    this.#port = port;
    this.#turn = turn;
    this.#inert = inert;
    this.#label = turn.label;
  }

  /** The label of all that has been given out, with what filled its handles. */
  get label(): Label {
    return this.#label;
  }

  /** What follows was written under a higher label, so it is checked again. */
  raise(control: Label): void {
    if (covers(this.#turn.label, control)) return;
    this.#turn = this.#turn.with(control);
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
      const origin = fromTurn(this.#turn.with(this.#label));
      verdict = handlesIn(url).length === 0 && (await this.#port.call(call, origin, "shown", () => {})).ok;
      this.#verdicts.set(url, verdict);
    }
    return verdict;
  }

  async #admit(text: unknown): Promise<unknown> {
    const port = this.#port;
    const call = { channel: "answer", args: { text } };
    const { ticket, args } = orThrow(await port.admitAsking(call, fromTurn(this.#turn), "shown"));
    const label = join(this.#label, port.describe(ticket).argumentsLabel);
    if (label !== this.#label) this.#verdicts.clear();
    this.#label = label;
    await port.settle(ticket, { value: undefined });
    return args.text;
  }

  /** A rule that reads the text, or a person who must approve it, needs all of it. This look decides nothing. */
  async #mayStream(): Promise<boolean> {
    const call = { channel: "answer", args: { text: "" } };
    const { contract, verdict } = await this.#port.rehearse(call, fromTurn(this.#turn));
    const { inspects, schema } = contract;
    return verdict === "allow" && inspects !== "all" && !inspects.includes("text") && !schema;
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
    const shown = JSON.stringify(this.#inert ? await withTexts(filled, (each) => this.#madeInert(each)) : filled);
    return shown === JSON.stringify(data) && quotesIn(text) === quotesIn(shown) ? text : shown;
  }

  async #madeInert(text: string): Promise<string> {
    const inert = new Inert();
    return (await inert.push(text, this)) + (await inert.end(this));
  }
}

/** Where mayflow only observes, it changes no text. */
export const inertFor = ({ kernel }: Port, { rendered = true }: AnswerOptions): Inert | undefined =>
  rendered && !kernel.options.observe ? new Inert() : undefined;

/** A whole answer. */
export async function answer(port: Port, text: string, options: AnswerOptions = {}): Promise<Result<string>> {
  const stream = new AnswerStream(port, await port.turn(), inertFor(port, options));
  try {
    return { ok: true, value: await stream.end(asText(text)), rebuilt: false, withheld: 0, hidden: [] };
  } catch (error) {
    if (error instanceof RefusalError) return { ok: false, refusal: error.refusal };
    throw error;
  }
}
