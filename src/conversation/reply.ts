/** The one walker of a model's reply, whole or streamed, in any host's format. It gives what a client may be shown. */
import { asText } from "../data/data.ts";
import { own } from "../policy/evaluate.ts";
import type { Codec, StreamPart } from "./parts.ts";
import type { Text, Turn } from "./turn.ts";

type Delta = Extract<StreamPart, { kind: "delta" }>;

interface Block<P> {
  readonly isReasoning: boolean;
  readonly text: Text;
  lastDelta: P;
  original: string;
  shown: string;
}

export class Reply<P> {
  readonly #turn: Turn;
  readonly #codec: Codec<P>;
  readonly #isJson: boolean;
  readonly #open = new Map<string, Block<P>>();
  /** Some formats repeat a streamed text whole. It is checked once, and reads the same both times. */
  readonly #streamed = new Map<string, string>();

  /** `isJson` says that the texts are structured output. */
  constructor(turn: Turn, codec: Codec<P>, isJson = false) {
    this.#turn = turn;
    this.#codec = codec;
    this.#isJson = isJson;
  }

  /** Gives the pieces that stand in this one's place: none if it is withheld, and itself if nothing changes. */
  async pass(piece: P): Promise<P[]> {
    const turn = this.#turn;
    const part = this.#codec.decode(piece);
    switch (part.kind) {
      case "text": {
        const shown = this.#streamed.get(part.text) ?? (await turn.text(this.#isJson).end(part.text));
        return [this.#withText(piece, part.text, shown)];
      }
      case "reasoning": {
        const shown = await turn.reasoning().end(part.text);
        turn.said(part.text);
        return [this.#keepingOriginal(this.#withText(piece, part.text, shown), part.text, shown)];
      }
      case "delta":
        return [...(await this.#closeEarlierText(part)), await this.#push(piece, part)];
      case "end":
        return part.block === undefined ? [...(await this.close()), piece] : this.#closeBlock(part.block, piece);
      case "call":
        if (part.byProvider) await turn.providerLookedOutside(part.tool);
        turn.wrote(part, part.byProvider);
        return [piece];
      case "result":
        await turn.providerLookedOutside(asText(own(part.value, "type") ?? ""));
        turn.said(part.value, "tool");
        return [piece];
      case "link":
        return (await turn.citable([{ url: part.url }])) ? [] : [piece];
      case "media":
      case "opaque":
        turn.said(part.data);
        return [piece];
      case "signal":
        return [piece];
      case "unknown":
        if (!turn.showsUnknown()) return [];
        turn.said(part.data, "tool");
        return [piece];
    }
  }

  async passAll(pieces: Iterable<P>): Promise<P[]> {
    const shown: P[] = [];
    for (const piece of pieces) shown.push(...(await this.pass(piece)));
    return shown;
  }

  /** Ends every block that is still open, and gives what each had held back. */
  async close(): Promise<P[]> {
    const rest: P[] = [];
    for (const name of this.#open.keys()) rest.push(...(await this.#closeBlock(name)));
    return rest;
  }

  #withText(piece: P, original: string, shown: string): P {
    return shown === original ? piece : this.#codec.withText(piece, shown);
  }

  #keepingOriginal(piece: P, original: string, shown: string): P {
    return shown === original ? piece : (this.#codec.withOriginal?.(piece, original) ?? piece);
  }

  /** A reader may join one text to the next, so the link filter must have seen all of one before the next begins. */
  async #closeEarlierText({ of, block }: Delta): Promise<P[]> {
    if (of === "reasoning" || this.#open.has(block)) return [];
    const earlier = [...this.#open].find(([, { isReasoning }]) => !isReasoning);
    return earlier ? this.#closeBlock(earlier[0]) : [];
  }

  async #push(piece: P, { of, block: name, text }: Delta): Promise<P> {
    const isReasoning = of === "reasoning";
    const block = this.#open.get(name) ?? {
      isReasoning,
      text: isReasoning ? this.#turn.reasoning() : this.#turn.text(this.#isJson),
      lastDelta: piece,
      original: "",
      shown: "",
    };
    this.#open.set(name, block);
    const shown = await block.text.push(text);
    block.lastDelta = piece;
    block.original += text;
    block.shown += shown;
    return this.#withText(piece, text, shown);
  }

  async #closeBlock(name: string, end?: P): Promise<P[]> {
    const block = this.#open.get(name);
    if (!block) return end === undefined ? [] : [end];
    this.#open.delete(name);
    const { isReasoning, lastDelta, original } = block;
    const rest = await block.text.end();
    const shown = block.shown + rest;
    if (isReasoning) this.#turn.said(original);
    else this.#streamed.set(original, shown);
    const delta = (this.#codec.nextDelta ?? this.#codec.withText)(lastDelta, rest);
    const last = isReasoning ? this.#keepingOriginal(end ?? delta, original, shown) : (end ?? delta);
    if (end !== undefined) return rest === "" ? [last] : [delta, last];
    return rest === "" && last === delta ? [] : [last];
  }
}
