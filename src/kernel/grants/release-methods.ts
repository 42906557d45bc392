/** How a release makes its output. A method that cannot show its evidence throws `NoEvidence`, and nothing is released. */

import { canonicalJson, sameId, scalarsIn } from "../../data/data.ts";
import { isRecord, own } from "../../policy/evaluate.ts";
import type { FieldType, ReleaseMethod } from "../../policy/types.ts";

/** Its message is in the policy's words, and quotes no data. */
export class NoEvidence extends Error {}

/** A kept string is a short field, never a place for a whole document. */
const MAX_FIELD = 2000;

const DATE = /^\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?)?$/;

const SECRETS = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY/,
  /\b(AKIA|ASIA)[0-9A-Z]{16}\b/,
  /\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-|[sr]k_live_|npm_|AIza)[\w-]{20}/,
  /\beyJ[\w-]{10,500}\.eyJ/,
];

/** A veto only: that nothing here looks like a secret proves nothing. */
export function vetoSecrets(output: unknown): void {
  if (scalarsIn(output).some((text) => SECRETS.some((pattern) => pattern.test(text)))) {
    throw new NoEvidence("its output holds what looks like a credential");
  }
}

function fits(type: FieldType, value: unknown): boolean {
  if (typeof type !== "string") return type.includes(value as string);
  if (type === "string") return typeof value === "string" && value.length <= MAX_FIELD;
  if (type === "integer") return Number.isInteger(value);
  if (type === "date")
    return value instanceof Date ? !Number.isNaN(value.getTime()) : typeof value === "string" && DATE.test(value);
  return typeof value === type;
}

const spelt = (value: unknown): string => (value instanceof Date ? value.toISOString() : String(value));

export function redact({ keep, template }: ReleaseMethod & { kind: "redact" }, input: unknown): unknown {
  const one = (record: unknown): unknown => {
    const kept = keep.map(([name, type]) => {
      const value = own(record, name);
      if (!fits(type, value)) throw new NoEvidence(`"${name}" is missing or not of its stated type`);
      return [name, value] as const;
    });
    const fields = Object.fromEntries(kept);
    const fill = (whole: string, name: string): string => (Object.hasOwn(fields, name) ? spelt(fields[name]) : whole);
    return template ? template.replace(/\{([^{}]+)\}/g, fill) : fields;
  };
  return Array.isArray(input) ? input.map(one) : one(input);
}

/** Also gives the identity of each record, by which a second aggregate over it is recognised. */
export function aggregate(
  { measure, field = "", id, least }: ReleaseMethod & { kind: "aggregate" },
  input: unknown,
): { output: number; members: string[] } {
  const records = Array.isArray(input) ? input.flat() : [input];
  const members = records.map((record) => {
    const identity = id ? own(record, id) : record;
    if (!isRecord(record) || identity === undefined)
      throw new NoEvidence(id ? `a record has no "${id}"` : "it takes records");
    return canonicalJson(id ? sameId(identity) : identity);
  });
  if (new Set(members).size < members.length) throw new NoEvidence("a record occurs twice");
  if (members.length < least) throw new NoEvidence(`it needs at least ${least} records`);
  if (measure === "count") return { output: members.length, members };
  const figures = records.map((record) => own(record, field));
  if (!figures.every((figure) => typeof figure === "number"))
    throw new NoEvidence(`"${field}" is not a number in every record`);
  const sum = figures.reduce((a, b) => a + b, 0);
  return { output: measure === "sum" ? sum : sum / figures.length, members };
}
