/** What the command line, the service and the console ask of the log. Each query reads a bounded part of it. */
import { MayflowError } from "../core/errors.ts";
import type { Engine } from "../runtime/engine.ts";
import { type Filter, matcher } from "./filter.ts";
import { type Positions, scan } from "./log.ts";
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
}

export interface Interruption extends FailureSummary {
  readonly tool: string;
  asks: number;
  denials: number;
  /** The latest decision that it failed. */
  readonly last: string;
}

/** How many records one query reads at most. */
const MAX_SCAN = 20_000;
const MAX_LIMIT = 1000;

/** Sealed, since a position tells how busy other people have been. */
const cursorOf = ({ keys }: Engine, positions: Positions): string => keys.seal([...positions], "cursor");

function positionsOf({ keys }: Engine, cursor: string): Positions {
  try {
    return new Map(keys.unseal<[string, number][]>(cursor, "cursor"));
  } catch {
    throw new MayflowError("bad_cursor", "That is not a cursor of this store. Start again without one.");
  }
}

async function headsFor(engine: Engine, viewer: Viewer, { tenant: only }: Filter = {}): Promise<Positions> {
  // This process's own records may not have been written yet.
  await engine.journal.drain(false);
  const heads = (await engine.store.heads()).filter(({ tenant }) => seesTenant(viewer, tenant));
  return new Map(heads.filter(({ tenant }) => !only || tenant === only).map(({ tenant, seq }) => [tenant, seq]));
}

const beyond = (heads: Positions): Positions => new Map([...heads].map(([tenant, seq]) => [tenant, seq + 1]));

async function read(
  engine: Engine,
  viewer: Viewer,
  { filter, limit = 50 }: Query,
  positions: Positions,
  descending: boolean,
): Promise<{ decisions: Summary[]; more: boolean }> {
  const matches = matcher(engine, viewer, filter);
  const decisions: Summary[] = [];
  let scanned = 0;
  for await (const logged of scan(engine.store, positions, descending)) {
    if (matches(logged)) decisions.push(summaryOf(shownTo(viewer, logged)));
    if (decisions.length >= Math.min(limit, MAX_LIMIT) || ++scanned >= MAX_SCAN) return { decisions, more: true };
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
  const { decisions, more } = await read(engine, viewer, query, positions, true);
  return { decisions, older: more ? cursorOf(engine, positions) : undefined, latest: cursorOf(engine, heads) };
}

/** The decisions since a `latest` cursor, the oldest first. */
export async function newDecisions(
  engine: Engine,
  viewer: Viewer,
  query: Query & { readonly cursor: string },
): Promise<{ decisions: Summary[]; latest: string; more: boolean }> {
  const seen = positionsOf(engine, query.cursor);
  const heads = [...(await headsFor(engine, viewer, query.filter))];
  const moved = heads.filter(([tenant, seq]) => seq > (seen.get(tenant) ?? 0));
  const positions = new Map(moved.map(([tenant]) => [tenant, seen.get(tenant) ?? 0]));
  const page = await read(engine, viewer, query, positions, false);
  return { ...page, latest: cursorOf(engine, new Map([...seen, ...positions])) };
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
