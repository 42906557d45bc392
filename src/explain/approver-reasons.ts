/** Why a call waits, in words for its approver. */
import { failuresOf } from "./refusal.ts";
import type { Stop } from "./stop.ts";

/** An approver is shown the recipients anyway, so these name each one. No model may be given them. */
export function reasonsForApprover(stop: Stop): string[] {
  const recipients = new Map([...stop.recipients].map(([id, each]) => [id, { ...each, mayBeNamed: true }]));
  return failuresOf({ ...stop, recipients }).map(({ text }) => text);
}
