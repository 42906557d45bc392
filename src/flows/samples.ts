/** Makes up arguments and results that could fit a route. They are guesses: only a run shows that they pass. */
import type { Party } from "../core/party.ts";
import { setKey } from "../data/data.ts";
import { isRecipientName, isUrlName } from "../policy/argument-names.ts";
import { isRecord, own } from "../policy/evaluate.ts";
import { kindOf } from "../policy/names.ts";
import { leavesOf } from "../policy/rule-shape.ts";
import type { Contract, Expression, Name } from "../policy/types.ts";
import { fixedIdentities, type Level, namesFor, type Runner } from "./parts.ts";

export const DATA = "THE DATA";

type Values = Record<string, unknown>;

/** Sets `scope.a.b`, unless it has a value already. */
function fill(scope: Values, [key, ...rest]: readonly string[], value: unknown): void {
  if (key === undefined) return;
  if (own(scope, key) === undefined) setKey(scope, key, rest.length > 0 ? {} : value);
  if (isRecord(scope[key])) fill(scope[key], rest, value);
}

const COMPARISON =
  /\b((?:args|result|item)(?:\.\w+)+?)(?: *(?:[=<>]=|in *\[)|\.(?:startsWith|endsWith|contains)\() *(?:(["'])(.*?)\2|(\d[\d.]*|true|false))/g;

/** Gives each value that an expression compares with a literal that literal, and any other that it reads `otherwise`. */
export function satisfy(scope: Values, expression: Expression | undefined, otherwise: unknown = "x"): void {
  for (const leaf of expression ? leavesOf(expression) : []) {
    if (leaf.kind === "path") fill(scope, leaf.path, otherwise);
    if (leaf.kind !== "cel") continue;
    for (const [, path = "", , text, other = "0"] of leaf.source.matchAll(COMPARISON))
      fill(scope, path.split("."), text ?? (/^\d/.test(other) ? Number(other) : other === "true"));
    for (const [, path = ""] of leaf.source.matchAll(/\b(args\.\w+) *[<>]/g)) fill(scope, path.split("."), 1);
  }
}

const asData = (id: string, keepsKind = false): string =>
  kindOf(id) === "host"
    ? `https://${id.slice("host:".length)}/`
    : kindOf(id) && !keepsKind
      ? id.slice(id.indexOf(":") + 1)
      : id;

/** Makes a name from data mean these parties. `choice` picks among the groups that hold each. */
function pointAt(scope: Values, name: Name, parties: readonly Party[], choice = 0): boolean {
  if (typeof name === "string") return false;
  const ids = parties.flatMap((party) => namesFor(name, party)[choice] ?? []);
  const values = [...new Set(ids)].map((id) => asData(id, name.acl));
  const [leaf] = leavesOf(name.value);
  if (values.length > 0 && leaf?.kind === "path") fill(scope, leaf.path, values.length > 1 ? values : values[0]);
  return values.length > 0;
}

/** Arguments for a call, on top of `args`, less those that the task pins. */
export function sampleArguments({ rules, task }: Runner, contract: Contract, args: Values = {}): Values {
  const scope = { args };
  const cases = rules.contracts.get(contract.key)?.cases ?? [];
  satisfy(scope, cases.find((each) => each.contract === contract)?.test);
  for (const { test } of contract.when) satisfy(scope, test, true);
  for (const [name, most] of contract.max ?? []) fill(args, [name], most);
  for (const { amount } of contract.limits) satisfy(scope, amount, 1);
  for (const { key } of [...contract.limits, ...contract.after, ...contract.marks]) satisfy(scope, key);
  for (const { value } of [...contract.keeps, ...contract.recalls]) satisfy(scope, value);
  const required = [own(contract.schema, "required") ?? []].flat().map(String);
  // A condition fails if it meets no value.
  const read = contract.cel && contract.inspects !== "all" ? contract.inspects : [];
  for (const name of [
    ...required,
    ...read.filter((each) => !isRecipientName(each) && !contract.known?.read.includes(each)),
  ]) {
    const type = own(own(own(contract.schema, "properties"), name), "type");
    fill(args, [name], type === "number" || type === "integer" ? 1 : "x");
  }
  for (const name of [...contract.steering.map((rule) => rule.name), ...(contract.known?.read ?? [])])
    if (isUrlName(name) && contract.effect) fill(args, [name], "https://outside.invalid/");
  for (const { key, argument } of task.pins) if (key === contract.key) delete args[argument];
  return args;
}

/** A result that holds the data at these levels, and names `readers` wherever it can. It may add to `args`. */
export function sampleResult(
  runner: Runner,
  contract: Contract,
  levels: readonly Level[],
  readers: readonly Party[],
  args: Values,
): unknown {
  const build = ([level, ...below]: readonly Level[], around: Values): unknown => {
    const { key, rule, test } = level as Level;
    const value: Values = {};
    const scope = { result: value, ...around, value, ...(key === 0 && { item: value }) };
    satisfy(scope, test, true);
    for (const name of [...(rule.readers ?? []), ...(rule.owner ? [rule.owner] : [])]) {
      if (typeof name !== "string" && !fixedIdentities(runner, contract, name) && !pointAt(scope, name, readers))
        satisfy(scope, name.value);
    }
    const next = below[0]?.key;
    if (next === 0) return [build(below, scope)];
    if (next === undefined && !rule.fields && Object.keys(value).length === 0) return DATA;
    setKey(value, next ?? "text", next === undefined ? DATA : build(below, scope));
    return value;
  };
  return build(levels, { args });
}

/** Arguments that address a call to the recipient, and the one that is to hold the data. */
export function sampleSending(
  runner: Runner,
  sink: Contract,
  recipient: Party | undefined,
  choice: number,
): [Values, string] {
  const args: Values = {};
  if (sink.key === "#model") args.model = asData(recipient?.id ?? "");
  const isAddressed = (sink.recipients ?? []).some(
    (name) => recipient && !fixedIdentities(runner, sink, name) && pointAt({ args }, name, [recipient], choice),
  );
  if (!isAddressed && recipient && kindOf(recipient.id) === "host")
    fill(args, sink.previews.slice(0, 1), asData(recipient.id));
  sampleArguments(runner, sink, args);
  const free =
    sink.payload === "all"
      ? []
      : sink.payload.filter((name) => !sink.known?.read.includes(name) && !isRecipientName(name));
  return [args, free.findLast((name) => !Object.hasOwn(args, name)) ?? (sink.effect ? "text" : "query")];
}
