/** Gathers what `src/explain` may know of a call that was stopped. */
import { joinAll, type Label } from "../../core/label.ts";
import type { Decision } from "../../core/question.ts";
import { argumentsToOmit } from "../../explain/remedy-edits.ts";
import type { Item, Prospects, Route, Stop } from "../../explain/stop.ts";
import { unmetRules } from "../../explain/what-if.ts";
import { loadCel } from "../../policy/evaluate.ts";
import type { ReleaseRule } from "../../policy/types.ts";
import { promptKey } from "../grants/prompt.ts";
import { applies, loosen } from "../grants/releases.ts";
import { steeringValues, vouchedValues } from "../grants/vouching.ts";
import { NO_LABELS } from "../modes.ts";
import { findContext, idOfScope } from "../state/contexts.ts";
import type { Value } from "../state/handles.ts";
import { unlessFailing } from "../unfinished.ts";
import type { Examined } from "./examine.ts";
import { isKnownArgument, isKnownParty } from "./known-names.ts";
import { inspectedLabel } from "./prepare.ts";
import type { Mention } from "./recipients.ts";

function routeOf({ argument, data, link, unaccounted }: Mention): Route {
  if (unaccounted !== undefined) return { through: "unaccounted", argument: unaccounted };
  return { through: link ? "link" : data === undefined ? "policy" : "value", argument };
}

const withoutData = ({ handle, label, tool, chosen }: Value) => ({ handle, label, tool, chosen });

export function freezeStop(examined: Examined, decision: Decision): Stop {
  const { prepared, question, mentions } = examined;
  const { rules, contract, task, principal, args, pinned, scope, values, context } = prepared;
  // The arguments could not even be copied, so the call was judged without them.
  const lacksArguments = prepared.objections.some(({ code }) => code === "bad_arguments");
  const lookupFailed = contract.lookup.some(([name]) => !Object.hasOwn(scope.lookup as object, name));
  const names = [
    ...question.arguments.map(({ name }) => name),
    ...question.faults.flatMap(({ argument }) => argument ?? []),
  ];
  const recipients = [...new Set([...mentions.keys(), ...question.recipients.map(({ id }) => id)])];
  return Object.freeze({
    ...{ question, decision, rules, contract, task, principal },
    lacks: lacksArguments ? "arguments" : lookupFailed ? "lookup" : undefined,
    written: Object.keys(args).filter((name) => !pinned.includes(name)),
    declared: names.filter((name) => isKnownArgument(examined, name)),
    recipients: new Map(
      recipients.map((id) => [
        id,
        { mayBeNamed: isKnownParty(examined, id), routes: (mentions.get(id) ?? []).map(routeOf) },
      ]),
    ),
    handles: new Map([...values].map(([name, held]) => [name, held.map(withoutData)])),
    seen: context.stored.label,
    loweredBy: context.row.lowered?.tool,
  });
}

async function itemsOf({ prepared, mentions }: Examined, stop: Stop): Promise<Prospects["items"]> {
  const items = new Map<string, Item[]>();
  // An expression that failed for the decision would fail here too.
  if (stop.decision.failures.some(({ code }) => code === "unfinished")) return items;
  const named = [...mentions].flatMap(([id, how]) => how.map((mention) => ({ id, ...mention })));
  const addressing = new Set(named.flatMap(({ argument }) => argument ?? []));
  const idOf = new Map(named.map(({ data, id }) => [data, id]));
  const rules = unmetRules(stop).filter(
    ({ name, value }) => !value && (addressing.has(name) || Array.isArray(prepared.args[name])),
  );
  for (const argument of new Set([...addressing, ...rules.map(({ name }) => name)])) {
    const rule = rules.find(({ name }) => name === argument);
    const vouched = rule && (await vouchedValues(prepared, rule));
    const itemOf = (value: unknown): Item => ({
      recipient: addressing.has(argument) ? (idOf.get(value) ?? prepared.rules.person(String(value))) : undefined,
      lacksEvidence: vouched?.has(value) === false,
    });
    items.set(argument, steeringValues(prepared, argument).map(itemOf));
  }
  return items;
}

/** Only labels are consulted. Whether the content would pass a release's method must not show before it is requested. */
async function releasesOf({ prepared, question }: Examined, control: Label): Promise<Prospects["releases"]> {
  const { rules, values, origin } = prepared;
  const releases = new Map<ReleaseRule, Map<string, Label>>();
  for (const rule of values.size > 0 && origin.kind !== "tracked" ? rules.policy.releases : []) {
    if (rule.cel) await loadCel();
    const usable = [...values.values()].flat().filter((value) => applies(rule, value, prepared));
    const loosened = (label: Label): Label => loosen(rule, label, control, prepared, "", question.now);
    // Where its `to` cannot be worked out for this principal, the release itself would fail.
    unlessFailing(() => releases.set(rule, new Map(usable.map(({ handle, label }) => [handle, loosened(label)]))));
  }
  return releases;
}

/** `retry` decides the call again with some arguments left out, looking everything up anew. */
export async function freezeProspects(
  examined: Examined,
  stop: Stop,
  request: string | undefined,
  retry: (omit: readonly string[]) => Promise<Decision>,
): Promise<Prospects> {
  const { prepared, question } = examined;
  const { engine, tx, context, origin, values, delivery } = prepared;
  const told = [...values.values()]
    .flat()
    .flatMap(({ labelDependsOnSecret, label }) => (labelDependsOnSecret ? [label] : []));
  const control =
    origin.kind === "tracked"
      ? question.control
      : joinAll([question.control, inspectedLabel(prepared), examined.declared.recalled.telling, ...told]);
  // A retry is decided under the label from before the refusal.
  const omitted = control === question.control ? argumentsToOmit(stop) : [];
  const parent = context.row.conversation.startsWith("fork:") ? context.row.ancestors?.at(-1) : undefined;
  return Object.freeze({
    ...stop,
    question: { ...question, control },
    opens: delivery === "opened",
    givenLabels: "args" in origin ? origin.args : NO_LABELS,
    passesWithout: omitted.length > 0 && (await retry(omitted)).verdict === "allow" ? omitted : [],
    items: await itemsOf(examined, stop),
    releases: await releasesOf(examined, control),
    parent: parent ? (await findContext(engine, tx, idOfScope(parent)))?.stored.label : undefined,
    hasPrompts: (await tx.readAll(context.scopes.map(promptKey))).some(Boolean),
    request,
  });
}
