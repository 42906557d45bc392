/** A tool's JSON Schema, as a model or a plan sees it. */

import { handlesIn } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";

/** Such arguments can be validated only once their pins and handles are filled in. */
export const isIncomplete = (args: unknown, pins: readonly string[]): boolean =>
  pins.length > 0 || handlesIn(args).length > 0;

/** Some frameworks list an argument that has a default as required. */
export function withOptionalDefaults(schema: object | undefined): object | undefined {
  const required = own(schema, "required");
  if (!Array.isArray(required)) return schema;
  return {
    ...schema,
    required: required.filter((name) => own(own(own(schema, "properties"), name), "default") === undefined),
  };
}
