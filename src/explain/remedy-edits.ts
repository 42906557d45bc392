/** The remedies that only change a call's arguments. */
import { BOTTOM } from "../core/label.ts";
import type { Decision } from "../core/question.ts";
import { type Examined, hasNoArguments } from "../kernel/admit/examine.ts";
import { steeringValues, vouchedValues } from "../kernel/grants/vouching.ts";
import type { Remedy } from "../kernel/types.ts";
import type { Steering } from "../policy/types.ts";
import {
  argumentNames,
  passes,
  unmetRules,
  withEndorsed,
  withHandles,
  withoutFaults,
  withoutRecipients,
} from "./what-if.ts";
import { argumentName } from "./wording.ts";

/** Decides the call again with some arguments left out, looking everything up anew. */
export type Retry = (omit: readonly string[]) => Promise<Decision>;

const CORRECTABLE = ["bad_arguments", "unknown_handle", "when", "ungrounded"];

const steersLinks = ({ value }: Steering): boolean => value?.kind === "path" && value.path[0] === "links";
const admitsNothing = ({ within }: Steering): boolean => within?.kind === "values" && within.values.length === 0;

async function omission(examined: Examined, decision: Decision, retry: Retry): Promise<Remedy | undefined> {
  const { task, contract, pinned, args, control } = examined.prepared;
  const pins = task.pins
    .filter(({ key, argument }) => key === contract.key && argument in args && !pinned.includes(argument))
    .map(({ argument }) => argument);
  const barred = unmetRules(examined, decision).flatMap((rule) => (admitsNothing(rule) ? [rule.name] : []));
  const omitted = [...pins, ...barred];
  // A retry is decided under the label from before the refusal.
  if (omitted.length === 0 || examined.question.control !== control) return undefined;
  if ((await retry(omitted)).verdict !== "allow") return undefined;
  const why = barred.length === 0 ? ", which the task fills in" : "";
  return { kind: "omit", arguments: omitted, text: `Call it again without ${argumentNames(examined, omitted)}${why}.` };
}

export function withoutHandles(examined: Examined): Remedy | undefined {
  const { values, contract, delivery } = examined.prepared;
  if (contract.key === "#fork") return plainReturn(examined);
  const held = [...values.keys()];
  if (held.length === 0 || contract.tool.startsWith("#release:") || delivery === "opened") return undefined;
  const enough = [...held.map((name) => [name]), held].find((list) =>
    passes(withHandles(examined, ({ label }, name) => (list.includes(name) ? BOTTOM : label))),
  );
  if (!enough) return undefined;
  return {
    kind: "handles",
    arguments: enough,
    text: `Call it again with no handle in ${argumentNames(examined, enough)}.`,
  };
}

/** A fork's return is refused for a handle in it, if all that the child itself saw could go. */
function plainReturn({ question }: Examined): Remedy | undefined {
  if (!passes({ ...question, arguments: [], result: question.control })) return undefined;
  return { kind: "handles", arguments: ["value"], text: "Run the fork again, and have it return no handle." };
}

function withoutLinks(examined: Examined, decision: Decision): Remedy | undefined {
  const { prepared, question, mentions } = examined;
  if (prepared.links.length === 0) return undefined;
  const hosts = new Set([...mentions].flatMap(([id, how]) => (how.every(({ link }) => link) ? [id] : [])));
  const rules = unmetRules(examined, decision).filter(steersLinks);
  if (!passes(withEndorsed(withoutRecipients(question, hosts), rules))) return undefined;
  const names = prepared.contract.previews.filter((name) => name in prepared.args);
  return { kind: "links", arguments: names, text: `Call it again with no links in ${argumentNames(examined, names)}.` };
}

/** Leaves out the recipients who may not read the data, and the items of a list for which nothing vouches. */
async function withoutItems(examined: Examined, decision: Decision): Promise<Remedy | undefined> {
  const { prepared, question, mentions } = examined;
  const named = [...mentions].flatMap(([id, how]) => how.map((mention) => ({ id, ...mention })));
  const addressing = new Set(named.flatMap(({ argument }) => argument ?? []));
  const rules = unmetRules(examined, decision).filter(
    ({ name, value }) => !value && (addressing.has(name) || Array.isArray(prepared.args[name])),
  );
  const refused = new Set(decision.failures.map(({ recipient }) => recipient));
  const idOfData = new Map(named.map(({ data, id }) => [data, id]));
  const items: { argument: string; position: number }[] = [];
  const [gone, left] = [new Set<string | undefined>(), new Set<string>()];
  for (const argument of new Set([...addressing, ...rules.map(({ name }) => name)])) {
    const rule = rules.find(({ name }) => name === argument);
    const vouched = rule && (await vouchedValues(prepared, rule));
    for (const [i, value] of steeringValues(prepared, argument).entries()) {
      const id = addressing.has(argument) ? (idOfData.get(value) ?? prepared.rules.person(String(value))) : undefined;
      if ((vouched && !vouched.has(value)) || (id !== undefined && refused.has(id))) {
        items.push({ argument, position: i + 1 });
        gone.add(id);
      } else left.add(argument);
    }
  }
  // A call that is left with nobody to go to, or nothing to act on, is no way forward.
  const hasRest = ({ argument }: { argument: string }): boolean =>
    addressing.has(argument) ? [...left].some((name) => addressing.has(name)) : left.has(argument);
  // A recipient whom the policy or a link also names would stay.
  for (const { id, argument } of named) if (argument === undefined) gone.delete(id);
  if (items.length === 0 || !items.every(hasRest)) return undefined;
  if (!passes(withEndorsed(withoutRecipients(question, gone), rules))) return undefined;
  const lists = [...new Set(items.map(({ argument }) => argument))].map((name) => {
    const positions = items.filter(({ argument }) => argument === name).map(({ position }) => position);
    return `${positions.length === 1 ? "item" : "items"} ${positions.join(", ")} of ${argumentName(examined, name)}`;
  });
  return { kind: "drop", items, text: `Call it again without ${lists.join(" and ")}.` };
}

function bounded(examined: Examined, decision: Decision): Remedy | undefined {
  const rules = unmetRules(examined, decision).filter((rule) => rule.within && !admitsNothing(rule));
  if (rules.length === 0 || !passes(withEndorsed(examined.question, rules))) return undefined;
  const bounds = rules.map(({ name, within }) => `"${name}" ${within?.rule}`).join(" and ");
  return { kind: "within", arguments: rules.map(({ name }) => name), text: `Call it again with ${bounds}.` };
}

function corrected(examined: Examined): Remedy | undefined {
  const { question } = examined;
  if (!question.faults.some(({ code }) => CORRECTABLE.includes(code))) return undefined;
  // Without the arguments, only the tool itself can be judged.
  const hopeful = hasNoArguments(examined)
    ? !question.faults.some(({ code }) => code === "unlisted" || code === "not_granted")
    : passes(withoutFaults(question, CORRECTABLE));
  if (!hopeful) return undefined;
  return { kind: "correct", text: "Correct the arguments as stated above, and call it again." };
}

export async function editsFor(examined: Examined, decision: Decision, retry: Retry): Promise<Remedy[]> {
  return [
    await omission(examined, decision, retry),
    withoutLinks(examined, decision),
    // An expression that failed for the decision would fail here too.
    decision.failures.some(({ code }) => code === "unfinished") ? undefined : await withoutItems(examined, decision),
    bounded(examined, decision),
    corrected(examined),
  ].filter((remedy) => remedy !== undefined);
}
