/** `mayflow/openai-agents`: guards an agent of the OpenAI Agents SDK, and each agent that it hands off to. */

import {
  Agent,
  type CustomSpanData,
  type FunctionTool,
  getCurrentSpan,
  getCurrentTrace,
  Handoff,
  type ModelProvider,
  tool as makeTool,
  NoopSpan,
  NoopTrace,
  type RunContext,
  type Tool,
  withTraceContext,
} from "@openai/agents";
import { withoutPins } from "../../../api/pinned-arguments.ts";
import type { Task } from "../../../api/task.ts";
import { parseArgs, type ToolCall } from "../../../conversation/parts.ts";
import { asText } from "../../../data/data.ts";
import { Reported } from "../../../kernel/port.ts";
import { own } from "../../../policy/evaluate.ts";
import { Guard, type GuardOptions, refusalText } from "../guard.ts";
import { guardModel } from "./model.ts";
import { findModel, keepContentOutOfTraces } from "./runner.ts";

export interface AgentGuardOptions extends GuardOptions {
  /** Finds a model that an agent gives by name. Default: the runner's provider. */
  readonly modelProvider?: ModelProvider;
  /** Leaves prompts, arguments and results in the SDK's own traces, which mayflow does not check. */
  readonly UNSAFE_traceContent?: boolean;
}

// biome-ignore lint/suspicious/noExplicitAny: an agent's context and output types are passed through
type AnyAgent = Agent<any, any>;
type Details = Parameters<FunctionTool["invoke"]>[2];

/** A run's `lastAgent` is a guarded copy, and a chat goes on with it under the next task. */
const originals = new WeakMap<AnyAgent, AnyAgent>();
const originalOf = (agent: AnyAgent): AnyAgent => originals.get(agent) ?? agent;

/** The guarded agent behind each tool that `asTool` made of one. */
const agentsOf = new WeakMap<object, AnyAgent>();

/** Records nothing but whether it was told of an error. */
class Witness extends NoopSpan<CustomSpanData> {
  failed = false;

  override setError(): void {
    this.failed = true;
  }
}

/**
 * The SDK turns a tool's error into a result, and tells only the current span. We supply one with tracing off, and for
 * the calls of a fork or a plan, which would otherwise all share one.
 */
async function invoke(tool: FunctionTool, context: RunContext, args: unknown, details: Details): Promise<unknown> {
  const run = () => tool.invoke(context, JSON.stringify(args), details);
  const span = getCurrentSpan();
  const isOwnCall = details?.toolCall?.name === tool.name;
  if (isOwnCall && span?.spanData.type === "function" && !(span instanceof NoopSpan)) {
    const value = await run();
    return span.error ? new Reported({ error: value }) : value;
  }
  const witness = new Witness({ type: "custom", name: tool.name, data: {} }, undefined as never);
  const value = await withTraceContext({ trace: getCurrentTrace() ?? new NoopTrace(), span: witness }, run);
  return witness.failed ? new Reported({ error: value }) : value;
}

function guardTool(guard: Guard, tool: Tool): Tool {
  if (tool.type !== "function") return guard.leave(tool.name, tool);
  const { calls } = guard;
  const { name } = tool;
  const parameters = withoutPins(tool.parameters, guard.adopt(name));
  // The tool's own `invoke` validates its output. What is left may be a refusal or a handle.
  const validators = Object.getOwnPropertySymbols(tool).filter((key) => /validator/i.test(key.description ?? ""));
  const misfit = (call: ToolCall) => calls.misfit(call, () => tool.parameters);
  const guarded: FunctionTool = {
    ...tool,
    ...Object.fromEntries(validators.map((key) => [key, undefined])),
    description: guard.describe(name, tool.description) ?? "",
    parameters,
    outputSchema: undefined,
    async needsApproval(context: RunContext, args: unknown, id = "") {
      const call = { id, tool: name, args };
      return !misfit(call) && calls.shouldPause(call, await tool.needsApproval(context, args as never, id));
    },
    async invoke(context, input, details) {
      const call = { id: details?.toolCall?.callId ?? "", tool: name, args: parseArgs(input) };
      return (
        misfit(call) ?? calls.run(call, { run: (args) => invoke(tool, context, args, details) }).catch(refusalText)
      );
    },
  };
  // The SDK restores a sub-agent's pause only behind the very object that `asTool` gave.
  return Object.assign(agentsOf.get(tool)?.asTool({ toolName: name }) ?? {}, guarded);
}

/** An agent may end its run with a tool's output, which is then its answer. */
function guardEnding(guard: Guard, { toolUseBehavior: given }: AnyAgent): AnyAgent["toolUseBehavior"] {
  if (given === "run_llm_again") return given;
  return async (context, results) => {
    if (typeof given === "function") {
      const ending = await given(context, results);
      if (!ending.isFinalOutput) return ending;
      return { ...ending, finalOutput: (await guard.asAnswer(ending.finalOutput)) as string };
    }
    const last = results.find(
      ({ tool }) =>
        given === "stop_on_first_tool" || given.stopAtToolNames.some((name) => `.${name}`.endsWith(`.${tool.name}`)),
    );
    if (last?.type !== "function_output") return { isFinalOutput: false, isInterrupted: undefined };
    return { isFinalOutput: true, isInterrupted: undefined, finalOutput: asText(await guard.asAnswer(last.output)) };
  };
}

function ownTools(guard: Guard, agent: AnyAgent): Tool[] {
  const plannable = agent.tools.filter(
    (tool): tool is FunctionTool =>
      tool.type === "function" && !tool.inputGuardrails?.length && !tool.outputGuardrails?.length,
  );
  const ours = guard.ownTools(
    agent.tools.map(({ name }) => name),
    (scope?: { context: RunContext; details: Details }) =>
      plannable.map((tool) => ({
        name: tool.name,
        description: tool.description,
        inputSchema: tool.parameters,
        async run(args) {
          const { context, details } = scope as NonNullable<typeof scope>;
          if (!(await tool.isEnabled(context, agent))) throw new Error("This tool is not enabled.");
          if (await tool.needsApproval(context, args as never))
            throw new Error("This tool needs approval: call it directly.");
          return invoke(tool, context, args, details);
        },
      })),
  );
  return ours.map(({ name, description, inputSchema, run }) =>
    makeTool({
      name,
      description,
      parameters: inputSchema as never,
      strict: false,
      execute: (args, context, details) => run(args, { context, details } as never, details?.toolCall?.callId),
    }),
  );
}

/**
 * Gives a guarded copy of the agent. Restore a paused run with this copy too.
 *
 * @example
 * const result = await run(guard(task, agent), prompt);
 */
export function guard<A extends AnyAgent>(task: Task, agent: A, options: AgentGuardOptions = {}): A {
  const { modelProvider, UNSAFE_traceContent, ...general } = options;
  const shared = new Guard(task, general);
  const copies = new Map<AnyAgent, AnyAgent>();

  function guardHandoff(handoff: AnyAgent["handoffs"][number]): AnyAgent["handoffs"][number] {
    if (!(handoff instanceof Handoff)) return guardAgent(handoff);
    const onInvokeHandoff: Handoff["onInvokeHandoff"] = async (context, input) => {
      if (Object.keys(handoff.inputJsonSchema.properties).length === 0)
        return guardAgent(await handoff.onInvokeHandoff(context, "{}"));
      // Its `onHandoff` is given what the model wrote, as a tool is.
      let next = handoff.agent;
      const run = async (args: unknown): Promise<void> => {
        next = await handoff.onInvokeHandoff(context, JSON.stringify(args));
      };
      await shared.calls.run({ id: "", tool: handoff.toolName, args: parseArgs(input) }, { run });
      return guardAgent(next);
    };
    return handoff.clone({ agent: guardAgent(handoff.agent), onInvokeHandoff });
  }

  function guardAgent(given: AnyAgent): AnyAgent {
    const original = originalOf(given);
    const known = copies.get(original);
    if (known) return known;
    const ours = ownTools(shared, original);
    const tools = [...original.tools.map((tool) => guardTool(shared, tool)), ...ours];
    const modelName = original.model === originalOf(agent).model ? options.modelName : undefined;
    const model = guardModel(shared, original.modelSettings, async () => {
      if (!UNSAFE_traceContent) keepContentOutOfTraces();
      const [found, name] = await findModel(original.model, modelProvider);
      return [found, modelName ?? name];
    });
    const copy = original.clone({ tools, handoffs: [], model, toolUseBehavior: guardEnding(shared, original) });
    copies.set(original, copy);
    originals.set(copy, original);
    // A clone has none of the listeners.
    Object.assign(copy, { eventEmitter: own(original, "eventEmitter") });
    copy.asTool = ((settings: never) => {
      const tool = Agent.prototype.asTool.call(copy, settings);
      agentsOf.set(tool, copy);
      return tool;
    }) as never;
    copy.handoffs = original.handoffs.map(guardHandoff);
    const getMcpTools = copy.getMcpTools.bind(copy);
    copy.getMcpTools = async (...scope) => (await getMcpTools(...scope)).map((tool) => guardTool(shared, tool));
    return copy;
  }

  return guardAgent(agent) as A;
}
