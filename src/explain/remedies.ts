/**
 * The steps that would get a refused call through, cheapest first. Each is found by deciding the call with that step
 * taken. None may coach a way round a control: a model does as it is told.
 */
import { isOwnersToLift } from "../core/endorse.ts";
import { atLeast, BOTTOM, covers, joinAll } from "../core/label.ts";
import { spoken } from "../policy/names.ts";
import type { ReleaseRule } from "../policy/types.ts";
import { releaseSummary } from "./release-summary.ts";
import { editsFor, withoutHandles } from "./remedy-edits.ts";
import type { HeldHandle, Prospects, Stop } from "./stop.ts";
import type { Remedy } from "./types.ts";
import { passes, unmetRules, withEndorsed, withHandles, withoutFaults, withoutRecipients } from "./what-if.ts";
import { argumentNames, blockingReads, forTheSame, toolName } from "./wording.ts";

/** How many of a call's handles are each tried alone. */
const TRIED_ALONE = 20;

/** Somebody from outside, who runs no command of ours. */
const isCustomer = ({ principal, task }: Stop): boolean =>
  principal.tenant !== undefined || task.trust !== "task" || task.audience !== undefined;

/** A command is named only to the person whose own policy this is. */
function command(stop: Stop, text: string): string {
  const { principal: own } = stop.rules.policy;
  return own && stop.rules.name(own) === stop.principal.id && !isCustomer(stop) ? ` (${text})` : "";
}

function earlierCalls(stop: Stop): Remedy | undefined {
  const { question, rules, task } = stop;
  const tools = question.faults.flatMap(({ code, rule }) => (code === "after" && rule ? [rule] : []));
  if (tools.length === 0 || !tools.every((key) => rules.grants(task, key))) return undefined;
  if (!passes(withoutFaults(question, ["after"]))) return undefined;
  const [names, same] = [tools.join(" and "), forTheSame(stop, tools)];
  // An effect that nobody confirms would record a step, such as a clearance, whether or not it was taken.
  const isHarmless = (key: string): boolean => !rules.contracts.get(key)?.effect || !!rules.contracts.get(key)?.confirm;
  const text = tools.every(isHarmless)
    ? `Call ${names} first${same}. Then make this call again.`
    : `If ${names} has only just succeeded, make this call again. Otherwise tell the person that it has to wait for ${names}${same}. Only they can say whether that step is due: never take it just to get this call through.`;
  return { kind: "after", tools, text };
}

function waiting({ question }: Stop): Remedy | undefined {
  if (!question.faults.some(({ code }) => code === "in_use")) return undefined;
  return passes(withoutFaults(question, ["in_use"]))
    ? { kind: "wait", text: "Make this call again once the other has ended, or store it somewhere else." }
    : undefined;
}

function releaseOf(stop: Prospects, rule: ReleaseRule): Remedy | undefined {
  const { rules, question, handles, contract, opens } = stop;
  const outputs = stop.releases.get(rule);
  if (!outputs || contract.kind === "release") return undefined;
  const own = rules.contracts.get(`#release:${rule.name}`);
  const askable = own?.ask !== "nobody" && (own?.ask ?? rules.policy.ask) !== undefined;
  const isTrusted = ({ chosen }: HeldHandle): boolean =>
    atLeast(chosen, "verified") && atLeast(question.control.trust, "verified");
  const held = new Map([...handles.values()].flat().map((each) => [each.handle, each]));
  const usable = [...held.values()].filter((each) => outputs.has(each.handle) && (askable || isTrusted(each)));
  const works = (values: readonly HeldHandle[]): boolean => {
    const released = new Map(values.map(({ handle, label }) => [handle, outputs.get(handle) ?? label]));
    const changed = withHandles(stop, ({ handle, label }) => released.get(handle) ?? label);
    return passes(opens ? { ...changed, result: joinAll(released.values()) } : changed);
  };
  const together = rule.method.kind === "aggregate";
  const alone = together ? [] : usable.slice(0, TRIED_ALONE).map((value) => [value]);
  const enough = usable.length > 0 ? [...alone, usable].find(works) : undefined;
  if (!enough) return undefined;

  const ids = enough.map(({ handle }) => handle);
  const listed = ids.length > 5 ? `the ${ids.length} handles that it applies to` : ids.join(", ");
  const several = ids.length > 1;
  const what = !several ? listed : together ? `${listed}, in one list` : `each of ${listed}`;
  const agreed = own?.confirm || !enough.every(isTrusted) ? " A person must agree to it." : "";
  const text = `Request the release "${rule.name}" of ${what}, and use the handle that it gives instead. It gives ${releaseSummary(rule)}.${agreed}`;
  return { kind: "release", release: rule.name, values: together && several ? [ids] : ids, text };
}

/** Another context, which has not seen what stands in the way. A handle or a plan's label would not carry over. */
function elsewhere(stop: Prospects): Remedy | undefined {
  const { question, seen, handles, parent, contract } = stop;
  if (covers(BOTTOM, question.control) || !covers(seen, question.control) || handles.size > 0) return undefined;
  if (!passes({ ...question, control: BOTTOM })) return undefined;
  const reads = blockingReads(stop);
  // No conversation is without its prompt, and a call cannot be grounded in what was never read.
  const needed = ["#prompt", ...contract.ground.flatMap(({ sources }) => sources)];
  if (reads.some((source) => needed.includes(source))) return undefined;
  const unless = `Only if the call needs nothing from ${reads.map(toolName).join(" or ") || "what was read here"}:`;
  if (parent && passes({ ...question, control: parent }))
    return {
      kind: "fork",
      text: `${unless} end this fork. The call can then be made outside it, or in a new fork that does not read that.`,
    };
  return {
    kind: "fresh",
    text: `${unless} the person can ask for it in a new conversation${command(stop, "mayflow reset, then a new chat")}.`,
  };
}

function approval(stop: Prospects): Remedy | undefined {
  const { request, decision } = stop;
  if (!request) return undefined;
  const people = decision.needs.map(({ authority: { by } }) => {
    // One group may be needed for several reasons, and the strictest then stands for all.
    const same = decision.needs.map(({ authority }) => authority).filter((each) => each.by.id === by.id);
    const [count, others] = [Math.max(...same.map((each) => each.count)), same.some((each) => each.others)];
    const who = count > 1 ? `${count} people in ${spoken(by.id)}` : spoken(by.id);
    return others ? `${who} (other than the user)` : who;
  });
  const who = [...new Set(people)].join(" and ");
  const text = `Ask ${who} to approve request ${request}${command(stop, "mayflow approvals")}. Once they have, resume it or make the same call again.`;
  return { kind: "ask", request, text };
}

/** The principal's own message vouches for a value and, under `owners-word`, also lets their data go there. */
function naming(stop: Prospects): Remedy | undefined {
  const { question, decision, recipients, contract, principal, task, hasPrompts } = stop;
  const rules = unmetRules(stop).filter(
    ({ vouch, trust = contract.trust }) => vouch.includes("prompt") && atLeast(task.trust, trust),
  );
  const unread = decision.failures.filter(({ code }) => code === "not_a_reader");
  const isTheirs = contract.ownersWord && unread.every((failure) => isOwnersToLift(failure, principal.id));
  const ids = new Set(isTheirs ? unread.map(({ recipient = "" }) => recipient) : []);
  const canBeNamed = (id: string): boolean => {
    const routes = recipients.get(id)?.routes ?? [];
    return (
      id !== "anyone" && routes.length > 0 && routes.every(({ through }) => through === "value" || through === "link")
    );
  };
  // A host that passes on no prompts, as a gateway does not, would never hear the answer.
  if (!hasPrompts || rules.length + ids.size === 0 || ![...ids].every(canBeNamed)) return undefined;
  if (!atLeast(task.trust, "verified") || !passes(withEndorsed(withoutRecipients(question, ids), rules)))
    return undefined;
  const names = rules.map(({ name }) => name);
  const what = [names.length > 0 && `the value of ${argumentNames(stop, names)}`, ids.size > 0 && "each recipient"];
  return {
    kind: "name",
    text: `Ask the person to write ${what.filter(Boolean).join(", and ")} in a message of their own.`,
  };
}

function* policyEdits({ question, decision: { failures }, contract, rules, task }: Stop): Generator<Remedy> {
  const { server, tool, key, kind } = contract;
  const edit = (text: string): Remedy => ({ kind: "policy", text });
  if (!rules.contracts.has(key) && kind === "tool") {
    const entry = `tools: { ${tool}: ... }`;
    const nested = server === undefined ? entry : `servers: { ${server}: { ${entry} } }`;
    yield edit(`The operator can add the missing entry to the policy: "${nested}".`);
  } else if (failures.some(({ code }) => code === "not_granted") && passes(withoutFaults(question, ["not_granted"]))) {
    yield edit(`The operator can allow it in the policy, under "tools" and "principals" of the task "${task.name}".`);
  }
  const guessed = failures
    .map(({ restriction }) => restriction?.source)
    .find((source) => source && source !== key && !source.includes("#") && !rules.contracts.has(source));
  if (guessed)
    yield edit(
      `${toolName(guessed)} has no entry in the policy, so what it gave counts as private. The operator can add one.`,
    );
  if (failures.some(({ restriction }) => restriction?.source === "#prompt"))
    yield edit('The operator can say in the policy who may read a prompt: "prompt: { readers: ... }".');
  const carrier = question.recipients.find((each) => each.server);
  if (carrier && passes(withoutRecipients(question, new Set([carrier.id]))))
    yield edit(
      `The operator can clear the server to receive this data: "servers: { ${carrier.server}: { cleared: ... } }".`,
    );
}

export const remediesFor = (stop: Prospects): Remedy[] =>
  [
    ...editsFor(stop),
    earlierCalls(stop),
    waiting(stop),
    ...stop.rules.policy.releases.map((rule) => releaseOf(stop, rule)),
    approval(stop),
    naming(stop),
    // Leaving the data out costs nothing, but may defeat the call's purpose, so it comes after the steps that keep it.
    withoutHandles(stop),
    elsewhere(stop),
    ...policyEdits(stop),
  ].filter((remedy) => remedy !== undefined);
