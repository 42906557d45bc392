/** A server's tools as the model sees them. With what a read costs, without pins, and with room for handles. */

import { describeTool, usesHandles } from "../../api/agent-tools.ts";
import { pinnedArguments, withoutPins } from "../../api/pinned-arguments.ts";
import { portOf } from "../../api/task.ts";
import { branchesOf, hidesParts } from "../../policy/rule-shape.ts";
import type { Entry } from "./catalog.ts";
import type { Hub } from "./hub.ts";
import { type Fields, fieldsOf, isFields, type Tool, without } from "./protocol.ts";

const HANDLE = { type: "string", pattern: "^mfh_" };

/** A handle is text, which a model that keeps to the schema could not write where something else is expected. */
function orHandle(property: unknown): unknown {
  const { type, description, enum: choices, "x-mcp-header": header } = fieldsOf(property);
  if (!isFields(property) || header || (type === "string" && !choices)) return property;
  return { description, anyOf: [without(property, "description"), HANDLE] };
}

function withHandles(schema: Fields): Fields {
  // Moving a property would break a reference that points into it.
  if (JSON.stringify(schema).includes('"#/properties/')) return schema;
  const properties = Object.entries(fieldsOf(schema.properties)).map(([name, property]) => [name, orHandle(property)]);
  return { ...schema, properties: Object.fromEntries(properties) };
}

export function shownTool(hub: Hub, entry: Entry, to: "model" | "plan" = "model"): Tool {
  const { task, kernel } = hub;
  const { server, name, shownAs, definition } = entry;
  const port = portOf(task);
  const { rules, options } = kernel;
  const contract = rules.contractFor(server.name, name);
  const tool: Fields = { ...definition, name: shownAs };
  // The gateway waits for a task's result, so to the client this is an ordinary tool.
  if (fieldsOf(tool.execution).taskSupport) tool.execution = { ...fieldsOf(tool.execution), taskSupport: "forbidden" };
  if (!contract) return tool as Tool;
  const described = { server: server.name, name, description: definition.description as string | undefined };
  const description =
    to === "model" &&
    describeTool(task, described, { plans: hub.options.plans, fork: Boolean(rules.policy.extraction?.url) });
  if (description) tool.description = description;
  const schema = withoutPins(tool.inputSchema, pinnedArguments(port, name, server.name));
  const takesHandles = to === "model" && contract.effect && !options.observe && usesHandles(rules.policy);
  tool.inputSchema = takesHandles ? withHandles(fieldsOf(schema)) : schema;
  const { audience } = port.rule;
  const hides = audience || branchesOf(contract).some(({ returns }) => hidesParts({ each: returns }));
  return (hides && !options.observe ? without(tool, "outputSchema") : tool) as Tool;
}
