/** A server's tools as the model sees them. Under a policy with no pins or handles, that is as the server wrote them. */
import type { Contract, Policy } from "../policy/types.ts";
import { usesHandles } from "../runtime/agent-tools.ts";
import { hidesParts } from "../runtime/label-rule.ts";
import { taskRule } from "../runtime/prepare.ts";
import { sessionOf } from "../runtime/task.ts";
import type { Entry } from "./catalog.ts";
import type { Hub } from "./hub.ts";
import { type Fields, fieldsOf, isFields, type Tool, without } from "./protocol.ts";

const HANDLE = { type: "string", pattern: "^mfh_" };

const branchesOf = (contract: Contract): Contract[] => [contract, ...contract.cases.map((each) => each.contract)];

/** Whether parts of the tool's result may have labels of their own. A dispatcher's may be any other tool's. */
export function isDivided({ task }: Hub, { server, name }: Entry): boolean {
  const contract = sessionOf(task).engine.rules.contractFor(server.name, name);
  return !!contract && branchesOf(contract).some(({ returns, dispatch }) => returns.each || returns.fields || dispatch);
}

/** A handle is text, which a model that keeps to the schema could not write where something else is expected. */
function orHandle(property: unknown): unknown {
  const { type, description, enum: choices, "x-mcp-header": header } = fieldsOf(property);
  if (!isFields(property) || header || (type === "string" && !choices)) return property;
  return { description, anyOf: [without(property, "description"), HANDLE] };
}

function inputSchemaOf(schema: Fields, pinned: readonly string[], widen: boolean): Fields {
  const kept = Object.entries(without(fieldsOf(schema.properties), ...pinned));
  const properties = Object.fromEntries(kept.map(([name, property]) => [name, widen ? orHandle(property) : property]));
  const required = Array.isArray(schema.required) ? schema.required.filter((key) => !pinned.includes(key)) : undefined;
  return { ...schema, properties, required };
}

const handlesIn = new WeakMap<Policy, boolean>();

export function shownTool(
  { task }: Hub,
  { server, name, shownAs, definition }: Entry,
  to: "model" | "plan" = "model",
): Tool {
  const session = sessionOf(task);
  const { rules, host } = session.engine;
  const contract = rules.contractFor(server.name, name);
  const tool: Fields = { ...definition, name: shownAs };
  if (!contract) return tool as Tool;
  if (!handlesIn.has(rules.policy)) handlesIn.set(rules.policy, usesHandles(rules.policy));
  const { pins, audience } = taskRule(rules, session.task);
  const pinned = pins.filter(({ key }) => key === contract.key).map(({ argument }) => argument);
  const schema = fieldsOf(tool.inputSchema);
  // Moving a property would break a reference that points into it.
  const widen =
    to === "model" &&
    !!handlesIn.get(rules.policy) &&
    !host.observe &&
    contract.effect &&
    !JSON.stringify(schema).includes('"#/properties/');
  if (pinned.length > 0 || widen) tool.inputSchema = inputSchemaOf(schema, pinned, widen);
  const hides = audience || branchesOf(contract).some(({ returns }) => hidesParts({ each: returns }));
  return (hides && !host.observe ? without(tool, "outputSchema") : tool) as Tool;
}

export const offeredTools = (hub: Hub, entries = hub.catalog.known("tools")): Entry[] =>
  entries.filter(({ held }) => !held);
