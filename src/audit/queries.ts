/** What the command line, the service and the console ask of the log. A query reads a bounded part of it. */
import { MayflowError } from "../core/errors.ts";
import { CONTEXTS, type ContextRow } from "../kernel/state/contexts.ts";
import type { Engine } from "../kernel/state/engine.ts";
import { NO_TENANT } from "../kernel/state/journal.ts";
import { parseRow } from "../kernel/state/transaction.ts";
import { endOf } from "../store/store.ts";
import { type Filter, matcher } from "./filter.ts";
import { type Logged, type Positions, recordsBefore, scan } from "./log.ts";
import { type FailureSummary, failureText, type Summary, summaryOf } from "./summary.ts";
import { seesTenant, shownTo, type Viewer } from "./viewer.ts";

export type { Filter } from "./filter.ts";
export { type Edge, type Explanation, explain, type Node } from "./lineage.ts";
export type { Summary } from "./summary.ts";
export { OPERATOR, type Viewer } from "./viewer.ts";

export interface Query {
  readonly filter?: Filter;
  readonly limit?: number;
  readonly cursor?: string;
  /** Read on until there are `limit`, however far back they lie. */
  readonly exhaustive?: boolean;
}

export interface Interruption extends FailureSummary {
  readonly tool: string;
  asks: number;
  denials: number;
  /** The latest decision that it failed. */
  readonly last: string;
}

/** How many records one query reads at most, unless it is exhaustive. */
const MAX_SCAN = 20_000;

/** A place in each log; or, among one context's records, an id. */
type Place = Positions | string;

/** Sealed, since a position tells how busy other people have been. */
const cursorOf = ({ keys }: Engine, place: Place): string =>
  keys.seal(typeof place === "string" ? place : [...place], "cursor");

const badCursor = (): MayflowError =>
  new MayflowError("bad_cursor", "That is not a cursor of this search. Start again without one.");

function placeOf({ keys }: Engine, cursor: string): Place {
  try {
    const place = keys.unseal<[string, number][] | string>(cursor, "cursor");
    return typeof place === "string" ? place : new Map(place);
  } catch {
    throw badCursor();
  }
}

async function headsFor(engine: Engine, viewer: Viewer, { tenant: only }: Filter = {}): Promise<Positions> {
  // This process's own records may not have been written yet.
  await engine.journal.drain(false);
  const tenant = viewer.kind === "operator" ? only : (viewer.tenant ?? NO_TENANT);
  const heads = await (tenant ? engine.store.entries({ tenant, descending: true, limit: 1 }) : engine.store.heads());
  return new Map(heads.map(({ tenant, seq }) => [tenant, seq]));
}

const beyond = (heads: Positions): Positions => new Map([...heads].map(([tenant, seq]) => [tenant, seq + 1]));

/** The one context whose id starts so, if the viewer may see it. Its records are then found by their ids, however old. */
async function soleContext({ store }: Engine, viewer: Viewer, start: string | undefined): Promise<string | undefined> {
  const [row, other] = start ? await store.list(CONTEXTS + start, { limit: 2 }) : [];
  // Whether a short start is shared would tell of other tenants' contexts.
  if (!row || other || (viewer.kind !== "operator" && row[0] !== CONTEXTS + start)) return undefined;
  const { id, tenant = NO_TENANT } = (parseRow(...row) as ContextRow).principal;
  const isTheirs = seesTenant(viewer, tenant) && (viewer.kind !== "person" || viewer.id === id);
  return isTheirs ? row[0].slice(CONTEXTS.length) : undefined;
}

/**
 * Gives the id of the record at which it stopped, if there may be more. A log is only nearly in order of time, so
 * `since` ends a search only after a long run of older records.
 */
async function read(
  engine: Engine,
  viewer: Viewer,
  { filter, limit = 50, exhaustive }: Query,
  records: AsyncIterable<Logged>,
): Promise<{ decisions: Summary[]; stopped?: string }> {
  const matches = matcher(engine, viewer, filter);
  const decisions: Summary[] = [];
  let [scanned, tooOld] = [0, 0];
  for await (const logged of records) {
    tooOld = logged.record.at < (filter?.since ?? 0) ? tooOld + 1 : 0;
    if (tooOld === MAX_SCAN) break;
    if (matches(logged)) decisions.push(summaryOf(shownTo(viewer, logged)));
    if (decisions.length >= limit || (++scanned === MAX_SCAN && !exhaustive))
      return { decisions, stopped: logged.entry.id };
  }
  return { decisions };
}

/** The newest first. A page may be short and still have `older` ones. `latest` is for `newDecisions`. */
export async function listDecisions(
  engine: Engine,
  viewer: Viewer,
  query: Query = {},
): Promise<{ decisions: Summary[]; older?: string; latest: string }> {
  const heads = await headsFor(engine, viewer, query.filter);
  const context = await soleContext(engine, viewer, query.filter?.context);
  const place = query.cursor ? placeOf(engine, query.cursor) : context ? endOf(`${context}-`) : beyond(heads);
  const byId = typeof place === "string";
  const records = byId ? recordsBefore(engine.store, place) : scan(engine.store, place, true);
  const { decisions, stopped } = await read(engine, viewer, query, records);
  return { decisions, older: stopped && cursorOf(engine, byId ? stopped : place), latest: cursorOf(engine, heads) };
}

/** The decisions since a `latest` cursor, the oldest first. */
export async function newDecisions(
  engine: Engine,
  viewer: Viewer,
  query: Query & { readonly cursor: string },
): Promise<{ decisions: Summary[]; latest: string; more: boolean }> {
  const seen = placeOf(engine, query.cursor);
  if (typeof seen === "string") throw badCursor();
  const heads = [...(await headsFor(engine, viewer, query.filter))];
  const moved = heads.filter(([tenant, seq]) => seq > (seen.get(tenant) ?? 0));
  const positions = new Map(moved.map(([tenant]) => [tenant, seen.get(tenant) ?? 0]));
  const { decisions, stopped } = await read(engine, viewer, query, scan(engine.store, positions));
  return { decisions, more: stopped !== undefined, latest: cursorOf(engine, new Map([...seen, ...positions])) };
}

/** The rules behind the latest refusals, the most frequent first. `complete` says that the whole log was read. */
export async function interruptions(
  engine: Engine,
  viewer: Viewer,
  { filter }: Pick<Query, "filter"> = {},
): Promise<{ decisions: number; complete: boolean; rules: Interruption[] }> {
  const matches = matcher(engine, viewer, filter);
  const rules = new Map<string, Interruption>();
  let [decisions, scanned] = [0, 0];
  for await (const logged of scan(engine.store, beyond(await headsFor(engine, viewer, filter)), true)) {
    if (++scanned > MAX_SCAN) break;
    if (!matches(logged)) continue;
    decisions++;
    const { id, tool, verdict, failures = [] } = shownTo(viewer, logged).record;
    const failed = new Set<Interruption>();
    for (const { recipient: _, owner: __, ...failure } of failures) {
      const { check, code, rule, source } = failure;
      const text = failureText(failure);
      const key = `${tool} ${text}`;
      if (!rules.has(key)) rules.set(key, { tool, check, code, rule, source, text, asks: 0, denials: 0, last: id });
      failed.add(rules.get(key) as Interruption);
    }
    for (const rule of failed) rule[verdict === "ask" ? "asks" : "denials"]++;
  }
  const sorted = [...rules.values()].sort((a, b) => b.asks + b.denials - a.asks - a.denials);
  return { decisions, complete: scanned <= MAX_SCAN, rules: sorted };
}
