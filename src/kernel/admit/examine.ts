/** The second half of `admit`: looks up the facts about a prepared call, and puts them as a question for `decide`. */

import { BOTTOM, covers, join, joinAll, type Label } from "../../core/label.ts";
import { mayReceive } from "../../core/party.ts";
import type { Argument, Question } from "../../core/question.ts";
import { isBeingSent } from "../state/sends.ts";
import { failedUnder, orUnfinished, unfinished } from "../unfinished.ts";
import { type Declared, declaredFor } from "./declared.ts";
import { checkGrounding } from "./grounding.ts";
import { type Counters, checkConditions } from "./history.ts";
import { among, knownParty, type Parties, resolveParties } from "./parties.ts";
import { inspectedLabel, knownTo, type Prepared } from "./prepare.ts";
import { audienceOf, carrierFor, type Mention, mentionsOf } from "./recipients.ts";

export interface Examined {
  readonly prepared: Prepared;
  readonly declared: Declared;
  readonly question: Question;
  readonly mentions: ReadonlyMap<string, readonly Mention[]>;
  readonly expanded: Parties["expanded"];
  /** The label of the arguments' handles and tracked values, which a result may echo. */
  readonly argumentsLabel: Label;
  /** The whole result is to be given as a handle. */
  readonly hide: boolean;
  /** What joins the context as soon as the call is admitted. */
  readonly labelKnownBeforeCall: Label;
  readonly counters: Counters;
}

function argumentsOf(prepared: Prepared): Argument[] {
  const { contract, args, labels, pinned } = prepared;
  const found: Argument[] = [];
  // A tracked label may belong to no argument that is there: to leave one out is a choice too.
  for (const name of new Set([...Object.keys(args), ...labels.keys()])) {
    const rule = contract.steering.find((each) => each.name === name && !each.value);
    const steers = contract.effect && (rule || (contract.payload !== "all" && !contract.payload.includes(name)));
    const needs = steers ? (rule?.trust ?? contract.trust) : undefined;
    found.push({ name, label: labels.get(name) ?? BOTTOM, needs, pinned: pinned.includes(name) || undefined });
  }
  for (const { name, value, trust = contract.trust } of contract.steering) {
    if (value) found.push({ name, label: inspectedLabel(prepared), needs: trust });
  }
  return found;
}

/** Whether the task grants this tool, and to this principal. Channels need no grant. */
async function isGranted(prepared: Prepared): Promise<boolean> {
  const { task, contract } = prepared;
  if (task.tools && contract.kind === "tool" && !prepared.rules.grants(task, contract.key)) return false;
  return !task.principals || (await among(prepared, [prepared.principal.id], task.principals)).size > 0;
}

/** Who receives the call and who its result, with all that is needed to judge them against those labels. */
async function partiesTo(
  prepared: Prepared,
  named: Iterable<string>,
  sent: Label,
  result: Label,
): Promise<[recipients: Parties, receivers: Parties]> {
  const { session, principal, task, faults } = prepared;
  const known = (ids: Iterable<string>): Parties => ({ parties: [...ids].map((id) => knownParty(prepared, id)) });
  let [recipients, receivers] = [known(named), known([principal.id, ...audienceOf(prepared, session, task)])];
  try {
    if (!(await isGranted(prepared))) faults.unshift({ check: "operation", code: "not_granted" });
    recipients = await resolveParties(prepared, recipients.parties, sent);
    receivers = await resolveParties(prepared, receivers.parties, result);
  } catch (error) {
    faults.push(unfinished("readers", error, failedUnder('"groups"')));
  }
  return [recipients, receivers];
}

/** The host, or the policy for this tool or tenant, wants a record of what would be stopped, and nothing stopped. */
export const isOnlyObserved = ({ engine, rules, contract, principal }: Prepared): boolean =>
  engine.host.observe === true || rules.onlyObserves(contract.key, principal.tenant);

/** Its host waits for the verdict before it runs the tool. */
const isYetToRun = ({ origin }: Prepared): boolean => ["context", "turn", "tracked"].includes(origin.kind);

/** An effect that reads places, and whose host will say when it has ended. */
export const isSend = ({ prepared, declared }: Examined): boolean =>
  prepared.contract.effect && declared.recalls.length > 0 && isYetToRun(prepared) && prepared.delivery !== "unchecked";

export async function examine(prepared: Prepared): Promise<Examined> {
  const { contract, context, origin, delivery, control, faults, purpose } = prepared;
  const now = Date.now();
  const argumentsLabel = joinAll(prepared.labels.values());
  const declared = await declaredFor(prepared);
  const { reads } = declared;
  const mentions =
    orUnfinished(faults, "readers", failedUnder('"recipients"'), () => mentionsOf(prepared)) ?? new Map();
  const isSeenAnyway = delivery === "opened" || delivery === "unchecked";
  const result = isSeenAnyway ? join(declared.result, argumentsLabel) : declared.result;
  const sent = join(join(control, argumentsLabel), reads);
  const [{ parties, expanded }, { parties: receivers }] = await partiesTo(prepared, mentions.keys(), sent, result);
  if (declared.keeps.length > 0 && isYetToRun(prepared) && (await isBeingSent(prepared, declared.keeps, sent)))
    faults.push({ check: "readers", code: "in_use" });
  const counters = await checkConditions(prepared);
  if (contract.ground.length > 0) await checkGrounding(prepared, knownTo(prepared));

  // A server may echo its arguments' handles. And what could not go to the audience is hidden rather than refused.
  const policyHides = (): boolean =>
    declared.hide ||
    !covers(context.stored.label, argumentsLabel) ||
    (receivers.length > 1 && !mayReceive(receivers, result, { purpose, now }));
  // Merely observing, the policy hides nothing. The host's own code still gets the handle that it asks for.
  const hide = isOnlyObserved(prepared)
    ? delivery === "hidden" && origin.kind !== "tracked"
    : delivery === "hidden" || (!isSeenAnyway && policyHides());

  const carrier = carrierFor(prepared);
  const question: Question = {
    purpose,
    now,
    control,
    controlNeeds: contract.irreversible ? contract.trust : undefined,
    arguments: argumentsOf(prepared),
    reads,
    recipients: carrier ? [...parties, carrier] : parties,
    result,
    receivers: isSeenAnyway ? receivers : receivers.slice(0, 1),
    confirm: contract.confirm ? true : undefined,
    faults,
    grants: [],
  };
  const labelKnownBeforeCall = hide ? BOTTOM : result;
  return { prepared, declared, question, mentions, expanded, argumentsLabel, hide, labelKnownBeforeCall, counters };
}
