/** The guarded call: `admit`, the tool, `settle`. */
import { MayflowError } from "../core/errors.ts";
import { admit } from "./admit/admit.ts";
import type { Lens } from "./admit/prepare.ts";
import { answerRequest, findRow, viewOf } from "./grants/approvals.ts";
import { whileHanded } from "./handed.ts";
import { type Knowledge, type Settled, settle } from "./settle/settle.ts";
import type { Session } from "./state/engine.ts";
import type { Admission, Admitted, Call } from "./types.ts";

export type Run = (args: Record<string, unknown>) => unknown;

/** While a person thinks, the request may expire or be answered elsewhere. Deciding it again finds out which. */
function overtaken(error: unknown): "void" {
  if (error instanceof MayflowError && error.code === "unknown_request") return "void";
  throw error;
}

/** `admit`, with an `ask` put to the host's callback if there is one, and decided again on its answer. */
export async function admitAsking(
  session: Session,
  call: Call | { readonly resume: string },
  lens?: Lens,
): Promise<Admission> {
  const { engine } = session;
  const admission = await admit(session, call, lens);
  const id = admission.ok ? undefined : admission.refusal.request;
  const row = id && engine.host.onAsk ? await findRow(engine, id) : undefined;
  if (!row) return admission;
  let state = row.state;
  for (const answer of [(await engine.host.onAsk?.(await viewOf(engine, row))) ?? []].flat()) {
    if (state === "pending") state = await answerRequest(engine, row.id, answer).catch(overtaken);
  }
  if (state === "pending") return admission;
  // Only the caller knows the labels that it tracked, so it makes its call again. Any other resumes the frozen copy.
  return lens?.detached || lens?.control ? admit(session, call, lens) : admit(session, { resume: row.id });
}

/** Runs an admitted call. The tool's own error is thrown on once its label is in the context. */
export async function complete(
  session: Session,
  admitted: Admitted,
  run: Run,
  knowledge?: Knowledge,
): Promise<Settled> {
  const { ticket, args, call, released } = admitted;
  if (released) {
    const hidden = [{ handle: released.handle, tool: "channel" in call ? `#${call.channel}` : call.tool }];
    return { ok: true, value: released, rebuilt: false, withheld: 0, hidden };
  }
  let value: unknown;
  try {
    value = await whileHanded(session, admitted, () => run(args));
  } catch (error) {
    const settled = await settle(session, ticket, { error }, knowledge);
    if (settled.ok) throw error;
    return settled;
  }
  return settle(session, ticket, { value }, knowledge);
}

/** Who is told what a session's tools give, once its label is in the context. Most sessions have no use for that. */
export const resultListeners = new WeakMap<Session, (result: Settled) => void>();

export async function guardedCall(
  session: Session,
  call: Call | { readonly resume: string },
  run: Run,
  lens?: Lens,
  knowledge?: Knowledge,
): Promise<Settled> {
  const admission = await (session.engine.host.onAsk ? admitAsking : admit)(session, call, lens);
  const result = admission.ok ? await complete(session, admission, run, knowledge) : admission;
  if (!("channel" in call || lens?.detached)) resultListeners.get(session)?.(result);
  return result;
}
