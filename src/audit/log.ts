/** Reads the log: one record by its id, or all of them in order, a page at a time. */
import { MayflowError } from "../core/errors.ts";
import type { Question } from "../core/question.ts";
import { giveWay } from "../data/give-way.ts";
import { type Entry, PAGE, type Range, type Store } from "../store/store.ts";
import type { CallOutcome, DecisionRecord, Engine, LabelStore, LogRecord, OutcomeRecord } from "./archive.ts";

/** All that reading the log takes. */
export type Log = Pick<Engine, "store" | "keys" | "labels">;

export interface Logged<R extends LogRecord = LogRecord> {
  readonly entry: Entry;
  readonly record: R;
}

/** For each tenant, the `seq` of the last entry that was read. */
export type Positions = Map<string, number>;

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
    await giveWay();
    const page: Entry[] = await store.entries({ prefix, after, limit: PAGE });
    yield* page.map(parseEntry);
    after = page.at(-1)?.id;
  }
}

/** A store, or a view of one that leaves entries out. */
export interface Pages {
  entries(range: Extract<Range, { tenant: string }>): Promise<Entry[]>;
}

interface Lane {
  readonly tenant: string;
  /** The next record is the last. */
  page: Logged[];
  size: number;
}

/** Once the pages of one scan hold this many records between them, further ones are short. */
const HELD = 8000;

const clockOf = (id: string): string => id.slice(id.indexOf("-"));

/** Within a millisecond, the clock in the id decides. */
export const byTime = (a: { id: string; at?: number }, b: { id: string; at?: number }): number =>
  (a.at ?? 0) - (b.at ?? 0) || (clockOf(a.id) < clockOf(b.id) ? -1 : 1);

/** Several tenants' logs, merged by time. `positions` says where to start, and is kept up to date. */
export async function* scan(store: Pages, positions: Positions, descending = false): AsyncGenerator<Logged> {
  // The lane whose turn is next is the last.
  const lanes: Lane[] = [];
  const sign = descending ? -1 : 1;
  const fill = async (lane: Lane): Promise<void> => {
    const { tenant, size: limit } = lane;
    const from = descending ? { before: positions.get(tenant) } : { after: positions.get(tenant) };
    await giveWay();
    lane.page = (await store.entries({ tenant, ...from, descending, limit })).map(parseEntry).reverse();
  };
  const enqueue = (lane: Lane): void => {
    const next = lane.page.at(-1);
    if (!next) return;
    let [low, high] = [0, lanes.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sign * byTime(((lanes[middle] as Lane).page.at(-1) as Logged).record, next.record) > 0) low = middle + 1;
      else high = middle;
    }
    lanes.splice(low, 0, lane);
  };
  let held = 0;
  for (const tenant of positions.keys()) {
    const lane = { tenant, page: [], size: positions.size > 50 ? 1 : 16 };
    await fill(lane);
    held += lane.page.length;
    enqueue(lane);
  }
  for (let lane = lanes.pop(); lane; lane = lanes.pop()) {
    const logged = lane.page.pop() as Logged;
    positions.set(lane.tenant, logged.entry.seq);
    yield logged;
    held--;
    if (lane.page.length === 0) {
      lane.size = Math.max(8, Math.min(lane.size * 2, PAGE, HELD - held));
      await fill(lane);
      held += lane.page.length;
    }
    enqueue(lane);
  }
}

/** The start of every log. */
export const beginning = async (store: Store): Promise<Positions> =>
  new Map((await store.heads()).map(({ tenant }) => [tenant, 0]));

/** The question that `decide` was asked. */
export async function questionOf(labels: LabelStore, { question }: DecisionRecord): Promise<Question> {
  const all = [];
  for (const argument of question.arguments) all.push({ ...argument, label: await labels.load(argument.label) });
  const control = await labels.load(question.control);
  const reads = await labels.load(question.reads);
  const result = await labels.load(question.result);
  return { ...question, control, reads, result, arguments: all };
}

export const hasRun = ({ verdict, observed }: DecisionRecord): boolean => verdict === "allow" || observed === true;

/** The model got a handle, and nothing of the result. */
export const isHidden = (outcome: CallOutcome | undefined): boolean =>
  outcome?.status === "ok" && outcome.hidden !== undefined && outcome.label === "task";
