/** Joins a stricter label into all that is stored from a mislabelled source. A join can loosen nothing. */
import { MayflowError } from "../core/errors.ts";
import { join, type Label, lowerTrust, type Trust } from "../core/label.ts";
import type { ResolvedLabel } from "../kernel/port.ts";
import { kindOf, PRINCIPAL } from "../policy/names.ts";
import type { Transaction } from "../store/transaction.ts";
import {
  allContexts,
  type Context,
  contextOf,
  type Engine,
  findContext,
  isLive,
  type LabelId,
  Labeller,
  NO_CONTEXT,
  NO_TENANT,
  PLACES,
  type PlaceRow,
  REQUESTS,
  type RequestRow,
  raise,
  VALUES,
  type ValueRow,
  VOUCHERS,
} from "./archive.ts";
import { changeRows, FORKS, removeRows, stopPlans, withField } from "./change-rows.ts";
import { beginning } from "./log.ts";
import { decisionsCarrying, spreadOf, unknownSource } from "./spread.ts";
import { type Tightener, tightenChats } from "./tighten-chats.ts";

export interface Tightened {
  contexts: number;
  values: number;
  places: number;
  requests: number;
  vouchers: number;
  /** Paused plans that were stopped. */
  plans: number;
}

/** Running agents may pass the data on meanwhile, so the work is repeated until it finds nothing new. */
const MAX_ROUNDS = 20;

/** A mistyped group would be taken for a login, and tightening cannot be undone. */
function checkNames({ rules }: Engine, { owner = PRINCIPAL, readers = [] }: ResolvedLabel): void {
  for (const name of [owner, ...readers]) {
    const [id, word] = [rules.name(name), name.replace(/^group:/, "")];
    const isWord = kindOf(name) === "group" || (name !== PRINCIPAL && /^[^:@]*$/.test(name));
    if (isWord && !rules.declares(id) && !(id === name && rules.directoryOf(id)))
      throw new MayflowError("misuse", `The policy has no group "${word}". Write a login as user:${word}.`);
  }
}

/** `source` is a tool, or the id of one read. Gives how many of each kind got a stricter label. */
export async function tighten(engine: Engine, source: string, stricter: ResolvedLabel, by: string): Promise<Tightened> {
  const { store, journal, rules, labels } = engine;
  checkNames(engine, stricter);
  await journal.drain(true);
  const { spread, tool } = await spreadOf(engine, source);
  const counts: Tightened = { contexts: 0, values: 0, places: 0, requests: 0, vouchers: 0, plans: 0 };
  /** The requests whose calls may carry the data. */
  const carrying = new Set<string>();
  let isFound = false;

  const labelFor = ({ row: { principal } }: Context): Label =>
    new Labeller({ engine, rules, principal, purpose: undefined }, tool).tightening(stricter);

  /** A label tells of the source even where the log has been pruned. */
  async function holds(wasFollowed: boolean, label: LabelId): Promise<boolean> {
    const isIn = wasFollowed || spread.isIn(await labels.load(label));
    isFound ||= isIn;
    return isIn;
  }

  const joined = new Map<string, LabelId>();
  const tightened: Tightener = async (id, context, wasFollowed) => {
    if (!(await holds(wasFollowed, id))) return id;
    const save = async (tx: Transaction): Promise<LabelId> => {
      const [found, old] = [await findContext(engine, tx, context), { id, label: await labels.load(id) }];
      return found ? labels.save(tx, join(old.label, labelFor(found)), old) : id;
    };
    const key = `${context} ${id}`;
    if (!joined.has(key)) joined.set(key, await journal.transact(NO_TENANT, save));
    return joined.get(key) as LabelId;
  };

  const tightenContext = (id: string, { principal, epoch }: Context["row"]): Promise<number> =>
    journal.transact(principal.tenant ?? NO_TENANT, async (tx) => {
      const context = (await findContext(engine, tx, id)) as Context;
      const label = labelFor(context);
      if (context.row.epoch !== epoch || join(context.stored.label, label) === context.stored.label) return 0;
      raise(engine, tx, context, label, { decision: tx.event(id, "tighten", by, { tool }), tool, at: Date.now() });
      return 1;
    });

  async function tightenAll(): Promise<void> {
    counts.values += await changeRows<ValueRow>(engine, VALUES, async (row) => {
      const wasFollowed = spread.holds(row.decision) || spread.isSource(row.tool);
      return withField(row, "label", await tightened(row.label, contextOf(row.decision), wasFollowed));
    });
    counts.places += await changeRows<PlaceRow>(engine, PLACES, async (row, key) =>
      withField(row, "label", await tightened(row.label, contextOf(row.decision), spread.places.has(key))),
    );
    for await (const [id, row] of allContexts(engine)) {
      if (!(await holds(spread.contexts.has(id), row.label))) continue;
      counts.plans += await stopPlans(engine, `${id}.${row.epoch}/`);
      counts.contexts += await tightenContext(id, row);
    }
    // A request shows its arguments to whoever may read its label.
    counts.requests += await changeRows<RequestRow>(engine, REQUESTS, async (row) =>
      isLive(row) ? withField(row, "sent", await tightened(row.sent, row.context, carrying.has(row.id))) : row,
    );
    const { trust } = stricter;
    if (!trust) return;
    // A field that is no longer trusted must no longer vouch.
    counts.vouchers += await changeRows<{ trust: Trust; decision: string }>(engine, VOUCHERS, (row) =>
      spread.reads.has(row.decision) && lowerTrust(row.trust, trust) !== row.trust ? { ...row, trust } : row,
    );
  }

  let positions = new Map<string, number>();
  for (let round = 0, before = ""; before !== JSON.stringify(counts); round++) {
    if (round === MAX_ROUNDS)
      throw new MayflowError(
        "limit",
        "Agents keep reading that source. Correct its label in the policy, and tighten again.",
      );
    before = JSON.stringify(counts);
    positions = new Map([...(await beginning(store)), ...positions]);
    for await (const { record } of decisionsCarrying(engine, spread, positions))
      if (record.request) carrying.add(record.request);
    await tightenAll();
  }
  await tightenChats(engine, spread, tightened);
  if (!isFound && spread.reads.size === 0) throw unknownSource(engine, source);
  // A waiting call's turn does not say whose it is. Without it, the call is judged by its context.
  await removeRows(engine, "paused/", (_, key) => !key.startsWith(FORKS));
  // This commit waits for the disk, and so for all those before it.
  await journal.transact(NO_TENANT, async (tx) =>
    tx.event(NO_CONTEXT, "tighten", by, { tool, ...stricter, ...counts }),
  );
  return counts;
}
