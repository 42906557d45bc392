/** What an edit of a policy newly allows. A change counts as looser unless it is of a kind known to be no looser. */
import { changedKeys } from "../audit/policy-change.ts";
import { atLeast, type Label } from "../core/label.ts";
import { mayRead, mayUse } from "../core/party.ts";
import { canonicalJson } from "../data/data.ts";
import { meaningOf } from "../kernel/admit/limit-counts.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { spoken } from "../policy/names.ts";
import { branchesOf, sendsToThePublic } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract, Policy, Steering, TaskRule } from "../policy/types.ts";
import { loosestLabel, type Part, partsOfResult, partsRead, type Runner } from "./parts.ts";
import { everyName, NEWCOMER } from "./people.ts";
import { engineFor } from "./prove.ts";
import { listOf, VERDICTS } from "./report.ts";
import { type FlowTable, flowTable, groupBy, RANK } from "./table.ts";

type NoLooser<T> = { readonly [K in keyof T]?: (old: T, now: T) => boolean };

const textOf = (value: unknown): string => canonicalJson(JSON.parse(JSON.stringify(value ?? null)));
function isSubset(some: readonly unknown[] = [], all: readonly unknown[] = []): boolean {
  const texts = new Set(all.map(textOf));
  return some.every((each) => texts.has(textOf(each)));
}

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

const CONTRACT: NoLooser<Contract> = {
  returns: (old, now) => sameShape(old.returns, now.returns),
  reads: (old, now) => !old.reads || sameShape(old.reads, now.reads),
  recipients: (old, now) =>
    sendsToThePublic(now) || (!sendsToThePublic(old) && isSubset(old.recipients, now.recipients)),
  known: (old, now) =>
    sendsToThePublic(now) || !old.known || (!!now.known && isSubset(now.known.others, old.known.others)),
  payload: (old, now) => old.payload === "all" || (now.payload !== "all" && isSubset(now.payload, old.payload)),
  steering: (old, now) =>
    [...old.steering, ...now.steering].every(({ name }) => {
      const [was, is] = [old, now].map(
        ({ steering }) => steering.find((each) => each.name === name) ?? { name, vouch: [] },
      ) as [Steering, Steering];
      const sameValue = !was.value || textOf(was.value) === textOf(is.value);
      return (
        sameValue &&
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
    (["when", "after", "ground", "previews", "keeps", "recalls"] as const).map((key) => [
      key,
      (old: Contract, now: Contract) => isSubset(old[key], now[key]),
    ]),
  ),
};

const TASK: NoLooser<TaskRule> = {
  tools: (old, now) => !old.tools || (!!now.tools && isSubset(now.tools, old.tools)),
  principals: (old, now) => !old.principals || (!!now.principals && isSubset(now.principals, old.principals)),
  pins: (old, now) => isSubset(old.pins, now.pins),
  trust: (old, now) => atLeast(old.trust, now.trust),
};

const POLICY: NoLooser<Policy> = {
  // These are compared piece by piece below.
  ...Object.fromEntries(
    ["version", "candidate", "contracts", "tasks", "groups", "people"].map((key) => [key, () => true]),
  ),
  ask: (_, now) => !now.ask,
  observe: (old, now) =>
    isSubset(now.observe?.tools, old.observe?.tools) && isSubset(now.observe?.tenants, old.observe?.tenants),
  unlisted: (_, now) => now.unlisted === "deny",
  models: (old) => !old.models,
  releases: (old, now) => isSubset(now.releases, old.releases),
  servers: (old, now) => isSubset(now.servers, old.servers),
  owners: (old, now) =>
    isSubset(
      now.owners.filter(([, ask]) => ask !== "nobody"),
      old.owners,
    ) && old.owners.every(([owner, ask]) => ask !== "nobody" || now.owners.some(([each]) => each === owner)),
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

/** The parts of the two must match one for one. */
function labelChanges(
  [before, after]: readonly [Runner, Runner],
  old: Part[],
  now: Part[],
  people: readonly string[],
): string[] {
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
    return [
      gained.length > 0 && `${what}: its data may now go to ${who}.`,
      !atLeast(was.trust, is.trust) && `${what}: its data is now trusted as ${is.trust}, and was ${was.trust}.`,
      purposes.some((purpose) => usable(is, purpose) && !usable(was, purpose)) &&
        `${what}: its data may now be used for more purposes.`,
      isSealed(was) && !isSealed(is) && `${what}: its data is no longer sealed.`,
    ].filter((line) => line !== false);
  });
}

function cellChanges(old: FlowTable, now: FlowTable): string[] {
  const rowOf = new Map(old.sources.flatMap(({ tools }, i) => tools.map((tool) => [tool, i])));
  const columnOf = new Map(
    old.sinks.flatMap(({ tools, to }, i) =>
      tools.flatMap((tool) => [
        [tool, i],
        [`${tool} ${to}`, i],
      ]),
    ),
  );
  const columns = now.sinks.flatMap(({ tools, to }, i) => {
    const oldColumn = (tool: string) => columnOf.get(`${tool} ${to}`) ?? columnOf.get(tool);
    return groupBy(tools, oldColumn).map((same) => ({
      sinks: `${listOf(same)} (to ${to})`,
      was: oldColumn(same[0]),
      is: i,
    }));
  });
  return now.sources.flatMap(({ tools, cells }) =>
    groupBy(tools, (tool) => rowOf.get(tool)).flatMap((same) =>
      columns.flatMap(({ sinks, was, is }) =>
        (["trusted", "hijacked"] as const).flatMap((context) => {
          const [before, after] = [
            old.sources[rowOf.get(same[0]) ?? -1]?.cells[was ?? -1]?.[context],
            cells[is]?.[context],
          ];
          const side = (["verdict", "best"] as const).find(
            (each) => before && after && RANK[after[each]] > RANK[before[each]],
          );
          if (!side || !before || !after) return [];
          const how = `${side === "best" ? "for some calls " : ""}${VERDICTS[after[side]]} (before: ${VERDICTS[before[side]]})`;
          return [`${listOf(same)} to ${sinks}, in a ${context} context: ${how}.`];
        }),
      ),
    ),
  );
}

/** One sentence for each thing. Empty if the edit allows nothing new. */
export async function newlyAllowed(old: Rules, now: Rules): Promise<string[]> {
  const runnerOf = async (rules: Rules): Promise<Runner> => ({
    ...{ engine: await engineFor(rules), rules, principal: { id: "user:principal" }, purpose: undefined },
    task: { name: "", trust: "task", pins: [], cel: false },
  });
  const runners = [await runnerOf(old), await runnerOf(now)] as const;
  const names = [...new Set([runners[0].principal.id, ...everyName(old), ...everyName(now)])];
  const groupsOf = (rules: Rules, id: string) => rules.memberships(id).filter((each) => each !== id);
  const joined = names.flatMap((id) => {
    const gained = groupsOf(now, id).filter((each) => !groupsOf(old, id).includes(each));
    return gained.length > 0 ? [{ id, gained }] : [];
  });
  // A group that no rule names gives its members nothing.
  const rulesText = JSON.stringify({ ...now.policy, groups: [], people: [] });
  const lines = [
    ...looserKeys("The policy", old.policy, now.policy, POLICY),
    ...joined.flatMap(({ id, gained }) =>
      gained
        .filter((each) =>
          /^(tenant|group):/.test(each)
            ? rulesText.includes(`"${each}"`) ||
              rulesText.includes(`"kind":"${each.split(":")[0]}"`) ||
              rulesText.includes('"acl":')
            : true,
        )
        .map((group) => `${spoken(id)} now counts as ${spoken(group)}.`),
    ),
    ...now.policy.tasks.flatMap((task) => {
      const was = old.tasks.get(task.name);
      return was ? looserKeys(`The task ${task.name}`, was, task, TASK) : [`The task ${task.name} is new.`];
    }),
  ];
  for (const tool of now.policy.contracts) {
    const was = old.contracts.get(tool.key);
    if (!was) lines.push(`${tool.key} has a contract now.`);
    else if (changedKeys(was, tool).length + joined.length > 0) {
      const people = changedKeys(was, tool).length > 0 ? names : joined.map(({ id }) => id);
      for (const [i, branch] of branchesOf(tool).entries()) {
        const [before, after] = [branchesOf(was)[i] ?? was, branch];
        lines.push(...looserKeys(tool.key, before, after, CONTRACT));
        const [oldBranch, newBranch] = [
          { ...before, cases: [] },
          { ...after, cases: [] },
        ];
        if (sameShape(before.returns, after.returns))
          lines.push(...labelChanges(runners, partsOfResult(oldBranch), partsOfResult(newBranch), people));
        if (sameShape(before.reads, after.reads))
          lines.push(...labelChanges(runners, partsRead(oldBranch), partsRead(newBranch), people));
      }
    }
  }
  if (now.policy.unlisted === "guard")
    lines.push(
      ...old.policy.contracts
        .filter(({ key }) => !now.contracts.has(key))
        .map(({ key }) => `${key} is now judged as an unlisted tool, which may allow more.`),
    );
  return [...new Set([...lines, ...cellChanges(await flowTable(old), await flowTable(now))])];
}
