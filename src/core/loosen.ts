/**
 * The only functions that make a looser label from a stricter one. Each gives the label of a new value, and leaves that
 * of its input alone. `control` is the label of whatever asked for it.
 */
import {
  atLeast,
  join,
  type Label,
  type Loosening,
  label,
  lowerTrust,
  missing,
  type Restriction,
  restrict,
  type Trust,
} from "./label.ts";

/** Adds readers to the restrictions that `isCovered` picks. Other owners' stay, as do those of whatever asked. */
export function released(
  input: Label,
  control: Label,
  isCovered: (each: Restriction) => boolean,
  more: Loosening,
): Label {
  // A restriction that the control label holds stands as it is, so a looser copy beside it would add nothing.
  const restrictions = missing(control, input).map((each) =>
    isCovered(each) ? restrict({ ...each, released: [...(each.released ?? []), more] }) : each,
  );
  return join(control, label(input.trust, restrictions));
}

/** Raises trust to at least `trust`, and keeps every restriction. */
export const endorsed = (input: Label, control: Label, trust: Trust): Label =>
  label(atLeast(input.trust, trust) ? input.trust : trust, join(input, control).restrictions);

/** For a value of a small type, within the policy's budget. It is never more trusted than whatever asked for it. */
export const endorsedAsSmall = (input: Label, control: Label): Label =>
  endorsed(input, control, lowerTrust("verified", control.trust));

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** How many bits a value of this schema can hold, if it is a boolean, an enum, or a closed object of those. */
export function bitsOf(schema: unknown, depth = 0): number | undefined {
  if (!isRecord(schema) || depth > 5 || "$ref" in schema || "patternProperties" in schema) return undefined;
  if (Array.isArray(schema.enum)) return Math.log2(Math.max(schema.enum.length, 1));
  if (schema.type === "boolean") return 1;
  const { type, properties, required, additionalProperties } = schema;
  if (type !== "object" || additionalProperties !== false || !isRecord(properties) || !Array.isArray(required))
    return undefined;
  let total = 0;
  for (const [index, [name, each]] of Object.entries(properties).entries()) {
    const bits = bitsOf(each, depth + 1);
    if (bits === undefined || !required.includes(name)) return undefined;
    // The order of the keys is a choice too.
    total += bits + Math.log2(index + 1);
  }
  return total;
}
