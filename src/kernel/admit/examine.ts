/** The second half of `admit`: looks up the facts about a prepared call, and puts them as a question for `decide`. */

import { BOTTOM, covers, join, joinAll, type Label, label } from "../../core/label.ts";
import { mayReceive, type Party } from "../../core/party.ts";
import type { Argument, Check, Question } from "../../core/question.ts";
import { certainTrust, readsResult } from "../../policy/rule-shape.ts";
import { Labeller, UNSTATED } from "../settle/label-rule.ts";
import type { Stored } from "../state/label-store.ts";
import { placesOf, recall } from "../state/places.ts";
import { holdsTyped } from "../state/shared-state.ts";
import { typedBy } from "../state/typed-words.ts";
import { Unfinished } from "../unfinished.ts";
import { checkGrounding } from "./grounding.ts";
import { type Conditions, checkConditions } from "./history.ts";
import { among, knownParty, type Parties, resolveParties } from "./parties.ts";
import { inspectedLabel, type Prepared } from "./prepare.ts";
import { audienceOf, carrierFor, type Mention, mentionsOf } from "./recipients.ts";

export interface Examined {
  readonly prepared: Prepared;
  readonly question: Question;
  readonly mentions: ReadonlyMap<string, readonly Mention[]>;
  readonly expanded: Parties["expanded"];
  readonly labeller: Labeller;
  /** The label of the arguments' handles and tracked values, which a result may echo. */
  readonly argumentsLabel: Label;
  /** The whole result is to be given as a handle. */
  readonly hide: boolean;
  /** What joins the context as soon as the call is admitted. */
  readonly labelKnownBeforeCall: Label;
  readonly keeps: readonly string[];
  readonly recalls: readonly string[];
  /** The keys of the rows that `recalls` found. */
  readonly recalled?: readonly string[];
  /** The stored labels that the question's may have come from. */
  readonly relatedLabels: readonly Stored[];
  /** The decisions that the call's data comes from, other than through the context. */
  readonly inputs: readonly string[];
  readonly counters: Conditions["counters"];
}

/** The arguments could not even be copied, so the call was judged without them. */
export const hasNoArguments = ({ prepared }: Examined): boolean =>
  prepared.objections.some(({ code }) => code === "bad_arguments");

function unfinished({ faults }: Prepared, check: Check, what: string, error: unknown): void {
  faults.push({
    check,
    code: "unfinished",
    rule: error instanceof Unfinished ? error.message : `an expression under "${what}" failed`,
  });
}

function argumentsOf(prepared: Prepared): Argument[] {
  const { contract, args, labels, pinned } = prepared;
  const found: Argument[] = [];
  for (const name of Object.keys(args)) {
    const rule = contract.steering.find((each) => each.name === name && !each.value);
    const steers = contract.effect && (rule || (contract.payload !== "all" && !contract.payload.includes(name)));
    const needs = steers ? (rule?.trust ?? contract.trust) : undefined;
    found.push({ name, label: labels.get(name) ?? BOTTOM, needs, pinned: pinned.includes(name) || undefined });
  }
  for (const { name, value, trust = contract.trust } of contract.steering) {
    if (value) found.push({ name, label: inspectedLabel(prepared), needs: trust });
  }
  // A tracked label may belong to no argument that is there, as when a secret decided to leave one out.
  for (const [name, tracked] of labels) if (!Object.hasOwn(args, name)) found.push({ name, label: tracked });
  return found;
}

/** Whether the task grants this tool, and to this principal. Channels need no grant. */
async function isGranted(prepared: Prepared): Promise<boolean> {
  const { task, contract } = prepared;
  if (task.tools && contract.kind === "tool" && !prepared.rules.grants(task, contract.key)) return false;
  return !task.principals || (await among(prepared, [prepared.principal.id], task.principals)).size > 0;
}

/** What the contract declares before the call: the label of what it reads, and as much of its result's as is known. */
function declared(
  { contract, scope, origin, delivery }: Prepared,
  labeller: Labeller,
): { reads: Label; result: Label; hide?: boolean } {
  const { returns } = contract;
  const reads = contract.reads ? labeller.worst(contract.reads, scope, UNSTATED) : BOTTOM;
  if (delivery === "unchecked") return { reads, result: labeller.worst(returns, scope, UNSTATED) };
  if (contract.attested) return { reads, result: BOTTOM, hide: returns.hide };
  if (readsResult(returns)) return { reads, result: label(certainTrust(returns)), hide: returns.hide };
  const stated = labeller.state(returns, scope, UNSTATED);
  const result = returns.each || returns.fields ? stated.label : labeller.complete(stated);
  return {
    reads,
    result: origin.kind === "tracked" ? result : join(result, label(certainTrust(returns))),
    hide: stated.hide,
  };
}

/** A provider that is cleared for one of the principal's groups is cleared for their words too. */
function sendsTypedWords(prepared: Prepared): Promise<boolean> | false {
  const { contract, rules, principal } = prepared;
  if (contract.key === "#log") return holdsTyped(prepared);
  const provider = contract.key === "#model" ? carrierFor(prepared)?.cleared : undefined;
  if (!provider) return false;
  const isCleared = provider.only?.some((owner) => rules.memberships(principal.id).includes(owner));
  return !isCleared && holdsTyped(prepared);
}

export async function examine(prepared: Prepared): Promise<Examined> {
  const { engine, session, contract, scope, origin, delivery, control, faults, task } = prepared;
  const use = { purpose: session.purpose, now: Date.now() };
  const labeller = new Labeller(prepared, contract.key);
  const argumentsLabel = joinAll(prepared.labels.values());
  const inputs = [...prepared.values.values()].flat().map(({ decision }) => decision);

  const found = await labeller.batched(() => {
    try {
      return declared(prepared, labeller);
    } catch (error) {
      return { error };
    }
  });
  if ("error" in found) unfinished(prepared, "readers", contract.reads ? "reads" : "returns", found.error);
  let {
    reads,
    result,
    hide = false,
  } = "error" in found ? { reads: contract.reads ? labeller.nobody() : BOTTOM, result: labeller.nobody() } : found;

  let [keeps, recalls]: [string[], string[]] = [[], []];
  let mentions = new Map<string, Mention[]>();
  try {
    [keeps, recalls] = [placesOf(contract.keeps, scope), placesOf(contract.recalls, scope)];
    mentions = mentionsOf(prepared);
  } catch (error) {
    unfinished(
      prepared,
      "readers",
      contract.keeps.length + contract.recalls.length > 0 ? 'recipients", "keeps" or "recalls' : "recipients",
      error,
    );
  }
  let recalled: string[] | undefined;
  let relatedLabels = [prepared.context.stored];
  if (recalls.length > 0) {
    const stored = await recall(prepared, recalls);
    if (stored.keys.length > 0) recalled = stored.keys;
    relatedLabels = relatedLabels.concat(stored.parts);
    inputs.push(...stored.decisions);
    if (contract.effect) reads = join(stored.label, reads);
    if (!contract.returns.status) result = join(stored.label, result);
  }
  if (await sendsTypedWords(prepared)) reads = join(reads, typedBy(session.principal.id));
  // A server may echo its arguments, so the result of a call with handles stays hidden too, unless the model sees it anyway.
  const visible = delivery === "opened" || delivery === "unchecked";
  if (visible) result = join(result, argumentsLabel);
  hide = !visible && (hide || delivery === "hidden" || !covers(prepared.context.stored.label, argumentsLabel));

  const sent = join(join(control, argumentsLabel), reads);
  const me = knownParty(prepared, session.principal.id);
  let recipients: readonly Party[] = [...mentions.keys()].map((id) => knownParty(prepared, id));
  let receivers: readonly Party[] = [me, ...audienceOf(prepared, session, task).map((id) => knownParty(prepared, id))];
  let expanded: Parties["expanded"];
  try {
    if ((task.tools || task.principals) && !(await isGranted(prepared)))
      faults.unshift({ check: "operation", code: "not_granted" });
    if (prepared.rules.policy.directories.length > 0) {
      ({ parties: recipients, expanded } = await resolveParties(prepared, recipients, sent));
      receivers = (await resolveParties(prepared, receivers, result)).parties;
    }
  } catch (error) {
    unfinished(prepared, "readers", "groups", error);
  }
  if (!visible && receivers.length > 1) {
    // What could not go to the audience is kept out of the context rather than refused.
    hide ||= !mayReceive(receivers, result, use);
    receivers = receivers.slice(0, 1);
  }

  let counters: Conditions["counters"] = [];
  if (contract.max || contract.when.length + contract.after.length + contract.limits.length > 0) {
    const conditions = await checkConditions(prepared, contract, scope);
    faults.push(...conditions.faults);
    counters = conditions.counters;
  }
  if (contract.ground.length > 0) {
    faults.push(...(await checkGrounding(prepared, contract, prepared.args, join(control, inspectedLabel(prepared)))));
  }

  const carrier = carrierFor(prepared);
  const question: Question = {
    purpose: use.purpose,
    now: use.now,
    control,
    controlNeeds: contract.irreversible ? contract.trust : undefined,
    arguments: argumentsOf(prepared),
    reads,
    recipients: carrier ? [...recipients, carrier] : recipients,
    result,
    receivers,
    confirm: contract.confirm ? true : undefined,
    faults,
    grants: [],
  };
  // Merely observing, the policy hides nothing. The host's own code still gets the handle that it asks for.
  if (engine.host.observe || prepared.rules.onlyObserves(contract.key, session.principal.tenant))
    hide &&= delivery === "hidden" && origin.kind !== "tracked";
  const labelKnownBeforeCall = hide ? BOTTOM : result;
  return {
    prepared,
    question,
    mentions,
    expanded,
    labeller,
    argumentsLabel,
    hide,
    labelKnownBeforeCall,
    keeps,
    recalls,
    recalled,
    relatedLabels,
    inputs,
    counters,
  };
}
