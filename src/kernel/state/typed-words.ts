/** A principal's own words, where no label covers them (see `prompt-label.ts`), at the ways out that stop them. */
import { type Label, label } from "../../core/label.ts";
import type { Session } from "./engine.ts";
import { operator } from "./policies.ts";

export const PROMPT = "#prompt";

/** Who typed some of what a place holds: one principal, or `true` for several. */
export type Typist = string | true;

/** The person at this machine is one typist, whatever name the policy gives them from one day to the next. */
export function typistOf({ engine: { rules }, principal: { id } }: Session): string {
  return id === rules.name(rules.policy.principal ?? operator()) ? "" : id;
}

export const isTypist = (session: Session, typist: Typist): boolean =>
  typist !== true && session.engine.rules.person(typist) === typistOf(session);

export const typedBy = (owner: string): Label => label("task", [{ owner, readers: [owner], source: PROMPT }]);

/** What somebody else typed. Its reader may not even learn whose it is. */
export const TYPED_BY_ANOTHER: Label = label("task", [{ owner: "user:?", readers: [], source: PROMPT }]);
