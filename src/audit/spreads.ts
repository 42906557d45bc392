/** Follows many sources at once. A record goes only to the spreads that have reached something that it names. */
import { outgoing } from "../core/decide.ts";
import type { Question } from "../core/question.ts";
import { contextOf, type LogRecord } from "./archive.ts";
import { Spread } from "./spread.ts";

/** The contexts and places from which a record may take data. */
function originsOf(record: LogRecord): string[] {
  if (record.kind === "event") return [String(record.details?.parent), contextOf(String(record.details?.decision))];
  return [...(record.inputs ?? []).map(contextOf), ...(record.kind === "decision" ? (record.recalled ?? []) : [])];
}

export class Spreads {
  readonly #bySource = new Map<string, Spread>();
  /** By a context's id or a place's key, all that may have reached it. */
  readonly #reached = new Map<string, Set<Spread>>();
  readonly #parents = new Map<string, string>();

  constructor(sources: Iterable<string>) {
    for (const source of sources) this.#bySource.set(source, new Spread(source, this.#parents));
  }

  #reach(key: string, spreads: Iterable<Spread | undefined>): Set<Spread> {
    const reached = this.#reached.get(key) ?? new Set<Spread>();
    for (const spread of spreads) if (spread) reached.add(spread);
    if (reached.size > 0) this.#reached.set(key, reached);
    return reached;
  }

  /** Takes the log's next record. Gives the sources that its call may carry, and whether its context had seen each. */
  take(record: LogRecord, question?: Question): { source: string; seen: boolean }[] {
    if (this.#bySource.size === 0) return [];
    const context = contextOf(record.id);
    if (record.kind === "event" && record.event === "fork") this.#parents.set(context, String(record.details?.parent));
    for (const key of originsOf(record)) this.#reach(context, this.#reached.get(key) ?? []);
    const labelled = question ? outgoing(question).restrictions.map(({ source }) => source) : [];
    const sources = record.kind === "decision" ? [record.tool, ...labelled] : [];
    const spreads = this.#reach(
      context,
      sources.map((source) => this.#bySource.get(source)),
    );
    for (const key of [this.#parents.get(context), ...(record.kind === "decision" ? (record.kept ?? []) : [])])
      if (key) this.#reach(key, spreads);
    return [...spreads].flatMap((spread) => {
      const seen = spread.contexts.has(context);
      return spread.take(record, question) ? [{ source: spread.source, seen }] : [];
    });
  }
}
