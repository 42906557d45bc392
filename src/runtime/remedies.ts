/** The steps that would get a refused call through, cheapest first. Each is found by deciding the call with that step taken. */
import { decide } from "../core/decide.ts";
import { BOTTOM, covers, joinAll, type Label } from "../core/label.ts";
import type { Decision, Grant, Question } from "../core/question.ts";
import { spoken } from "../policy/names.ts";
import type { Examined } from "./examine.ts";
import { promptKey } from "./prompt.ts";
import { applies, loosen } from "./releases.ts";
import type { RequestRow } from "./requests.ts";
import type { Remedy } from "./types.ts";
import { argumentName, toolName } from "./wording.ts";

/** Decides the call again with some arguments left out, looking everything up anew. */
export type Retry = (omit: readonly string[]) => Promise<Decision>;

const passes = (question: Question): boolean => decide(question).verdict === "allow";

function withLabels(question: Question, labelOf: (name: string) => Label | undefined): Question {
  return {
    ...question,
    arguments: question.arguments.map((each) => ({ ...each, label: labelOf(each.name) ?? each.label })),
  };
}

function withEndorsed(question: Question, names: readonly string[]): Question {
  const grants = names.map(
    (argument): Grant => ({ authority: "", lifts: { kind: "endorsement" }, scope: { argument }, evidence: [] }),
  );
  return { ...question, grants: [...question.grants, ...grants] };
}

function withoutFaults(question: Question, codes: readonly string[]): Question {
  return { ...question, faults: question.faults.filter(({ code }) => !codes.includes(code)) };
}

async function* omissions(examined: Examined, retry: Retry): AsyncGenerator<Remedy> {
  const { prepared, question } = examined;
  const { task, contract, values, pinned, args } = prepared;
  const names = (list: readonly string[]): string => list.map((name) => argumentName(examined, name)).join(" and ");
  const supplied = task.pins.filter(
    ({ key, argument }) => key === contract.key && argument in args && !pinned.includes(argument),
  );
  const pins = supplied.map(({ argument }) => argument);
  if (pins.length > 0 && (await retry(pins)).verdict === "allow") {
    yield { kind: "omit", arguments: pins, text: `Call it again without ${names(pins)}, which the task fills in.` };
  }
  const held = [...values.keys()];
  if (held.length === 0 || contract.tool.startsWith("#release:") || prepared.lens.reveal) return;
  const enough = [...held.map((name) => [name]), held].find((list) =>
    passes(withLabels(question, (name) => (list.includes(name) ? BOTTOM : undefined))),
  );
  if (enough) yield { kind: "omit", arguments: enough, text: `Call it again with no handle in ${names(enough)}.` };
}

function* corrections(examined: Examined, { failures }: Decision): Generator<Remedy> {
  const { prepared, question, mentions } = examined;
  const { contract } = prepared;
  const refused = new Set(failures.map(({ recipient }) => recipient));
  const ids = [...mentions.keys()];
  const droppable = ids.filter((id) => refused.has(id) && mentions.get(id)?.every(({ data }) => data !== undefined));
  const remain = ids.some((id) => !refused.has(id) && mentions.get(id)?.some(({ link }) => !link));
  if (
    remain &&
    droppable.length > 0 &&
    passes({ ...question, recipients: question.recipients.filter(({ id }) => !droppable.includes(id)) })
  ) {
    const positions = droppable.map((id) => ids.indexOf(id) + 1);
    const links = droppable.every((id) => mentions.get(id)?.every(({ link }) => link));
    yield {
      kind: "recipients",
      positions,
      text: `Call it again without ${links ? "the links" : `recipient ${positions.join(", ")}`}.`,
    };
  }

  const steered = contract.steering.filter(({ name }) =>
    failures.some(({ code, argument }) => code === "untrusted" && argument === name),
  );
  const bounded = steered.filter(({ within }) => within);
  if (
    bounded.length > 0 &&
    passes(
      withEndorsed(
        question,
        bounded.map(({ name }) => name),
      ),
    )
  ) {
    const text = `Call it again with ${bounded.map(({ name, within }) => `"${name}" ${within?.rule}`).join(" and ")}.`;
    yield { kind: "within", arguments: bounded.map(({ name }) => name), text };
  }
  if (failures.every(({ code }) => ["bad_arguments", "unknown_handle", "when", "ungrounded"].includes(code))) {
    yield { kind: "correct", text: "Correct the arguments, and call it again." };
  }
  const tools = failures.flatMap(({ code, rule }) => (code === "after" && rule ? [rule] : []));
  if (
    tools.length > 0 &&
    tools.every((key) => prepared.rules.grants(prepared.task, key)) &&
    passes(withoutFaults(question, ["after"]))
  ) {
    yield { kind: "after", tools, text: `Call ${tools.join(" and ")} first, then call it again.` };
  }
}

function* releases({ prepared, question }: Examined): Generator<Remedy> {
  const { rules, values, control, contract } = prepared;
  if (contract.tool.startsWith("#release:") || prepared.lens.labels) return;
  const all = [...new Map([...values.values()].flat().map((value) => [value.handle, value])).values()];
  for (const rule of rules.policy.releases) {
    const own = rules.contracts.get(`#release:${rule.name}`);
    const askable = own?.ask !== "nobody" && (own?.ask ?? rules.policy.ask) !== undefined;
    for (const value of all.slice(0, 20)) {
      const trusted = [value.chosen, control.trust].every((trust) => trust !== "untrusted" && trust !== "external");
      if (rule.cel || !applies(rule, value, prepared) || !(trusted || askable)) continue;
      const output = loosen(rule, value.label, control, prepared, "", question.now);
      const labelOf = (name: string): Label | undefined =>
        values.has(name)
          ? joinAll((values.get(name) ?? []).map((each) => (each.handle === value.handle ? output : each.label)))
          : undefined;
      const changed = withLabels(question, labelOf);
      if (!passes(prepared.lens.reveal ? { ...changed, result: output } : changed)) continue;
      const text = `Request the release "${rule.name}" of ${value.handle}, and use the handle that it gives in its place.`;
      yield { kind: "release", release: rule.name, handle: value.handle, text };
    }
  }
}

function* people(
  examined: Examined,
  { failures, needs }: Decision,
  request: RequestRow | undefined,
  prompted: boolean,
): Generator<Remedy> {
  const { prepared, question } = examined;
  const { contract, context, control } = prepared;
  if (request) {
    const who = [...new Set(needs.map(({ authority }) => spoken(authority.by.id)))].join(" and ");
    const text = `Ask ${who} to approve request ${request.id} (mayflow approvals), then resume it or make the same call again.`;
    yield { kind: "ask", request: request.id, text };
  }
  const nameable = contract.steering.filter(
    ({ name, vouch }) => vouch.includes("prompt") && failures.some(({ argument }) => argument === name),
  );
  if (
    prompted &&
    nameable.length > 0 &&
    passes(
      withEndorsed(
        question,
        nameable.map(({ name }) => name),
      ),
    )
  ) {
    yield {
      kind: "name",
      text: `Ask the person to write the value of ${nameable.map(({ name }) => `"${name}"`).join(" and ")} in a message of their own.`,
    };
  }
  if (
    !covers(BOTTOM, control) &&
    covers(context.stored.label, control) &&
    prepared.values.size === 0 &&
    passes({ ...question, control: BOTTOM })
  ) {
    yield {
      kind: "fresh",
      text: "A person can start a new conversation (mayflow reset, then a new chat), and have this done before those reads.",
    };
  }
  const unlisted =
    contract.server === undefined
      ? `"tools: { ${contract.tool}: ... }"`
      : `"servers: { ${contract.server}: { tools: { ${contract.tool}: ... } } }"`;
  if (
    failures.some(({ code }) => code === "unlisted") ||
    (!prepared.rules.contracts.has(contract.key) && !contract.tool.startsWith("#"))
  ) {
    yield { kind: "policy", text: `The operator can add the missing entry to the policy: ${unlisted}.` };
  }
  const guessed = failures
    .map(({ restriction }) => restriction?.source)
    .find((key) => key && !key.includes("#") && !prepared.rules.contracts.has(key));
  if (guessed && guessed !== contract.key) {
    yield {
      kind: "policy",
      text: `${toolName(guessed)} has no entry in the policy, so what it gave counts as private. The operator can add one.`,
    };
  }
  const carrier = question.recipients.find(({ server }) => server);
  if (carrier && passes({ ...question, recipients: question.recipients.filter((each) => each !== carrier) })) {
    yield {
      kind: "policy",
      text: `The operator can clear the server for this data: "servers: { ${carrier.server}: { cleared: ... } }".`,
    };
  }
}

export async function remediesFor(
  examined: Examined,
  decision: Decision,
  request: RequestRow | undefined,
  retry: Retry,
): Promise<Remedy[]> {
  const { tx, context } = examined.prepared;
  const prompted = (await tx.readAll(context.scopes.map(promptKey))).some(Boolean);
  const remedies: Remedy[] = [];
  for await (const remedy of omissions(examined, retry)) remedies.push(remedy);
  return [
    ...remedies,
    ...corrections(examined, decision),
    ...releases(examined),
    ...people(examined, decision, request, prompted),
  ];
}
