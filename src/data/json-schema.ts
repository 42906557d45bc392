/** Checks data against a JSON Schema. The schema may be a server's, and so hostile. */
import { createRequire } from "node:module";
import { runInNewContext } from "node:vm";
import type { OutputUnit, Schema } from "@cfworker/json-schema";
import { MayflowError } from "../core/errors.ts";
import { DATA_KEYWORDS, SUBSCHEMA_MAPS, UNCHECKED } from "../policy/compile-schema.ts";
import { isRecord, own } from "../policy/evaluate.ts";
import { asText, scalarsIn } from "./data.ts";

const prepared = new WeakMap<object, { readonly schema: Schema; readonly lookup: Record<string, Schema | boolean> }>();

/** References that branch take exponential time, so only this many are followed, and more for larger data. */
const REFERENCES = { least: 10_000, perCharacter: 10 };

/** In milliseconds. A pattern can take for ever, and only a timeout can stop it. */
const PATTERNS_TIME = 1000;

const mentionsLeft = (schema: unknown): boolean =>
  schema !== undefined && scalarsIn(schema).some((word) => UNCHECKED.includes(word));

/** Leaves to the tool what its own schema asks and we do not check. */
function withoutPatterns(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withoutPatterns);
  if (!isRecord(schema)) return schema;
  const dropped = [
    ...UNCHECKED,
    ...(schema.patternProperties ? ["additionalProperties", "unevaluatedProperties"] : []),
    // Loosening a test would tighten the schema around it.
    ...(mentionsLeft(schema.not) ? ["not"] : []),
    ...(mentionsLeft(schema.if) ? ["if", "then", "else"] : []),
  ];
  const entries = Object.entries(schema).flatMap(([key, value]): [string, unknown][] => {
    if (dropped.includes(key)) return [];
    if (DATA_KEYWORDS.includes(key)) return [[key, value]];
    if (SUBSCHEMA_MAPS.includes(key) && isRecord(value)) {
      return [[key, Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withoutPatterns(each)]))]];
    }
    // Branches that differed only in a pattern now both match.
    return [[key === "oneOf" && !schema.anyOf && mentionsLeft(value) ? "anyOf" : key, withoutPatterns(value)]];
  });
  return Object.fromEntries(entries);
}

let library: typeof import("@cfworker/json-schema") | undefined;

function errorsOf(given: object, value: unknown, whole = false): OutputUnit[] {
  library ??= createRequire(import.meta.url)("@cfworker/json-schema") as NonNullable<typeof library>;
  let found = whole ? undefined : prepared.get(given);
  if (!found) {
    const schema = (whole ? structuredClone(given) : withoutPatterns(given)) as Schema;
    found = { schema, lookup: library.dereference(schema) };
    if (!whole) prepared.set(given, found);
  }
  let followed = 0;
  let most: number | undefined;
  const lookup = new Proxy(found.lookup, {
    get(schemas, uri: string) {
      if (++followed > REFERENCES.least) {
        most ??= REFERENCES.least + REFERENCES.perCharacter * asText(value).length;
        if (followed > most) throw new MayflowError("limit", "The schema's references branch too often.");
      }
      return schemas[uri];
    },
  });
  const draft = /draft-0[467]/.test(String(own(given, "$schema"))) ? "7" : "2020-12";
  return library.validate(value, found.schema, draft, lookup, false).errors;
}

/** The top-level keys that do not fit, with `""` for the value as a whole. Throws if the schema itself is broken. */
export function misfits(schema: object, value: unknown): string[] {
  const errors = errorsOf(schema, value);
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

/** For data that no tool will check after us, so patterns and formats count too. What takes too long does not fit. */
export function fitsWhole(schema: object, value: unknown): boolean {
  if (errorsOf(schema, value).length > 0) return false;
  if (!mentionsLeft(schema)) return true;
  const fits = (): boolean => errorsOf(schema, value, true).length === 0;
  try {
    return runInNewContext("fits()", { fits }, { timeout: PATTERNS_TIME });
  } catch (error) {
    if (own(error, "code") === "ERR_SCRIPT_EXECUTION_TIMEOUT") return false;
    throw error;
  }
}
