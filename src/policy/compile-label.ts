/** Compiles the rule that labels a result, its items and its fields. */
import { ANYONE, atLeast, type Trust } from "../core/label.ts";
import type { Expressions } from "./expressions.ts";
import { leavesOf, mayTighten } from "./rule-shape.ts";
import type { RawLabel } from "./schema.ts";
import type { Spot } from "./source.ts";
import type { ComputedName, LabelRule } from "./types.ts";
import { eachName, listed, plainKey, type Vocabulary } from "./vocabulary.ts";

export interface Compiling {
  readonly vocabulary: Vocabulary;
  readonly expressions: Expressions;
  readonly server: string | undefined;
}

/** The words that may stand for a label under `returns`. */
export const RETURNS: Readonly<Record<"status" | "guarded", LabelRule>> = {
  /** An acknowledgement that holds nothing but what the arguments held. */
  status: { readers: [ANYONE], trust: "record", status: true },
  /** The tool only wraps guarded calls, which have checked what it sends and labelled what it gives. */
  guarded: { readers: [ANYONE], trust: "task" },
};

const RESULT = ["result", "meta"];

function compileKeys(
  raw: RawLabel,
  spot: Spot,
  { vocabulary, expressions, server }: Compiling,
  more: string[],
): LabelRule {
  const { owner, readers, acl, purposes, trust, sealed, hide, resolve } = raw;
  const lists = listed(acl, spot.at("acl")).map(([list, at]): ComputedName => {
    const value = expressions.value(list, at, more);
    if (leavesOf(value).some((leaf) => leaf.kind === "literal" || expressions.argumentsReadBy(leaf).args.length > 0))
      at.fault('"acl" takes a field of the result, such as "${item.acl}". Put names and arguments under "readers".');
    return { kind: "", value, acl: true };
  });
  return {
    ...(owner && { owner: vocabulary.names(owner, spot.at("owner"), expressions, more)[0] ?? owner }),
    ...((readers ?? acl) !== undefined && {
      readers: [...vocabulary.names(readers ?? [], spot.at("readers"), expressions, more), ...lists],
    }),
    ...(purposes && { purposes }),
    ...(trust && { trust }),
    ...(sealed !== undefined && { sealed }),
    ...(hide !== undefined && { hide }),
    ...(resolve && { resolve: vocabulary.lookup(resolve, spot.at("resolve"), expressions, server, more) }),
  };
}

/** `variables` are those that the rule's place adds: none for what a call reads, the result's for what it returns. */
export function compileLabel(raw: RawLabel, spot: Spot, compiling: Compiling, variables: string[] = RESULT): LabelRule {
  const keys = compileKeys(raw, spot, compiling, variables);
  if (raw.each && raw.fields)
    spot.at("fields").fault('"each" and "fields" cannot both label one value: put "fields" inside "each".');
  const cases = raw.cases?.map((branch, i) => ({
    test: compiling.expressions.condition(branch.if, spot.at("cases", i, "if"), variables),
    rule: { ...keys, ...compileKeys(branch, spot.at("cases", i), compiling, variables) },
  }));
  const fields = eachName(raw.fields, spot.at("fields")).map(([name, field, at]) => {
    const rule = compileLabel(field, at, compiling, [...variables, "value"]);
    if (field.readers && mayTighten(rule) && field.optional === undefined) {
      at.note(
        `if a result has no field "${name}", the name may be misspelt, so all its unlisted fields get this label. Add "optional: true" if it is often absent, or "optional: false" if it never is.`,
      );
    }
    return [plainKey(name, at), rule] as const;
  });
  return {
    ...keys,
    ...(raw.optional && { optional: true }),
    ...(cases && { cases }),
    ...(raw.each && { each: compileLabel(raw.each, spot.at("each"), compiling, [...variables, "item", "value"]) }),
    ...(raw.fields && { fields }),
  };
}

/**
 * Marks the field at `path` as one that vouches under `name`. Lists on the way need not be spelt out. Gives nothing
 * unless the policy declares the field, and declares it `verified` or better in at least one case.
 */
export function markVouching(
  rule: LabelRule,
  path: readonly string[],
  name: string,
  around?: Trust,
): LabelRule | undefined {
  const trust = rule.trust ?? around;
  if (rule.each) {
    const each = markVouching(rule.each, path, name, trust);
    return each && { ...rule, each };
  }
  const [step, ...rest] = path;
  if (step === undefined) {
    const trusts = [trust, ...(rule.cases ?? []).map((each) => each.rule.trust)];
    const trusted = rule.resolve || trusts.some((each) => each && atLeast(each, "verified"));
    return trusted && !rule.fields ? { ...rule, vouches: name } : undefined;
  }
  const declared = rule.fields?.find(([key]) => key === step)?.[1];
  const field = declared && markVouching(declared, rest, name, trust);
  return field && { ...rule, fields: rule.fields?.map(([key, old]) => [key, key === step ? field : old] as const) };
}
