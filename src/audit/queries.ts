/** What the command line, the service and the console ask of the log. */
import { MayflowError } from "../core/errors.ts";
import { type Engine, NO_TENANT } from "./archive.ts";
import { type Filter, type Search, searchFor } from "./filter.ts";
import { grantedBy } from "./granted-by.ts";
import { type Logged, type Positions, scan } from "./log.ts";
import { indexedPages } from "./narrow.ts";
import { type FailureSummary, ruleText, type Summary, summaryOf } from "./summary.ts";
import type { Viewer } from "./viewer.ts";

export type { Filter } from "./filter.ts";
export { explain } from "./lineage.ts";
export type { Node } from "./nodes.ts";
export type { Explanation } from "./story.ts";
export type { Summary } from "./summary.ts";
export { OPERATOR, type Viewer } from "./viewer.ts";

export interface Query {
  readonly filter?: Filter;
  readonly limit?: number;
  readonly cursor?: string;
  /** Read on until there are `limit`, however many records that takes. */
  readonly exhaustive?: boolean;
}

export interface Interruption extends FailureSummary {
  readonly tool: string;
  asks: number;
  denials: number;
  /** Calls that it would have stopped, and that ran. */
  observed: number;
  /** The latest decision that it failed. */
  readonly last: string;
}

/** How many records one query reads at most, unless it is exhaustive. Those that the index rules out do not count. */
const MAX_SCAN = 20_000;

/** Sealed, since a position tells how busy other people have been. */
const cursorOf = ({ keys }: Engine, positions: Positions): string => keys.seal([...positions], "cursor");

function positionsOf({ keys }: Engine, cursor: string): Positions {
  try {
    return new Map(keys.unseal<[string, number][]>(cursor, "cursor"));
  } catch {
    throw new MayflowError("bad_cursor", "That is not a cursor of this search. Start again without one.");
  }
}

/** The heads of the logs in which the viewer may find something. */
export async function headsFor(engine: Engine, { kind, tenant: own }: Viewer, filter: Filter = {}): Promise<Positions> {
  // This process's own records may not have been written yet.
  await engine.journal.drain(false);
  const only = filter.record ? undefined : filter.tenant;
  const tenant = kind === "operator" || (kind === "auditor" && own) ? only : (own ?? NO_TENANT);
  const heads = await (tenant ? engine.store.entries({ tenant, descending: true, limit: 1 }) : engine.store.heads());
  return new Map(heads.map(({ tenant, seq }) => [tenant, seq]));
}

const beyond = (heads: Positions): Positions => new Map([...heads].map(([tenant, seq]) => [tenant, seq + 1]));

async function read(
  engine: Engine,
  { match, sight }: Search,
  { filter, limit = 50, exhaustive }: Query,
  records: AsyncIterable<Logged>,
): Promise<{ decisions: Summary[]; more: boolean }> {
  const decisions: Summary[] = [];
  let scanned = 0;
  for await (const logged of records) {
    const found = await match(logged);
    if (found) {
      const summary = summaryOf(found, await sight.names(found, found.outcome));
      decisions.push(filter?.granted ? { ...summary, grantedBy: await grantedBy(engine, sight, found) } : summary);
    }
    if (decisions.length >= limit || (++scanned === MAX_SCAN && !exhaustive)) return { decisions, more: true };
  }
  return { decisions, more: false };
}

/** The newest first. A page may be short and still have `older` ones. `latest` is for `newDecisions`. */
export async function listDecisions(
  engine: Engine,
  viewer: Viewer,
  query: Query = {},
): Promise<{ decisions: Summary[]; older?: string; latest: string }> {
  const heads = await headsFor(engine, viewer, query.filter);
  const positions = query.cursor ? positionsOf(engine, query.cursor) : beyond(heads);
  const search = await searchFor(engine, viewer, query.filter ?? {}, heads);
  const records = scan(indexedPages(engine, heads, search.wantedIn), positions, true);
  const { decisions, more } = await read(engine, search, query, records);
  return { decisions, older: more ? cursorOf(engine, positions) : undefined, latest: cursorOf(engine, heads) };
}

/** A bundle of more could be too large for `mayflow audit verify` to read. */
export const MOST_EXPORTED = { csv: 100_000, bundle: 10_000 };

/** All that a search finds, the oldest first. An export that was cut short would pass for the whole answer. */
export async function allDecisions(engine: Engine, viewer: Viewer, filter: Filter, most: number): Promise<Summary[]> {
  const { decisions } = await listDecisions(engine, viewer, { filter, limit: most + 1, exhaustive: true });
  if (decisions.length <= most) return decisions.reverse();
  throw new MayflowError("limit", `More than ${most.toLocaleString("en")} decisions match. Export a shorter period.`);
}

/** The decisions since a `latest` cursor, the oldest first. */
export async function newDecisions(
  engine: Engine,
  viewer: Viewer,
  query: Query & { readonly cursor: string },
): Promise<{ decisions: Summary[]; latest: string; more: boolean }> {
  const [seen, heads] = [positionsOf(engine, query.cursor), await headsFor(engine, viewer, query.filter)];
  const moved = [...heads].filter(([tenant, seq]) => seq > (seen.get(tenant) ?? 0));
  const positions = new Map(moved.map(([tenant]) => [tenant, seen.get(tenant) ?? 0]));
  const search = await searchFor(engine, viewer, query.filter ?? {}, moved.length > 0 ? heads : new Map());
  const found = await read(engine, search, query, scan(engine.store, positions));
  return { ...found, latest: cursorOf(engine, new Map([...seen, ...positions])) };
}

/** The rules behind the latest refusals, the most frequent first. `complete` says that the whole log was read. */
export async function interruptions(
  engine: Engine,
  viewer: Viewer,
  { filter = {} }: Pick<Query, "filter"> = {},
): Promise<{ decisions: number; complete: boolean; rules: Interruption[] }> {
  const heads = await headsFor(engine, viewer, filter);
  const { match, wantedIn } = await searchFor(engine, viewer, filter, heads);
  const rules = new Map<string, Interruption>();
  let [decisions, scanned] = [0, 0];
  for await (const logged of scan(indexedPages(engine, heads, wantedIn), beyond(heads), true)) {
    if (++scanned > MAX_SCAN) break;
    const found = await match(logged);
    if (!found) continue;
    decisions++;
    const { id: last, tool, verdict, observed, failures = [] } = found.record;
    for (const [text, { check, code, rule, source }] of new Map(failures.map((each) => [ruleText(each), each]))) {
      const key = `${tool} ${text}`;
      const tally = rules.get(key) ?? { tool, check, code, rule, source, text, asks: 0, denials: 0, observed: 0, last };
      tally[observed ? "observed" : verdict === "ask" ? "asks" : "denials"]++;
      rules.set(key, tally);
    }
  }
  const total = ({ asks, denials, observed }: Interruption): number => asks + denials + observed;
  return { decisions, complete: scanned <= MAX_SCAN, rules: [...rules.values()].sort((a, b) => total(b) - total(a)) };
}
