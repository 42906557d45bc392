/** A pin fills an argument that is left out. One that is given is never overwritten: it must equal the pin. */
import type { Fault } from "../../core/question.ts";
import { canonicalJson, setKey } from "../../data/data.ts";
import { evaluate, type Scope } from "../../policy/evaluate.ts";
import type { Contract, TaskRule } from "../../policy/types.ts";
import { unlessFailing } from "../unfinished.ts";

/** Gives the names of the arguments that it filled. */
export function applyPins(
  task: TaskRule,
  contract: Contract,
  args: Record<string, unknown>,
  scope: Scope,
  faults: Fault[],
): string[] {
  const pinned: string[] = [];
  for (const { key, argument, value } of task.pins) {
    if (key !== contract.key) continue;
    const pin = unlessFailing(() => evaluate(value, scope));
    if (pin === undefined)
      faults.push({ check: "destination", code: "unfinished", rule: `the pin of "${argument}" has no value` });
    else if (!Object.hasOwn(args, argument)) {
      setKey(args, argument, pin);
      pinned.push(argument);
    } else if (canonicalJson(args[argument]) !== canonicalJson(pin))
      faults.push({ check: "destination", code: "pin", argument });
  }
  return pinned;
}
