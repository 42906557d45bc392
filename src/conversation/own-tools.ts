/** The tools as a model is shown them: the host's own, rewritten in this one place, and mayflow's. */

import { agentTools, describeTool, resultText } from "../api/agent-tools.ts";
import { pinnedArguments, withoutPins } from "../api/pinned-arguments.ts";
import { portOf, type Task } from "../api/task.ts";
import type { Args } from "../kernel/port.ts";

export interface ToolDefinition {
  readonly name: string;
  readonly server?: string;
  readonly description?: string;
  readonly inputSchema?: object;
}

/** A tool of mayflow's own. `context` is whatever a framework gives a tool beside its arguments. */
export interface OwnTool<C = unknown> extends Required<Omit<ToolDefinition, "server">> {
  run(args: unknown, context?: C): Promise<string>;
}

/** The definition without the arguments that the task pins, and with a line on what reading its result rules out. */
export function shownTool<T extends ToolDefinition>(task: Task, tool: T): T {
  const pins = pinnedArguments(portOf(task), tool.name, tool.server);
  return { ...tool, description: describeTool(task, tool), inputSchema: withoutPins(tool.inputSchema, pins) };
}

/** Those that the policy has a use for. Forks and plans need the host's tools, so they are not among them. */
export const ownTools = (task: Task, ways: { readonly fork?: boolean } = {}): OwnTool[] =>
  agentTools(task, ways).map((tool) => ({
    ...tool,
    run: async (args) => resultText(await tool.run(task, Object(args) as Args)),
  }));
