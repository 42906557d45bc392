/** The guarded call, for anything that goes to a server: `admit`, the server, `settle`. It decides nothing itself. */
import { resultText } from "../../api/agent-tools.ts";
import { portOf, type TaskCall } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import { type Admission, type Admitted, type Provenance, Reported, type Resume, rethrown } from "../../kernel/port.ts";
import { askPerson } from "./ask-person.ts";
import { Stopped } from "./failures.ts";
import type { Job } from "./hub.ts";
import type { Reply } from "./protocol.ts";
import { type Shape, withoutRefusal } from "./shapes.ts";

/** A server's reply, and what its signed envelope says of it. */
export interface Answered extends Reply {
  readonly provenance?: Provenance;
}

function noAnswer(shape: Shape, { call }: Admitted, error: unknown): Reply {
  if (error instanceof Stopped) return error.refusal ? shape.refused(error.refusal) : shape.failed(error.message);
  if (!(error instanceof MayflowError) || error.code !== "server_unavailable") throw error;
  const advice = "The call may or may not have taken effect, and was not repeated.";
  return shape.failed(`mayflow: server "${call.server}" gave no answer: ${error.message}. ${advice}`);
}

/** An `ask` is put to the person at the client, where that can be done. */
export async function admit(job: Job, call: TaskCall | Resume): Promise<Admission> {
  const admission = await job.task.admit(call);
  if (!admission.ok) {
    const { request } = admission.refusal;
    return request && (await askPerson(job, request)) ? job.task.admit({ resume: request }) : admission;
  }
  if (admission.observed) {
    const { tool, code, decision } = admission.observed;
    job.warn(`OBSERVING: ${tool} ran, but would have been stopped (${code}, decision ${decision}).`);
  }
  return admission;
}

/** Runs a call if it was admitted, and gives the client what `settle` lets it have. */
export async function complete(
  { task }: Job,
  admission: Admission,
  shape: Shape,
  run: (admitted: Admitted) => Promise<Answered>,
): Promise<Reply> {
  if (!admission.ok) return shape.refused(admission.refusal);
  let reply: Answered | undefined;
  let failure: unknown;
  let restPasses = true;
  const executed = await portOf(task).execute(admission, async (_args, emit) => {
    try {
      reply = await run(admission);
    } catch (error) {
      failure = error;
      // Whether a call fails can tell of its arguments, so this too is labelled. A throw says that it may still run.
      throw new Error("no answer");
    }
    const { result, error, provenance } = reply;
    const rest = result && shape.rest?.(result, portOf(task).describe(admission.ticket).contract);
    if (rest !== undefined) {
      const settled = await emit(rest);
      restPasses = settled.ok && !settled.rebuilt;
    }
    return new Reported(result ? shape.outcome(result) : { error }, provenance);
  });
  const settled = reply ? rethrown(executed) : executed;
  if (!settled.ok) return shape.refused(settled.refusal);
  if (!reply) return noAnswer(shape, admission, failure);
  if (!settled.rebuilt && restPasses) return withoutRefusal(reply);
  return reply.result ? shape.rebuilt(settled, reply.result) : shape.failed(resultText(settled));
}
