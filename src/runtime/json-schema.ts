/** Checks data against a JSON Schema. The schema may be a server's, and so hostile. */
import { createRequire } from "node:module";
import type { Validator } from "@cfworker/json-schema";
import { isRecord, own } from "../policy/evaluate.ts";

const SUBSCHEMA_MAPS = ["properties", "$defs", "definitions", "dependentSchemas"];
const DATA = ["const", "enum", "default", "examples"];
const validators = new WeakMap<object, Validator>();

/** A schema's regular expressions could take for ever to match, so they are left to the tool that wrote them. */
function withoutPatterns(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withoutPatterns);
  if (!isRecord(schema)) return schema;
  const dropped = [
    "pattern",
    "format",
    "patternProperties",
    ...(schema.patternProperties ? ["additionalProperties", "unevaluatedProperties"] : []),
  ];
  const entries = Object.entries(schema).flatMap(([key, value]): [string, unknown][] => {
    if (dropped.includes(key)) return [];
    if (DATA.includes(key)) return [[key, value]];
    if (SUBSCHEMA_MAPS.includes(key) && isRecord(value)) {
      return [[key, Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withoutPatterns(each)]))]];
    }
    // Branches that differed only in a pattern now both match.
    return [[key === "oneOf" && !schema.anyOf ? "anyOf" : key, withoutPatterns(value)]];
  });
  return Object.fromEntries(entries);
}

/** The top-level keys that do not fit, with `""` for the value as a whole. Throws if the schema itself is broken. */
export function misfits(schema: object, value: unknown): string[] {
  let validator = validators.get(schema);
  if (!validator) {
    const library: typeof import("@cfworker/json-schema") = createRequire(import.meta.url)("@cfworker/json-schema");
    const draft = /draft-0[467]/.test(String(own(schema, "$schema"))) ? "7" : "2020-12";
    validator = new library.Validator(withoutPatterns(schema) as object, draft, false);
    validators.set(schema, validator);
  }
  const { errors } = validator.validate(value);
  if (errors.length === 0) return [];
  const keys = errors
    // These only sum up the errors beneath them.
    .filter(({ keyword }) => !["properties", "additionalProperties", "$ref", "allOf"].includes(keyword))
    .map(({ instanceLocation }) =>
      decodeURIComponent(instanceLocation.split("/")[1] ?? "")
        .replaceAll("~1", "/")
        .replaceAll("~0", "~"),
    );
  return keys.length > 0 ? [...new Set(keys)] : [""];
}
