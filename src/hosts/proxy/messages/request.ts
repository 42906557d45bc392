/** Anthropic's Messages: a request, and the blocks that make up its history. */
import type { Part } from "../../../conversation/parts.ts";
import { type Entry, isCall, type Wire } from "../../../conversation/threads/entry.ts";
import { scalarsIn } from "../../../data/data.ts";
import type { RequestCodec } from "../format.ts";
import * as wire from "../wire.ts";

/** Tools that Anthropic defines, and the client runs. Their calls come as any other does. */
const CLIENT_TOOL = /^(custom$|(bash|text_editor|memory|computer)_\d+$)/;
const PROVIDER_BLOCK = /^(server_tool_use|mcp_tool_use|\w+_tool_result|container_upload)$/;

const REFUSED = { thread: "The provider would hold history that mayflow has not seen. Send the whole history." };

/** What stays the same when a client stores a block and sends it again. */
const essenceOf = (block: Wire): unknown =>
  JSON.parse(JSON.stringify(wire.without(block, ["cache_control", "caller"]), (_, value) => value ?? undefined));

function readPart(block: Wire, role: Entry["role"]): Part {
  const type = wire.textOf(block.type);
  if (type === "text") return { kind: "text", text: wire.requiredText(block.text, "text") };
  if (role !== "assistant") {
    if (/^(image|document|search_result)$/.test(type)) return { kind: "media", data: essenceOf(block) };
    if (type !== "tool_result") return { kind: "unknown", data: essenceOf(block) };
    const id = wire.requiredText(block.tool_use_id, "tool_use_id");
    return { kind: "result", id, value: wire.resultValue(block.content), failed: block.is_error === true };
  }
  if (type === "thinking") return { kind: "reasoning", text: wire.textOf(block.thinking) };
  if (type === "redacted_thinking" || type === "compaction") return { kind: "opaque", data: essenceOf(block) };
  if (PROVIDER_BLOCK.test(type)) return { kind: "result", id: "", value: essenceOf(block) };
  if (type !== "tool_use") return { kind: "unknown", data: essenceOf(block) };
  const tool = [block.toolset_name, block.name]
    .filter(Boolean)
    .map((each) => wire.requiredText(each, "name"))
    .join("__");
  return { kind: "call", id: wire.textOf(block.id), tool, args: wire.forPolicy(block.input) };
}

export function readBlock(block: Wire, role: Entry["role"], holder?: Wire): Entry {
  const part = readPart(block, role);
  const { cache_control } = block;
  return {
    role: block.type === "tool_result" && role !== "assistant" ? "tool" : role,
    part,
    wire: block,
    holder,
    asData: role === "assistant" ? undefined : wire.asData,
    signature: part.kind === "reasoning" ? wire.optionalText(block.signature) : undefined,
    prose: block.type === "compaction" ? scalarsIn([block.content, block.tool_changes]).join("\n\n") : undefined,
    hints: cache_control ? { cache_control } : undefined,
    citations: wire.listOf(block.citations),
  };
}

export function writeBlock(entry: Entry): Wire {
  const { part, citations = [], hints } = entry;
  const block = { ...entry.wire, ...hints };
  if (isCall(entry)) return { ...block, id: entry.part.id, input: wire.respelled(entry.part.args, block.input) };
  if (!entry.rewritten) return block;
  if (part.kind === "reasoning") return { ...block, thinking: part.text };
  if (part.kind === "result")
    return { type: "tool_result", tool_use_id: part.id, content: part.value, is_error: part.failed, ...hints };
  if (part.kind !== "text") return block;
  const kept = block.citations && (citations.length > 0 ? citations : null);
  return { ...block, type: "text", text: part.text, citations: kept };
}

function readMessage(holder: Wire): Entry[] {
  const { role, content } = holder;
  if (role !== "user" && role !== "assistant" && role !== "system")
    throw wire.badRequest('A message\'s "role" must be user, assistant or system.');
  const blocks = typeof content === "string" ? [{ type: "text", text: content }] : wire.objectsIn(content, "content");
  return (blocks.length > 0 ? blocks : [{ type: "text", text: "" }]).map((block) => readBlock(block, role, holder));
}

/** The results of one turn must all be in one message, so mayflow's go into the client's. */
const together = (a: Entry, b: Entry): boolean =>
  a.holder ? a.holder === b.holder : a.role === b.role || (a.role === "tool" && b.role === "user");

const writeMessage = (group: readonly [Entry, ...Entry[]]): Wire =>
  wire.untouched(group) ?? {
    role: group[0].role === "assistant" ? "assistant" : "user",
    content: group.map(writeBlock),
  };

const isClients = ({ type }: Wire): boolean => CLIENT_TOOL.test(wire.optionalText(type) ?? "custom");
const nameOf = ({ name, type }: Wire): string => wire.requiredText(name ?? type, "name");

/** Marks the entries of `system`, which is not among the messages. */
const SYSTEM_FIELD = "system field";

export const messagesRequests: RequestCodec = {
  readRequest(body) {
    wire.refuseOptions(body, REFUSED);
    const tools = wire.objectsIn(body.tools, "tools");
    const system = body.system ? readMessage({ role: "system", content: body.system, [SYSTEM_FIELD]: true }) : [];
    return {
      model: wire.requiredText(body.model, "model"),
      history: [...system, ...wire.objectsIn(body.messages ?? {}, "messages").flatMap(readMessage)],
      tools: tools.filter(isClients).map((tool) => wire.readTool(nameOf(tool), tool, "input_schema")),
      providerTools: [
        ...tools.filter((tool) => !isClients(tool)).map(nameOf),
        ...(wire.listOf(body.mcp_servers).length > 0 ? ["mcp_servers"] : []),
        ...(body.container ? ["container"] : []),
      ],
      options: wire.without(body, ["model", "messages", "system", "tools", "diagnostics", "compaction"]),
      isJson: Boolean(wire.fieldsOf(body.output_config).format ?? body.output_format),
    };
  },

  writeRequest(body, outgoing) {
    const { history, changedTools, addedTools, withdrawn } = outgoing;
    const tools = wire
      .listOf(body.tools)
      .filter((tool) => isClients(tool) || !withdrawn.includes(nameOf(tool)))
      // A tool that Anthropic defines takes no description or schema.
      .map((tool) => (tool.input_schema ? wire.writeTool(tool, changedTools.get(nameOf(tool)), "input_schema") : tool));
    for (const tool of addedTools) tools.push(wire.writeTool({ name: tool.name }, tool, "input_schema"));
    const entries = history.filter(({ holder }) => !holder?.[SYSTEM_FIELD]);
    return { ...wire.withTools(body, tools, outgoing), messages: wire.groupsOf(entries, together).map(writeMessage) };
  },
};
