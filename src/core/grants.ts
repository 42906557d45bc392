/** Which failures the grants in hand lift, and whose grants would lift the rest. */
import { keyOf, type Label } from "./label.ts";
import { mayRead, type Party, type Use } from "./party.ts";
import type { Authorities, Failure, Grant, Lift, Need, Question } from "./question.ts";

/** Equal for two lifts of the same thing. */
export const liftKey = (lift: Lift): string => (lift.kind === "release" ? `release ${lift.owner}` : lift.kind);

function inScope({ scope }: Grant, failure: Failure): boolean {
  return (
    (scope.argument === undefined || scope.argument === (failure.argument ?? "")) &&
    (scope.recipient === undefined || scope.recipient === failure.recipient) &&
    (scope.restriction === undefined || (!!failure.restriction && scope.restriction === keyOf(failure.restriction)))
  );
}

export function applyGrants(
  found: readonly Failure[],
  question: Question,
): { failures: readonly Failure[]; used: Grant[] } {
  if (question.grants.length === 0) return { failures: found, used: [] };
  const live = new Map<string, Grant[]>();
  for (const grant of question.grants) {
    if (grant.expires !== undefined && grant.expires <= question.now) continue;
    const key = liftKey(grant.lifts);
    if (!live.get(key)?.push(grant)) live.set(key, [grant]);
  }
  const used = new Set<Grant>();
  const failures = found.filter((failure) => {
    const grant = failure.lift && live.get(liftKey(failure.lift))?.find((each) => inScope(each, failure));
    if (grant) used.add(grant);
    return !grant;
  });
  return { failures, used: [...used] };
}

/** An approver is shown the call, so is a recipient of it. Whoever speaks for an owner may see that owner's data. */
export function mayApprove(party: Party, sent: Label, owners: Authorities["owners"], use: Use): boolean {
  const spokenFor = new Set(owners.filter(([, { by }]) => party.is.includes(by.id)).map(([owner]) => owner));
  return sent.restrictions.every((restriction) => spokenFor.has(restriction.owner) || mayRead(party, restriction, use));
}

/** One need for each thing to lift, or nothing if any failure has no authority who could be asked. */
export function needsOf(failures: readonly Failure[], sent: Label, question: Question): Need[] | undefined {
  const { authorities } = question;
  if (!authorities) return undefined;
  const owners = new Map(authorities.owners);
  const needs = new Map<string, Need>();
  const approvers = new Map<string, Party>();
  for (const { lift } of failures) {
    const authority = lift && (lift.kind === "release" ? owners.get(lift.owner) : authorities[lift.kind]);
    if (!lift || !authority) return undefined;
    needs.set(liftKey(lift), { lifts: lift, authority });
    approvers.set(authority.by.id, authority.by);
  }
  for (const party of approvers.values()) if (!mayApprove(party, sent, authorities.owners, question)) return undefined;
  return [...needs.values()];
}
