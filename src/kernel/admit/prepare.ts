/** The first half of `admit`: finds a call's contract, and makes the copy of its arguments that is checked and run. */

import { MayflowError } from "../../core/errors.ts";
import { BOTTOM, join, joinAll, type Label, label } from "../../core/label.ts";
import type { Fault } from "../../core/question.ts";
import { BadData, isPlain, scalarsIn, setKey } from "../../data/data.ts";
import { misfits } from "../../data/json-schema.ts";
import { linksIn } from "../../evidence/links.ts";
import { evaluate, holds, loadCel, own, type Scope } from "../../policy/evaluate.ts";
import type { Rules } from "../../policy/rules.ts";
import type { Contract, TaskRule } from "../../policy/types.ts";
import { type ArgumentLabels, type Delivery, NO_LABELS, type Origin } from "../modes.ts";
import { type OnBehalfOf, resolve } from "../resolvers.ts";
import type { Attempt, Context } from "../state/contexts.ts";
import { filler, handlesIn, loadValues, type Value } from "../state/handles.ts";
import type { Args, Call } from "../types.ts";
import { failedUnder, orUnfinished, unfinished } from "../unfinished.ts";
import { applyPins } from "./pins.ts";
import { touchesOwnFiles } from "./protect.ts";
import { argumentSpeltTwice } from "./spelt-twice.ts";

/** A call, and all that its host said with it. */
export interface Submitted {
  /** Its arguments are a private copy. */
  readonly call: Call;
  readonly origin: Origin;
  readonly delivery: Delivery;
  /** Failures that were found before the contract was looked at. */
  readonly objections: readonly Fault[];
}

export interface Prepared extends Attempt, Submitted {
  readonly task: TaskRule;
  /** The branch that applies. */
  readonly contract: Contract;
  readonly branch: number;
  readonly control: Label;
  /** What the contract is about: pins and handles filled in. */
  readonly args: Args;
  /** What the tool is given. It differs from `args` for a dispatcher. */
  readonly run: Args;
  readonly pinned: readonly string[];
  readonly labels: ReadonlyMap<string, Label>;
  /** The handles in each argument. */
  readonly values: ReadonlyMap<string, readonly Value[]>;
  readonly scope: Scope & { readonly links: readonly string[] };
  readonly faults: Fault[];
}

const MOST_HANDLES = 100_000;
const NO_VALUES: Prepared["values"] = new Map();

/** A tool's name is the model's or the server's text, so an odd one is not repeated. */
export const plainName = (name: string): string => (/^[\w.:/-]{1,128}$/.test(name) ? name : "(unnamed)");

function target(rules: Rules, server: string | undefined, tool: string, faults: Fault[]): Contract {
  const listed = rules.contractFor(server, tool);
  if (listed) return listed;
  if (rules.policy.unlisted === "deny") faults.push({ check: "operation", code: "unlisted" });
  return { ...renamed(rules.contracts.get("#unlisted") as Contract, server, plainName(tool)), kind: "tool" };
}

const renamed = (contract: Contract, server: string | undefined, tool: string): Contract => ({
  ...contract,
  server,
  tool,
  key: server === undefined ? tool : `${server}/${tool}`,
});

function channel(rules: Rules, server: string | undefined, name: string): Contract {
  const contract = rules.channelFor(server, name);
  if (!contract)
    throw new MayflowError(
      "misuse",
      `The policy has no channel or release "${plainName(name.replace(/^release:/, ""))}".`,
    );
  return contract.server === server ? contract : renamed(contract, server, contract.tool);
}

export function taskRule(rules: Rules, name: string): TaskRule {
  // A task that a reload has removed grants nothing, not even a channel: its audience is no longer known.
  return rules.tasks.get(name) ?? { name, tools: [], principals: [], trust: "task", pins: [], cel: false };
}

const PLAIN_KEYWORDS =
  /^(type|properties|required|additionalProperties|title|description|definitions|\$(defs|schema|id))$/;

/** Under any other keyword, such as `anyOf`, a handle that stands in for its value could fail the whole call. */
const checksEachArgumentAlone = (schema: object | undefined): boolean =>
  Object.keys(schema ?? {}).every((keyword) => PLAIN_KEYWORDS.test(keyword));

/** A tool's own schema is not put to a handle's content, since the verdict would tell of it. The policy's inspects it. */
function checkSchema(schema: object | undefined, args: Args, unseen: (name: string) => boolean, faults: Fault[]): void {
  if (!schema) return;
  const check = (): string[] => misfits(schema, JSON.parse(JSON.stringify(args))).filter((name) => !unseen(name));
  for (const name of orUnfinished(faults, "operation", "the tool's schema is broken", check) ?? [])
    faults.push({ check: "operation", code: "bad_arguments", argument: name || undefined });
}

/** Fills `scope.lookup`, and gives the branch of the contract that applies. */
async function lookUp(onBehalfOf: OnBehalfOf, contract: Contract, scope: Scope, faults: Fault[]): Promise<number> {
  try {
    for (const [name, { resolver, key }] of contract.lookup) {
      setKey(
        scope.lookup as Record<string, unknown>,
        name,
        (await resolve(onBehalfOf, resolver, [evaluate(key, scope)]))[0],
      );
    }
    return contract.cases.findIndex(({ test }) => holds(test, scope));
  } catch (error) {
    faults.push(unfinished("conditions", error, failedUnder('"lookup" or "cases"')));
    return -1;
  }
}

const linksFor = ({ previews }: Contract, args: Args): string[] =>
  previews.flatMap((name) => linksIn(scalarsIn(own(args, name)).join("\n")));

/** Puts each handle's value in its place, and gives the values in each argument. */
async function fillHandles(
  attempt: Attempt,
  handles: readonly string[],
  args: Record<string, unknown>,
  faults: Fault[],
): Promise<Prepared["values"]> {
  const values = new Map<string, Value[]>();
  const refuse = (rule: string, argument?: string) =>
    faults.push({ check: "operation", code: "bad_arguments", argument, rule });
  if (handles.length > MOST_HANDLES) {
    refuse("they hold more than 100,000 handles");
    return values;
  }
  const found = await loadValues(attempt, handles);
  const fill = filler(found);
  for (const [name, written] of Object.entries(args)) {
    const named = handlesIn(written);
    if (named.length === 0) continue;
    if (named.some((handle) => !found.has(handle)))
      faults.push({ check: "operation", code: "unknown_handle", argument: name });
    values.set(
      name,
      named.flatMap((handle) => found.get(handle) ?? []),
    );
    try {
      setKey(args, name, fill(written));
    } catch (error) {
      if (!(error instanceof BadData || error instanceof RangeError)) throw error;
      refuse("it is too large with its handles filled in", name);
    }
  }
  return values;
}

/** The label of what chose a call, and the labels that its caller gave to arguments. */
function labelsFrom(origin: Origin, { stored }: Context, args: Args): Pick<Subject, "control" | "tracked"> {
  if (origin.kind === "turn") return { control: origin.turn.label, tracked: origin.args };
  if (origin.kind !== "tracked") return { control: stored.label, tracked: NO_LABELS };
  if (Object.keys(args).some((name) => !origin.args.has(name)))
    throw new MayflowError("misuse", "A tracked call has an argument with no label.");
  return { control: origin.control, tracked: origin.args };
}

/** What a call is about: its contract, its arguments as written, and the labels that they came with. */
interface Subject {
  readonly contract: Contract;
  readonly written: Args;
  readonly control: Label;
  readonly tracked: ArgumentLabels;
}

/** A dispatcher is a tool that calls another by name. The call is judged as one of that other tool. */
function throughDispatcher(rules: Rules, call: Call, outer: Subject, faults: Fault[]): Subject {
  const { dispatch, server = call.server } = outer.contract;
  if (!dispatch) return outer;
  const [name, written = {}] = [own(outer.written, dispatch.tool), own(outer.written, dispatch.args)];
  const hasOtherKeys = Object.keys(outer.written).some((key) => key !== dispatch.tool && key !== dispatch.args);
  let inner = outer;
  if (typeof name === "string" && isPlain(written) && !hasOtherKeys) {
    const ofAll = Object.keys(written).length > 0 ? outer.tracked.get(dispatch.args) : undefined;
    // Whoever had a say in the arguments chose which are left out. A secret with no argument to go with still counts.
    const choosers = [...outer.tracked].map(([key, each]) =>
      key === dispatch.args && ofAll ? label(each.trust) : each,
    );
    const control = joinAll([outer.control, ...choosers]);
    // A name that the policy lacks is only what the model wrote, and would carry what it knows into the log.
    const mayBeShown = control.restrictions.length === 0 || rules.contractFor(server, name);
    const tracked = ofAll ? new Map(Object.keys(written).map((key) => [key, ofAll])) : NO_LABELS;
    inner = { contract: target(rules, server, mayBeShown ? name : "", faults), written, control, tracked };
  }
  if (inner.contract.dispatch)
    faults.push({ check: "operation", code: "bad_arguments", rule: "name one real tool, and give its arguments" });
  return inner;
}

export async function prepare(attempt: Attempt, submitted: Submitted): Promise<Prepared> {
  const { session, engine, rules, principal, purpose } = attempt;
  const { call, origin } = submitted;
  const task = taskRule(rules, session.task);
  const faults = [...submitted.objections];
  const outer = {
    contract:
      "tool" in call ? target(rules, call.server, call.tool, faults) : channel(rules, call.server, call.channel),
    written: call.args ?? {},
    ...labelsFrom(origin, attempt.context, call.args ?? {}),
  };
  const { contract: listed, written, control, tracked } = throughDispatcher(rules, call, outer, faults);
  const dispatch = written === outer.written ? undefined : outer.contract.dispatch;
  if (listed.cel || task.cel) await loadCel();

  const args = { ...written };
  const labels = new Map(tracked);
  // A recorded model saw everything, so what looks like a handle in its calls is only text.
  const handles = origin.kind === "recorded" ? [] : handlesIn(written);
  const values = handles.length > 0 ? await fillHandles(attempt, handles, args, faults) : NO_VALUES;
  for (const [name, held] of values)
    labels.set(name, joinAll([labels.get(name) ?? BOTTOM, ...held.map(({ label }) => label)]));
  const pinned = applyPins(task, listed, args, { principal, purpose }, faults);

  const config = rules.servers.get(listed.server ?? "")?.config ?? {};
  // A case may ask about the links, so they are found before it is chosen.
  const scope = { args, principal, purpose, config, env: call.env ?? {}, lookup: {}, links: linksFor(listed, args) };
  const keysLabel = joinAll([control, ...labels.values()]);
  const branch =
    listed.lookup.length + listed.cases.length > 0
      ? await lookUp({ ...attempt, keysLabel }, listed, scope, faults)
      : -1;
  const contract = listed.cases[branch]?.contract ?? listed;
  if (branch >= 0) scope.links = linksFor(contract, args);

  const speltTwice = argumentSpeltTwice(contract, task, args, dispatch ? undefined : call.schema);
  if (speltTwice !== undefined)
    faults.push({ check: "operation", code: "bad_arguments", rule: `write "${speltTwice}" once, in that letter case` });
  for (const argument of touchesOwnFiles(engine, contract, args))
    faults.push({ check: "operation", code: "protected", argument });
  const run = dispatch ? { ...outer.written, [dispatch.args]: args } : args;
  if (values.size === 0) checkSchema(call.schema, run, () => false, faults);
  else if (!dispatch && checksEachArgumentAlone(call.schema))
    checkSchema(call.schema, { ...args, ...written }, (name) => values.has(name), faults);
  checkSchema(contract.schema, args, () => false, faults);
  const found = { keysLabel, task, contract, branch, control, args, run, pinned, labels, values, scope, faults };
  return Object.assign({}, attempt, submitted, found);
}

/** The arguments whose content the decision reads, so that its verdict tells of them. */
export function inspectedLabel({ contract, task, labels }: Prepared): Label {
  const { inspects, key } = contract;
  const isRead = (name: string): boolean =>
    inspects === "all" || inspects.includes(name) || task.pins.some((pin) => pin.key === key && pin.argument === name);
  return labels.size === 0 ? BOTTOM : joinAll([...labels].filter(([name]) => isRead(name)).map(([, label]) => label));
}

/** The label of all that has a say in the verdict on a call, and in which places it names. */
export const knownTo = (prepared: Prepared): Label => join(prepared.control, inspectedLabel(prepared));
