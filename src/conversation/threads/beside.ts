/**
 * Apps fill metadata, a tool's description, a header or any other field from an earlier reply or result, and the
 * provider gets it. So all that is sent, and is no part of the history, is searched for passages, at whatever depth.
 */
import { BOTTOM } from "../../core/label.ts";
import { scalarsIn } from "../../data/data.ts";
import { excessInResult } from "../../data/json-size.ts";
import { parseArgs } from "../parts.ts";
import { type Entry, hasText, NAME } from "./entry.ts";
import type { Thread } from "./find-thread.ts";
import { everyPassage, fullPassages } from "./passages.ts";
import type { ModelRequest } from "./request.ts";
import { type TakenIn, takeIn } from "./take-in.ts";

/** The fields in which the formats have a history. */
const OF_HISTORY = ["messages", "input", "system", "instructions"];

/** A setting's figure, or a tool's name, may well be all of an earlier reply or call, and yet quotes nothing. */
const isSetting = (key: string, value: unknown): boolean =>
  (key.endsWith("tokens") && typeof value === "number") || (key === "name" && NAME.test(String(value)));

/** Each text and figure, after its key, unless all of its lines are `known`. */
export function fieldsIn(value: unknown, known = new Set<string>(), key = ""): string[] {
  const isSpelt = key === "arguments" && typeof value === "string" && !excessInResult(value);
  const data = isSpelt ? parseArgs(value) : (value ?? {});
  if (typeof data === "object")
    return Object.entries(data ?? {}).flatMap(([name, inner]) => [
      ...(NAME.test(name) || known.has(name) ? [] : [name]),
      ...fieldsIn(inner, known, Array.isArray(data) ? "" : name),
    ]);
  const isForm = typeof data === "boolean" || (/^(role|type|status)$/.test(key) && NAME.test(`${data}`));
  const isKnown = `${data}`.split("\n").every((line) => known.has(line));
  return isForm || isKnown || isSetting(key, data) ? [] : [`${key} ${data}`];
}

/** What the history is sent with, beside the parts that the context covers. A format may have joined those by lines. */
function fieldsInHistory({ write, options, isJson }: ModelRequest, history: readonly Entry[]): string[] {
  const sent = write({ history, changedTools: new Map(), addedTools: [], withdrawn: [], isUnchanged: false });
  // SDKs repeat structured output as data.
  const parsed = isJson ? history.filter(hasText).map(({ part }) => parseArgs(part.text)) : [];
  const read = scalarsIn([parsed, history.map(({ part, id, signature }) => [part, id, signature])]);
  const known = new Set(read.flatMap((text) => text.split("\n")));
  return OF_HISTORY.flatMap((key) => (key in options ? [] : fieldsIn(sent[key], known)));
}

function textsAround({ body, options, model, headers }: ModelRequest) {
  const read = [...OF_HISTORY, "model", "tools"].filter((key) => !(key in options));
  const others = Object.entries(body).filter(([key, value]) => !read.includes(key) && typeof value !== "number");
  const fields = JSON.stringify(others, (key, value) => (isSetting(key, value) ? undefined : value));
  // Any two schemas share runs of keys.
  const tools = JSON.stringify([model, body.tools]).replace(/"[\w$-]{1,64}":/g, " ");
  return [
    // A predicted output is a document, and not the operator's words.
    { text: fields, search: everyPassage, isOwn: !body.prediction },
    // Tools and headers are full of figures and stock phrases, so there only a full passage counts.
    ...[tools, headers].map((text) => ({ text, search: fullPassages, isOwn: true })),
  ];
}

/** Makes a context cover all of a request. */
export async function takeInRequest(thread: Thread, request: ModelRequest): Promise<TakenIn> {
  const { port, rows, quotes, keyHere } = thread;
  const around = textsAround(request).map((each, i) => ({ ...each, keys: [keyHere("seen", `${i} ${each.text}`)] }));
  const seen = await rows.read(around.flatMap(({ keys }) => keys));
  // What this context has had before quotes none of its new results, though they may repeat it.
  for (const [i, { text, isOwn }] of around.entries()) if (seen[i] && isOwn) quotes.addOwn(text);
  const takenIn = await takeIn(thread, request.history);
  const fields = fieldsInHistory(request, takenIn.history);
  const keys = fields.map((field) => keyHere("seen", `field ${field}`));
  const had = await rows.read(keys);
  const text = fields.filter((_, i) => !had[i]).join("\n");
  const within = { text, keys: keys.filter((_, i) => !had[i]), search: everyPassage, isOwn: false };
  const fresh = [...around.filter((_, i) => !seen[i]), within].filter(({ text }) => text !== "");
  if (takenIn.hasNewResults && fresh.length > 0) await rows.commit(port);
  for (const { text, search, isOwn, keys } of fresh) {
    const quoted = await quotes.labelOf(text, search);
    if (quoted !== BOTTOM) await port.taint(quoted, "#history");
    else for (const key of keys) rows.put(key, {});
    if (quoted === BOTTOM && isOwn) quotes.addOwn(text);
  }
  return takenIn;
}
