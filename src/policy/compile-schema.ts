/** Checks a contract's own JSON Schema, which is a condition on the arguments like any other. */
import { isRecord } from "./evaluate.ts";
import type { Expressions } from "./expressions.ts";
import type { Spot } from "./source.ts";

/** Their regular expressions could take for ever to match, and `uniqueItems` compares every pair. */
export const UNCHECKED = ["pattern", "format", "uniqueItems", "patternProperties"];
export const SUBSCHEMA_MAPS = ["properties", "$defs", "definitions", "dependentSchemas"];
export const DATA_KEYWORDS = ["const", "enum", "default", "examples"];

/** At the top, these read no argument's content but that of the properties named. */
const SHALLOW = ["type", "title", "description", "required", "properties", "$schema", "$defs", "definitions"];

function walk(schema: unknown, spot: Spot, names: Set<string>): void {
  if (Array.isArray(schema)) for (const [i, each] of schema.entries()) walk(each, spot.at(i), names);
  for (const [key, value] of isRecord(schema) ? Object.entries(schema) : []) {
    if (UNCHECKED.includes(key))
      spot
        .at(key)
        .fault(
          `"${key}" is not checked in a contract's schema. Write a condition under "when" instead, with matches() for text.`,
        );
    else if (SUBSCHEMA_MAPS.includes(key) && isRecord(value)) {
      for (const [name, each] of Object.entries(value)) {
        if (key === "properties") names.add(name);
        walk(each, spot.at(key, name), names);
      }
    } else if (!DATA_KEYWORDS.includes(key)) walk(value, spot.at(key), names);
  }
}

/** Notes the arguments that the schema reads, and gives the names of its properties at any depth. */
export function compileSchema(schema: Record<string, unknown>, spot: Spot, { inspects }: Expressions): string[] {
  const names = new Set<string>();
  walk(schema, spot, names);
  for (const name of Object.keys(Object(schema.properties))) inspects.add(name);
  if (Object.entries(schema).some(([key, value]) => !SHALLOW.includes(key) && typeof value !== "boolean"))
    inspects.add("*");
  return [...names];
}
