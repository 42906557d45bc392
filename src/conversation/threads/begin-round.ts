/** Admits one call of the model, and gives the request as it may go to the provider. */
import { MayflowError } from "../../core/errors.ts";
import { BOTTOM, label } from "../../core/label.ts";
import { asText } from "../../data/data.ts";
import { plainName } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";
import { beginTurn } from "../begin-turn.ts";
import { optionsNeedingContract } from "../provider-options.ts";
import type { Turn, TurnKeeper } from "../turn.ts";
import { type Entry, NAME, type Wire } from "./entry.ts";
import { findThread, type Prefixes, type Thread } from "./find-thread.ts";
import { everyPassage, fullPassages } from "./passages.ts";
import type { Caller, ModelRequest, Outgoing } from "./request.ts";
import type { Rows } from "./rows.ts";
import { type TakenIn, takeIn } from "./take-in.ts";
import { type Tools, toolsFor } from "./tools.ts";

/** A request whose context covers all of it. */
export interface Opened extends Thread, TakenIn {
  readonly prefixes: Prefixes;
  readonly request: ModelRequest;
  readonly tools: Tools;
  /** Shared by its rounds, so that a link cannot be split between two. */
  readonly keeper: TurnKeeper;
}

/** The fields in which the formats have a request's parts and tools, and those of a message that hold or name its part. */
const OF_REQUEST = ["model", "messages", "input", "system", "instructions", "tools"];
const OF_MESSAGE = ["role", "type", "content", "output", "status", "id", "call_id", "tool_call_id"];

/** A setting's figure, or a tool's name, may well be all of an earlier reply or call, and yet quotes nothing. */
const withoutSettings = (key: string, value: unknown): unknown =>
  (key.endsWith("tokens") && typeof value === "number") || (key === "name" && NAME.test(String(value)))
    ? undefined
    : value;

const textBeside = (holders: readonly Wire[], listed: readonly string[]): string =>
  holders
    .flatMap(Object.entries)
    .filter(([key, value]) => !listed.includes(key) && (typeof value === "string" || typeof value === "object"))
    .map(([key, value]) => JSON.stringify(withoutSettings(key, value), withoutSettings))
    .join("");

/**
 * Apps fill metadata, a tool's description, a header or any other field from an earlier reply or result, and the
 * provider gets it. Tools and headers are full of figures and stock phrases, so there only a full passage counts.
 */
function textsBeside({ body, history, options, model, headers }: ModelRequest) {
  const messages = [...new Set(history.map(({ role, holder }) => (role !== "assistant" && holder) || {}))];
  const blocks = messages.flatMap(({ content }) => [content].flat().filter((each) => own(each, "text")) as Wire[]);
  const read = OF_REQUEST.filter((key) => !(key in options));
  const fields = textBeside([body], read) + textBeside(messages, OF_MESSAGE) + textBeside(blocks, ["type", "text"]);
  // Any two schemas share runs of keys.
  const tools = JSON.stringify([model, body.tools]).replace(/"[\w$-]{1,64}":/g, " ");
  return [
    // A predicted output is a document, and not the operator's words.
    { text: fields, search: everyPassage, isOwn: !body.prediction },
    ...[tools, headers].map((text) => ({ text, search: fullPassages, isOwn: true })),
  ];
}

export async function openRequest(
  rows: Rows,
  caller: Caller,
  request: ModelRequest,
  prefixes: Prefixes,
): Promise<Opened> {
  const thread = await findThread(rows, caller, request, prefixes.beforeReply);
  const { port, quotes } = thread;
  const texts = textsBeside(request).map((each, i) => ({ ...each, key: thread.keyHere("seen", `${i} ${each.text}`) }));
  const seen = await rows.read(texts.map(({ key }) => key));
  // What this context has had before quotes none of its new results, though they may repeat it.
  for (const [i, { text, isOwn }] of texts.entries()) if (seen[i] && isOwn) quotes.addOwn(text);
  const takenIn = await takeIn(thread, request.history);
  const fresh = texts.filter(({ text }, i) => !seen[i] && text !== "");
  if (takenIn.hasNewResults && fresh.length > 0) await rows.commit(port);
  for (const { text, search, isOwn, key } of fresh) {
    const [quoted = BOTTOM] = await quotes.labelsOf([{ role: "assistant", part: { kind: "text", text } }], search);
    if (quoted !== BOTTOM) await port.taint(quoted, "#history");
    else rows.put(key, {});
    if (quoted === BOTTOM && isOwn) quotes.addOwn(text);
  }
  return { ...thread, ...takenIn, prefixes, request, tools: toolsFor(port, request.tools), keeper: {} };
}

const unknownPart = ({ part }: Entry): string =>
  `a part of type "${plainName(asText(own(part.kind === "unknown" && part.data, "type")))}". Leave it out.`;

const unknownOption = (name: string): string =>
  `the option "${plainName(name)}". Leave it out, or if it only tunes the model, start the proxy with --harmless-option ${plainName(name)}.`;

/**
 * A part or an option that nobody knows may have the provider fetch or send anything. So it passes only while there is
 * nothing to carry out, and what the model then writes is not trusted. `more` are the rounds of this request so far.
 */
export async function beginRound(opened: Opened, more: readonly Entry[]): Promise<[Turn, Outgoing]> {
  const { port, caller, stored, request, tools, keeper } = opened;
  const { model, providerTools } = request;
  const options = optionsNeedingContract(request.options, [...caller.harmlessOptions, ...providerTools]);
  const listed = options.filter((name) => port.kernel.rules.contractFor(undefined, name));
  const unlisted = options.filter((name) => !listed.includes(name));
  const [unknown] = [...opened.unknown.map(unknownPart), ...unlisted.map(unknownOption)];
  if (unknown) await port.taint(label("external"), "#model");
  const unstoppable = [...providerTools, ...listed];
  const turn = await beginTurn(port, { model, unstoppable, keeper });
  await opened.now(turn.token);
  if (unknown && !turn.showsUnknown())
    throw new MayflowError("refused", `This conversation holds restricted data, and mayflow does not know ${unknown}`);

  const withdrawn = unstoppable.filter((name) => !turn.offers(name));
  const continues = stored?.lastId;
  const changes = more.length + withdrawn.length + tools.changed.size + tools.own.length;
  const isUnchanged = changes === 0 && !opened.differs && continues === request.continues;
  const history = more.length > 0 ? [...opened.history, ...more] : opened.history;
  return [turn, { history, continues, changedTools: tools.changed, addedTools: tools.own, withdrawn, isUnchanged }];
}
