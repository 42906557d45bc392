/** The tools of a request: which contract each name stands for, and what the model is shown of them. */
import { usesHandles } from "../../api/agent-tools.ts";
import { Task } from "../../api/task.ts";
import type { Args, Call, Port } from "../../kernel/port.ts";
import type { Rules } from "../../policy/rules.ts";
import { ownTools, shownTool, type ToolDefinition } from "../own-tools.ts";
import type { ToolCall } from "../parts.ts";

export type Tools = ReturnType<typeof toolsFor>;

/** How MCP clients put a server's name before a tool's: `mcp__github__get_issue`, `github_get_issue` and the like. */
const prefixesOf = (server: string): string[] =>
  ["mcp__", "mcp_", ""].flatMap((start) => ["__", "_", "-", "."].map((between) => `${start}${server}${between}`));

/** A name that could be a tool of two servers is neither's, and so has no contract. */
function toolNamed(rules: Rules, name: string): { readonly server?: string; readonly tool: string } {
  if (rules.contractFor(undefined, name)) return { tool: name };
  const found = [...rules.servers.keys()].flatMap((server) =>
    prefixesOf(server)
      .filter((prefix) => name.startsWith(prefix) && rules.contractFor(server, name.slice(prefix.length)))
      .map((prefix) => ({ server, tool: name.slice(prefix.length) })),
  );
  return (found.length === 1 && found[0]) || { tool: name };
}

export const callOf = (rules: Rules, { tool, args }: ToolCall): Call => ({
  ...toolNamed(rules, tool),
  args: args as Args,
});

/** `changed` is by the client's name. A tool with no pin, and no cost to tell of, goes on as it came. */
export function toolsFor(port: Port, offered: readonly ToolDefinition[]) {
  const { rules } = port.kernel;
  const changed = new Map<string, ToolDefinition>();
  if (offered.length === 0) return { changed, own: [] };
  const task = new Task(port);
  for (const given of offered) {
    const { server, tool } = toolNamed(rules, given.name);
    const shown = shownTool(task, { ...given, server, name: tool });
    if (shown.inputSchema !== given.inputSchema || shown.description !== given.description)
      changed.set(given.name, shown);
  }
  const own = usesHandles(rules.policy)
    ? ownTools(task).filter(({ name }) => !offered.some((tool) => tool.name === name))
    : [];
  return { changed, own };
}
