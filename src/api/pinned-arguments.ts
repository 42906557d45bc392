/** A pinned argument is the task's to fill, so it is left out of the schema that a model or a planner is shown. */
import type { Port } from "../kernel/port.ts";

export function pinnedArguments({ kernel, rule }: Port, tool: string, server?: string): string[] {
  const key = kernel.rules.contractFor(server, tool)?.key;
  return rule.pins.flatMap((pin) => (pin.key === key ? [pin.argument] : []));
}

export function withoutPins<S>(schema: S, pins: readonly string[]): S {
  if (pins.length === 0 || !schema) return schema;
  const { properties, required } = schema as { properties?: object; required?: unknown };
  return {
    ...schema,
    properties: Object.fromEntries(Object.entries(properties ?? {}).filter(([name]) => !pins.includes(name))),
    ...(Array.isArray(required) && { required: required.filter((name) => !pins.includes(name)) }),
  };
}
