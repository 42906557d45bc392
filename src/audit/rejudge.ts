/**
 * Puts a recorded question as another policy would have put it. A record holds no content, so some facts can only be
 * bounded: the verdict is known if the best case and the worst agree on it.
 */
import { decide, outgoing } from "../core/decide.ts";
import { ANYONE, BOTTOM } from "../core/label.ts";
import type { Party } from "../core/party.ts";
import type { Argument, Fault, Grant, Question, Verdict } from "../core/question.ts";
import { branchesOf } from "../policy/rule-shape.ts";
import type { Contract } from "../policy/types.ts";
import {
  authoritiesFor,
  carrierOf,
  type DecisionRecord,
  knownParty,
  type OnBehalfOf,
  type Prepared,
  taskRule,
} from "./archive.ts";
import { changedKeys, contractOf, LABELLING, type PolicyChange } from "./policy-change.ts";
import { type Bound, type Carried, relabel } from "./relabel.ts";

export interface Case {
  /** Under the new policy. */
  readonly onBehalfOf: OnBehalfOf;
  readonly change: PolicyChange;
  readonly record: DecisionRecord;
  readonly question: Question;
  /** The sources that the new policy labels otherwise, and whose data the call may carry. */
  readonly carried: readonly Carried[];
  /** The new policy's names, by the digest that stands for them in a refused call's record. */
  readonly masks: ReadonlyMap<string, string>;
}

/** Each key whose rules read content or history, with the fault that it gives. */
const CONDITIONS = {
  when: "when",
  after: "after",
  limits: "limit",
  ground: "ungrounded",
  schema: "bad_arguments",
} as const;
const STEERING = ["payload", "steering", "trust", "irreversible"];

/** A change to any other key of a contract could change who receives the call, or what it reads. */
const UNDERSTOOD = new Set([...LABELLING, ...STEERING, ...Object.keys(CONDITIONS), "ownersWord", "ask", "confirm"]);

function partiesOf(
  { onBehalfOf, change, masks, carried, record }: Case,
  parties: readonly Party[],
  bound: Bound,
): Party[] {
  const { before, after } = change;
  // A record holds only the memberships that its own labels needed.
  if (!change.regroups && carried.length === 0 && !change.sources.has(record.tool)) return [...parties];
  const listed = before.policy.directories.length + after.policy.directories.length > 0;
  const unmasked = (name: string): string => masks.get(name.split(":#")[1] ?? "") ?? name;
  return parties.map((party) => {
    if (party.id === ANYONE) return party;
    // What a resolver would now say of its members is not in the record.
    if (listed && bound === "best") return { ...party, cleared: {} };
    const own = knownParty(onBehalfOf, unmasked(party.id));
    const patterns = own.id.includes(":#") ? party.is.map(unmasked).filter((name) => name.includes("*")) : [];
    return { ...party, is: [...own.is, ...patterns.flatMap((name) => after.memberships(name))], members: undefined };
  });
}

function recipientsOf(given: Case, contract: Contract, bound: Bound): Party[] {
  const { onBehalfOf, change, question } = given;
  const people = partiesOf(
    given,
    question.recipients.filter(({ cleared }) => !cleared),
    bound,
  );
  const old = question.recipients.find(({ cleared }) => cleared);
  const server = contract.server ?? old?.server;
  if (server !== undefined) return [...people, ...[carrierOf(onBehalfOf, server) ?? []].flat()];
  if (contract.key !== "#model") return people;
  if (old)
    return [
      ...people,
      { ...old, cleared: change.after.modelClearance(old.id.slice("model:".length), onBehalfOf.principal.id) },
    ];
  // A model that was cleared for everything is not named in the record.
  return change.keys.has("models") && bound === "worst" ? [...people, { id: "model:", is: [] }] : people;
}

function argumentsOf(
  { change, record, onBehalfOf }: Case,
  question: Question,
  contract: Contract,
  bound: Bound,
): Argument[] {
  const { payload, steering, trust, effect } = contract;
  const old = contractOf(change.before, record.tool) as Contract;
  const needs = (name: string): Argument["needs"] => {
    const rule = steering.find((each) => each.name === name);
    return effect && (rule || (payload !== "all" && !payload.includes(name))) ? (rule?.trust ?? trust) : undefined;
  };
  const names = [...steering.map(({ name }) => name), ...(payload === "all" ? [] : payload)];
  const masks = new Map(names.map((name) => [`#${onBehalfOf.engine.keys.digest(name).slice(0, 8)}`, name]));
  const recorded = question.arguments.map((each) => {
    const name = masks.get(each.name) ?? each.name;
    return { ...each, name, needs: needs(name) };
  });
  // An argument that did not steer is not in the record, so the call may or may not have had it.
  const unrecorded = [
    ...(old.payload === "all" ? ["#"] : old.payload),
    ...steering.flatMap((each) => (each.value ? [each.name] : [])),
  ];
  const absent = bound === "worst" ? unrecorded.filter((name) => !recorded.some((each) => each.name === name)) : [];
  return [...recorded, ...absent.map((name) => ({ name, label: BOTTOM, needs: needs(name) }))];
}

function faultsOf(given: Case, contract: Contract, bound: Bound): Fault[] {
  const { change, record, question } = given;
  let faults = question.faults.filter(({ code }) => code !== "not_granted");
  for (const key of change.inContract(contract.key)) {
    const code = CONDITIONS[key as keyof typeof CONDITIONS];
    if (!code) continue;
    const remains = [contract[key as keyof typeof CONDITIONS] ?? []].flat().length > 0;
    // The server's own schema gives the same fault as the policy's.
    if (code !== "bad_arguments" || bound === "best") faults = faults.filter((each) => each.code !== code);
    if (remains && bound === "worst") faults.push({ check: "conditions", code });
  }
  const task = taskRule(change.after, record.task);
  const [me] = partiesOf(given, question.receivers, bound);
  const isMember = !task.principals || me?.cleared || task.principals.some((name) => me?.is.includes(name));
  const sameTask = !change.keys.has("tasks") && !change.regroups;
  const granted = sameTask
    ? !question.faults.some(({ code }) => code === "not_granted")
    : (contract.kind !== "tool" || change.after.grants(task, contract.key)) &&
      (isMember || (bound === "best" && change.after.policy.directories.length > 0));
  return granted ? faults : [...faults, { check: "operation", code: "not_granted" }];
}

const isPersonal = ({ evidence }: Grant): boolean =>
  evidence.some(({ kind }) => kind === "approval" || kind === "standing");

/** The policy's own grants are looked for only after a failure, so a record says nothing of those that were not needed. */
function policyGrants({ change, record, question }: Case, contract: Contract, bound: Bound): Grant[] {
  const changed = change.inContract(contract.key).some((key) => key === "steering" || key === "ownersWord");
  const recorded = changed ? [] : question.grants.filter((grant) => !isPersonal(grant));
  if (bound === "worst") return recorded;
  const failures = changed ? [] : (record.failures ?? []);
  const grant = (lifts: Grant["lifts"], argument?: string): Grant => ({
    authority: "",
    lifts,
    scope: { argument },
    evidence: [],
  });
  const untried = contract.steering.filter(
    ({ name, vouch, within, value }) =>
      (vouch.length > 0 || within || value) && !failures.some((each) => each.argument === name),
  );
  const mayWord = contract.ownersWord && !failures.some(({ owner }) => owner === record.principal);
  return [
    ...recorded,
    ...untried.map(({ name }) => grant({ kind: "endorsement" }, name)),
    ...(mayWord ? [grant({ kind: "release", owner: record.principal })] : []),
  ];
}

function verdictAt(given: Case, contract: Contract, branch: Contract, bound: Bound): Verdict {
  const { onBehalfOf, change, record } = given;
  const changed = change.inContract(contract.key);
  const labelled = relabel(onBehalfOf, change, { ...given, tool: record.tool }, bound);
  const plain: Question = {
    ...labelled,
    ...(changed.some((key) => STEERING.includes(key)) && {
      arguments: argumentsOf(given, labelled, contract, bound),
      controlNeeds: contract.irreversible ? contract.trust : undefined,
    }),
    ...(changed.includes("confirm") && { confirm: contract.confirm ? true : undefined }),
    purpose: onBehalfOf.purpose,
    recipients: recipientsOf(given, contract, bound),
    receivers: partiesOf(given, labelled.receivers, bound),
    faults: faultsOf(given, contract, bound),
    grants: policyGrants(given, branch, bound),
  };
  if (decide(plain).verdict === "allow") return "allow";
  const authorities = authoritiesFor({ ...onBehalfOf, contract: branch } as Prepared, outgoing(labelled));
  const question = { ...plain, authorities };
  const { verdict } = decide(question);
  if (verdict !== "ask") return verdict;
  // People are taken to answer as they did.
  return decide({ ...question, grants: [...question.grants, ...given.question.grants.filter(isPersonal)] }).verdict;
}

/** The verdict under the new policy, or why the record cannot tell it. */
export function rejudge(given: Case): { verdict: Verdict } | { unknown: string } {
  const { change, record, carried } = given;
  const { before, after } = change;
  const [old, now] = [contractOf(before, record.tool), contractOf(after, record.tool)];
  if (!now && after.policy.unlisted === "deny") return { verdict: "deny" };
  if (!old !== !now || (!now && change.keys.has("unlisted")))
    return { unknown: "it has another contract, which would read its arguments" };
  const contract = now ?? (after.contracts.get("#unlisted") as Contract);
  const changed = change.inContract(contract.key);
  const task = after.tasks.get(record.task);
  const inTask = task && change.keys.has("tasks") ? changedKeys(taskRule(before, record.task), task) : [];
  const unclear = [
    ...changed.filter((key) => !UNDERSTOOD.has(key)),
    ...inTask.filter((key) => key === "pins" || key === "audience" || key === "trust"),
  ];
  if (unclear.length > 0) return { unknown: `the change of ${unclear.join(", ")} would need its arguments` };
  // The record does not say which of a contract's cases applied.
  const verdicts = branchesOf(contract).flatMap((branch) => [
    verdictAt(given, contract, branch, "best"),
    verdictAt(given, contract, branch, "worst"),
  ]);
  if (new Set(verdicts).size === 1) return { verdict: verdicts[0] as Verdict };
  const causes = [...changed, ...carried.map(({ source }) => `the label of ${source}`)];
  return {
    unknown: `it hangs on content, history or a look-up${causes.length > 0 ? `, after the change of ${causes.join(", ")}` : ""}`,
  };
}
