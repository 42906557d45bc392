/**
 * Where the data of one source may have gone. A source that was labelled public left no restriction to look for, so
 * this follows the log itself, in order: through contexts, handles, forks and stored places. It errs towards "may".
 */
import { outgoing } from "../core/decide.ts";
import { MayflowError } from "../core/errors.ts";
import type { Label } from "../core/label.ts";
import type { Question } from "../core/question.ts";
import { hint } from "../policy/spelling.ts";
import {
  type CallOutcome,
  contextOf,
  type DecisionRecord,
  type Engine,
  type EventRecord,
  type LogRecord,
} from "./archive.ts";
import { isTool } from "./filter.ts";
import { findRecord, hasRun, isHidden, type Log, type Logged, type Positions, questionOf, scan } from "./log.ts";

export class Spread {
  /** For each context that holds the data, the records by which it came there. */
  readonly contexts = new Map<string, Set<string>>();
  /** The keys of the rows of the places that hold it. */
  readonly places = new Set<string>();
  /** The reads of the source itself. */
  readonly reads = new Set<string>();
  /** The scopes, `ID.EPOCH`, in which a call that ran has read it, or been given it. */
  readonly scopes = new Set<string>();
  readonly source: string;
  /** The decisions whose results hold it. Those of a context that held it may be millions, so they are kept as spans. */
  readonly #decisions = new Set<string>();
  readonly #spans = new Map<string, { first: string; last: string; ended?: true }[]>();
  readonly #parents: Map<string, string>;
  readonly #holdingForks = new Set<string>();

  /** `source` is a contract's key, or the id of one read. `parents`, of forks, may be shared with other spreads. */
  constructor(source: string, parents = new Map<string, string>()) {
    this.source = source;
    this.#parents = parents;
  }

  isSource = (tool: string): boolean => tool === this.source;

  isIn = ({ restrictions }: Label): boolean => restrictions.some(({ source }) => this.isSource(source));

  /** Whether this decision's result holds it. */
  holds = (id: string): boolean =>
    this.#decisions.has(id) || !!this.#spans.get(contextOf(id))?.some(({ first, last }) => first <= id && id <= last);

  #span(id: string): void {
    const spans = this.#spans.get(contextOf(id)) ?? [];
    this.#spans.set(contextOf(id), spans);
    const span = spans.at(-1);
    if (!span || span.ended) spans.push({ first: id, last: id });
    else if (id > span.last) span.last = id;
    else if (id < span.first) span.first = id;
  }

  #leave(context: string): void {
    this.contexts.delete(context);
    const span = this.#spans.get(context)?.at(-1);
    if (span) span.ended = true;
  }

  #enter(id: string): void {
    const context = contextOf(id);
    this.contexts.set(context, (this.contexts.get(context) ?? new Set<string>()).add(id));
    const parent = this.#parents.get(context);
    if (parent) this.#holdingForks.add(parent);
  }

  #comesBy = (inputs: readonly string[] | undefined): boolean => inputs?.some(this.holds) ?? false;

  #settle(decision: string, outcome: CallOutcome | undefined): void {
    const ways = isHidden(outcome) ? this.contexts.get(contextOf(decision)) : undefined;
    if (ways?.delete(decision) && ways.size === 0) this.#leave(contextOf(decision));
  }

  #event({ id, event, details }: EventRecord): void {
    const context = contextOf(id);
    if (event === "reset") this.#leave(context);
    if (event === "fork") this.#parents.set(context, String(details?.parent));
    if (event === "fork" && this.contexts.has(String(details?.parent))) this.#enter(id);
    // A parent learns of a fork that failed, and of a plan that did.
    if (event === "learn" && (this.#holdingForks.has(context) || this.holds(String(details?.decision))))
      this.#enter(id);
  }

  #decision(record: DecisionRecord, question: Question): boolean {
    const { id, tool, recalled, kept = [] } = record;
    const seen = this.contexts.has(contextOf(id));
    const given = this.#comesBy(record.inputs) || (recalled?.some((key) => this.places.has(key)) ?? false);
    // The label still tells where the read itself has been pruned.
    const labelled = !seen && !given && this.isIn(outgoing(question));
    const reads = id === this.source || this.isSource(tool);
    const carries = seen || given || labelled;
    // A host may run a read that its own user agreed to, and never report it.
    const ran = hasRun(record) || (reads && record.verdict === "ask");
    if (!ran || !(carries || reads)) return carries;
    if (reads) this.reads.add(id);
    this.scopes.add(`${contextOf(id)}.${record.epoch}`);
    if (seen) this.#span(id);
    else this.#decisions.add(id);
    for (const key of kept) this.places.add(key);
    // Neither a release nor an answer shows the model anything.
    if ((reads || given || labelled) && !record.receipt && tool !== "#answer") this.#enter(id);
    this.#settle(id, record.outcome);
    return carries;
  }

  /** Takes the log's next record, with its question if it is a decision. Says whether that call may carry the data. */
  take(record: LogRecord, question?: Question): boolean {
    if (record.kind === "decision") return this.#decision(record, question as Question);
    if (record.kind === "event") this.#event(record);
    else {
      if (this.#comesBy(record.inputs)) {
        this.#decisions.add(record.decision);
        this.#enter(record.decision);
      }
      this.#settle(record.decision, record.outcome);
    }
    return false;
  }
}

/** Feeds the log to a spread from these positions on, and gives each decision that may carry its data. */
export async function* decisionsCarrying(
  { store, labels }: Log,
  spread: Spread,
  positions: Positions,
): AsyncGenerator<Logged<DecisionRecord>> {
  for await (const { entry, record } of scan(store, positions)) {
    if (record.kind !== "decision") spread.take(record);
    else if (spread.take(record, await questionOf(labels, record))) yield { entry, record };
  }
}

/** The spread of a source as a person names it, with its contract's key. */
export async function spreadOf({ rules, store }: Engine, source: string): Promise<{ spread: Spread; tool: string }> {
  const record = (await findRecord(store, source))?.record;
  if (record?.kind === "decision") return { spread: new Spread(source), tool: record.tool };
  const keys = rules.contracts.has(source) ? [] : [...rules.contracts.keys()].filter((key) => isTool(key, source));
  if (keys.length > 1) throw new MayflowError("misuse", `Name one source: ${keys.join(" or ")}.`);
  const tool = keys[0] ?? source;
  return { spread: new Spread(tool), tool };
}

export const unknownSource = ({ rules }: Engine, source: string): MayflowError =>
  new MayflowError(
    "unknown_source",
    `The log has no read of "${source}".${rules.contracts.has(source) ? "" : hint(source, rules.contracts.keys())}`,
  );
