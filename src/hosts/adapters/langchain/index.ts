/** `mayflow/langchain`: guards a model and its tools, for `createAgent` or for the nodes of a LangGraph graph. */

import type { CallbackManagerForToolRun } from "@langchain/core/callbacks/manager";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { ToolMessage } from "@langchain/core/messages";
import type { RunnableConfig } from "@langchain/core/runnables";
import {
  DynamicStructuredTool,
  tool as makeTool,
  type StructuredTool,
  type StructuredToolInterface,
} from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { interrupt } from "@langchain/langgraph";
import { withoutPins } from "../../../api/pinned-arguments.ts";
import type { Task } from "../../../api/task.ts";
import { parseArgs, type ToolCall } from "../../../conversation/parts.ts";
import { MayflowError } from "../../../core/errors.ts";
import { Reported } from "../../../kernel/port.ts";
import { Guard, type GuardOptions, refusalText } from "../guard.ts";
import { chatModel, guardMiddleware, type Middleware, mayBePassedBy } from "./middleware.ts";
import { GuardedChatModel, toolName } from "./model.ts";

export type { GuardOptions };

type Config = RunnableConfig & { readonly toolCall?: { readonly id?: string } };

/** Pauses as `humanInTheLoopMiddleware` does, so that a client which shows its requests shows this one. */
function isApproved({ tool: name, args }: ToolCall): boolean {
  const response = interrupt({
    actionRequests: [{ name, args, description: `mayflow: ${name} needs approval.` }],
    reviewConfigs: [{ actionName: name, allowedDecisions: ["approve", "reject"] }],
  });
  return response?.decisions?.[0]?.type === "approve";
}

/** Only a graph with a checkpointer can be resumed. */
const canPause = (config: Config | undefined): boolean => Boolean(config?.configurable?.__pregel_checkpointer);

/** The real tool gets none of the run's callbacks, which would report its result before that is labelled. */
async function runTool(
  tool: StructuredToolInterface,
  args: unknown,
  config: Config = {},
  emit?: (chunk: unknown) => Promise<void>,
) {
  const callbacks = emit ? [{ handleToolEvent: emit, awaitHandlers: true }] : [];
  const call = { type: "tool_call", id: config.toolCall?.id ?? "call", name: tool.name, args };
  const output: unknown = await tool.invoke(
    call as never,
    { ...config, callbacks, runId: undefined } as RunnableConfig,
  );
  if (!ToolMessage.isInstance(output)) return { output, value: output, given: output };
  // LangChain has turned data into JSON, and a contract labels data part by part.
  const { content } = output;
  const value = typeof content === "string" && /^[[{]/.test(content) ? parseArgs(content) : content;
  return { output, value, given: output.status === "error" ? new Reported({ error: value }) : value };
}

function guardTool(guard: Guard, tool: StructuredTool): StructuredTool {
  const { name, returnDirect, extras, metadata } = tool;
  const { calls } = guard;
  const pins = guard.adopt(name);
  const description = guard.describe(name, tool.description) ?? "";
  const func = async (args: unknown, run?: CallbackManagerForToolRun, config?: Config): Promise<unknown> => {
    const call = { id: config?.toolCall?.id ?? "", tool: name, args };
    const failure = (content: string) => new ToolMessage({ name, content, tool_call_id: call.id, status: "error" });
    const misfit = calls.misfit(call, () => toJsonSchema(tool.schema));
    if (misfit) return failure(misfit);
    if (canPause(config) && (await calls.shouldPause(call)) && !isApproved(call)) {
      await calls.decline(call);
      return failure(calls.noteResult("A person has refused this call."));
    }
    let ran: Awaited<ReturnType<typeof runTool>> | undefined;
    try {
      const result = await calls.run(call, {
        async run(checked, emit) {
          ran = await runTool(tool, checked, config, emit);
          return ran.given;
        },
        onYield: (chunk) => run?.handleToolEvent(chunk),
        // Without an id, the caller is code and gets no message.
        keepsShape: call.id === "",
      });
      const shown = returnDirect ? await guard.asAnswer(result) : result;
      // Only a result that is whole keeps its artifact.
      return shown === ran?.value && call.id !== "" ? ran?.output : shown;
    } catch (error) {
      calls.noteResult(`${error}\n Please fix your mistakes.`);
      return failure(refusalText(error));
    }
  };
  // The tool validates its arguments itself, once pins and handles are filled in. The schema is for the model.
  const runner = new DynamicStructuredTool({ name, description, returnDirect, extras, metadata, schema: {}, func });
  const schema = pins.length > 0 ? withoutPins(toJsonSchema(tool.schema), pins) : tool.schema;
  return Object.assign(Object.create(runner), { schema, call: runner.call.bind(runner) });
}

/**
 * Gives the same settings with the model and the tools guarded. In a graph of your own, bind the guarded tools to the
 * guarded model, and give them to the `ToolNode`.
 *
 * @example
 * const agent = createAgent(guard(task, { model, tools, checkpointer }));
 */
export function guard<const S extends { readonly model: BaseChatModel; readonly tools?: readonly object[] }>(
  task: Task,
  settings: S,
  options?: GuardOptions,
): Omit<S, "model"> & { model: BaseChatModel & Required<Pick<BaseChatModel, "bindTools">> } {
  const model = chatModel(settings?.model);
  const { middleware = [] } = settings as { middleware?: readonly Middleware[] };
  if (options?.plans && middleware.some(({ name }) => name === "HumanInTheLoopMiddleware")) {
    throw new MayflowError(
      "misuse",
      'A plan\'s calls would not pass humanInTheLoopMiddleware. Ask with "confirm" in the policy instead, or offer no plans.',
    );
  }
  const shared = new Guard(task, { forks: middleware.every(mayBePassedBy), ...options });
  const given = settings.tools ?? [];
  const isLocal = (tool: object): tool is StructuredTool => typeof (tool as StructuredTool).invoke === "function";
  const ours = shared.ownTools(given.map(toolName), (config?: Config) =>
    given.filter(isLocal).map((tool) => ({
      name: tool.name,
      description: tool.description,
      inputSchema: toJsonSchema(tool.schema),
      run: async (args) => (await runTool(tool, args, config)).given,
    })),
  );
  const tools = [
    ...given.map((tool) => (isLocal(tool) ? guardTool(shared, tool) : shared.leave(toolName(tool), tool))),
    ...ours.map(({ run, inputSchema, ...rest }) =>
      makeTool((args, config: Config) => run(args, config, config.toolCall?.id), { ...rest, schema: inputSchema }),
    ),
  ];
  const structured = "responseFormat" in settings;
  return {
    ...settings,
    ...(middleware.length > 0 && { middleware: guardMiddleware(shared, middleware, structured) }),
    model: new GuardedChatModel(shared, model, { modelName: options?.modelName, structured }),
    tools,
  };
}
