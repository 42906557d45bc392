/** The remedies that only change a call's arguments. */
import { ANYONE, BOTTOM } from "../core/label.ts";
import type { Steering } from "../policy/types.ts";
import type { Prospects, Stop } from "./stop.ts";
import type { Remedy } from "./types.ts";
import { passes, unmetRules, withEndorsed, withHandles, withoutFaults, withoutRecipients } from "./what-if.ts";
import { argumentName, argumentNames } from "./wording.ts";

const CORRECTABLE = ["bad_arguments", "unknown_handle", "when", "ungrounded"];

const steersLinks = ({ value }: Steering): boolean => value?.kind === "path" && value.path[0] === "links";
const admitsNothing = ({ within }: Steering): boolean => within?.kind === "values" && within.values.length === 0;

/** A range or a condition may be a cap on an amount. To state it is to invite a call that is split to fit under it. */
export const mayBeCap = ({ within }: Steering): boolean => within?.kind === "range" || within?.kind === "test";

const pinsIn = ({ task, contract, written }: Stop): string[] =>
  task.pins.flatMap(({ key, argument }) => (key === contract.key && written.includes(argument) ? argument : []));

/** Those that the task would fill in, those that admit no value, and an extra one that may name a recipient. */
export function argumentsToOmit(stop: Stop): string[] {
  const barred = unmetRules(stop).flatMap((rule) => (admitsNothing(rule) ? rule.name : []));
  const routes = stop.contract.recipients ? (stop.recipients.get(ANYONE)?.routes ?? []) : [];
  const extra = routes.flatMap(({ through, argument = "" }) =>
    through === "unaccounted" && argumentName(stop, argument).includes(argument) ? argument : [],
  );
  return [...pinsIn(stop), ...barred, ...extra];
}

function omission(stop: Prospects): Remedy | undefined {
  const omitted = stop.passesWithout;
  if (omitted.length === 0) return undefined;
  const why = pinsIn(stop).length === omitted.length ? ", which the task fills in" : "";
  return { kind: "omit", arguments: omitted, text: `Call it again without ${argumentNames(stop, omitted)}${why}.` };
}

/** A fork's return is refused for a handle in it, if all that the child itself saw could go. */
function plainReturn({ question }: Stop): Remedy | undefined {
  if (!passes({ ...question, arguments: [], result: question.control })) return undefined;
  return {
    kind: "handles",
    arguments: ["value"],
    text: "Run the fork again, and have it return plain text with no handle in it.",
  };
}

export function withoutHandles(stop: Prospects): Remedy | undefined {
  const { handles, contract, opens } = stop;
  if (contract.key === "#fork") return plainReturn(stop);
  const held = [...handles.keys()];
  if (held.length === 0 || contract.kind === "release" || opens) return undefined;
  const enough = [...held.map((name) => [name]), held].find((list) =>
    passes(withHandles(stop, ({ label }, name) => (list.includes(name) ? BOTTOM : label))),
  );
  if (!enough) return undefined;
  const text = `If the call makes sense without that data, call it again with no handle in ${argumentNames(stop, enough)}.`;
  return { kind: "handles", arguments: enough, text };
}

function withoutLinks(stop: Stop): Remedy | undefined {
  const { question, recipients, contract, written } = stop;
  const linked = [...recipients].filter(([, { routes }]) => routes.some(({ through }) => through === "link"));
  if (linked.length === 0) return undefined;
  const hosts = new Set(
    linked.flatMap(([id, { routes }]) => (routes.every(({ through }) => through === "link") ? id : [])),
  );
  if (!passes(withEndorsed(withoutRecipients(question, hosts), unmetRules(stop).filter(steersLinks)))) return undefined;
  const names = contract.previews.filter((name) => written.includes(name));
  return { kind: "links", arguments: names, text: `Call it again with no links in ${argumentNames(stop, names)}.` };
}

/** Leaves out the recipients who may not read the data, and the items of a list for which nothing vouches. */
function withoutItems(stop: Prospects): Remedy | undefined {
  const refused = new Set(stop.decision.failures.flatMap(({ recipient }) => recipient ?? []));
  const all = [...stop.items].flatMap(([argument, items]) =>
    items.map(({ recipient, lacksEvidence }, i) => {
      const goes = lacksEvidence || (recipient !== undefined && refused.has(recipient));
      return { argument, position: i + 1, recipient, goes };
    }),
  );
  const [dropped, left] = [all.filter(({ goes }) => goes), all.filter(({ goes }) => !goes)];
  // A call that is left with nobody to go to, or nothing to act on, is no way forward.
  const purposeOf = ({ argument, recipient }: (typeof all)[number]) => (recipient === undefined ? argument : undefined);
  const served = new Set(left.map(purposeOf));
  if (dropped.length === 0 || !dropped.every((item) => served.has(purposeOf(item)))) return undefined;
  // A recipient whom the policy or a link also names would stay.
  const canGo = (id = ""): boolean =>
    !stop.recipients.get(id)?.routes.some(({ through, argument }) => through !== "value" || !argument);
  const gone = new Set(dropped.map(({ recipient }) => recipient).filter(canGo));
  const rules = unmetRules(stop).filter(({ name, value }) => !value && stop.items.has(name));
  if (!passes(withEndorsed(withoutRecipients(stop.question, gone), rules))) return undefined;
  const lists = [...new Set(dropped.map(({ argument }) => argument))].map((name) => {
    const positions = dropped.filter(({ argument }) => argument === name).map(({ position }) => position);
    return `${positions.length === 1 ? "item" : "items"} ${positions.join(", ")} of ${argumentName(stop, name)}`;
  });
  const items = dropped.map(({ argument, position }) => ({ argument, position }));
  return {
    kind: "drop",
    items,
    text: `Call it again without ${lists.join(" and ")}, and tell the person what was left out.`,
  };
}

function bounded(stop: Stop): Remedy | undefined {
  const rules = unmetRules(stop).filter((rule) => rule.within && !admitsNothing(rule) && !mayBeCap(rule));
  if (rules.length === 0 || !passes(withEndorsed(stop.question, rules))) return undefined;
  const bounds = rules.map(({ name, within }) => `"${name}" ${within?.rule}`).join(" and ");
  const text = `If it still does what the person asked, call it again with ${bounds}.`;
  return { kind: "within", arguments: rules.map(({ name }) => name), text };
}

/** A recipient that is no address counts as the public. Most often it is a handle that stands for a whole record. */
function withPlainAddress(stop: Prospects): Remedy | undefined {
  const routes = stop.recipients.get(ANYONE)?.routes ?? [];
  if (routes.length === 0 || routes.some(({ through }) => through !== "value")) return undefined;
  if (!passes(withoutRecipients(stop.question, new Set([ANYONE])))) return undefined;
  const names = [...new Set(routes.flatMap(({ argument }) => argument ?? []))];
  // A task with an audience may hold the value as a handle precisely because it cannot be opened there.
  const [held] = stop.task.audience ? [] : names.flatMap((name) => stop.handles.get(name) ?? []);
  const how = held
    ? ` A handle stands for its whole value. If the address is one part of that, read it with mayflow_open (${held.handle}) and write it out.`
    : "";
  const text = `Call it again with nothing but the address in ${argumentNames(stop, names) || "each recipient"}.${how} That recipient must be allowed to read the data.`;
  return { kind: "correct", text };
}

function corrected({ question, lacks }: Stop): Remedy | undefined {
  if (!question.faults.some(({ code }) => CORRECTABLE.includes(code))) return undefined;
  // Without the arguments, only the tool itself can be judged.
  const hopeful =
    lacks === "arguments"
      ? !question.faults.some(({ code }) => code === "unlisted" || code === "not_granted")
      : passes(withoutFaults(question, CORRECTABLE));
  if (!hopeful) return undefined;
  return { kind: "correct", text: "If the arguments were a mistake, correct them and call it again." };
}

export const editsFor = (stop: Prospects): (Remedy | undefined)[] =>
  [omission, withoutLinks, withoutItems, withPlainAddress, bounded, corrected].map((find) => find(stop));
