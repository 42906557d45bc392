/** Why nobody could be asked about a call that was denied. It is worked out from the record's own facts. */
import { outgoing } from "../core/decide.ts";
import { mayApprove } from "../core/grants.ts";
import type { Failure, Question } from "../core/question.ts";
import { partyName } from "./summary.ts";

export function adviceFor(question: Question, failures: readonly Failure[]): string[] {
  const { authorities } = question;
  const [owners, sent] = [new Map(authorities?.owners), outgoing(question)];
  const advice = failures.slice(0, 100).map(({ lift }) => {
    if (!lift) return "No approval can lift one of the failures: change the call, or the tool's entry in the policy.";
    const by = (lift.kind === "release" ? owners.get(lift.owner) : authorities?.[lift.kind])?.by;
    if (!by && lift.kind === "release")
      return 'Nobody may approve sending this data on. To allow that, name somebody for its owner under "owners", or define a release.';
    if (!by) return 'Nobody may approve this call. To allow that, name somebody under "ask".';
    if (mayApprove(by, sent, authorities?.owners ?? [], question)) return [];
    return `${partyName(by.id)} could not be asked: an approver is shown the call, and not all of them may read its data. Name approvers who are among its readers.`;
  });
  return [...new Set(advice.flat())];
}
