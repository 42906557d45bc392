/** The tools that a plan may call. */
import { MayflowError } from "../core/errors.ts";

export interface PlanTool {
  /** What the plan writes: `tools.NAME`. */
  readonly name: string;
  /** How the policy names it, if that is not just `name`. */
  readonly server?: string;
  readonly tool?: string;
  readonly description?: string;
  /** JSON Schemas. The arguments must fit the first; the second is only shown to the planner. */
  readonly inputSchema?: object;
  readonly outputSchema?: object;
  /** The call itself, not yet guarded. It gets the arguments that were checked, and throws for an error. */
  // biome-ignore lint/suspicious/noExplicitAny: each tool declares its own arguments
  readonly run: (args: any) => unknown;
}

/** A list of tools, or plain functions by name as `task.guard` takes them. */
export type PlanTools = readonly PlanTool[] | Readonly<Record<string, PlanTool["run"]>>;

export function listOf(tools: PlanTools): readonly PlanTool[] {
  const list: readonly PlanTool[] = Array.isArray(tools)
    ? tools
    : Object.entries(tools).map(([name, run]) => ({ name, run }));
  const names = new Set<string>();
  for (const { name, run } of list) {
    if (typeof run !== "function")
      throw new MayflowError("misuse", `The plan's tool "${name}" has no function to run.`);
    if (names.has(name)) throw new MayflowError("misuse", `Two of the plan's tools are named "${name}".`);
    names.add(name);
  }
  return list;
}
