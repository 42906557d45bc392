/** Labels a result part by part, as its contract's rule says. */

import { atLeast, covers, joinAll, type Label, label, missing, type Restriction, secrecyOf } from "../../core/label.ts";
import { type Labelled, leaf, ownLabel, wholeLabel } from "../../core/labelled.ts";
import { isPlain } from "../../data/data.ts";
import { isCommonField, lettersOf } from "../../policy/argument-names.ts";
import { isRecord, type Scope } from "../../policy/evaluate.ts";
import { hidesParts, mayTighten } from "../../policy/rule-shape.ts";
import { hint } from "../../policy/spelling.ts";
import type { LabelRule } from "../../policy/types.ts";
import { dependsOnData, type Labeller, type Stated, UNSTATED } from "./label-rule.ts";

function labelParts(
  labeller: Labeller,
  rule: LabelRule,
  value: object,
  scope: Scope,
  stated: Stated,
): Map<string | number, Labelled> {
  const parts = new Map<string | number, Labelled>();
  if (rule.each) {
    for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
      parts.set(key, labelValue(labeller, rule.each, item, { ...scope, item, value: item }, stated));
    }
  }
  for (const [field, inner] of rule.fields ?? []) {
    if (!Object.hasOwn(value, field)) continue;
    const item = (value as Record<string, unknown>)[field];
    parts.set(field, labelValue(labeller, inner, item, { ...scope, value: item }, stated, field));
  }
  return parts;
}

/** Whether an unlisted key could be the field that the policy meant. */
function couldBe(key: string, value: unknown, field: string, isMissing: boolean): boolean {
  const isHarmless = isCommonField(key) && !isCommonField(field) && (typeof value !== "object" || value === null);
  return lettersOf(key) === lettersOf(field) || (isMissing && (!isHarmless || hint(field, [key]) !== ""));
}

/** A misspelt private field must not leave the real one public. So each key that could be it is labelled as if it were. */
function labelLookalikes(
  labeller: Labeller,
  rule: LabelRule,
  value: object,
  scope: Scope,
  stated: Stated,
  parts: Map<string | number, Labelled>,
): void {
  const strict = (rule.fields ?? []).filter(([, inner]) => mayTighten(inner));
  for (const [key, item] of strict.length > 0 ? Object.entries(value) : []) {
    if (parts.has(key)) continue;
    const meant = strict.filter(([field, { optional }]) =>
      couldBe(key, item, field, !optional && !Object.hasOwn(value, field)),
    );
    if (meant.length === 0) continue;
    const labelled = meant.map(([, inner]) => labelValue(labeller, inner, item, { ...scope, value: item }, stated));
    const base = labeller.complete(stated);
    const label = joinAll([base, ...labelled.map(wholeLabel)]);
    const hide = labelled.some((each) => each.hide) || meant.some(([, inner]) => hidesParts(inner));
    if (hide || !covers(base, label)) parts.set(key, leaf(label, hide));
  }
}

/**
 * A set, a map or a stream holds items that its keys do not show. So does an ORM's row, whose getters and `toJSON` draw
 * on another key: a field that is taken out of it would still be there.
 */
function hasShape(rule: LabelRule, value: unknown): boolean {
  if (rule.each) return Array.isArray(value) || isPlain(value);
  if (!isRecord(value) || Symbol.iterator in value || Symbol.asyncIterator in value) return false;
  if (typeof value.toJSON === "function") return false;
  const has = isPlain(value) ? Object.hasOwn : Reflect.has;
  return (rule.fields ?? []).every(([field]) => isEntry(value, field) || !has(value, field));
}

const isEntry = (value: object, key: string): boolean => Object.prototype.propertyIsEnumerable.call(value, key);

/** The restrictions that all of these parts have. Whoever may read none of them may not count them either. */
function commonTo(parts: Iterable<Labelled>): Label {
  const [first, ...rest] = new Set([...parts].map(ownLabel));
  const isCommon = (each: Restriction): boolean =>
    rest.every((own) => missing(own, label("task", [each])).length === 0);
  return label("task", first?.restrictions.filter(isCommon));
}

/** For a list that states no readers of its own. Its length is no more public than its being empty would be. */
function lengthLabel(labeller: Labeller, each: LabelRule, parts: Iterable<Labelled>): Label | undefined {
  if (!dependsOnData(each)) return commonTo(parts);
  return labeller.wasAskedInGoodFaith ? undefined : secrecyOf(labeller.complete(UNSTATED));
}

/** Never throws: a part whose rule cannot be evaluated is readable by nobody. */
export function labelValue(
  labeller: Labeller,
  rule: LabelRule,
  value: unknown,
  scope: Scope,
  around: Stated,
  field?: string,
): Labelled {
  try {
    const isEmpty = value === null || (Array.isArray(value) && value.length === 0);
    const isNothing = isEmpty && (around === UNSTATED || rule.each !== undefined);
    const nothing = isNothing && labeller.wasAskedInGoodFaith && labeller.ofNothing(rule, scope, around);
    if (nothing) return { ...leaf(nothing, rule.hide || rule.cases?.some((each) => each.rule.hide)), field };
    const divided = (rule.each || rule.fields) && value !== null && value !== undefined;
    if (divided && !hasShape(rule, value)) {
      // Not the shape that the policy describes: any of its parts could be anywhere in it.
      return { ...leaf(labeller.worst(rule, scope, around), rule.hide || hidesParts(rule)), field };
    }
    const stated = labeller.state(rule, scope, around);
    const parts = divided ? labelParts(labeller, rule, value as object, scope, stated) : undefined;
    // The keys of a map are data of their own; those of a list, and the fields that the policy names, are not.
    const covered =
      !!parts?.size && (rule.each ? Array.isArray(value) : Object.keys(value as object).every((key) => parts.has(key)));
    if (parts && !covered) labelLookalikes(labeller, rule, value as object, scope, stated, parts);
    const length =
      covered && rule.each && !stated.readers ? lengthLabel(labeller, rule.each, parts.values()) : undefined;
    const { trust } = stated;
    const vouches = rule.vouches && trust && atLeast(trust, "verified") ? { name: rule.vouches, trust } : undefined;
    return {
      stated: stated.label,
      base: labeller.complete(stated),
      parts,
      covered,
      length,
      hide: stated.hide,
      field,
      vouches,
    };
  } catch {
    return leaf(labeller.nobody());
  }
}
