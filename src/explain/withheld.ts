/** Says why a result, or parts of it, were withheld. It names no owner and no reader, since those come from the data. */
import { allPassed } from "../core/decide.ts";
import type { Label } from "../core/label.ts";
import { mayRead, mayUse, type Party, type Use } from "../core/party.ts";
import { kindOf } from "../policy/names.ts";
import type { Rules } from "../policy/rules.ts";
import { refusalOf } from "./refusal.ts";
import type { Refused } from "./types.ts";
import { toolName } from "./wording.ts";

export function resultWithheld(rules: Rules, tool: string, decision: string): Refused {
  const text = `the call ran, but its result from ${toolName(tool)} may not be read here, or its readers could not be found out`;
  const checks = { ...allPassed(), readers: "fail" } as const;
  const failures = [{ check: "readers", code: "unreadable_result", text, source: tool } as const];
  const about = { tool, checks, failures, remedies: [], policy: rules.policy.version, decision };
  return { ok: false, refusal: refusalOf({ verdict: "deny", ...about }, "had its result withheld") };
}

/** `parties` are the principal, and then the task's audience. */
export function whyWithheld(rules: Rules, labels: Iterable<Label>, [principal]: readonly Party[], use: Use): string[] {
  const isMistaken = (reader: string): boolean => {
    const login = kindOf(reader) === "user" ? reader.slice("user:".length) : "";
    return kindOf(login) !== "" || rules.declares(`group:${login}`);
  };
  const reasonFor = ({ restrictions }: Label): string => {
    const unread = restrictions.find((each) => !mayRead(principal as Party, each, use));
    if (unread?.readers.length === 0) return "its readers could not be found out";
    if (unread?.readers.some(isMistaken))
      return 'its access list seems to name a group or a tenant, which the policy must read with "acl", not "readers"';
    if (unread) return "the principal is not among its readers";
    if (restrictions.some((each) => !mayUse(each, use))) return "it may not be used for this task's purpose";
    return "it could not go to this task's audience";
  };
  return [...new Set([...labels].map(reasonFor))].sort();
}
