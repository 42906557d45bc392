/** The log is a sink too: who may see which of its records, and how much of each. */
import { joinAll, type Restriction } from "../core/label.ts";
import { mayRead } from "../core/party.ts";
import {
  type CallOutcome,
  type DecisionRecord,
  type Engine,
  knownParty,
  type LabelId,
  type Names,
  NO_TENANT,
  namesIn,
  resolveParties,
} from "./archive.ts";
import { findRecord, type Logged } from "./log.ts";
import { labelsCarried, labelsRead } from "./search-terms.ts";

/**
 * An operator sees every tenant. An auditor sees one tenant's log, and what others did with that tenant's data. Without
 * a `tenant`, an auditor and a person see only those who have none. Without an `id`, nobody is shown a sealed name.
 */
export interface Viewer {
  readonly kind: "operator" | "auditor" | "person";
  readonly id?: string;
  readonly tenant?: string;
}

export const OPERATOR: Viewer = { kind: "operator" };

export const seesTenant = (viewer: Viewer, tenant: string): boolean =>
  viewer.kind === "operator" || (viewer.tenant ?? NO_TENANT) === tenant;

export function sees(viewer: Viewer, { entry, record }: Logged): boolean {
  if (!seesTenant(viewer, entry.tenant)) return false;
  if (viewer.kind !== "person") return true;
  return record.kind !== "outcome" && viewer.id === (record.kind === "decision" ? record.principal : record.by);
}

export async function anyOf<T>(items: readonly T[], test: (item: T) => Promise<boolean>): Promise<boolean> {
  for (const item of items) if (await test(item)) return true;
  return false;
}

/** One viewer's sight of the log, for the length of one query. */
export class Sight {
  readonly viewer: Viewer;
  /** The owner whose data the viewer follows into the logs of others. */
  readonly owner: string | undefined;
  readonly holdsOwned: (label: LabelId) => Promise<boolean>;
  readonly #engine: Engine;

  constructor(engine: Engine, viewer: Viewer) {
    this.#engine = engine;
    this.viewer = viewer;
    this.owner = viewer.kind === "auditor" && viewer.tenant ? `tenant:${viewer.tenant}` : undefined;
    this.holdsOwned = engine.labels.holding(this.owns);
  }

  owns = ({ owner }: Pick<Partial<Restriction>, "owner">): boolean => owner !== undefined && owner === this.owner;

  /** As much of a decision as the viewer may see, if any. */
  async of(logged: Logged<DecisionRecord>, outcome?: CallOutcome): Promise<Logged<DecisionRecord> | undefined> {
    const { entry } = logged;
    let { record } = logged;
    if (!sees(this.viewer, logged)) {
      const labels = [...labelsCarried(record), ...labelsRead(record, outcome)];
      if (!this.owner || !(await anyOf(labels, this.holdsOwned))) return undefined;
      // What else the call carried, and what became of that, belongs to others.
      const used = record.used?.filter(({ lifts }) => lifts.kind === "release" && this.owns(lifts));
      record = { ...record, used, failures: record.failures?.filter(this.owns), task: "", request: undefined };
    }
    if (this.viewer.kind !== "auditor" || !record.question.faults.some(({ code }) => code === "unlisted"))
      return { entry, record };
    // The names of a tool that no contract covers, and of its server, are only what a model wrote, so may be content.
    const failures = record.failures?.filter(({ code }) => code === "unlisted");
    const question = { ...record.question, recipients: [] };
    return { entry, record: { ...record, tool: "(unlisted)", failures, question, names: undefined } };
  }

  /** A record's sealed names came from its arguments, so they open only for somebody who may read all of the call's data. */
  async names({ entry, record }: Logged<DecisionRecord>, given?: CallOutcome): Promise<Names> {
    const [engine, { id, tenant }] = [this.#engine, this.viewer];
    // Two tenants may each have a user of one name.
    const isNamesake = id === record.principal && (tenant ?? NO_TENANT) !== entry.tenant;
    if (!record.names || id === undefined || isNamesake) return {};
    const outcome = given ?? record.outcome ?? (await findRecord(engine.store, record.id))?.end?.outcome;
    const { control, reads } = record.question;
    const ids = new Set([control, reads, ...labelsCarried(record), ...labelsRead(record, outcome)]);
    const label = joinAll(await Promise.all([...ids].map((each) => engine.labels.load(each))));
    const onBehalfOf = { engine, rules: engine.rules, principal: { id, tenant }, purpose: undefined, keysLabel: label };
    const known = [knownParty(onBehalfOf, id)];
    // If a directory cannot be asked, only the groups that the policy itself lists count.
    const { parties } = await resolveParties(onBehalfOf, known, label).catch(() => ({ parties: known }));
    const use = { purpose: undefined, now: Date.now() };
    const isReader = label.restrictions.every((each) => parties.some((party) => mayRead(party, each, use)));
    if (!isReader) return {};
    const names = namesIn(engine.keys, record);
    if (id === record.principal) return names;
    // Words that the principal typed may have no label. Others are shown only a private record's id, and never a phrase.
    const isPrivate = label.restrictions.some(({ source }) => source === record.tool);
    const oneWord = Object.entries(names.record ?? {}).filter(([, value]) => isPrivate && !/\s/.test(value));
    return { masked: names.masked, record: oneWord.length > 0 ? Object.fromEntries(oneWord) : undefined };
  }
}
