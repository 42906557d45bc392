/** A call's arguments before it is admitted. Bad ones must be turned back before any person is asked about them. */

import { asksPeople } from "../api/agent-tools.ts";
import { isPlain } from "../data/data.ts";
import { misfits } from "../data/json-schema.ts";
import { handlesIn, type Port } from "../kernel/port.ts";
import { evaluate, own } from "../policy/evaluate.ts";
import type { ToolCall } from "./parts.ts";

/** What a validator of the Standard Schema reports. */
interface Issue {
  readonly path?: readonly unknown[];
}

/** Such arguments can be parsed only once their pins and handles are filled in. */
export const isIncomplete = (args: unknown, pins: readonly string[]): boolean =>
  pins.length > 0 || handlesIn(args).length > 0;

/** Only for validating. What the tool gets is the copy that `admit` fills in and checks. */
export function withPins({ kernel, rule, principal, purpose }: Port, tool: string, args: unknown): unknown {
  const key = kernel.rules.contractFor(undefined, tool)?.key;
  const pins = rule.pins.filter((pin) => pin.key === key);
  if (pins.length === 0 || !isPlain(args)) return args;
  try {
    const values = pins.map(({ argument, value }) => [argument, evaluate(value, { principal, purpose })]);
    return { ...Object.fromEntries(values), ...args };
  } catch {
    // A pin with no value is for `admit` to report.
    return args;
  }
}

function leadsToHandle(args: unknown, { path = [] }: Issue): boolean {
  const found = path.reduce<unknown>(
    (value, step) => (typeof value === "string" ? value : own(value, String(own(step, "key") ?? step))),
    args,
  );
  return handlesIn(found).length > 0;
}

/** Whether the values behind handles may yet mend every issue. Looking at those values now would tell the model of them. */
export const awaitsHandles = (args: unknown, issues: unknown): boolean =>
  (Array.isArray(issues) ? issues : [{}]).every((issue) => leadsToHandle(args, issue));

/** For a framework whose tools validate only as they run: what to tell the model, where a person might be asked. */
export function misfitText(port: Port, { tool, args }: ToolCall, schema: () => object): string | undefined {
  if (!asksPeople(port.kernel.rules.policy) || !isPlain(args)) return undefined;
  const keys = misfits(withOptionalDefaults(schema()) as object, withPins(port, tool, args));
  const bad = keys.filter((key) => key === "" || !leadsToHandle(args, { path: [key] }));
  const names = bad.map((key) => (key === "" ? "an argument is missing or unknown" : `"${key}" is invalid`));
  return bad.length > 0 ? `The arguments do not fit the schema of ${tool}: ${names.join(", ")}.` : undefined;
}

/** Some frameworks list an argument that has a default as required. */
export function withOptionalDefaults(schema: object | undefined): object | undefined {
  const required = own(schema, "required");
  if (!Array.isArray(required)) return schema;
  return {
    ...schema,
    required: required.filter((name) => own(own(own(schema, "properties"), name), "default") === undefined),
  };
}
