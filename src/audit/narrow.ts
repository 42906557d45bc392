/** Reads only those entries of a log that the index says may match. */

import { giveWay } from "../data/give-way.ts";
import { BLOCK, type Block, blockOf, FIRST } from "../store/search-index.ts";
import type { LabelId } from "./archive.ts";
import type { Log, Pages, Positions } from "./log.ts";
import { searchIndexOf } from "./search-terms.ts";

/** A record meets it if one of its terms holds one of these texts, or if one of its large labels passes the test. */
export interface Clue {
  readonly texts: readonly string[];
  readonly label?: (id: LabelId) => Promise<boolean>;
}

export interface Wanted {
  /** All must be met. */
  readonly clues: readonly Clue[];
  readonly since?: number;
  readonly until?: number;
}

/** The text that only this very term holds. */
export const term = (text: string): string => `\n${text}\t`;

function* linesWith(text: string, part: string): Generator<[term: string, places: string]> {
  for (let at = text.indexOf(part); at >= 0; ) {
    const end = text.indexOf("\n", at + 1);
    const line = text.slice(text.lastIndexOf("\n", at) + 1, end < 0 ? undefined : end);
    yield line.split("\t") as [string, string];
    at = end < 0 ? -1 : text.indexOf(part, end);
  }
}

/** The places in a block that meet all that is wanted, in order. */
async function placesIn(
  { text, times, start }: Block,
  { clues, since = 0, until = Infinity }: Wanted,
): Promise<number[]> {
  const met = new Uint8Array(BLOCK);
  for (const [i, { texts, label }] of clues.entries()) {
    let places = "";
    for (const part of texts) for (const line of linesWith(text, part)) places += line[1];
    for (const [name, those] of label ? linesWith(text, "\nlabel ") : [])
      if (await label?.(name.slice("label ".length))) places += those;
    if (!places) return [];
    for (let n = 0; n < places.length; n++)
      if (met[places.charCodeAt(n) - FIRST] === i) met[places.charCodeAt(n) - FIRST] = i + 1;
  }
  const found: number[] = [];
  for (const [place, time] of times.entries())
    if (met[place] === clues.length && typeof time === "number" && start + time >= since && start + time < until)
      found.push(place);
  return found;
}

/** `wantedIn` gives nothing for a log that is to be read whole. */
export function indexedPages(log: Log, heads: Positions, wantedIn: (tenant: string) => Wanted | undefined): Pages {
  const index = searchIndexOf(log);
  const latest = new Map<string, { number: number; seqs: number[] | undefined }>();

  async function seqsIn(tenant: string, number: number, wanted: Wanted): Promise<number[] | undefined> {
    if (latest.get(tenant)?.number !== number) {
      await giveWay();
      const block = await index.block({ tenant, seq: heads.get(tenant) ?? 0 }, number);
      const seqs = block && (await placesIn(block, wanted)).map((place) => number * BLOCK + place + 1);
      latest.set(tenant, { number, seqs });
    }
    return latest.get(tenant)?.seqs;
  }

  return {
    async entries(range) {
      const { tenant, after = 0, before = Infinity, descending, limit } = range;
      const wanted = wantedIn(tenant);
      if (!wanted) return log.store.entries(range);
      const [first, last] = [blockOf(after + 1), blockOf(Math.min(before - 1, heads.get(tenant) ?? 0))];
      for (let number = descending ? last : first; first <= number && number <= last; number += descending ? -1 : 1) {
        const all = await seqsIn(tenant, number, wanted);
        if (!all && descending) break;
        const seqs = (all ?? []).filter((seq) => after < seq && seq < before);
        const among = (descending ? seqs.reverse() : seqs).slice(0, limit);
        const entries = among.length > 0 ? await log.store.entries({ tenant, among, descending, limit }) : [];
        if (entries.length > 0) return entries;
      }
      return [];
    },
  };
}
