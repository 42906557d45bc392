/** What `settle` needs to know of an admitted call. Callers hold only a token for it, so they can change none of it. */
import { MayflowError } from "../../core/errors.ts";
import type { Label, Trust } from "../../core/label.ts";
import type { Scope } from "../../policy/evaluate.ts";
import type { Contract } from "../../policy/types.ts";
import type { Session } from "../state/engine.ts";
import type { DecisionRecord } from "../state/records.ts";
import type { Ticket } from "../types.ts";

export interface Pending {
  readonly decision: string;
  readonly context: string;
  readonly contract: Contract;
  readonly scope: Scope;
  /** Absent in a ticket that crossed a process: the context's label, which has only risen since, then stands in. */
  readonly control?: Label;
  /** The context's label once the call was admitted. Absent likewise. */
  readonly known?: Label;
  readonly carried: Label;
  readonly reads: Label;
  /** The trust of whatever chose the call and its arguments. */
  readonly chosen: Trust;
  /** No handle or tracked value went into the call. */
  readonly direct: boolean;
  readonly floating: boolean;
  readonly hide: boolean;
  readonly recalls: readonly string[];
  /** `observed`: nothing is withheld. `detached`: the caller tracks labels. `reveal`: handles are opened. */
  readonly mode?: "observed" | "detached" | "reveal";
  readonly record?: DecisionRecord;
  /** It came from another process, so only the store can tell whether it has been settled. */
  readonly foreign?: true;
  settled?: boolean;
}

class Issued implements Ticket {
  readonly decision: string;
  readonly #pending: Pending;

  constructor(pending: Pending) {
    this.decision = pending.decision;
    this.#pending = pending;
  }

  static open(ticket: Ticket): Pending | undefined {
    return typeof ticket === "object" && ticket !== null && #pending in ticket ? ticket.#pending : undefined;
  }
}

export const issue = (pending: Pending): Ticket => new Issued(pending);

export function pendingOf(session: Session, ticket: Ticket): Pending {
  const pending = Issued.open(ticket);
  if (pending?.context !== session.context)
    throw new MayflowError("bad_ticket", "That is not a ticket of this conversation.");
  if (pending.settled) throw new MayflowError("bad_ticket", "That ticket has been settled already.");
  return pending;
}

/** A ticket as text, for a caller in another process. The decision's record is in the store before it leaves. */
export async function sealTicket(session: Session, ticket: Ticket): Promise<string> {
  const { record, control: _, known: __, ...pending } = pendingOf(session, ticket);
  if (record) await session.engine.journal.written(session.tenant, record);
  return session.engine.keys.seal({ ticket: pending }, "ticket");
}

export function unsealTicket({ engine }: Session, text: string): Ticket {
  let sealed: { ticket?: Pending } | undefined;
  try {
    sealed = engine.keys.unseal(text, "ticket");
  } catch {
    // reported below
  }
  if (!sealed?.ticket) throw new MayflowError("bad_ticket", "That is not a ticket of this store.");
  return issue({ ...sealed.ticket, foreign: true });
}
