/** Joins a stricter label into all that is stored from a mislabelled source. A join can loosen nothing. */
import { MayflowError } from "../core/errors.ts";
import { join, type Label, lowerTrust, type Trust } from "../core/label.ts";
import { isLive, REQUESTS, type RequestRow } from "../kernel/grants/requests.ts";
import { VOUCHERS } from "../kernel/grants/vouchers.ts";
import { Labeller } from "../kernel/settle/label-rule.ts";
import { type Context, findContext, raise } from "../kernel/state/contexts.ts";
import type { Engine } from "../kernel/state/engine.ts";
import { VALUES, type ValueRow } from "../kernel/state/handles.ts";
import { NO_TENANT } from "../kernel/state/journal.ts";
import { PLACES, type PlaceRow } from "../kernel/state/places.ts";
import { contextOf, NO_CONTEXT } from "../kernel/state/records.ts";
import { rowsUnder } from "../kernel/state/rows.ts";
import { allContexts } from "../kernel/state/status.ts";
import type { Transaction } from "../kernel/state/transaction.ts";
import type { ResolvedLabel } from "../kernel/types.ts";
import { kindOf, PRINCIPAL } from "../policy/names.ts";
import { changeRows, stopPlans } from "./change-rows.ts";
import { beginning } from "./log.ts";
import { decisionsCarrying, type Spread, spreadOf, unknownSource } from "./spread.ts";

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

class Tightening {
  readonly counts: Tightened = { contexts: 0, values: 0, places: 0, requests: 0, vouchers: 0, plans: 0 };
  found = false;
  readonly #engine: Engine;
  readonly #spread: Spread;
  readonly #tool: string;
  readonly #stricter: ResolvedLabel;

  constructor(engine: Engine, spread: Spread, tool: string, stricter: ResolvedLabel) {
    this.#engine = engine;
    this.#spread = spread;
    this.#tool = tool;
    this.#stricter = stricter;
  }

  #labelFor({ row }: Context): Label {
    const onBehalfOf = {
      engine: this.#engine,
      rules: this.#engine.rules,
      principal: row.principal,
      purpose: undefined,
    };
    return new Labeller(onBehalfOf, this.#tool).tightening(this.#stricter);
  }

  /** A label tells of the source even where the log has been pruned. */
  async #holds(followed: boolean, label: string): Promise<boolean> {
    const holds = followed || this.#spread.isIn(await this.#engine.labels.load(label));
    this.found ||= holds;
    return holds;
  }

  /** Joins the stricter label into the one that a row names in `field`, unless that is as strict already. */
  #tightenRow(kind: keyof Tightened, key: string, field: "label" | "sent"): Promise<void> {
    const { labels } = this.#engine;
    return this.#change(kind, NO_TENANT, async (tx) => {
      const row = await tx.read<Record<"decision" | typeof field, string>>(key);
      const context = row && (await findContext(this.#engine, tx, contextOf(row.decision)));
      if (!context) return false;
      const old = { id: row[field], label: await labels.load(row[field]) };
      const label = join(old.label, this.#labelFor(context));
      if (label !== old.label) tx.write(key, { ...row, [field]: labels.save(tx, label, old) });
      return label !== old.label;
    });
  }

  async #change(kind: keyof Tightened, tenant: string, work: (tx: Transaction) => Promise<boolean>): Promise<void> {
    if (await this.#engine.journal.transact(tenant, work)) this.counts[kind]++;
  }

  async contexts(by: string): Promise<void> {
    const [engine, tool] = [this.#engine, this.#tool];
    for await (const [id, { label, principal, epoch }] of allContexts(engine)) {
      if (!(await this.#holds(this.#spread.contexts.has(id), label))) continue;
      this.counts.plans += await stopPlans(engine, `${id}.${epoch}/`);
      await this.#change("contexts", principal.tenant ?? NO_TENANT, async (tx) => {
        const context = (await findContext(engine, tx, id)) as Context;
        const stricter = this.#labelFor(context);
        if (context.row.epoch !== epoch || join(context.stored.label, stricter) === context.stored.label) return false;
        const decision = tx.event(id, "tighten", by, { tool });
        raise(engine, tx, context, stricter, { decision, tool, at: Date.now() });
        return true;
      });
    }
  }

  async rows(kind: "values" | "places"): Promise<void> {
    const [engine, spread] = [this.#engine, this.#spread];
    for await (const [key, seen] of rowsUnder<ValueRow | PlaceRow>(engine.store, kind === "values" ? VALUES : PLACES)) {
      const followed = kind === "values" ? spread.holds(seen.decision) : spread.places.has(key);
      if (!(await this.#holds(followed || ("tool" in seen && spread.isSource(seen.tool)), seen.label))) continue;
      await this.#tightenRow(kind, key, "label");
    }
  }

  /** A request shows its arguments to whoever may read its label. `carrying` are the ids of those that hold the data. */
  async requests(carrying: ReadonlySet<string>): Promise<void> {
    for await (const [key, seen] of rowsUnder<RequestRow>(this.#engine.store, REQUESTS)) {
      if (!isLive(seen) || !(await this.#holds(carrying.has(seen.id), seen.sent))) continue;
      await this.#tightenRow("requests", key, "sent");
    }
  }

  /** A field that is no longer trusted must no longer vouch. */
  async vouchers(trust: Trust): Promise<void> {
    this.counts.vouchers += await changeRows<{ trust: Trust; decision: string }>(
      this.#engine,
      VOUCHERS,
      (row) => this.#spread.reads.has(row.decision) && lowerTrust(row.trust, trust) !== row.trust,
      (tx, key, row) => tx.write(key, { ...row, trust }),
    );
  }
}

/** `source` is a tool, or the id of one read. Gives how many of each kind got a stricter label. */
export async function tighten(engine: Engine, source: string, stricter: ResolvedLabel, by: string): Promise<Tightened> {
  const { store, journal, rules } = engine;
  for (const name of [stricter.owner ?? PRINCIPAL, ...(stricter.readers ?? [])]) {
    // A mistyped group would be taken for a login, and tightening cannot be undone.
    const [id, word] = [rules.name(name), name.replace(/^group:/, "")];
    const isWord = kindOf(name) === "group" || (name !== PRINCIPAL && /^[^:@]*$/.test(name));
    if (isWord && !rules.declares(id) && !(id === name && rules.directoryOf(id)))
      throw new MayflowError("misuse", `The policy has no group "${word}". Write a login as user:${word}.`);
  }
  await journal.drain(true);
  const { spread, tool } = await spreadOf(engine, source);
  const work = new Tightening(engine, spread, tool, stricter);
  const carrying = new Set<string>();
  let positions = new Map<string, number>();
  for (let round = 0, before = ""; before !== JSON.stringify(work.counts); round++) {
    if (round === MAX_ROUNDS)
      throw new MayflowError(
        "limit",
        "Agents keep reading that source. Correct its label in the policy, and tighten again.",
      );
    before = JSON.stringify(work.counts);
    positions = new Map([...(await beginning(store)), ...positions]);
    for await (const { record } of decisionsCarrying(engine, spread, positions))
      if (record.request) carrying.add(record.request);
    await work.rows("values");
    await work.rows("places");
    await work.contexts(by);
    await work.requests(carrying);
    if (stricter.trust) await work.vouchers(stricter.trust);
  }
  if (!work.found && spread.reads.size === 0) throw unknownSource(engine, source);
  // This commit waits for the disk, and so for all those before it.
  await journal.transact(NO_TENANT, async (tx) =>
    tx.event(NO_CONTEXT, "tighten", by, { tool, ...stricter, ...work.counts }),
  );
  return work.counts;
}
