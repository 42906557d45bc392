/** What `settle` needs to know of an admitted call. Callers hold only a token for it, so they can change none of it. */
import type { Handover } from "../../core/deliver.ts";
import { MayflowError } from "../../core/errors.ts";
import type { Label, Trust } from "../../core/label.ts";
import type { Scope } from "../../policy/evaluate.ts";
import type { Contract } from "../../policy/types.ts";
import type { DecisionRecord } from "../../store/records.ts";
import type { Session } from "../state/engine.ts";
import type { Ticket } from "../types.ts";
import { unlessFailing } from "../unfinished.ts";

export interface Pending {
  readonly decision: string;
  readonly context: string;
  readonly contract: Contract;
  readonly scope: Scope;
  /** Absent in a ticket that crossed a process: the context's label, which has only risen since, then stands in. */
  readonly control?: Label;
  /** The context's label once the call was admitted. Absent likewise. */
  readonly known?: Label;
  readonly argumentsLabel: Label;
  readonly reads: Label;
  /** The trust of whatever chose the call and its arguments. */
  readonly chosen: Trust;
  /** No handle or tracked value went into the call. */
  readonly hasNoHandles: boolean;
  labelDependsOnSecret: boolean;
  readonly hide: boolean;
  /** It is hidden only because it could repeat a handle, and its contract says that it is a mere acknowledgement. */
  readonly saysDone?: boolean;
  readonly recalls: readonly string[];
  /** Nothing stricter may be stored in the places that it reads until it is settled. */
  isSending?: true;
  readonly handover: Handover;
  readonly record?: DecisionRecord;
  /** It came from another process, so only the store can tell whether it has been settled. */
  readonly foreign?: true;
  /** Nothing shows that the call ran, so its result vouches for nothing and satisfies no condition. */
  readonly isUnplaced?: true;
  /** Once it is settled: it read a place where an agent had stored private or untrusted data. */
  hasReadStored?: boolean;
  settled?: boolean;
  /** Once it is settled: the label of all that came back, with what was hidden or withheld. */
  wholeLabel?: () => Label;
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

export function wholeLabelOf(ticket: Ticket): Label {
  const label = Issued.open(ticket)?.wholeLabel?.();
  if (!label) throw new MayflowError("bad_ticket", "That ticket has not been settled.");
  return label;
}

/** What a host may know of a call that it has had admitted. */
export interface TicketFacts {
  readonly contract: Contract;
  /** What its expressions saw: the arguments, `env` and `lookup`. */
  readonly scope: Scope;
  /** The label of its handles and tracked values. */
  readonly argumentsLabel: Label;
  /** The label of what the call itself reads. */
  readonly reads: Label;
  /** Absent in a ticket that crossed a process. */
  readonly control: Label | undefined;
  readonly isTracked: boolean;
}

export function describeTicket(session: Session, ticket: Ticket): TicketFacts {
  const { contract, scope, argumentsLabel, reads, control, handover } = pendingOf(session, ticket);
  return { contract, scope, argumentsLabel, reads, control, isTracked: handover === "to-tracker" };
}

/** A hook keeps sealed tickets in the store, which has names of its own for some of their fields. */
type StoredTicket = Omit<Pending, "handover" | "argumentsLabel" | "labelDependsOnSecret" | "hasNoHandles"> & {
  readonly mode: string | undefined;
  readonly carried: Label;
  readonly floating: boolean;
  readonly direct: boolean;
};

const STORED_MODES = { whole: "observed", "to-tracker": "detached", opened: "reveal", checked: undefined } as const;

/** A ticket as text, for a caller in another process. The decision's record is in the store before it leaves. */
export async function sealTicket(session: Session, ticket: Ticket): Promise<string> {
  const { record, control: _, known: __, ...pending } = pendingOf(session, ticket);
  if (record) await session.engine.journal.written(session.tenant, record);
  const { handover, argumentsLabel: carried, labelDependsOnSecret: floating, hasNoHandles: direct, ...rest } = pending;
  const stored: StoredTicket = { ...rest, mode: STORED_MODES[handover], carried, floating, direct };
  return session.engine.keys.seal({ ticket: stored }, "ticket");
}

export function unsealTicket({ engine }: Session, text: string): Ticket {
  const stored = unlessFailing(() => engine.keys.unseal<{ ticket?: StoredTicket }>(text, "ticket").ticket);
  if (!stored) throw new MayflowError("bad_ticket", "That is not a ticket of this store.");
  const { mode, carried: argumentsLabel, floating: labelDependsOnSecret, direct: hasNoHandles, ...rest } = stored;
  const handover = (Object.keys(STORED_MODES) as Handover[]).find((each) => STORED_MODES[each] === mode) as Handover;
  return issue({ ...rest, handover, argumentsLabel, labelDependsOnSecret, hasNoHandles, foreign: true });
}
