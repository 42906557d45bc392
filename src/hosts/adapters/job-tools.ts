/** mayflow's tools that run the host's: a fork, a plan, and a call that waited. Each admits those calls itself. */
import { asksPeople } from "../../api/agent-tools.ts";
import { portOf, type Task } from "../../api/task.ts";
import { type ForkSource, type ForkStep, resumeFork, startFork } from "../../conversation/fork.ts";
import { type OwnTool, shownTool } from "../../conversation/own-tools.ts";
import { type HostTool, resumeRequest } from "../../conversation/waiting.ts";
import { isHandle } from "../../kernel/port.ts";
import { type PlanTool, planTool } from "../../plan/index.ts";
import { own } from "../../policy/evaluate.ts";

export type JobTool = PlanTool & HostTool;

/** The request that the model answered with its latest calls. */
export interface Asked {
  readonly model: string;
  /** The names of the tools that it was offered. */
  readonly tools: readonly string[];
  startChild?(): ForkStep;
}

export interface Jobs<C> {
  readonly fork: boolean;
  readonly plans: boolean;
  /** The host's tools, not guarded. */
  toolsIn(context?: C): JobTool[];
  asked(): Asked | undefined;
}

const oneText = (name: string, description: string): object => ({
  type: "object",
  properties: { [name]: { type: "string", description } },
  required: [name],
  additionalProperties: false,
});

const FORK = {
  name: "mayflow_fork",
  description:
    "Has a copy of you do one job, with your tools and this conversation so far. What it reads does not restrict this " +
    "conversation. Use it BEFORE a read that would block later work: one fork for each customer, document or outside " +
    "page. You get only a handle to its report, so put all the steps that need the data into the goal.",
  inputSchema: oneText("goal", "The whole job, from what to read to what to do with it."),
};

const RESUME = {
  name: "mayflow_resume",
  description:
    "Runs a call that a person has approved, exactly as it was first written, or goes on with a fork that waits.",
  inputSchema: oneText("request", "The id of the request (mfr_...), or the handle that the fork gave (mfh_...)."),
};

const CALL_AGAIN = "mayflow no longer has the turn that wrote this call. Make the same call again.";

export function jobTools<C>(task: Task, { fork, plans, toolsIn, asked }: Jobs<C>): OwnTool<C>[] {
  const port = portOf(task);
  // A tool that the host kept from the model is kept from its forks and plans.
  const offered = (context?: C): JobTool[] => toolsIn(context).filter(({ name }) => asked()?.tools.includes(name));

  function inFork(context: C | undefined, work: (source: ForkSource) => Promise<string>): Promise<string> | string {
    const { model = "", startChild } = asked() ?? {};
    return startChild ? work({ model, step: startChild(), tools: offered(context) }) : CALL_AGAIN;
  }

  async function runFork(args: unknown, context?: C): Promise<string> {
    const goal = own(args, "goal");
    if (typeof goal !== "string" || goal.trim() === "") return 'Give the fork its job as text, under "goal".';
    return inFork(context, (source) => startFork(port, source, goal));
  }

  async function resume(args: unknown, context?: C): Promise<string> {
    const request = String(own(args, "request"));
    if (fork && isHandle(request)) return inFork(context, (source) => resumeFork(port, source, request));
    return resumeRequest(port, request, offered(context));
  }

  async function runPlan(args: unknown, context?: C): Promise<string> {
    // A host may offer plans alone.
    const tools = offered(context).length > 0 ? offered(context) : toolsIn(context);
    return (await planTool(tools).call(task, args)).text;
  }

  const { rules, options } = port.kernel;
  const shown = () => toolsIn().map((tool) => ({ ...shownTool(task, tool), description: tool.description }));
  return [
    ...(fork ? [{ ...FORK, run: runFork }] : []),
    ...(asksPeople(rules.policy) && !options.observe ? [{ ...RESUME, run: resume }] : []),
    ...(plans ? [{ ...planTool(shown(), { task }), run: runPlan }] : []),
  ];
}
