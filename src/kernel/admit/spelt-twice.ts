/**
 * Many servers read JSON keys without regard to case, as Go's and .NET's do by default. Such a server would obey `BCC`
 * where the checks looked only for `bcc`, so an argument that differs only in case from one that they read is refused.
 */
import { foldCase, own, twinIn } from "../../policy/evaluate.ts";
import type { Contract, TaskRule } from "../../policy/types.ts";
import type { Args } from "../types.ts";

/** The name, as the policy spells it, of an argument that is given in another case. */
export function argumentSpeltTwice(
  contract: Contract,
  task: TaskRule,
  args: Args,
  schema?: object,
): string | undefined {
  const { inspects, payload, key, schemaKeys } = contract;
  // Only inside the arguments that are inspected: a verdict on any other would tell of a handle without its label.
  const seen = Object.entries(schemaKeys ? args : {}).map(([name, value]) => [
    name,
    (inspects === "all" || inspects.includes(name)) && value,
  ]);
  const inSchema = schemaKeys && twinIn(Object.fromEntries(seen), schemaKeys);
  if (inSchema) return inSchema;
  const pins = task.pins.flatMap((pin) => (pin.key === key ? [pin.argument] : []));
  const steering = contract.steering.flatMap(({ name, value }) => (value ? [] : [name]));
  const read = [...(inspects === "all" ? (contract.named ?? contract.addresses) : inspects), ...pins, ...steering];
  const isDeclared = (name: string): boolean =>
    (payload !== "all" && payload.includes(name)) ||
    [schema, contract.schema].some((each) => own(own(each, "properties"), name) !== undefined);
  for (const name of read.length > 0 ? Object.keys(args) : []) {
    if (read.includes(name)) continue;
    const folded = foldCase(name);
    const speltTwice = read.find((each) => foldCase(each) === folded);
    if (speltTwice !== undefined && !isDeclared(name)) return speltTwice;
  }
  return undefined;
}
