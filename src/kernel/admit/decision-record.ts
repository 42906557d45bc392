/** A decision as the log holds it: every fact that `decide` used, and no payload. */
import { join, type Label, label, type Restriction, restrict } from "../../core/label.ts";
import type { Party } from "../../core/party.ts";
import type { Decision, Question } from "../../core/question.ts";
import { canonicalJson } from "../../data/data.ts";
import { kindOf } from "../../policy/names.ts";
import type { DecisionRecord, LabelId, Names } from "../../store/records.ts";
import type { Examined } from "./examine.ts";
import { isKnownArgument, isKnownParty } from "./known-names.ts";

const MAX_FAILURES = 20;
const MAX_TEXTS = 8;
const MAX_NAMES = 100;
const LONGEST_NAME = 320;

/**
 * A refused call's recipients were never sent anything, so their names are only what the model wrote. Each unknown one
 * becomes a keyed digest, the same wherever it occurs, so that the record still decides as the call did.
 */
function maskerFor(examined: Examined, masked: Map<string, string>): (name: string) => string {
  const { question, argumentsLabel, prepared } = examined;
  const sent = join(join(question.control, argumentsLabel), question.reads);
  const namesIn = ({ owner, readers, released = [] }: Restriction): string[] => [
    owner,
    ...readers,
    ...released.flatMap((more) => more.readers),
  ];
  let named: Set<string> | undefined;
  const mine = new Set(question.receivers.flatMap(({ is }) => is));
  return (name) => {
    if (mine.has(name) || name.endsWith(":*") || isKnownParty(examined, name)) return name;
    named ??= new Set(sent.restrictions.flatMap(namesIn));
    if (named.has(name)) return name;
    const digest = `${kindOf(name) || "user"}:#${prepared.engine.keys.digest(name).slice(0, 16)}`;
    if (masked.size < MAX_NAMES && name.length <= LONGEST_NAME) masked.set(digest, name);
    return digest;
  };
}

/** Which record a read asks for. A handle's value is left out, and so are the words of a channel such as the answer. */
function recordNamedBy({ prepared: { contract, run, values } }: Examined): Names["record"] {
  if (contract.effect || contract.kind !== "tool") return undefined;
  const isName = (value: unknown): boolean =>
    typeof value === "number" || (typeof value === "string" && value.length <= LONGEST_NAME);
  const named = Object.entries(run).filter(([name, value]) => isName(name) && isName(value) && !values.has(name));
  if (named.length === 0) return undefined;
  return Object.fromEntries(named.slice(0, MAX_TEXTS).map(([name, value]) => [name, String(value)]));
}

export function recordOf(examined: Examined, decision: Decision, id: string): DecisionRecord {
  const { question, prepared } = examined;
  const { recalled } = examined.declared;
  const { engine, session, tx, context, contract, rules, run } = prepared;
  const { verdict, checks, failures, used } = decision;
  const save = (value: Label, relatedLabels = [context.stored, ...recalled.parts]): LabelId =>
    value === context.stored.label ? context.stored.id : engine.labels.saveAsDifference(tx, value, relatedLabels);
  const argument = (name: string): string =>
    isKnownArgument(examined, name) ? name : `#${engine.keys.digest(name).slice(0, 8)}`;
  const named = <T extends { argument?: string }>(each: T): T =>
    each.argument ? { ...each, argument: argument(each.argument) } : each;

  // An argument that neither steers nor holds a handle plays no part in the decision.
  const decisive = question.arguments.filter(
    (each) => each.needs || each.label.trust !== "task" || each.label.restrictions.length > 0,
  );
  let facts: Question<LabelId> = {
    ...question,
    // Lineage takes the steps behind this label for the context's own reads.
    control: save(question.control, [context.stored]),
    arguments: decisive.map((each) => ({ ...each, name: argument(each.name), label: save(each.label) })),
    reads: save(question.reads),
    result: verdict === "allow" ? save(question.result) : "",
  };
  const masked = new Map<string, string>();
  let refused: Pick<DecisionRecord, "checks" | "failures"> | undefined;
  if (verdict !== "allow") {
    const mask = maskerFor(examined, masked);
    const party = (each: Party): Party => ({ ...each, id: mask(each.id), is: each.is.map(mask) });
    const restrictions = question.result.restrictions.map((each) =>
      restrict({ ...each, owner: mask(each.owner), readers: each.readers.map(mask) }),
    );
    facts = {
      ...facts,
      recipients: question.recipients.map(party),
      result: save(label(question.result.trust, restrictions)),
      faults: question.faults.map(named),
      grants: question.grants.map((grant) => ({
        ...grant,
        scope: { ...named(grant.scope), recipient: grant.scope.recipient && mask(grant.scope.recipient) },
      })),
    };
    const brief = failures
      .slice(0, MAX_FAILURES)
      .map(named)
      .map(({ check, code, rule, argument, recipient, restriction }) => ({
        ...{ check, code, rule, argument },
        recipient: recipient && mask(recipient),
        owner: restriction && mask(restriction.owner),
        source: restriction?.source ?? (code === "untrusted" ? context.row.lowered?.tool : undefined),
      }));
    refused = { checks, failures: brief };
  } else if (question.grants.length > 0) {
    facts = { ...facts, grants: question.grants.map((grant) => ({ ...grant, scope: named(grant.scope) })) };
  }

  const names: Names = {
    record: recordNamedBy(examined),
    masked: masked.size > 0 ? Object.fromEntries(masked) : undefined,
  };
  const inputs = [...[...prepared.values.values()].flat().map((value) => value.decision), ...recalled.decisions];
  const texts =
    examined.mentions.size > 0 ? Object.values(prepared.args).filter((each) => typeof each === "string") : [];
  return {
    kind: "decision",
    id,
    at: question.now,
    policy: rules.policy.version,
    principal: session.principal.id,
    epoch: context.row.epoch,
    task: session.task,
    tool: contract.key,
    effect: contract.effect,
    verdict,
    detached: prepared.origin.kind === "tracked" || undefined,
    ...refused,
    used: used.length > 0 ? used.map((grant) => facts.grants[question.grants.indexOf(grant)] ?? grant) : undefined,
    question: facts,
    digest: engine.keys.digest(canonicalJson(run)),
    texts: texts.length > 0 ? texts.slice(0, MAX_TEXTS).map((text) => engine.keys.digest(text)) : undefined,
    inputs: inputs.length > 0 ? [...new Set(inputs)] : undefined,
    lowered: context.row.lowered?.decision,
    recalled: recalled.keys.length > 0 ? recalled.keys : undefined,
    provider: contract.key === "#model" ? `model:${String(run.model).slice(0, LONGEST_NAME)}` : undefined,
    names: names.record || names.masked ? engine.keys.seal(names, id) : undefined,
  };
}
