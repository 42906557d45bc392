/** A client rejects a whole list for one malformed entry, which would let one server hide what the others offer. */
import { misfits } from "../../data/json-schema.ts";
import type { Fields, ListKind } from "./protocol.ts";

const text = { type: "string" };
const flag = { type: "boolean" };
const listOf = (items: object) => ({ type: "array", items });
const objectOf = (properties: object, ...required: string[]) => ({ type: "object", properties, required });

const icon = objectOf({ src: text, mimeType: text, sizes: listOf(text), theme: { enum: ["light", "dark"] } }, "src");
const common = { name: text, title: text, description: text, icons: listOf(icon), _meta: { type: "object" } };
const hints = { title: text, readOnlyHint: flag, destructiveHint: flag, idempotentHint: flag, openWorldHint: flag };
const schema = { properties: { type: "object" }, required: listOf(text) };
const resource = {
  ...common,
  mimeType: text,
  size: { type: "number" },
  annotations: objectOf({
    audience: listOf({ enum: ["user", "assistant"] }),
    priority: { type: "number", minimum: 0, maximum: 1 },
    lastModified: text,
  }),
};

const SHAPES: Record<ListKind, object> = {
  tools: objectOf(
    {
      ...common,
      inputSchema: objectOf({ ...schema, type: { const: "object" } }, "type"),
      outputSchema: objectOf(schema),
      annotations: objectOf(hints),
      execution: objectOf({ taskSupport: { enum: ["required", "optional", "forbidden"] } }),
    },
    "inputSchema",
  ),
  prompts: objectOf({
    ...common,
    arguments: listOf(objectOf({ name: text, description: text, required: flag }, "name")),
  }),
  resources: objectOf(resource, "name"),
  resourceTemplates: objectOf(resource, "name"),
};

export const isWellFormed = (kind: ListKind, entry: Fields): boolean => misfits(SHAPES[kind], entry).length === 0;
