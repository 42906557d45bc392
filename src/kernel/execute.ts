/** `execute`: runs an admitted call, says whether it succeeded, and settles it. Every host that runs a tool does so here. */
import { MayflowError } from "../core/errors.ts";
import { admit } from "./admit/admit.ts";
import { answerRequest, findRow, viewOf } from "./grants/approvals.ts";
import { whileHanded } from "./handed.ts";
import { BY_CONTRACT, type Provenance } from "./modes.ts";
import { type Settled, settle } from "./settle/settle.ts";
import { pendingOf } from "./settle/ticket.ts";
import type { Session } from "./state/engine.ts";
import { whileSending } from "./state/sends.ts";
import type { Admission, Admitted, Return } from "./types.ts";

/** What a transport gives where it knows more than a bare value can say: an error, metadata, or a label. */
export class Reported {
  readonly outcome: Return;
  readonly provenance: Provenance;

  constructor(outcome: Return, provenance: Provenance = BY_CONTRACT) {
    this.outcome = outcome;
    this.provenance = provenance;
  }
}

/** Runs the tool on the checked arguments, and gives its value or a `Reported`. `emit` settles a part of a stream. */
export type Transport = (args: Record<string, unknown>, emit: (chunk: unknown) => Promise<Settled>) => unknown;

/** With `threw`, the value is what the transport threw. Its label is in the context, so it may be thrown on. */
export type Executed = Settled & { readonly threw?: true };

export async function execute(session: Session, admitted: Admitted, transport: Transport): Promise<Executed> {
  const { ticket, args, call, released } = admitted;
  if (released) {
    const hidden = [{ handle: released.handle, tool: "channel" in call ? `#${call.channel}` : call.tool }];
    return { ok: true, value: released, rebuilt: false, withheld: 0, hidden };
  }
  const emit = (chunk: unknown): Promise<Settled> => settle(session, ticket, { chunk }, BY_CONTRACT);
  let given: unknown;
  try {
    const run = () => whileHanded(session, admitted, () => transport(args, emit));
    given = await whileSending(session, pendingOf(session, ticket), run);
  } catch (error) {
    const settled = await settle(session, ticket, { error }, BY_CONTRACT);
    return settled.ok ? { ...settled, value: error, threw: true } : settled;
  }
  return given instanceof Reported
    ? settle(session, ticket, given.outcome, given.provenance)
    : settle(session, ticket, { value: given }, BY_CONTRACT);
}

/** For a caller that expects a tool's error as an exception. */
export function rethrown(executed: Executed): Settled {
  if (executed.ok && executed.threw) throw executed.value;
  return executed;
}

/** While a person thinks, the request may expire or be answered elsewhere. Deciding it again finds out which. */
function overtaken(error: unknown): "void" {
  if (error instanceof MayflowError && error.code === "unknown_request") return "void";
  throw error;
}

/** `admit`, with an `ask` put to the host's callback if there is one, and decided again on its answer. */
export async function admitAsking(...given: Parameters<typeof admit>): Promise<Admission> {
  const [session, , origin, delivery] = given;
  const { engine } = session;
  const admission = await admit(...given);
  const id = admission.ok ? undefined : admission.refusal.request;
  const row = id && engine.host.onAsk ? await findRow(engine, id) : undefined;
  if (!row) return admission;
  let state = row.state;
  for (const answer of [(await engine.host.onAsk?.(await viewOf(engine, row))) ?? []].flat()) {
    if (state === "pending") state = await answerRequest(engine, row.id, answer).catch(overtaken);
  }
  if (state === "pending") return admission;
  // A request does not keep the labels that a turn or a tracker gave, so those make their call again.
  return origin.kind === "context" ? admit(session, { resume: row.id }, origin, delivery) : admit(...given);
}
