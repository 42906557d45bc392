/** One reply of the model. Its texts go out as they come. Its calls, and all after the first, wait until it has ended. */
import { isDeepStrictEqual } from "node:util";
import { MayflowError } from "../../core/errors.ts";
import { scalarsIn } from "../../data/data.ts";
import { withTexts } from "../answer.ts";
import type { Part } from "../parts.ts";
import { Reply } from "../reply.ts";
import type { Text, Turn } from "../turn.ts";
import { type Arrival, contentOf, type Entry, hasText, isCall, type TextEntry, type Wire, withPart } from "./entry.ts";

export type Show = (arrival: Arrival) => Promise<void>;
export type End = Extract<Arrival, { kind: "end" }> & { readonly found?: Wire };

/** These cite what the request held, or the files of a tool that has a contract. Any other kind may be from the web. */
const CITES_A_FILE = /^((char|page|content_block|search_result)_location|(container_)?file_citation|file_path)$/;

export class Round {
  readonly turn: Turn;
  /** All of it, as the model wrote it. */
  written: Entry[] = [];
  /** The last entries of `written`, which the client has not been shown. */
  held: Entry[] = [];
  /** What the client has been shown. */
  readonly shown: Entry[] = [];
  readonly #reply: Reply<Part>;
  /** Absent once nothing more may stream. */
  #show: Show | undefined;
  #open: { readonly entry: TextEntry; readonly text: Text; written: string; shown: string } | undefined;

  constructor(turn: Turn, isJson: boolean, show?: Show) {
    this.turn = turn;
    this.#show = isJson ? undefined : show;
    this.#reply = new Reply(turn, { decode: (part) => part, withText: (part, text) => ({ ...part, text }) }, isJson);
  }

  /** The text that was streaming when the reply broke off. */
  get unfinished(): Entry[] {
    const open = this.#open;
    return open ? [withPart(open.entry, { ...open.entry.part, text: open.shown })] : [];
  }

  async read(arrivals: AsyncIterable<Arrival>, onStart: Show): Promise<End> {
    let end: End | undefined;
    let found: Wire | undefined;
    for await (const arrival of arrivals) {
      if (arrival.kind === "start") await onStart(arrival);
      else if (arrival.kind === "end") end = arrival;
      else if (arrival.kind === "whole") await this.#whole(arrival.entry);
      else if (arrival.kind === "delta") await this.#delta(arrival.text);
      else if (arrival.kind === "found") {
        found = arrival.fields ? { ...found, ...arrival.fields } : found;
        await this.turn.providerLookedOutside();
      } else if (this.#show && !this.#open) {
        const text = arrival.entry.part.kind === "text" ? this.turn.text() : this.turn.reasoning();
        this.#open = { entry: arrival.entry, text, written: "", shown: "" };
        await this.#show(arrival);
      }
    }
    if (!end || this.#open)
      throw new MayflowError(
        "upstream_failed",
        "The provider's reply broke off. None of its calls was delivered: try again.",
      );
    if (end.cutShort) [this.written, this.held] = [this.written, this.held].map(withoutCalls) as [Entry[], Entry[]];
    // A text refers to its sources by their places in the list, so all are shown or none.
    if (!found || !(await this.#isInert(scalarsIn(found).join("\n\n")))) return end;
    return { ...end, envelope: { ...end.envelope, ...found }, found };
  }

  async #isInert(prose: string): Promise<boolean> {
    return (await this.turn.reasoning().end(prose)) === prose;
  }

  /** A whole entry as a client may be shown it: the same object if nothing changes, and none if it is withheld. */
  async check(entry: Entry): Promise<Entry[]> {
    // Such a part is signed, or has a form that only the provider knows, so it is withheld and not rewritten.
    if (entry.prose && !(await this.#isInert(entry.prose))) return [];
    const [part] = await this.#reply.pass(entry.part);
    if (!part) return [];
    if (part.kind !== "result") return [await this.#withCitations(part === entry.part ? entry : withPart(entry, part))];
    // No format lists the fields of what a provider ran, and the model may have written any of them.
    const inert = (await withTexts(entry, (text) => this.turn.reasoning().end(text))) as Entry;
    return [isDeepStrictEqual(inert, entry) ? entry : inert];
  }

  async #withCitations(entry: Entry): Promise<Entry> {
    const citations = await this.turn.citable<Wire>(entry.citations);
    return citations ? { ...entry, citations, rewritten: true } : entry;
  }

  async #stream(text: string): Promise<void> {
    if (!this.#open || text === "") return;
    this.#open.shown += text;
    await this.#show?.({ kind: "delta", text });
  }

  async #delta(text: string): Promise<void> {
    if (!this.#open || text === "") return;
    this.#open.written += text;
    await this.#stream(await this.#open.text.push(text));
  }

  /** The client gets the text that streamed, whatever the provider says at the end that it was. */
  async #close(entry: Entry): Promise<Entry> {
    const open = this.#open;
    if (!open || !hasText(entry) || entry.part.kind !== open.entry.part.kind)
      throw new MayflowError("upstream_failed", "The provider began a part of its reply inside another. Try again.");
    if (entry.part.text.startsWith(open.written)) await this.#delta(entry.part.text.slice(open.written.length));
    await this.#stream(await open.text.end());
    this.#open = undefined;
    const isSame = open.shown === contentOf(entry.part);
    return this.#withCitations(isSame ? entry : withPart(entry, { ...entry.part, text: open.shown }));
  }

  async #whole(entry: Entry): Promise<void> {
    this.written.push(entry);
    // The calls of this round were written after what the provider found, whether or not the client is shown that.
    if (entry.part.kind === "result") await this.turn.providerLookedOutside(String(entry.wire?.type));
    if (
      entry.part.kind === "unknown" ||
      entry.citations?.some(({ type, url }) => url || !CITES_A_FILE.test(String(type)))
    )
      await this.turn.providerLookedOutside();
    if (isCall(entry) && !this.#open) this.#show = undefined;
    if (!this.#show) return void this.held.push(entry);
    for (const shown of this.#open ? [await this.#close(entry)] : await this.check(entry)) {
      this.shown.push(shown);
      await this.#show({ kind: "whole", entry: shown });
    }
  }
}

const withoutCalls = (entries: readonly Entry[]): Entry[] => entries.filter((entry) => !isCall(entry));
