/** OpenTelemetry spans by the GenAI conventions. Each carries its decision, and content only as the `log` channel allows. */

import { portOf, type Task, type TaskCall } from "../api/task.ts";
import {
  type Admission,
  deliveryOf,
  FROM_CONTEXT,
  type Port,
  plainName,
  type Result,
  rethrown,
  type Transport,
} from "../kernel/port.ts";
import { loggable, mayLog } from "./log.ts";

type Attributes = Record<string, string | number | boolean>;

/** As much of `@opentelemetry/api` as is used. */
export interface Tracer {
  startSpan(
    name: string,
    options: { kind: number; attributes: Attributes },
  ): { setAttributes(attributes: Attributes): unknown; setStatus(status: { code: number }): unknown; end(): void };
}

const [INTERNAL, CLIENT, ERROR] = [0, 2, 2];

/** Ends a span. `content` is by attribute; `failure` is a code, never a message. */
export type EndSpan = (content?: Record<string, unknown>, failure?: string) => Promise<void>;

function startSpan(port: Port, tracer: Tracer, admission: Admission, name: string, facts: Attributes): EndSpan {
  const [operation] = name.split(" ");
  const refusal = admission.ok ? admission.observed : admission.refusal;
  const attributes = {
    ...facts,
    "gen_ai.operation.name": operation as string,
    "gen_ai.conversation.id": port.context,
    "mayflow.decision": admission.ok ? admission.ticket.decision : admission.refusal.decision,
    "mayflow.verdict": refusal?.verdict ?? "allow",
    "mayflow.policy": port.kernel.rules.policy.version,
  };
  const span = tracer.startSpan(name, { kind: operation === "chat" ? CLIENT : INTERNAL, attributes });
  return async (content = {}, failure = admission.ok ? undefined : admission.refusal.code) => {
    try {
      if (failure) {
        span.setAttributes({ "error.type": failure });
        span.setStatus({ code: ERROR });
      }
      const texts = Object.fromEntries(Object.entries(content).map(([key, value]) => [key, loggable(value)]));
      if (Object.keys(texts).length === 0) return;
      const { allowed } = await mayLog(port, Object.values(texts).join("\n"));
      span.setAttributes(allowed ? texts : { "mayflow.content.withheld": true });
    } finally {
      span.end();
    }
  };
}

/** `model` is `PROVIDER/MODEL`. */
export function modelSpan(port: Port, tracer: Tracer, model: string, admission: Admission): EndSpan {
  const [provider = "", ...rest] = model.split("/");
  const name = rest.join("/");
  const facts = { "gen_ai.provider.name": provider, "gen_ai.request.model": name };
  return startSpan(port, tracer, admission, `chat ${name}`, facts);
}

/** Runs a call if it was admitted, within a span if there is a tracer. Its arguments are shown as written, handles unfilled. */
export async function runTraced(
  port: Port,
  tracer: Tracer | undefined,
  { tool, args = {} }: { readonly tool: string; readonly args?: unknown },
  admission: Admission,
  transport: Transport,
): Promise<Result> {
  const name = plainName(tool);
  const end = tracer && startSpan(port, tracer, admission, `execute_tool ${name}`, { "gen_ai.tool.name": name });
  const content = { "gen_ai.tool.call.arguments": args };
  let result: Result;
  try {
    result = admission.ok ? rethrown(await port.execute(admission, transport)) : admission;
  } catch (error) {
    await end?.(content, "tool_error");
    throw error;
  }
  if (result.ok) await end?.({ ...content, "gen_ai.tool.call.result": result.value });
  else await end?.(content, result.refusal.code);
  return result;
}

/** `task.call` for a tool, with a span. */
export async function tracedCall<T>(
  task: Task,
  tracer: Tracer,
  call: TaskCall & { readonly tool: string },
  run: (args: Record<string, unknown>) => T,
): Promise<Result<Awaited<T>>> {
  const port = portOf(task);
  const admission = await port.admitAsking(call, FROM_CONTEXT, deliveryOf(call));
  return (await runTraced(port, tracer, call, admission, (args) => run(args))) as Result<Awaited<T>>;
}
