/** What an edit of a policy newly allows. A change counts as looser unless it is of a kind known to be no looser. */
import { changedKeys } from "../audit/policy-change.ts";
import { replayEngine } from "../audit/replay.ts";
import { ANYONE, atLeast, type Label, type Restriction } from "../core/label.ts";
import { mayRead, mayUse } from "../core/party.ts";
import { canonicalJson } from "../data/data.ts";
import { meaningOf } from "../kernel/admit/limit-counts.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { Labeller, type Stated, UNSTATED } from "../kernel/settle/label-rule.ts";
import { kindOf, spoken } from "../policy/names.ts";
import { branchesOf, isArgument, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract, Name, Policy, Steering, TaskRule } from "../policy/types.ts";
import { loosestLabel, ownerIn, type Part, partsIn, type Runner } from "./parts.ts";
import { everyName, NEWCOMER } from "./people.ts";
import { listOf, VERDICTS } from "./report.ts";
import { type FlowTable, flowTable, groupBy, hasOptIn, RANK } from "./table.ts";

type NoLooser<T> = { readonly [K in keyof T]?: (old: T, now: T) => boolean };

const textOf = (value: unknown): string => canonicalJson(JSON.parse(JSON.stringify(value ?? null)));
function isSubset(some: readonly unknown[] = [], all: readonly unknown[] = []): boolean {
  const texts = new Set(all.map(textOf));
  return some.every((each) => texts.has(textOf(each)));
}

const keysOf = (entries: readonly (readonly [string, unknown])[]): string[] => entries.map(([key]) => key);

function isNarrower({ within: now }: Steering, old: Steering["within"]): boolean {
  if (now?.kind === "values" && old?.kind === "values") return isSubset(now.values, old.values);
  if (now?.kind === "range" && old?.kind === "range")
    return (now.min ?? 0) >= (old.min ?? 0) && (now.max ?? Number.MAX_VALUE) <= (old.max ?? Number.MAX_VALUE);
  return !now || textOf(now) === textOf(old);
}

/** The same but for fixed readers and the other keys that `labelChanges` compares. */
const sameShape = (...rules: unknown[]): boolean =>
  new Set(
    rules.map((rule) =>
      JSON.stringify(rule, (key, value) => {
        if (["trust", "sealed", "purposes", "hide", "vouches"].includes(key) && !value?.kind) return undefined;
        const computed = key === "readers" && Array.isArray(value) && value.filter((name) => typeof name !== "string");
        return computed ? (computed.length > 0 ? computed : undefined) : value;
      }),
    ),
  ).size === 1;

/** How many of a read's calls go to the public for want of recipients: 0 for none, 1 for those with a URL, 2 for all. */
function publicCalls(contract: Contract): number {
  if (contract.effect) return sendsToThePublic(contract) ? 2 : 0;
  if (contract.recipients || contract.recalls.length > 0 || contract.kind !== "tool") return 0;
  return sendsToThePublic(contract) ? 2 : 1;
}

/** The branches of a read whose label has cases, since each of those may be public or not. */
const withEachLabel = (contract: Contract): Contract[] => {
  const { cases = [], each, fields } = contract.returns;
  return [contract, ...cases.map(({ rule }) => ({ ...contract, returns: { ...rule, each, fields } }))];
};

/** A public read is not: it sends only the arguments that it is given. */
const isAlwaysPublic = (contract: Contract): boolean => contract.effect && sendsToThePublic(contract);

/** Any other expression could leave out some of those whom an argument names, or stand in for a missing one. */
const isWholeArgument = (name: Name): boolean =>
  typeof name !== "string" && name.value.kind === "path" && name.value.path.length === 2 && isArgument(name);

function keepsRecipients(old: Contract, now: Contract): boolean {
  const added = (now.recipients ?? []).filter((name) => !isSubset([name], old.recipients));
  // A call that names nobody goes to the public, and would not if a recipient were always there.
  const mayNameNobody = !!old.recipients?.length && !old.recipients.some((name) => typeof name === "string");
  // Of an address, only the mailbox has to be vouched for or within bounds.
  const isReadOtherwise = ({ name }: Steering): boolean =>
    now.addresses.includes(name) && !old.addresses.includes(name);
  return (
    !sendsToThePublic(old) &&
    isSubset(old.recipients, now.recipients) &&
    (!mayNameNobody || added.every(isWholeArgument)) &&
    !now.steering.filter(hasOptIn).some(isReadOtherwise)
  );
}

function keepsUnknown({ known: old }: Contract, { known: now, addresses }: Contract): boolean {
  if (!old || !now) return !old;
  return isSubset(now.others, old.others) && isSubset(now.read, [...old.read, ...old.others, ...addresses]);
}

const CONTRACT: NoLooser<Contract> = {
  returns: (old, now) => sameShape(old.returns, now.returns),
  reads: (old, now) => !old.reads || sameShape(old.reads, now.reads),
  recipients: (old, now) => isAlwaysPublic(now) || keepsRecipients(old, now),
  known: (old, now) => isAlwaysPublic(now) || keepsUnknown(old, now),
  // Any expression may ask about the links.
  previews: (old, now) => isSubset(old.previews, now.previews) && !textOf(now).includes('"links"'),
  payload: (old, now) => old.payload === "all" || (now.payload !== "all" && isSubset(now.payload, old.payload)),
  steering: (old, now) =>
    [...old.steering, ...now.steering].every(({ name }) => {
      const [was, is] = [old, now].map(
        ({ steering }) => steering.find((each) => each.name === name) ?? { name, vouch: [] },
      ) as [Steering, Steering];
      const sameValue = textOf(was.value) === textOf(is.value);
      const isFreed = now.payload === "all" && !now.steering.includes(is);
      return (
        sameValue &&
        !isFreed &&
        isSubset(is.vouch, was.vouch) &&
        isNarrower(is, was.within) &&
        atLeast(is.trust ?? now.trust, was.trust ?? old.trust)
      );
    }),
  limits: (old, now) =>
    old.limits.every((was) =>
      now.limits.some(
        (is) =>
          meaningOf("", is) === meaningOf("", was) &&
          is.per === was.per &&
          (was.apart || !is.apart) &&
          is.max <= was.max,
      ),
    ),
  max: (old, now) =>
    (old.max ?? []).every(([name, most]) => now.max?.some(([each, bound]) => each === name && bound <= most)),
  trust: (old, now) => atLeast(now.trust, old.trust),
  effect: (_, now) => now.effect,
  irreversible: (_, now) => now.irreversible,
  ownersWord: (_, now) => !now.ownersWord,
  ask: (_, now) => now.ask === "nobody",
  confirm: (old) => !old.confirm,
  schema: (old) => !old.schema,
  classify: (old) => !old.classify,
  cases: (old, now) => textOf(old.cases.map(({ test }) => test)) === textOf(now.cases.map(({ test }) => test)),
  ...Object.fromEntries(
    (["when", "after", "ground", "keeps", "recalls"] as const).map((key) => [
      key,
      (old: Contract, now: Contract) => isSubset(old[key], now[key]),
    ]),
  ),
};

const TASK: NoLooser<TaskRule> = {
  tools: (old, now) => !old.tools || (!!now.tools && isSubset(now.tools, old.tools)),
  principals: (old, now) => !old.principals || (!!now.principals && isSubset(now.principals, old.principals)),
  // A pinned argument is checked neither for trust nor as a possible recipient, so a new pin may allow more too.
  pins: (old, now) => isSubset(old.pins, now.pins) && isSubset(now.pins, old.pins),
  trust: (old, now) => atLeast(old.trust, now.trust),
};

const POLICY: NoLooser<Policy> = {
  // These are compared piece by piece below.
  ...Object.fromEntries(["version", "candidate", "contracts", "tasks"].map((key) => [key, () => true])),
  // So are their members. Without its entry, a group's name may be a login's, or fall to a resolver.
  groups: (old, now) => isSubset(keysOf(old.groups), keysOf(now.groups)),
  ask: (_, now) => !now.ask,
  observe: (old, now) =>
    isSubset(now.observe?.tools, old.observe?.tools) && isSubset(now.observe?.tenants, old.observe?.tenants),
  unlisted: (_, now) => now.unlisted === "deny",
  models: (old) => !old.models,
  releases: (old, now) => isSubset(now.releases, old.releases),
  servers: (old, now) => isSubset(now.servers, old.servers),
  // Without its entry, an owner falls to a pattern's approver, or speaks for themselves.
  owners: (old, now) =>
    isSubset(
      now.owners.filter(([, ask]) => ask !== "nobody"),
      old.owners,
    ) &&
    // The first entry that matches counts.
    textOf(keysOf(now.owners).filter((owner) => keysOf(old.owners).includes(owner))) === textOf(keysOf(old.owners)),
};

const AS_WRITTEN: Readonly<Record<string, string>> = {
  limits: "limit",
  ownersWord: "owners-word",
  known: "not-recipients",
  irreversible: "effect",
  pins: "pin",
  directories: "groups",
};

const looserKeys = <T extends object>(what: string, old: T, now: T, checks: NoLooser<T>): string[] =>
  changedKeys(old, now)
    .filter((key) => !checks[key as keyof T]?.(old, now))
    .map((key) => `${what}: the change of "${AS_WRITTEN[key] ?? key}" may allow more.`);

type Runners = readonly [before: Runner, after: Runner];

/** A part's label as the policy spells it: a name from data, like a resolver's group, stands only for itself. */
function asSpelt(runner: Runner, { contract, levels }: Part): Stated {
  const labeller = new Labeller(runner, contract.key);
  const spelt = (name: Name): string => (typeof name === "string" ? name : `data:${textOf(name)}`);
  const stated = levels.reduce((around, { rule }) => {
    const owner = rule.owner || rule.readers ? spelt(ownerIn(rule)) : undefined;
    const readers = rule.readers?.map(spelt);
    return labeller.state({ ...rule, cases: undefined, resolve: undefined, owner, readers }, {}, around);
  }, UNSTATED);
  return { ...stated, label: labeller.complete(stated) };
}

/** Whether the new label keeps every rule of the old one, whatever the data and the resolvers say. */
function keepsLabel([before, after]: Runners, old: Part, now: Part): boolean {
  const [oldRules, newRules] = [old, now].map(({ levels }) => levels.map(({ rule }) => rule));
  // A resolver may leave any key to the rule beside it.
  if (oldRules?.some((rule, i) => rule.resolve && changedKeys(rule, newRules?.[i] ?? {}).some(isOwnKey))) return false;
  const [was, is] = [asSpelt(before, old), asSpelt(after, now)];
  const keeps = (first: Restriction, { owner, readers, purposes, sealed }: Restriction): boolean =>
    owner === first.owner &&
    (sealed || !first.sealed) &&
    (!first.purposes || (!!purposes && isSubset(purposes, first.purposes))) &&
    readers.every((id) => [ANYONE, ...before.rules.memberships(id)].some((each) => first.readers.includes(each)));
  return (
    atLeast(was.trust ?? "external", is.trust ?? "external") &&
    was.label.restrictions.every((first) => is.label.restrictions.some((second) => keeps(first, second)))
  );
}

const isOwnKey = (key: string): boolean => !["each", "fields", "cases", "hide"].includes(key);

/** The parts of the two must match one for one. */
function labelChanges([before, after]: Runners, old: Part[], now: Part[], people: readonly string[]): string[] {
  const purposes = [undefined, ...now.flatMap(({ levels }) => levels.flatMap(({ rule }) => rule.purposes ?? []))];
  const readable = (runner: Runner, { restrictions }: Label, id: string): boolean =>
    restrictions.every((each) => mayRead(knownParty(runner, id), each, { purpose: undefined, now: 0 }));
  const usable = ({ restrictions }: Label, purpose?: string): boolean =>
    restrictions.every((each) => mayUse(each, { purpose, now: 0 }));
  const isSealed = ({ restrictions }: Label): boolean => restrictions.some(({ sealed }) => sealed);
  return now.flatMap((part, i) => {
    const [was, is] = [loosestLabel(before, old[i] as Part, []), loosestLabel(after, part, [])];
    const what = [part.contract.key, ...part.levels.flatMap(({ key }) => key || [])].join(".");
    const gained = people.filter((id) => readable(after, is, id) && !readable(before, was, id));
    const who = gained.includes(NEWCOMER)
      ? "anyone"
      : listOf(gained.map((id) => (id === after.principal.id ? "the principal" : spoken(id))));
    const lines = [
      gained.length > 0 && `${what}: its data may now go to ${who}.`,
      !atLeast(was.trust, is.trust) && `${what}: its data is now trusted as ${is.trust}, and was ${was.trust}.`,
      purposes.some((purpose) => usable(is, purpose) && !usable(was, purpose)) &&
        `${what}: its data may now be used for more purposes.`,
      isSealed(was) && !isSealed(is) && `${what}: its data is no longer sealed.`,
    ].filter((line) => line !== false);
    return lines.length > 0 || keepsLabel([before, after], old[i] as Part, part)
      ? lines
      : [`${what}: the change of its label may allow more.`];
  });
}

function* cellChanges(old: FlowTable, now: FlowTable): Generator<string> {
  const rowOf = new Map(old.sources.flatMap((row) => row.tools.map((tool) => [tool, row])));
  const columnOf = new Map(
    old.sinks.flatMap(({ tools, to }, i) => tools.flatMap((tool) => [tool, `${tool} ${to}`]).map((key) => [key, i])),
  );
  const columns = now.sinks.flatMap(({ tools, to }, is) => {
    const oldColumn = (tool: string) => columnOf.get(`${tool} ${to}`) ?? columnOf.get(tool) ?? -1;
    return groupBy(tools, oldColumn).map((same) => ({
      sinks: `${listOf(same)} (to ${to})`,
      was: oldColumn(same[0]),
      is,
    }));
  });
  for (const { tools, cells } of now.sources) {
    for (const same of groupBy(tools, (tool) => rowOf.get(tool)?.tools[0])) {
      for (const { sinks, was, is } of columns) {
        for (const context of ["trusted", "hijacked"] as const) {
          const [before, after] = [rowOf.get(same[0])?.cells[was]?.[context], cells[is]?.[context]];
          if (!before || !after) continue;
          const side = RANK[after.verdict] > RANK[before.verdict] ? "verdict" : "best";
          if (RANK[after[side]] <= RANK[before[side]]) continue;
          const how = `${side === "best" ? "for some calls " : ""}${VERDICTS[after[side]]} (before: ${VERDICTS[before[side]]})`;
          yield `${listOf(same)} to ${sinks}, in a ${context} context: ${how}.`;
        }
      }
    }
  }
}

function* contractChanges(runners: Runners, was: Contract, is: Contract, people: string[]): Generator<string> {
  for (const [i, after] of branchesOf(is).entries()) {
    const before = branchesOf(was)[i] ?? was;
    yield* looserKeys(is.key, before, after, CONTRACT);
    const [oldCalls, newCalls] = [before, after].map((each) => withEachLabel(each).map(publicCalls));
    if (newCalls?.some((calls, j) => calls < (oldCalls?.[j] ?? 0)))
      yield `${is.key}: some arguments that counted as going to the public no longer do.`;
    for (const key of ["returns", "reads"] as const) {
      // A list's own label covers its length and the tool's errors, so it is compared too.
      const partsOf = (branch: Contract): Part[] => partsIn(branch, key, [], () => true);
      if (sameShape(before[key], after[key])) yield* labelChanges(runners, partsOf(before), partsOf(after), people);
    }
  }
}

function* ruleChanges(old: Rules, now: Rules): Generator<string> {
  const runnerOf = (rules: Rules): Runner => ({
    ...{ engine: replayEngine(rules), rules, principal: { id: "user:principal" }, purpose: undefined },
    task: { name: "", trust: "task", pins: [], cel: false },
  });
  const runners = [runnerOf(old), runnerOf(now)] as const;
  const names = [...new Set([runners[0].principal.id, ...everyName(old), ...everyName(now)])];
  const gainedBy = (id: string) =>
    now.memberships(id).filter((each) => each !== id && !old.memberships(id).includes(each));
  const joined = names.filter((id) => gainedBy(id).length > 0);
  // A group that no rule names gives its members nothing, unless a resolver or an envelope could name it.
  const rulesText = JSON.stringify({ ...now.policy, groups: [], people: [] });
  const matters = (group: string): boolean =>
    !/^(group:|tenant:\*)/.test(group) ||
    [`"${group}"`, `"kind":"${kindOf(group)}"`, '"acl":'].some((text) => rulesText.includes(text)) ||
    (!group.includes("*") && (now.policy.resolvers.length > 0 || now.policy.envelopes !== undefined));

  yield* looserKeys("The policy", old.policy, now.policy, POLICY);
  for (const id of joined)
    for (const group of gainedBy(id).filter(matters)) yield `${spoken(id)} now counts as ${spoken(group)}.`;
  for (const id of names.filter((each) => now.tenantOf(each) !== old.tenantOf(each) && !joined.includes(each)))
    yield `${spoken(id)} now has another tenant, or none, which may allow more.`;
  for (const task of now.policy.tasks) {
    const was = old.tasks.get(task.name);
    yield* was ? looserKeys(`The task ${task.name}`, was, task, TASK) : [`The task ${task.name} is new.`];
  }
  for (const tool of now.policy.contracts) {
    const was = old.contracts.get(tool.key);
    const people = was && changedKeys(was, tool).length > 0 ? names : joined;
    if (!was) yield `${tool.key} has a contract now.`;
    else if (people.length > 0) yield* contractChanges(runners, was, tool, people);
  }
  for (const was of old.policy.contracts.filter(({ key }) => !now.contracts.has(key))) {
    const { key, server, tool } = was;
    const channel = was.kind === "tool" ? undefined : now.channelFor(server, tool.slice(1));
    const namesake = now.contractFor(undefined, tool);
    if (channel) yield* contractChanges(runners, was, { ...channel, key, server }, names);
    else if (namesake && namesake.key !== old.contractFor(undefined, tool)?.key)
      yield `${tool} now means ${namesake.key}, which may allow more.`;
    if (was.kind === "tool" && now.policy.unlisted === "guard")
      yield `${key} is now judged as an unlisted tool, which may allow more.`;
  }
}

/** One sentence for each thing. Empty if the edit allows nothing new. */
export const newlyAllowed = async (old: Rules, now: Rules): Promise<string[]> => [
  ...new Set([...ruleChanges(old, now), ...cellChanges(await flowTable(old), await flowTable(now))]),
];
