/** The steps that would get a refused call through, cheapest first. Each is found by deciding the call with that step taken. */
import { atLeast, BOTTOM, covers, joinAll, type Label } from "../core/label.ts";
import type { Decision } from "../core/question.ts";
import type { Examined } from "../kernel/admit/examine.ts";
import { promptKey } from "../kernel/grants/prompt.ts";
import { applies, loosen } from "../kernel/grants/releases.ts";
import type { RequestRow } from "../kernel/grants/requests.ts";
import { findContext } from "../kernel/state/contexts.ts";
import type { Value } from "../kernel/state/handles.ts";
import type { Remedy } from "../kernel/types.ts";
import { loadCel } from "../policy/evaluate.ts";
import { spoken } from "../policy/names.ts";
import type { ReleaseRule } from "../policy/types.ts";
import { editsFor, type Retry, withoutHandles } from "./remedy-edits.ts";
import {
  afterRefusal,
  argumentNames,
  passes,
  unmetRules,
  withEndorsed,
  withHandles,
  withoutFaults,
  withoutRecipients,
} from "./what-if.ts";
import { toolName } from "./wording.ts";

/** How many of a call's handles are each tried alone. */
const TRIED_ALONE = 20;

function* earlierCalls({ prepared, question }: Examined): Generator<Remedy> {
  const { rules, task, contract } = prepared;
  const tools = question.faults.flatMap(({ code, rule }) => (code === "after" && rule ? [rule] : []));
  if (tools.length === 0 || !tools.every((key) => rules.grants(task, key))) return;
  if (!passes(withoutFaults(question, ["after"]))) return;
  const same = contract.after.some(({ key }) => key) ? ", for the same key as this call" : "";
  yield { kind: "after", tools, text: `Call ${tools.join(" and ")} first${same}. Then call it again.` };
}

/** Only labels are consulted. Whether the content would pass a release's method must not show before it is requested. */
function releaseOf(examined: Examined, rule: ReleaseRule, held: readonly Value[]): Remedy | undefined {
  const { prepared, question } = examined;
  const { rules, delivery } = prepared;
  const own = rules.contracts.get(`#release:${rule.name}`);
  const askable = own?.ask !== "nobody" && (own?.ask ?? rules.policy.ask) !== undefined;
  const isTrusted = ({ chosen }: Value): boolean =>
    atLeast(chosen, "verified") && atLeast(question.control.trust, "verified");
  const usable = held.filter((value) => applies(rule, value, prepared) && (askable || isTrusted(value)));
  const works = (values: readonly Value[]): boolean => {
    const chosen = new Set(values.map(({ handle }) => handle));
    const output = (label: Label): Label => loosen(rule, label, question.control, prepared, "", question.now);
    const changed = withHandles(examined, ({ handle, label }) => (chosen.has(handle) ? output(label) : label));
    return passes(
      delivery === "opened" ? { ...changed, result: output(joinAll(values.map(({ label }) => label))) } : changed,
    );
  };
  const together = rule.method.kind === "aggregate";
  const alone = together ? [] : usable.slice(0, TRIED_ALONE).map((value) => [value]);
  const enough = usable.length > 0 ? [...alone, usable].find(works) : undefined;
  if (!enough) return undefined;

  const handles = enough.map(({ handle }) => handle);
  const listed = handles.length > 5 ? `the ${handles.length} handles that it applies to` : handles.join(", ");
  const several = handles.length > 1;
  const what = !several ? listed : together ? `${listed}, in one list` : `each of ${listed}`;
  const agreed = own?.confirm || !enough.every(isTrusted) ? " A person must agree to it." : "";
  const text = `Request the release "${rule.name}" of ${what}, and use the handle that it gives instead.${agreed}`;
  return { kind: "release", release: rule.name, values: together && several ? [handles] : handles, text };
}

async function* releases(examined: Examined): AsyncGenerator<Remedy> {
  const { rules, values, contract, origin } = examined.prepared;
  if (values.size === 0 || contract.tool.startsWith("#release:") || origin.kind === "tracked") return;
  const held = [...new Map([...values.values()].flat().map((value) => [value.handle, value])).values()];
  for (const rule of rules.policy.releases) {
    if (rule.cel) await loadCel();
    let remedy: Remedy | undefined;
    try {
      remedy = releaseOf(examined, rule, held);
    } catch {
      // Its `to` cannot be worked out for this principal, so the release itself would fail.
    }
    if (remedy) yield remedy;
  }
}

/** Another context, which has not seen what stands in the way. A handle or a plan's label would not carry over. */
async function* elsewhere({ prepared, question }: Examined): AsyncGenerator<Remedy> {
  const { engine, tx, context, control, values } = prepared;
  if (covers(BOTTOM, control) || !covers(context.stored.label, control) || values.size > 0) return;
  if (!passes({ ...question, control: BOTTOM })) return;
  const [parentId] = context.row.ancestors?.at(-1)?.split(".") ?? [];
  const parent = parentId && context.row.conversation.startsWith("fork:") && (await findContext(engine, tx, parentId));
  if (parent && passes({ ...question, control: parent.stored.label })) {
    const text =
      "End this fork with its result hidden. The parent, or a new fork without those reads, can make the call.";
    yield { kind: "fork", text };
  } else {
    const text =
      "A person can start a new conversation (mayflow reset, then a new chat), and have this call made before those reads.";
    yield { kind: "fresh", text };
  }
}

function approval({ id }: RequestRow, { needs }: Decision): Remedy {
  const people = needs.map(({ authority: { by, count, others } }) => {
    const who = count > 1 ? `${count} people in ${spoken(by.id)}` : spoken(by.id);
    return others ? `${who} (not the principal)` : who;
  });
  const who = [...new Set(people)].join(" and ");
  const text = `Ask ${who} to approve request ${id} (mayflow approvals), then resume it or make the same call again.`;
  return { kind: "ask", request: id, text };
}

/** The principal's own message vouches for a value and, under `owners-word`, also lets their data go there. */
async function* naming(examined: Examined, decision: Decision): AsyncGenerator<Remedy> {
  const { prepared, question, mentions } = examined;
  const { contract, principal, task, tx, context } = prepared;
  const rules = unmetRules(examined, decision).filter(
    ({ vouch, trust = contract.trust }) => vouch.includes("prompt") && atLeast(task.trust, trust),
  );
  const unread = decision.failures.filter(({ code }) => code === "not_a_reader");
  const theirs = unread.every(({ restriction }) => restriction?.owner === principal.id && !restriction.sealed);
  const ids = new Set(contract.ownersWord && theirs ? unread.map(({ recipient }) => recipient) : []);
  const named = [...ids].flatMap((id) => (id === "anyone" ? [{}] : (mentions.get(id ?? "") ?? [{}])));
  if (rules.length + ids.size === 0 || named.some((mention) => !("data" in mention))) return;
  if (!atLeast(task.trust, "verified") || !passes(withEndorsed(withoutRecipients(question, ids), rules))) return;
  // A host that passes on no prompts, as a gateway does not, would never hear the answer.
  if (!(await tx.readAll(context.scopes.map(promptKey))).some(Boolean)) return;
  const names = rules.map(({ name }) => name);
  const what = [names.length > 0 && `the value of ${argumentNames(examined, names)}`, ids.size > 0 && "each recipient"];
  const text = `Ask the person to write ${what.filter(Boolean).join(", and ")} in a message of their own.`;
  yield { kind: "name", text };
}

function* policyEdits({ prepared, question }: Examined, { failures }: Decision): Generator<Remedy> {
  const { contract, rules, session } = prepared;
  const { server, tool, key } = contract;
  const edit = (text: string): Remedy => ({ kind: "policy", text });
  if (!rules.contracts.has(key) && !tool.startsWith("#")) {
    const entry = `tools: { ${tool}: ... }`;
    const nested = server === undefined ? entry : `servers: { ${server}: { ${entry} } }`;
    yield edit(`The operator can add the missing entry to the policy: "${nested}".`);
  } else if (failures.some(({ code }) => code === "not_granted") && passes(withoutFaults(question, ["not_granted"]))) {
    yield edit(`The operator can grant it, under "tools" and "principals" of the task "${session.task}".`);
  }
  const guessed = failures
    .map(({ restriction }) => restriction?.source)
    .find((source) => source && source !== key && !source.includes("#") && !rules.contracts.has(source));
  if (guessed)
    yield edit(
      `${toolName(guessed)} has no entry in the policy, so what it gave counts as private. The operator can add one.`,
    );
  const carrier = question.recipients.find((each) => each.server);
  if (carrier && passes(withoutRecipients(question, new Set([carrier.id]))))
    yield edit(`The operator can clear the server for this data: "servers: { ${carrier.server}: { cleared: ... } }".`);
}

export async function remediesFor(
  refused: Examined,
  decision: Decision,
  request: RequestRow | undefined,
  retry: Retry,
): Promise<Remedy[]> {
  const examined = afterRefusal(refused);
  const remedies = [...(await editsFor(examined, decision, retry)), ...earlierCalls(examined)];
  for await (const remedy of releases(examined)) remedies.push(remedy);
  if (request) remedies.push(approval(request, decision));
  for await (const remedy of naming(examined, decision)) remedies.push(remedy);
  // Leaving the data out costs nothing, but may defeat the call's purpose, so it comes after the steps that keep it.
  remedies.push(...[withoutHandles(examined) ?? []].flat());
  for await (const remedy of elsewhere(examined)) remedies.push(remedy);
  return [...remedies, ...policyEdits(examined, decision)];
}
