/** Which decisions a query asks for: the clues that narrow it in the index, and the test that each record must pass. */
import { outgoing } from "../core/decide.ts";
import { MayflowError } from "../core/errors.ts";
import { label, type Restriction } from "../core/label.ts";
import { mayReceive } from "../core/party.ts";
import type { Verdict } from "../core/question.ts";
import { kindOf } from "../policy/names.ts";
import type { CallOutcome, DecisionRecord, Engine } from "./archive.ts";
import { findRecord, hasRun, type Logged, type Positions, questionOf } from "./log.ts";
import { type Clue, term, type Wanted } from "./narrow.ts";
import { traceRecord } from "./record-trace.ts";
import { labelsCarried, labelsRead, loosely, recipientsOf, usedApproval } from "./search-terms.ts";
import { ruleText } from "./summary.ts";
import { anyOf, Sight, seesTenant, type Viewer } from "./viewer.ts";

export interface Filter {
  readonly verdict?: Verdict;
  /** Asked about, or denied. */
  readonly refused?: boolean;
  /** Allowed, or only observed. */
  readonly ran?: boolean;
  /** It passed only by an approval or a release. */
  readonly granted?: boolean;
  /** A contract's key, or a tool's name on any server. */
  readonly tool?: string;
  readonly principal?: string;
  readonly recipient?: string;
  /** Any part of the tool's, the principal's or a recipient's name. */
  readonly text?: string;
  /** The principal's tenant. */
  readonly tenant?: string;
  /** The call read or carried data of this owner, from this tool, or from the record that a read's argument named. */
  readonly owner?: string;
  readonly source?: string;
  readonly record?: string;
  /** The `text` of a rule that it failed, as `interruptions` gives it. */
  readonly rule?: string;
  /** The start of a context's id. */
  readonly context?: string;
  readonly effect?: boolean;
  readonly since?: number;
  readonly until?: number;
  /** The whole text of one argument of a call that sends. */
  readonly message?: string;
}

export type Found = Logged<DecisionRecord> & { readonly outcome?: CallOutcome };

export interface Search {
  readonly sight: Sight;
  wantedIn(tenant: string): Wanted | undefined;
  /** The decision as the viewer sees it, if it matches. A read may match only at its outcome, which has its label. */
  match(logged: Logged): Promise<Found | undefined>;
}

interface Condition {
  readonly clue?: Clue;
  test(record: DecisionRecord, found: Found): boolean | Promise<boolean>;
}

export const isTool = (key: string, name: string): boolean =>
  [key, key.replace("#", "")].some((each) => each === name || each.endsWith(`/${name}`));

/** Copying a message out of a mail client changes its line ends, and the space around it. */
function spellings(message: string): string[] {
  const unix = message.replaceAll("\r\n", "\n").trim();
  return [message, ...[unix, `${unix}\n`].flatMap((each) => [each, each.replaceAll("\n", "\r\n")])];
}

/** A name may be typed as `tenant:acme`, `tenant acme` or just `acme`. Older records may have one of its aliases. */
function nameTest({ rules }: Engine, typed: string): { spelt: string[]; is(id: string): boolean } {
  const given = typed === "the public" ? "anyone" : typed.replace(/^([a-z-]+) (?=\S+$)/, "$1:");
  const [id, bare] = [rules.name(given), kindOf(given) ? undefined : loosely(given)];
  const names = rules.policy.people.find((aliases) => aliases.includes(id)) ?? [id];
  return { spelt: [...names, given].map(loosely), is: (each) => names.includes(each) || loosely(each) === bare };
}

function callConditions(engine: Engine, viewer: Viewer, filter: Filter): Condition[] {
  const { verdict, refused, ran, rule, tool, principal, recipient, text, context, effect, message } = filter;
  const all: Condition[] = [];
  // The index knows nothing of a call from its outcome, so outcomes stay in, for the search by data.
  const add = (texts: readonly string[], test: Condition["test"]): number =>
    all.push({ clue: { texts: [...texts, ...(effect ? [] : [term("outcome")])] }, test });
  // A search that answers yes or no would let an auditor guess a short secret.
  const mayGuess = viewer.kind !== "auditor";
  if (verdict) add([term(verdict)], (record) => record.verdict === verdict);
  if (refused || rule) add([term("ask"), term("deny")], (record) => record.verdict !== "allow");
  if (refused === false) add([term("allow")], (record) => record.verdict === "allow");
  if (rule) all.push({ test: ({ failures = [] }) => failures.some((each) => ruleText(each) === rule) });
  if (effect) add([term("effect")], (record) => record.effect);
  if (effect === false) all.push({ test: (record) => !record.effect });
  if (ran !== undefined) all.push({ test: (record) => hasRun(record) === ran });
  if (context) add([`\ncontext ${context}`], ({ id }) => id.startsWith(context));
  if (tool) add([tool === "(unlisted)" ? term("deny") : `${loosely(tool)}\t`], (record) => isTool(record.tool, tool));
  if (principal) {
    const { spelt, is } = nameTest(engine, principal);
    add(
      spelt.map((each) => term(`by ${each}`)),
      (record) => is(record.principal),
    );
  }
  if (recipient) {
    const { spelt, is } = nameTest(engine, recipient);
    const copied = /#([0-9a-f]{6,16})\)?$/.exec(recipient)?.[1];
    const masked = copied ?? (mayGuess ? engine.keys.digest(engine.rules.name(recipient)).slice(0, 16) : "none");
    add([...spelt.map((each) => term(`to ${each}`)), `\nto ${masked}`], (record) =>
      recipientsOf(record).some((id) => is(id) || id.includes(`:#${masked}`)),
    );
  }
  if (text) {
    const part = loosely(text.replace(/^the public$/, "anyone").replace(/^unnamed /, ""));
    add([part], (record) =>
      [record.tool, record.principal, ...recipientsOf(record)].some((name) => loosely(name).includes(part)),
    );
  }
  if (message !== undefined) {
    if (!mayGuess)
      throw new MayflowError(
        "forbidden",
        "An auditor cannot search by content. Ask an operator for the decision's id.",
      );
    const digests = spellings(message).map((each) => engine.keys.digest(each));
    add(
      digests.map((each) => term(`text ${each.slice(0, 8)}`)),
      ({ texts }) => digests.some((each) => texts?.includes(each)),
    );
  }
  return all;
}

/** Whether it passed by an approval, or a recipient could be sent some data only because its owner had released it. */
async function isGranted({ labels }: Engine, record: DecisionRecord): Promise<boolean> {
  if (record.verdict !== "allow") return false;
  if (usedApproval(record)) return true;
  const question = await questionOf(labels, record);
  const unreleased = outgoing(question).restrictions.flatMap(({ released, ...rest }) => (released ? [rest] : []));
  return !mayReceive(question.recipients, label("task", unreleased), question);
}

function dataConditions(engine: Engine, sight: Sight, { owner, source, granted, effect }: Filter): Condition[] {
  const all: Condition[] = [];
  if (owner || source) {
    const name = owner ? nameTest(engine, owner) : undefined;
    const isWanted = (each: Restriction): boolean =>
      (!name || name.is(each.owner)) && (!source || isTool(each.source, source));
    // In another tenant's log, a match on somebody else's data would tell of that data.
    const [holds, holdsOwn] = [
      engine.labels.holding(isWanted),
      engine.labels.holding((each) => isWanted(each) && sight.owns(each)),
    ];
    const texts = name?.spelt.map((each) => term(`owner ${each}`)) ?? [`${loosely(source ?? "")}\t`];
    all.push({
      clue: { texts, label: holds },
      test: (record, { entry, outcome }) =>
        anyOf(
          [...labelsCarried(record), ...(effect ? [] : labelsRead(record, outcome))],
          seesTenant(sight.viewer, entry.tenant) ? holds : holdsOwn,
        ),
    });
  }
  if (granted !== undefined) {
    const clue = { texts: [term("granted")], label: engine.labels.holding(({ released }) => released !== undefined) };
    all.push({
      clue: granted ? clue : undefined,
      test: async (record) => (await isGranted(engine, record)) === granted,
    });
  }
  return all;
}

export async function searchFor(engine: Engine, viewer: Viewer, filter: Filter, heads: Positions): Promise<Search> {
  const { tenant, since, until } = filter;
  const sight = new Sight(engine, viewer);
  const conditions = [...callConditions(engine, viewer, filter), ...dataConditions(engine, sight, filter)];
  if (filter.record) conditions.push(await traceRecord(engine, sight, filter.record, heads));
  const isByData = !filter.effect && !!(filter.owner || filter.source);
  const byData = conditions.flatMap(({ clue }) => clue ?? []);
  const byCall = byData.map((clue) => ({ ...clue, texts: clue.texts.filter((each) => each !== term("outcome")) }));
  const owned = { texts: [term(`owner ${loosely(sight.owner ?? "")}`)], label: sight.holdsOwned };

  async function passing(logged: Logged<DecisionRecord>, outcome?: CallOutcome): Promise<Found | undefined> {
    const { entry, record } = logged;
    if (record.at < (since ?? 0) || record.at >= (until ?? Infinity) || (tenant && entry.tenant !== tenant)) return;
    const shown = await sight.of(logged, outcome);
    const found = shown && { ...shown, outcome };
    for (const { test } of conditions) if (!found || !(await test(found.record, found))) return undefined;
    return found;
  }

  return {
    sight,
    wantedIn(log) {
      if (!seesTenant(viewer, log)) return { clues: [...byData, owned], since, until };
      const clues = isByData ? byData : byCall;
      return clues.length > 0 || since !== undefined || until !== undefined ? { clues, since, until } : undefined;
    },
    async match({ entry, record }) {
      if (record.kind === "decision") return passing({ entry, record });
      const mayMatch = isByData || (sight.owner && !seesTenant(viewer, entry.tenant));
      if (record.kind === "event" || !mayMatch || record.outcome.status === "chunk") return undefined;
      const call = (await findRecord(engine.store, record.decision)) as Logged<DecisionRecord> | undefined;
      return call && !(await passing(call)) ? passing(call, record.outcome) : undefined;
    },
  };
}
