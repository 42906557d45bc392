/** `mayflow/mastra`: guards the configuration of a Mastra `Agent`. */

import type { AgentConfig } from "@mastra/core/agent";
import { resolveModelConfig } from "@mastra/core/llm";
import type { MastraMemory } from "@mastra/core/memory";
import { standardSchemaToJSONSchema, toStandardSchema } from "@mastra/core/schema";
import { createTool, isVercelTool, type Tool, type ToolExecutionContext } from "@mastra/core/tools";
import { asksPeople } from "../../../api/agent-tools.ts";
import { withoutPins } from "../../../api/pinned-arguments.ts";
import type { Task } from "../../../api/task.ts";
import { awaitsHandles, withPins } from "../../../conversation/arguments.ts";
import { lastOf } from "../../../conversation/calls.ts";
import { MayflowError } from "../../../core/errors.ts";
import { handlesIn, Reported } from "../../../kernel/port.ts";
import { own } from "../../../policy/evaluate.ts";
import { Guard, type GuardOptions, refusalText } from "../guard.ts";
import { guardLanguageModel } from "../language-model.ts";
import { checkOtherModels, labelRecalled, lastProcessor } from "./other-models.ts";

export type { GuardOptions };

type Dynamic<T> = T | ((scope: RequestScope) => T | Promise<T>);
type RequestScope = {
  requestContext: Parameters<typeof resolveModelConfig>[1];
  mastra?: Parameters<typeof resolveModelConfig>[2];
};
type ModelConfig = Parameters<typeof resolveModelConfig>[0];

const resolved = async <T>(value: Dynamic<T>, scope: RequestScope): Promise<T> =>
  typeof value === "function" ? (value as (scope: RequestScope) => T)(scope) : value;

async function guardModel(
  guard: Guard,
  config: ModelConfig,
  { requestContext, mastra }: RequestScope,
  name?: string,
): Promise<object> {
  const model = await resolveModelConfig(config, requestContext, mastra);
  if (model.specificationVersion === "v1")
    throw new MayflowError("misuse", "mayflow cannot guard a model of the AI SDK 4.");
  return guardLanguageModel(guard, model, name);
}

const schemaOf = ({ inputSchema }: Tool): object =>
  inputSchema
    ? standardSchemaToJSONSchema(toStandardSchema(inputSchema), { io: "input" })
    : { type: "object", properties: {} };

/** As much of an AI SDK tool as differs from Mastra's own. */
interface ForeignTool {
  readonly inputSchema?: unknown;
  readonly parameters?: unknown;
  readonly needsApproval?: unknown;
  execute?(args: unknown, options: object): unknown;
}

/** Mastra takes a tool of the AI SDK too, and knows it by its shape, which guarding changes. */
function asMastraTool(id: string, given: Tool): Tool {
  const tool = given as ForeignTool;
  if (!tool.execute || !isVercelTool(given)) return given;
  const { inputSchema = tool.parameters, needsApproval } = tool;
  return createTool({
    ...tool,
    id,
    inputSchema,
    requireApproval: needsApproval,
    execute: (args: unknown, { agent, abortSignal }: ToolExecutionContext) =>
      lastOf(tool.execute?.(args, { toolCallId: agent?.toolCallId, messages: agent?.messages, abortSignal })),
  } as never);
}

/** Mastra reports bad input and output as a result. */
async function runTool(tool: Tool, args: unknown, context: ToolExecutionContext): Promise<unknown> {
  const value = await tool.execute?.(args, context);
  return own(value, "error") === true ? new Reported({ error: value }) : value;
}

/** Reports the faults that the tool's own schema would, and leaves the arguments as written for the tool to parse. */
function inputSchemaOf({ port }: Guard, name: string, tool: Tool, pins: readonly string[]): unknown {
  const original = tool.inputSchema && toStandardSchema(tool.inputSchema)["~standard"];
  const validate = (value: unknown): unknown => {
    const parsed = original?.validate(withPins(port, name, value));
    const issues = own(parsed, "issues");
    return issues && !awaitsHandles(value, issues) ? parsed : { value };
  };
  const shown = (options: never) => withoutPins(original?.jsonSchema.input(options), pins);
  return (
    original && {
      "~standard": { version: 1, vendor: "mayflow", validate, jsonSchema: { input: shown, output: shown } },
    }
  );
}

const isRefusal = (output: unknown): boolean => typeof output === "string" && output.startsWith("mayflow: ");

function guardTool(guard: Guard, name: string, tool: Tool): unknown {
  const { execute, toModelOutput } = tool;
  if (!execute) return guard.leave(name, tool);
  const { calls } = guard;
  const pins = guard.adopt(name);
  const guarded = createTool({
    ...(tool as object),
    id: tool.id ?? name,
    description: guard.describe(name, tool.description),
    inputSchema: inputSchemaOf(guard, name, tool, pins),
    outputSchema: undefined,
    // Mastra wraps `execute`, but keeps this as it is. So `lastProcessor` knows the tool by it.
    onInputStart: guard.markGuarded((options: never) => tool.onInputStart?.(options)),
    // Mastra cannot resume two calls that paused at once, and runs calls in turn if a tool says that it may pause.
    suspendSchema: tool.suspendSchema ?? (asksPeople(guard.port.kernel.rules.policy) ? { type: "object" } : undefined),
    toModelOutput:
      toModelOutput &&
      ((output: unknown) => (isRefusal(output) || handlesIn(output).length > 0 ? undefined : toModelOutput(output))),
    async beforeApproval(args: unknown, context: Parameters<NonNullable<Tool["beforeApproval"]>>[1]) {
      const verdict = await tool.beforeApproval?.(args, context);
      if (!verdict) await calls.shouldPause({ id: context.toolCallId, tool: name, args }, true);
      return verdict;
    },
    async execute(args: unknown, context: ToolExecutionContext) {
      const { toolCallId: id = "", suspend } = context.agent ?? {};
      const call = { id, tool: name, args };
      if (suspend) await calls.takeUp(call);
      // An approved call comes here again, with nothing to tell it by but that its turn is over.
      if (suspend && calls.isOpen(id) && (await calls.shouldPause(call)))
        return suspend({}, { requireToolApproval: true });
      return calls
        .run(call, { run: (checked) => runTool(tool, checked, context), keepsShape: true })
        .catch(refusalText);
    },
  } as never);
  return Object.assign(guarded, { needsApprovalFn: tool.needsApprovalFn });
}

function guardTools(guard: Guard, tools: Record<string, Tool>): Record<string, unknown> {
  const given = Object.entries(tools).map(([name, tool]) => [name, asMastraTool(name, tool)] as const);
  const ours = guard.ownTools(Object.keys(tools), (context?: ToolExecutionContext) =>
    given
      // Nothing that mayflow runs can pause for Mastra's own approval.
      .filter(([, tool]) => tool.execute && !tool.requireApproval && !tool.needsApprovalFn)
      .filter(() => !context?.requestContext?.get("__mastra_requireToolApproval"))
      .map(([name, tool]) => ({
        name,
        description: tool.description,
        inputSchema: schemaOf(tool),
        run: (args) => runTool(tool, args, context as ToolExecutionContext),
        render: tool.toModelOutput,
      })),
  );
  return Object.fromEntries([
    ...given.map(([name, tool]) => [name, guardTool(guard, name, tool)]),
    ...ours.map(({ name, run, ...rest }) => {
      const execute = (args: unknown, context: ToolExecutionContext) => run(args, context, context.agent?.toolCallId);
      return [name, createTool({ ...rest, id: name, execute, onInputStart: guard.markGuarded(() => {}) } as never)];
    }),
  ]);
}

/**
 * Gives the same configuration with its models and tools guarded.
 *
 * @example
 * const agent = new Agent(guard(task, { id, name, instructions, model, tools }));
 */
export function guard<const C extends Pick<AgentConfig, "model" | "tools">>(
  task: Task,
  config: C,
  options?: GuardOptions,
): C {
  // A fork's turns would pass these by, and they may check calls or clean what a model is sent.
  const forks = !["hooks", "inputProcessors", "outputProcessors"].some((key) => own(config, key));
  const shared = new Guard(task, { forks, ...options });
  const tools = (config.tools ?? {}) as Dynamic<Record<string, Tool>>;
  const { inputProcessors = [] } = config as { inputProcessors?: Dynamic<unknown[]> };
  const last = lastProcessor(shared);
  const name = options?.modelName;
  return {
    ...config,
    async model(scope: RequestScope) {
      await checkOtherModels(shared, config, (value) => resolved(value, scope));
      await labelRecalled(shared, await resolved((config as { memory?: Dynamic<MastraMemory> }).memory, scope));
      const models = await resolved(config.model as Dynamic<ModelConfig | { model: ModelConfig }[]>, scope);
      if (!Array.isArray(models)) return guardModel(shared, models as ModelConfig, scope, name);
      return Promise.all(
        models.map(async (each, i) => ({
          ...each,
          model: await guardModel(shared, each.model, scope, i === 0 ? name : undefined),
        })),
      );
    },
    inputProcessors: async (scope: RequestScope) => [...(await resolved(inputProcessors, scope)), last],
    tools:
      typeof tools === "function"
        ? async (scope: RequestScope) => guardTools(shared, await tools(scope))
        : guardTools(shared, tools),
  };
}
