/** The terms by which the index finds a record. No decision rests on them. */

import { SearchIndex } from "../store/search-index.ts";
import { type CallOutcome, contextOf, type DecisionRecord, type LabelId, type LogRecord, namesIn } from "./archive.ts";
import { hasRun, type Log } from "./log.ts";

/** A label of more restrictions than this is indexed by its id, and looked into when a search needs it. */
const FEW = 32;

/** A name as people type it: in any case, and with or without its kind. */
export const loosely = (name: string): string =>
  name
    .replace(/^[a-z][a-z0-9-]*[: ]|#/g, "")
    .replace(/\s/g, " ")
    .toLowerCase();

/** All who were sent the arguments, with a server or a model's provider that is cleared for everything. */
export function recipientsOf({ question, tool, provider }: DecisionRecord): string[] {
  const named = question.recipients.map(({ id }) => id);
  if (tool === "#model") return [...new Set([...named, ...(provider ? [provider] : named.length ? [] : ["model:?"])])];
  return named.length === 0 && tool.includes("/") ? [`server:${tool.split("/")[0]}`] : named;
}

/** The labels of what a call took, or would have taken, out of its context. A mere read takes nothing anywhere. */
export function labelsCarried(record: DecisionRecord): LabelId[] {
  const { control, reads, arguments: given } = record.question;
  const handles = given.map(({ label }) => label);
  return record.effect || recipientsOf(record).length > 0 ? [control, reads, ...handles] : handles;
}

const labelsOf = (outcome: CallOutcome | undefined): LabelId[] =>
  outcome ? [outcome.label, outcome.behindHandles ?? outcome.label] : [];

export function labelsRead(record: DecisionRecord, outcome = record.outcome): LabelId[] {
  return hasRun(record) ? [record.question.result, ...labelsOf(outcome)] : [];
}

export const usedApproval = ({ used = [], receipt }: DecisionRecord): boolean =>
  receipt !== undefined ||
  used.some(
    ({ lifts, evidence }) =>
      lifts.kind === "release" || evidence.some(({ kind }) => kind === "approval" || kind === "standing"),
  );

async function addLabels({ labels }: Log, ids: readonly LabelId[], terms: string[]): Promise<void> {
  for (const id of new Set(ids)) {
    const { restrictions } = labels.peek(id) ?? (await labels.load(id));
    if (restrictions.length > FEW) terms.push(`label ${id}`);
    for (const { owner, source, released } of restrictions.length > FEW ? [] : restrictions)
      terms.push(`owner ${loosely(owner)}`, `source ${loosely(source)}`, ...(released ? ["granted"] : []));
  }
}

/** Where a record's data came from, besides its own context: other contexts, and the rows of places. */
export function cameFrom(record: LogRecord): string[] {
  if (record.kind === "event") return record.event === "fork" ? [String(record.details?.parent)] : [];
  const contexts = (record.inputs ?? []).map(contextOf).filter((each) => each !== contextOf(record.id));
  return [...contexts, ...(record.kind === "decision" ? (record.recalled ?? []) : [])];
}

async function termsOf(log: Log, record: LogRecord): Promise<string[]> {
  const context = contextOf(record.id);
  const terms = cameFrom(record).map((each) => `from ${each}`);
  if (record.kind === "event") return [...terms, `${record.event} ${record.details?.request ?? context}`];
  if (record.kind === "outcome") {
    await addLabels(log, labelsOf(record.outcome), terms);
    return [...terms, "outcome"];
  }
  const { tool, principal, verdict, effect, texts = [], kept } = record;
  terms.push(`context ${context}`, `tool ${loosely(tool)}`, `by ${loosely(principal)}`, verdict);
  for (const recipient of recipientsOf(record)) terms.push(`to ${loosely(recipient)}`);
  for (const digest of texts) terms.push(`text ${digest.slice(0, 8)}`);
  for (const value of Object.values(namesIn(log.keys, record).record ?? {})) terms.push(`record ${loosely(value)}`);
  if (effect) terms.push("effect");
  if (kept) terms.push(`keeps ${context}`);
  if (usedApproval(record)) terms.push("granted");
  await addLabels(log, [...labelsCarried(record), ...labelsRead(record)], terms);
  return terms;
}

export const searchIndexOf = (log: Log): SearchIndex =>
  new SearchIndex(log.store, log.keys, async ({ body }) => {
    const record: LogRecord = JSON.parse(body);
    return { at: record.at, terms: await termsOf(log, record) };
  });
