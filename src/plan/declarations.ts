/** TypeScript declarations of the tools, for the model that writes a plan. */
import { isRecord, own } from "../policy/evaluate.ts";
import { listOf, type PlanTools } from "./tools.ts";

const MAX_DEPTH = 8;
const MAX_NODES = 2000;

const key = (name: string): string => (/^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name));

/** A description is a server's text, so it must not be able to close its comment. */
const comment = (text: unknown): string =>
  typeof text === "string" && text.trim() ? `/** ${text.trim().replace(/\s+/g, " ").replaceAll("*/", "* /")} */ ` : "";

function typeOf(root: unknown): string {
  let nodes = 0;

  function object(schema: Record<string, unknown>, depth: number): string {
    const { properties, required, additionalProperties } = schema;
    if (!isRecord(properties)) return `Record<string, ${visit(additionalProperties, depth)}>`;
    const fields = Object.entries(properties).map(([name, field]) => {
      const optional = Array.isArray(required) && required.includes(name) ? "" : "?";
      return `${comment(own(field, "description"))}${key(name)}${optional}: ${visit(field, depth)}`;
    });
    return fields.length > 0 ? `{ ${fields.join("; ")} }` : "{}";
  }

  function visit(schema: unknown, outer: number): string {
    const depth = outer + 1;
    if (!isRecord(schema) || depth > MAX_DEPTH || ++nodes > MAX_NODES) return "any";
    const { $ref, type, allOf } = schema;
    if (typeof $ref === "string") return visit($ref.split("/").slice(1).reduce(own, root), depth);
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (Array.isArray(values) && values.length > 0) return values.map((value) => JSON.stringify(value)).join(" | ");
    const options =
      schema.anyOf ?? schema.oneOf ?? (Array.isArray(type) && type.map((each) => ({ ...schema, type: each })));
    if (Array.isArray(options) && options.length > 0) return options.map((each) => visit(each, depth)).join(" | ");
    if (Array.isArray(allOf) && allOf.length > 0) return allOf.map((each) => `(${visit(each, depth)})`).join(" & ");
    if (type === "array") return `Array<${visit(schema.items, depth)}>`;
    if (type === "object" || schema.properties) return object(schema, depth);
    if (type === "integer") return "number";
    return type === "string" || type === "number" || type === "boolean" || type === "null" ? type : "any";
  }

  return visit(root, 0);
}

/** `declare const tools: { ... }`, from each tool's description and JSON Schemas. */
export function declarations(tools: PlanTools): string {
  const lines = listOf(tools).map(({ name, description, inputSchema, outputSchema }) => {
    const required = own(inputSchema, "required");
    const args = `args${Array.isArray(required) && required.length > 0 ? "" : "?"}: ${typeOf(inputSchema)}`;
    return `  ${comment(description)}${key(name)}(${args}): Promise<${typeOf(outputSchema)}>;`;
  });
  return ["declare const tools: {", ...lines, "};"].join("\n");
}
