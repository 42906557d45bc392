/** Finds a misspelt tool when it is guarded, rather than when it is first called. */

import { MayflowError } from "../core/errors.ts";
import { type Port, plainName } from "../kernel/port.ts";
import { hint } from "../policy/spelling.ts";

/** Throws for a tool that has no contract, where one that no tool here takes has nearly its name. */
export function checkToolNames({ kernel: { rules } }: Port, names: readonly string[]): void {
  const unlisted = names.filter((name) => !rules.contractFor(undefined, name));
  if (unlisted.length === 0) return;
  const given = new Set(names);
  const unused = rules.policy.contracts.map(({ tool }) => tool).filter((tool) => !given.has(tool) && tool[0] !== "#");
  for (const name of unlisted.filter((each) => !unused.includes(each))) {
    const near = hint(name, unused);
    const cure = "Rename the one or the other, or give this tool a contract of its own.";
    if (near) throw new MayflowError("misuse", `The policy has no tool "${plainName(name)}".${near} ${cure}`);
  }
}
