/** How much an attacker can say through a value of a small type. */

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
