/** OpenAI's Responses: a request. */
import type { ToolDefinition } from "../../../conversation/own-tools.ts";
import type { Entry, Wire } from "../../../conversation/threads/entry.ts";
import type { Outgoing } from "../../../conversation/threads/request.ts";
import type { RequestCodec } from "../format.ts";
import * as wire from "../wire.ts";
import { qualified, readItem, readMessage, together, writeItem } from "./items.ts";

const UNSEEN = "The provider would add text that mayflow has not seen.";
const REFUSED = {
  conversation: `${UNSEEN} Send the history, or "previous_response_id".`,
  prompt: `${UNSEEN} Send it as "instructions".`,
  background: "Its reply would be fetched later, past the checks. Stream it instead.",
};

/** The client runs these, but their calls and results have forms of their own, which are not read here. */
const UNREAD_TOOL = /^(shell|local_shell|apply_patch|computer|computer_use_preview|tool_search)$/;

const isClients = ({ type }: Wire): boolean => type === "function" || type === "custom" || type === "namespace";

function providerName({ type, server_label }: Wire): string {
  const name = wire.requiredText(type, "type");
  if (UNREAD_TOOL.test(name))
    throw wire.badRequest(`mayflow cannot guard a tool of type "${name}". Offer it as a function.`);
  return name === "mcp" ? `mcp_${wire.textOf(server_label)}` : name;
}

function readTools(tool: Wire, namespace?: unknown): ToolDefinition[] {
  if (tool.type === "namespace") return wire.listOf(tool.tools).flatMap((each) => readTools(each, tool.name));
  return [wire.readTool(qualified(namespace, wire.requiredText(tool.name, "name")), tool, "parameters")];
}

function writeTool(tool: Wire, changed: Outgoing["changedTools"], namespace?: unknown): Wire {
  if (tool.type !== "namespace")
    return wire.writeTool(tool, changed.get(qualified(namespace, tool.name)), "parameters");
  return { ...tool, tools: wire.listOf(tool.tools).map((each) => writeTool(each, changed, tool.name)) };
}

const itemsOf = ({ input }: Wire): Wire[] =>
  typeof input === "string" ? [{ role: "user", content: input }] : wire.objectsIn(input, "input");

/** With `store: false` the provider finds nothing by its id, and takes reasoning back only if it is encrypted. */
function unstored(item: Wire): Wire[] {
  if (item.type === "reasoning") return item.encrypted_content ? [item] : [];
  return [item.type === "function_call" || item.type === "message" ? wire.without(item, ["id"]) : item];
}

export const responsesRequests: RequestCodec = {
  readRequest(body) {
    wire.refuseOptions(body, REFUSED);
    const tools = wire.objectsIn(body.tools, "tools");
    const { instructions, previous_response_id: previous } = body;
    const system = instructions
      ? readMessage({ role: "system", content: wire.requiredText(instructions, "instructions") })
      : [];
    const items = itemsOf(body).flatMap((holder) => readItem(holder).map((entry): Entry => ({ ...entry, holder })));
    return {
      model: wire.requiredText(body.model, "model"),
      history: [...system, ...items],
      continues: previous ? wire.requiredText(previous, "previous_response_id") : undefined,
      tools: tools.filter(isClients).flatMap((tool) => readTools(tool)),
      providerTools: tools.filter((tool) => !isClients(tool)).map(providerName),
      options: wire.without(body, ["model", "input", "instructions", "tools", "previous_response_id", "moderation"]),
      isJson: /^json/.test(wire.textOf(wire.fieldsOf(wire.fieldsOf(body.text).format).type)),
    };
  },

  writeRequest(body, outgoing) {
    const { history, changedTools, addedTools, withdrawn, continues } = outgoing;
    const tools = wire.listOf(body.tools).flatMap((tool) => {
      if (isClients(tool)) return [writeTool(tool, changedTools)];
      return withdrawn.includes(providerName(tool)) ? [] : [tool];
    });
    for (const tool of addedTools)
      tools.push(wire.writeTool({ type: "function", name: tool.name, strict: false }, tool, "parameters"));
    // Only the instructions are of the role `system` and in no message.
    const entries = history.filter(({ role, holder }) => holder || role !== "system");
    const input = wire.groupsOf(entries, together).flatMap((group) => {
      const item = wire.untouched(group) ?? writeItem(group);
      if (group[0].holder) return [item];
      // A message of mayflow's own has no id, and the provider then wants it in its short form.
      if (group[0].part.kind === "text" && !group[0].wire) return [{ role: "assistant", content: group[0].part.text }];
      return body.store === false ? unstored(item) : [item];
    });
    return { ...wire.withTools(body, tools, outgoing), input, ...(continues && { previous_response_id: continues }) };
  },
};
