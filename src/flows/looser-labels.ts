/** Puts in words how an edit loosens the labels that contracts give. Whether it does is for `looser-keys.ts` to say. */
import { replayEngine } from "../audit/replay.ts";
import { atLeast, type Label } from "../core/label.ts";
import { mayRead, mayUse } from "../core/party.ts";
import { knownParty } from "../kernel/admit/parties.ts";
import { spoken } from "../policy/names.ts";
import { branchesOf } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract } from "../policy/types.ts";
import { isSame } from "./looser-keys.ts";
import { loosestLabel, type Part, partsIn, type Runner } from "./parts.ts";
import { everyName, NEWCOMER } from "./people.ts";
import { listOf } from "./report.ts";

const runnerOf = (rules: Rules): Runner => ({
  ...{ engine: replayEngine(rules), rules, principal: { id: "user:principal" }, purpose: undefined },
  task: { name: "", trust: "task", pins: [], cel: false },
});

const partsOf = (tool: Contract, key: "returns" | "reads"): Part[] =>
  branchesOf(tool).flatMap((branch) => partsIn(branch, key));

const pathOf = ({ levels }: Part): unknown[] => levels.flatMap(({ key }) => key ?? []);
const isSealed = ({ restrictions }: Label): boolean => restrictions.some(({ sealed }) => sealed);
const usable = ({ restrictions }: Label, purpose?: string): boolean =>
  restrictions.every((each) => mayUse(each, { purpose, now: 0 }));
const readable = (runner: Runner, { restrictions }: Label, id: string): boolean =>
  restrictions.every((each) => mayRead(knownParty(runner, id), each, { purpose: undefined, now: 0 }));

function* partChanges(before: Runner, old: Part, after: Runner, now: Part, people: string[]): Generator<string> {
  const [was, is] = [loosestLabel(before, old, []), loosestLabel(after, now, [])];
  const what = [now.contract.key, ...pathOf(now).filter(Boolean)].join(".");
  const gained = people.filter((id) => readable(after, is, id) && !readable(before, was, id));
  const who = listOf(gained.map((id) => (id === after.principal.id ? "the principal" : spoken(id))));
  const purposes = [undefined, ...now.levels.flatMap(({ rule }) => rule.purposes ?? [])];
  if (who) yield `${what}: its data may now go to ${gained.includes(NEWCOMER) ? "anyone" : who}.`;
  if (!atLeast(was.trust, is.trust)) yield `${what}: its data is now trusted as ${is.trust}, and was ${was.trust}.`;
  if (purposes.some((purpose) => usable(is, purpose) && !usable(was, purpose)))
    yield `${what}: its data may now be used for more purposes.`;
  if (isSealed(was) && !isSealed(is)) yield `${what}: its data is no longer sealed.`;
}

export function* labelChanges(old: Rules, now: Rules): Generator<string> {
  const [before, after] = [runnerOf(old), runnerOf(now)];
  const names = [...new Set([after.principal.id, ...everyName(old), ...everyName(now)])];
  const moved = names.filter((id) => !isSame(old.memberships(id), now.memberships(id)));
  for (const is of now.policy.contracts) {
    const was = old.contracts.get(is.key) ?? is;
    const people = isSame(was, is) ? moved : names;
    for (const key of people.length > 0 ? (["returns", "reads"] as const) : []) {
      const [oldParts, parts] = [partsOf(was, key), partsOf(is, key)];
      if (!isSame(oldParts.map(pathOf), parts.map(pathOf))) continue;
      for (const [i, part] of parts.entries()) yield* partChanges(before, oldParts[i] as Part, after, part, people);
    }
  }
}
