/** Compiles a release or an endorsement, and the contract under which an agent may request it. */

import { milliseconds } from "./duration.ts";
import { Expressions } from "./expressions.ts";
import { PRINCIPAL } from "./names.ts";
import type { RawContract, RawRelease } from "./schema.ts";
import type { Spot } from "./source.ts";
import type { FieldType, ReleaseMethod, ReleaseRule } from "./types.ts";
import type { Vocabulary } from "./vocabulary.ts";

function compileMethod(raw: RawRelease, spot: Spot, vocabulary: Vocabulary): ReleaseMethod {
  const { keep, template, aggregate, disclose, custom } = raw;
  const stated = [keep, aggregate, disclose, custom].filter(Boolean).length;
  if (stated > 1 || (stated === 0 && (raw.review ?? "nobody") === "nobody" && !raw.validator)) {
    spot.fault('state one method: "keep", "aggregate", "disclose" or "custom"; or a "review" or "validator" alone.');
  }
  if (template && !keep) spot.at("template").fault('a template needs "keep" to list its fields.');
  if (keep) {
    const fields = Array.isArray(keep)
      ? keep.map((name): [string, FieldType] => [name, "string"])
      : Object.entries(keep);
    for (const [, name] of template?.matchAll(/\{(\w+)\}/g) ?? []) {
      if (!fields.some(([kept]) => kept === name)) spot.at("template").fault(`"${name}" is not listed under "keep".`);
    }
    return { kind: "redact", keep: fields, template };
  }
  if (aggregate) {
    if (aggregate.measure !== "count" && !aggregate.field)
      spot.at("aggregate").fault(`a ${aggregate.measure} needs a "field".`);
    if (!aggregate.id && !aggregate.reuse)
      spot
        .at("aggregate")
        .fault(
          'name the "id" field, which identifies a record. It keeps one record out of two aggregates, whose difference would reveal it.',
        );
    return { kind: "aggregate", ...aggregate, reuse: aggregate.reuse ?? false };
  }
  return custom ? { kind: "custom", resolver: vocabulary.resolver(custom, spot.at("custom")) } : { kind: "disclose" };
}

export function compileRelease(name: string, raw: RawRelease, spot: Spot, vocabulary: Vocabulary): ReleaseRule {
  const { owner, to, purpose, endorse } = raw;
  if (endorse && (owner || to || purpose))
    spot.fault(
      '"endorse" cannot go with "owner", "to" or "purpose". Write one entry that raises trust, and another that adds readers.',
    );
  if (!endorse && !(owner && to && purpose)) spot.fault('a release needs "owner", "to" and "purpose".');
  const expressions = new Expressions([]);
  const lifts: ReleaseRule["lifts"] = endorse
    ? { kind: "endorsement", trust: endorse }
    : {
        kind: "release",
        owner: vocabulary.owner(owner ?? PRINCIPAL, spot.at("owner")),
        to: vocabulary.names(to ?? [], spot.at("to"), expressions),
        purpose: purpose ?? "",
      };
  return {
    name,
    description: raw.description,
    lifts,
    from: raw.from && vocabulary.tools(raw.from, spot.at("from")),
    method: compileMethod(raw, spot, vocabulary),
    validator: raw.validator && vocabulary.resolver(raw.validator, spot.at("validator")),
    expires: milliseconds(raw.expires ?? "1d"),
    cel: expressions.cel,
  };
}

/** Irreversible, so that untrusted data cannot choose what is released, or when, without a person's approval. */
export const releaseContract = ({ review, ask }: RawRelease): RawContract => ({
  effect: "irreversible",
  recipients: "principal",
  payload: "all",
  returns: { readers: "anyone", trust: "task" },
  confirm: review,
  // Whoever agrees to the exact output has approved that very act.
  ask: ask ?? review,
});
