/** A conversation as a whole-request host sees it: a flat list of parts, each with what its format needs to write it again. */
import { asText, canonicalJson } from "../../data/data.ts";
import type { Message, Part, ToolCall } from "../parts.ts";

/** Data in a host's own format. Nothing in this folder reads it. */
export type Wire = Readonly<Record<string, unknown>>;

export interface Entry<P extends Part = Part> {
  readonly role: Message["role"];
  readonly part: P;
  readonly wire?: Wire;
  /** The client's message that holds it. If none of a message's entries is rewritten, the message goes on as it came. */
  readonly holder?: Wire;
  /** The part is no longer as `wire` spells it. */
  readonly rewritten?: true;
  /** The provider's name for it, by which a later request may refer to it. */
  readonly id?: string;
  /** The provider will look it up by its `id`, so it may stand for anybody's data. */
  readonly isReference?: boolean;
  /** Of reasoning: what the provider checks, or decrypts, when it comes back. */
  readonly signature?: string;
  /** Of an opaque part: the words in it that a client might render. */
  readonly prose?: string;
  /** Of a result: reads its value as the data that a contract's rules describe. Only a new result is worth that work. */
  readonly asData?: (value: unknown) => unknown;
  readonly citations?: readonly Wire[];
  /** What a client asks of the provider at this place, such as to cache the history up to here. */
  readonly hints?: Wire;
}

export type TextEntry = Entry<Extract<Part, { kind: "text" | "reasoning" }>>;
export type CallEntry = Entry<Extract<Part, { kind: "call" }>>;
export type ResultEntry = Entry<Extract<Part, { kind: "result" }>>;

/** A reply, in the order that it arrives. A text that streams has `open`, then `delta`s, and then comes again `whole`. */
export type Arrival =
  | { readonly kind: "start"; readonly envelope: Wire }
  | { readonly kind: "open"; readonly entry: TextEntry }
  | { readonly kind: "delta"; readonly text: string }
  | { readonly kind: "whole"; readonly entry: Entry }
  /** The provider may have looked outside. `fields` say what it found, and go back into the envelope if they may be shown. */
  | { readonly kind: "found"; readonly fields?: Wire }
  /** `id` is given if a request may continue from it. `cutShort` says that the model was stopped, perhaps inside a call. */
  | { readonly kind: "end"; readonly envelope: Wire; readonly id?: string; readonly cutShort: boolean };

/** Such as an id or a status, which is neither a sentence nor an address. */
export const NAME = /^[\w-]{0,64}$/;

export const isCall = (entry: Entry): entry is CallEntry => entry.part.kind === "call";
export const hasText = (entry: Entry): entry is TextEntry =>
  entry.part.kind === "text" || entry.part.kind === "reasoning";

export const isPrompt = ({ role, part }: Entry): boolean =>
  part.kind === "text" && (role === "user" || role === "system");
export const isBlank = ({ part }: Entry): boolean => part.kind === "text" && !/\S/.test(part.text);

/** A provider's own tools give their results inside the reply. Those are not the client's. */
export const isResult = (entry: Entry): entry is ResultEntry => entry.role === "tool" && entry.part.kind === "result";

export const withPart = <P extends Part>(entry: Entry, part: P): Entry<P> => ({ ...entry, part, rewritten: true });

export const resultFor = ({ part, wire }: CallEntry, value: string, failed: boolean): ResultEntry => ({
  role: "tool",
  part: { kind: "result", id: part.id, value, failed },
  wire: { call: wire },
  rewritten: true,
});

/** Stands for an item that the provider has stored. */
export const referenceTo = (id: string): Entry => ({
  role: "assistant",
  part: { kind: "opaque", data: id },
  id,
  isReference: true,
});

/** Clients trim a model's texts and join them in ways of their own, so blanks do not tell two of them apart. */
const withoutBlanks = (text: string): string => text.replace(/\s+/g, "") || text;

/** What a person or a model would read in a part. */
export function contentOf(part: Part): string {
  switch (part.kind) {
    case "text":
    case "reasoning":
      return part.text;
    case "call":
      return canonicalJson([part.id, part.tool, part.args]);
    case "result":
      return asText(part.value);
    case "link":
      return part.url;
    default:
      return typeof part.data === "string" ? part.data : canonicalJson(part.data);
  }
}

/** The same for the same part, however a client has reshaped the message around it. */
export function identityOf(entry: Entry): string {
  const { role, part, signature = "" } = entry;
  const content = role === "assistant" && hasText(entry) ? withoutBlanks(entry.part.text) : contentOf(part);
  return `${role} ${part.kind} ${JSON.stringify(signature)} ${content}`;
}

/** Some providers number their calls from zero in each reply, so an id alone does not name one. */
export const callName = ({ id, tool }: ToolCall): string => JSON.stringify([id, tool]);

/** All of a reply's texts, or all of its reasoning, as one entry: some formats and some clients keep them so. */
export function joined(reply: readonly Entry[], kind: "text" | "reasoning"): Entry {
  const text = reply.map(({ part }) => (part.kind === kind ? part.text : "")).join("");
  return { role: "assistant", part: { kind, text } };
}

/** Some clients send reasoning back as text, between these tags. */
export const tagged = (reasoning: string): string => `<think>${reasoning}</think>`;

const withoutTagged = (text: string): string =>
  text
    .split("<think>")
    .map((piece, i) => (i === 0 ? piece : piece.split("</think>").slice(1).join("")))
    .join("");

/** Reasoning is left out, since many clients drop it. A tag hides nothing past its own text: the next may be another's. */
export function replyIdentity(reply: readonly Entry[]): string {
  const texts = reply.map(({ part }) => (part.kind === "text" ? withoutTagged(part.text) : ""));
  const text = withoutBlanks(texts.join("")).trim();
  return [text, ...reply.filter(isCall).map(identityOf)].join("\n");
}

/** Where each reply starts and ends: a reply is a run of the assistant's entries. */
export function repliesIn(history: readonly Entry[]): [start: number, end: number][] {
  const spans: [number, number][] = [];
  for (const [i, { role }] of history.entries()) {
    if (role !== "assistant") continue;
    const last = spans.at(-1);
    if (last?.[1] === i) last[1]++;
    else spans.push([i, i + 1]);
  }
  return spans;
}
