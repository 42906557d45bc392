/** The parts that a tool's data can have, and the loosest label that each could get, whatever the call and its result. */
import { ANYONE, BOTTOM, type Label } from "../core/label.ts";
import type { Party } from "../core/party.ts";
import { identities } from "../kernel/admit/parties.ts";
import type { OnBehalfOf } from "../kernel/resolvers.ts";
import { firstOwner, Labeller, UNSTATED } from "../kernel/settle/label-rule.ts";
import { lettersOf } from "../policy/argument-names.ts";
import { evaluate, type Scope } from "../policy/evaluate.ts";
import { kindOf, PRINCIPAL } from "../policy/names.ts";
import { isArgument, leavesOf } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { ComputedName, Contract, Expression, LabelRule, Name, TaskRule } from "../policy/types.ts";

/** Someone who runs a task. */
export interface Runner extends OnBehalfOf {
  readonly task: TaskRule;
  /** The question is about this very principal, who therefore stands for no other. */
  readonly isNamed?: boolean;
}

/** One step from a result down to a part of it. */
export interface Level {
  /** A field's name, or `0` for a list's item. The root has none. */
  readonly key?: string | 0;
  readonly rule: LabelRule;
  /** The condition of the case that `rule` is. */
  readonly test?: Expression;
}

export interface Part {
  /** The branch of the contract that yields it. */
  readonly contract: Contract;
  readonly levels: readonly Level[];
}

/** `each` also labels a map. Its keys go with its items, unless the model gets those as handles. */
const showsKeys = (each: LabelRule): boolean =>
  [each, ...(each.cases ?? []).map(({ rule }) => rule)].some(({ hide }) => hide);

/** With `path`, only what lies at that field. A step that could be an index or a map's key stands for all the fields. */
function levelsIn(rule: LabelRule, path: readonly string[], key?: string | 0): Level[][] {
  const [wanted, ...rest] = path;
  const fields = (rule.fields ?? []).filter(([name]) => wanted === undefined || lettersOf(name) === lettersOf(wanted));
  if (rule.fields && wanted !== undefined && fields.length === 0 && !/^[\p{L}_][\p{L}\w -]*$/u.test(path.join(".")))
    return levelsIn(rule, [], key);
  const unlisted = wanted !== undefined && fields.length > 0 ? [] : [path.map((key) => ({ key, rule: {} }))];
  const below = rule.each
    ? [...levelsIn(rule.each, path, 0), ...(wanted === undefined && showsKeys(rule.each) ? [[]] : [])]
    : [...unlisted, ...fields.flatMap(([name, field]) => levelsIn(field, rest, wanted ?? name))];
  return [{ rule }, ...(rule.cases ?? [])].flatMap((each) => below.map((levels) => [{ ...each, key }, ...levels]));
}

/** The parts of what one branch of a contract returns, or of what its call `reads` and sends on, such as an attachment. */
export function partsIn(contract: Contract, key: "returns" | "reads", path: readonly string[] = []): Part[] {
  const rule = contract[key];
  return (rule ? levelsIn(rule, path) : []).map((levels) => ({ contract, levels }));
}

const readsOnly = (expression: Expression, fixes: (path: readonly string[]) => boolean): boolean =>
  leavesOf(expression).every((leaf) => leaf.kind === "literal" || (leaf.kind === "path" && fixes(leaf.path)));

/** The identities that a name stands for, if the policy, the task's pins and the principal settle them. */
export function fixedIdentities(runner: Omit<Runner, "engine">, { key }: Contract, name: Name): string[] | undefined {
  if (typeof name === "string") return identities(runner, [name], {}, []);
  const pins = runner.task.pins.filter(
    (pin) => pin.key === key && readsOnly(pin.value, ([variable]) => variable === "principal"),
  );
  const isFixed = ([variable, argument]: readonly string[]): boolean =>
    variable === "principal" || (variable === "args" && pins.some((pin) => pin.argument === argument));
  if (!readsOnly(name.value, isFixed)) return undefined;
  const scope: Scope = { principal: runner.principal, purpose: runner.purpose };
  try {
    const args = Object.fromEntries(pins.map(({ argument, value }) => [argument, evaluate(value, scope)]));
    const ids = identities(runner, [name], { ...scope, args }, []);
    // One principal stands for many, so a name that is built from theirs, as `org:${principal.tenant}` is, is not settled.
    const { id, tenant } = runner.principal;
    const varies = !readsOnly(name.value, ([variable, argument]) =>
      pins.some((pin) => variable === "args" && pin.argument === argument && readsOnly(pin.value, () => false)),
    );
    const isOwn =
      ids.length > 0 ? ids.every((each) => each === id || each === `tenant:${tenant}`) : name.kind === "tenant";
    return !varies || runner.isNamed || isOwn ? ids : undefined;
  } catch {
    return undefined;
  }
}

export const recipientNames = ({ task }: Runner, { key, recipients = [] }: Contract): Name[] => [
  ...recipients,
  ...((key === "#answer" && task.audience) || []),
];

/** The names by which data of this kind could mean a party: itself, or a group that holds it. */
export const namesFor = ({ kind, acl }: ComputedName, { is }: Party): string[] =>
  is.filter((id) => !id.includes("*") && (acl || kindOf(id) === kind || (kind === "" && kindOf(id) === "user")));

/** The groups that a resolver lists, and all that hold one. */
const holders = new WeakMap<Rules, readonly string[]>();

/** Whether a resolver lists members of this group, or of some group that data of this kind could name. */
export function isListedElsewhere({ rules }: OnBehalfOf, name: Name): boolean {
  const { directories, groups } = rules.policy;
  if (!holders.has(rules)) {
    const listed = [...directories, ...groups.filter(([group]) => rules.directoriesIn(group).length > 0)];
    const names = listed.flatMap(([group]) => rules.memberships(group));
    holders.set(rules, names);
  }
  const all = holders.get(rules) as readonly string[];
  if (typeof name === "string") return all.includes(name) || rules.directoryOf(name) !== undefined;
  return all.some((group) => name.acl || kindOf(group) === name.kind);
}

/** Whether only a resolver, or an envelope, can say who may read this part. */
export const hasUnknownReaders = (onBehalfOf: OnBehalfOf, { contract, levels }: Part): boolean =>
  contract.attested ||
  levels.some(({ rule }) => rule.resolve || rule.readers?.some((name) => isListedElsewhere(onBehalfOf, name)));

export const namesFromData = (runner: Runner, { contract, levels }: Part): Name[] =>
  levels
    .flatMap(({ rule: { owner = [], readers = [] } }) => [owner, readers].flat())
    .filter((name) => !fixedIdentities(runner, contract, name));

export const ownerIn = ({ owner, readers = [] }: LabelRule): Name => owner ?? firstOwner(readers);

/** The kinds of name by which a part's data says who owns it, such as `github`. An address has the kind `""`. */
export const ownerKindsOf = ({ levels }: Part): string[] =>
  levels.map(({ rule }) => ownerIn(rule)).flatMap((name) => (typeof name === "string" ? [] : [name.kind]));

/** The principal has the most ways to let their own data go, so an owner from data is them wherever it could be. */
function loosestOwner({ rules, principal }: Runner, name: Name): string {
  if (typeof name === "string" || ["", "user"].includes(name.kind)) return PRINCIPAL;
  const ownNames = rules.memberships(principal.id).filter((each) => rules.person(each) === principal.id);
  return ownNames.some((each) => kindOf(each) === name.kind) ? PRINCIPAL : `${name.kind}:?`;
}

/** The label of a part if its data names all of `named` wherever it can, and every resolver lets everyone read. */
export function loosestLabel(runner: Runner, { contract, levels }: Part, named: readonly Party[]): Label {
  if (contract.attested) return BOTTOM;
  const labeller = new Labeller(runner, contract.key);
  const readersOf = (name: Name): string[] =>
    isListedElsewhere(runner, name)
      ? [ANYONE]
      : (fixedIdentities(runner, contract, name) ?? named.flatMap((party) => namesFor(name as ComputedName, party)));
  let stated = UNSTATED;
  for (const { rule } of levels) {
    const name = ownerIn(rule);
    const owner =
      rule.owner || rule.readers
        ? (fixedIdentities(runner, contract, name)?.[0] ?? loosestOwner(runner, name))
        : undefined;
    const fixed = { ...rule, cases: undefined, owner, readers: rule.readers?.flatMap(readersOf) };
    stated = labeller.state(rule.resolve ? { readers: [ANYONE], trust: "task" } : fixed, {}, stated);
  }
  return labeller.complete(stated);
}

/** One argument cannot widen readers by listing several, so it names only one party at a time. */
export function loosestLabels(runner: Runner, part: Part, named: readonly Party[]): Label[] {
  const fromData = namesFromData(runner, part);
  const isOneArgument = fromData.length === 1 && fromData.every(isArgument);
  return (isOneArgument ? named.map((party) => [party]) : [named]).map((each) => loosestLabel(runner, part, each));
}
