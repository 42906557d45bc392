/** Where one record went: the reads whose arguments named it, and the later calls that may have carried what they gave. */
import { keyOf } from "../core/label.ts";
import { contextOf, type DecisionRecord, type Engine } from "./archive.ts";
import { findRecord, hasRun, type Logged, type Positions, scan } from "./log.ts";
import { type Clue, indexedPages, term } from "./narrow.ts";
import { cameFrom, labelsCarried, labelsRead, loosely, recipientsOf } from "./search-terms.ts";
import { anyOf, type Sight } from "./viewer.ts";

/** Only reads whose names the viewer may see count, so that a search tests no guess at any other. */
export async function traceRecord(
  engine: Engine,
  sight: Sight,
  name: string,
  heads: Positions,
): Promise<{ clue: Clue; test(record: DecisionRecord): Promise<boolean> | boolean }> {
  const withTerms = (terms: readonly string[]): AsyncGenerator<Logged> => {
    const pages = indexedPages(engine, heads, () => ({ clues: [{ texts: terms.map(term) }] }));
    return scan(pages, new Map([...heads.keys()].map((tenant) => [tenant, 0])));
  };
  const [reads, restrictions] = [new Set<string>(), new Set<string>()];
  /** For each context and place that the record may have reached, since when. */
  const reached = new Map<string, number>();
  let fresh: string[] = [];
  function reach(where: string, at: number): void {
    if (at >= (reached.get(where) ?? Infinity)) return;
    reached.set(where, at);
    fresh.push(where);
  }
  const holdsAt = (where: string, at: number): boolean => at >= (reached.get(where) ?? Infinity);

  for await (const { entry, record } of withTerms([`record ${loosely(name)}`])) {
    if (record.kind !== "decision" || !hasRun(record)) continue;
    const outcome = record.outcome ?? (await findRecord(engine.store, record.id))?.end?.outcome;
    const shown = await sight.of({ entry, record }, outcome);
    const named = Object.values((shown && (await sight.names(shown, outcome)).record) ?? {});
    if (!named.some((value) => value.toLowerCase() === name.toLowerCase())) continue;
    reads.add(record.id);
    reach(contextOf(record.id), record.at);
    for (const id of labelsRead(record, outcome))
      for (const each of (await engine.labels.load(id)).restrictions)
        if (each.source === record.tool) restrictions.add(keyOf({ ...each, released: undefined }));
  }
  while (fresh.length > 0) {
    const terms = fresh.flatMap((where) => [`from ${where}`, `keeps ${where}`]);
    fresh = [];
    for await (const { record } of withTerms(terms)) {
      const context = contextOf(record.id);
      const began = record.kind === "outcome" ? (await findRecord(engine.store, record.decision))?.record : record;
      if (cameFrom(record).some((where) => holdsAt(where, record.at))) reach(context, (began ?? record).at);
      if (record.kind === "decision" && holdsAt(context, record.at))
        for (const place of record.kept ?? []) reach(place, record.at);
    }
  }

  // A call whose label lacks the record's restrictions cannot have carried it, as after a reset or a hidden read.
  const holds = engine.labels.holding((each) => restrictions.has(keyOf({ ...each, released: undefined })));
  return {
    clue: { texts: [...reached.keys()].map((where) => term(`context ${where}`)) },
    test(record) {
      if (reads.has(record.id)) return true;
      if (!holdsAt(contextOf(record.id), record.at) || recipientsOf(record).length === 0) return false;
      return restrictions.size === 0 || anyOf(labelsCarried(record), holds);
    },
  };
}
