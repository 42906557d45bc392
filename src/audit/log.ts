/** Reads the log: one record by its id, or all of them in order, a page at a time. */
import { MayflowError } from "../core/errors.ts";
import type { Label } from "../core/label.ts";
import type { Question } from "../core/question.ts";
import type { Engine } from "../runtime/engine.ts";
import { parseRow } from "../runtime/journal.ts";
import type { LabelStore } from "../runtime/label-store.ts";
import type { CallOutcome, DecisionRecord, LogRecord, OutcomeRecord } from "../runtime/records.ts";
import type { Entry, Store } from "../store/store.ts";

/** All that reading the log takes. */
export type Log = Pick<Engine, "store" | "keys" | "labels">;

export interface Logged<R extends LogRecord = LogRecord> {
  readonly entry: Entry;
  readonly record: R;
}

/** For each tenant, the `seq` of the last entry that was read. */
export type Positions = Map<string, number>;

/** Larger pages read no faster, and outlive the young heap. */
export const PAGE = 200;

export function parseEntry(entry: Entry): Logged {
  try {
    const record: LogRecord = JSON.parse(entry.body);
    if (record.id === entry.id) return { entry, record };
  } catch {
    // reported below
  }
  throw new MayflowError("store_corrupt", `Record ${entry.seq} of the log is damaged. Run "mayflow audit verify".`);
}

/** A record, with its outcome if it is a decision that has one. */
export async function findRecord(store: Store, id: string): Promise<(Logged & { end?: OutcomeRecord }) | undefined> {
  if (!/^[\w.-]{1,100}$/.test(id)) return undefined;
  const [entry] = await store.entries({ prefix: id, limit: 1 });
  if (entry?.id !== id) return undefined;
  const [end] = await store.entries({ prefix: `${id}.end`, limit: 1 });
  return { ...parseEntry(entry), end: end && (parseEntry(end).record as OutcomeRecord) };
}

/** The records whose id starts with `prefix`, in order of id. */
export async function* recordsUnder(store: Store, prefix: string): AsyncGenerator<Logged> {
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: Entry[] = await store.entries({ prefix, after, limit: PAGE });
    yield* page.map(parseEntry);
    after = page.at(-1)?.id;
  }
}

/** The rows whose key starts with `prefix`, in order of key. */
export async function* rowsUnder<T>(store: Store, prefix: string): AsyncGenerator<[key: string, row: T]> {
  for (let after: string | undefined = ""; after !== undefined; ) {
    const page: [string, string][] = await store.list(prefix, { after, limit: PAGE });
    for (const [key, text] of page) yield [key, parseRow<T>(key, text) as T];
    after = page.at(-1)?.[0];
  }
}

interface Lane {
  readonly tenant: string;
  /** The next record is the last. */
  page: Logged[];
  size: number;
}

/** Within a millisecond, the clock in the id decides. */
function compare({ record: a }: Logged, { record: b }: Logged): number {
  const clock = ({ id }: LogRecord): string => id.slice(id.indexOf("-"));
  return a.at - b.at || (clock(a) < clock(b) ? -1 : 1);
}

/** Several tenants' logs, merged by time. `positions` says where to start, and is kept up to date. */
export async function* scan(store: Store, positions: Positions, descending = false): AsyncGenerator<Logged> {
  const lanes: Lane[] = [];
  const enqueue = async (lane: Lane): Promise<void> => {
    const { tenant, size: limit } = lane;
    if (lane.page.length === 0) {
      const from = descending ? { before: positions.get(tenant) } : { after: positions.get(tenant) };
      lane.page = (await store.entries({ tenant, ...from, descending, limit })).map(parseEntry).reverse();
      lane.size = Math.min(limit * 2, PAGE);
    }
    const next = lane.page.at(-1);
    if (!next) return;
    const sign = descending ? -1 : 1;
    const later = lanes.findLastIndex(({ page }) => sign * compare(page.at(-1) as Logged, next) > 0);
    lanes.splice(later + 1, 0, lane);
  };
  for (const tenant of positions.keys()) await enqueue({ tenant, page: [], size: 16 });
  for (let lane = lanes.pop(); lane; lane = lanes.pop()) {
    const logged = lane.page.pop() as Logged;
    positions.set(lane.tenant, logged.entry.seq);
    yield logged;
    await enqueue(lane);
  }
}

/** The start of every log. */
export const beginning = async (store: Store): Promise<Positions> =>
  new Map((await store.heads()).map(({ tenant }) => [tenant, 0]));

/** The question that `decide` was asked. */
export async function questionOf(labels: LabelStore, { question }: DecisionRecord): Promise<Question> {
  const load = (id: string): Label | Promise<Label> => labels.peek(id) ?? labels.load(id);
  const all = [];
  for (const argument of question.arguments) all.push({ ...argument, label: await load(argument.label) });
  const [control, reads, result] = [
    await load(question.control),
    await load(question.reads),
    await load(question.result),
  ];
  return { ...question, control, reads, result, arguments: all };
}

export const hasRun = ({ verdict, observed }: DecisionRecord): boolean => verdict === "allow" || observed === true;

/** The model got a handle, and nothing of the result. */
export const isHidden = (outcome: CallOutcome | undefined): boolean =>
  outcome?.status === "ok" && outcome.hidden !== undefined && outcome.label === "task";
