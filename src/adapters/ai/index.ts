/** `mayflow/ai`: guards the settings of `generateText`, `streamText` or a `ToolLoopAgent`. */
import { asSchema, gateway, jsonSchema, type LanguageModel, type Tool, type ToolSet, wrapLanguageModel } from "ai";
import { MayflowError } from "../../core/errors.ts";
import { own } from "../../policy/evaluate.ts";
import { withoutPins } from "../../runtime/pinned-arguments.ts";
import type { Task } from "../../runtime/task.ts";
import { isRebuilt, type ToolCall } from "../calls.ts";
import { Guard, type GuardOptions } from "../guard.ts";
import { guardLanguageModel } from "../language-model.ts";
import { isIncomplete } from "../schemas.ts";

export type { GuardOptions };

type Execution = Parameters<NonNullable<Tool["execute"]>>[1];
// biome-ignore lint/suspicious/noExplicitAny: callbacks that are passed through, whose types stay the caller's
type Callback = (...args: any[]) => any;

/** A name is looked up as the SDK itself would. Wrapping brings an older model up to the SDK's own specification. */
function guardModel(guard: Guard, given: LanguageModel): LanguageModel {
  const model =
    typeof given === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given;
  return guardLanguageModel(
    guard,
    model.specificationVersion === "v4" ? model : wrapLanguageModel({ model, middleware: [] }),
  );
}

async function parse(tool: Tool, args: unknown): Promise<unknown> {
  const parsed = (await asSchema(tool.inputSchema).validate?.(args)) ?? { success: true, value: args };
  if (!parsed.success) throw parsed.error;
  return parsed.value;
}

function guardTool(guard: Guard, name: string, tool: Tool): Tool {
  const { execute, needsApproval, onInputAvailable, toModelOutput } = tool;
  if (!execute) {
    guard.needsContract(name);
    return tool;
  }
  const { calls } = guard;
  const pins = guard.adopt(name);
  const schema = asSchema(tool.inputSchema);
  const callOf = (args: unknown, { toolCallId }: { toolCallId: string }): ToolCall => ({
    id: toolCallId,
    tool: name,
    args,
  });
  const runner = (input: unknown, options: Execution) => ({
    run: async (args: unknown) =>
      execute.call(tool, isIncomplete(input, pins) ? await parse(tool, args) : args, options),
  });
  const yields = execute.constructor.name === "AsyncGeneratorFunction";
  return {
    ...tool,
    inputSchema: jsonSchema(async () => withoutPins(await schema.jsonSchema, pins), {
      validate: (value) =>
        isIncomplete(value, pins) || !schema.validate ? { success: true, value } : schema.validate(value),
    }),
    outputSchema: undefined,
    onInputAvailable(options) {
      calls.parsed(callOf(options.input, options));
      return onInputAvailable?.call(tool, options);
    },
    async needsApproval(input, options) {
      const anyway =
        typeof needsApproval === "function" ? await needsApproval.call(tool, input, options) : needsApproval;
      return calls.pauses(callOf(input, options), anyway);
    },
    execute: (input, options) => calls[yields ? "stream" : "run"](callOf(input, options), runner(input, options)),
    toModelOutput:
      toModelOutput &&
      (async (options) => {
        if (isRebuilt(options.output)) return { type: "json", value: JSON.parse(JSON.stringify(options.output)) };
        const shown = await toModelOutput.call(tool, options);
        if (calls.isFresh(options.toolCallId)) calls.said(own(shown, "value"));
        return shown;
      }),
  } as Tool;
}

/** The SDK skips a tool's `needsApproval` where `toolApproval` speaks, so an `ask` is added to that as well. */
function guardApproval({ calls }: Guard, given: Callback | Record<string, unknown>): unknown {
  const orPause = async (status: unknown, call: ToolCall): Promise<unknown> => {
    const type = own(status, "type") ?? status;
    if (type === "denied") return status;
    return (await calls.pauses(call, type === "user-approval")) && type !== "user-approval" ? "user-approval" : status;
  };
  if (typeof given === "function") {
    return async (options: { toolCall: { toolCallId: string; toolName: string; input: unknown } }) => {
      const { toolCallId: id, toolName: tool, input: args } = options.toolCall;
      return orPause(await given(options), { id, tool, args });
    };
  }
  const each = (tool: string, status: unknown) => async (args: unknown, options: { toolCallId: string }) =>
    orPause(typeof status === "function" ? await status(args, options) : status, {
      id: options.toolCallId,
      tool,
      args,
    });
  return Object.fromEntries(Object.entries(given).map(([tool, status]) => [tool, status && each(tool, status)]));
}

/**
 * Gives the same settings with the model and the tools guarded.
 *
 * @example
 * const result = await generateText({ ...guard(task, { model, tools }), prompt });
 */
export function guard<const S extends { readonly model: LanguageModel; readonly tools?: ToolSet }>(
  task: Task,
  settings: S,
  options?: GuardOptions,
): Omit<S, "model"> & { model: LanguageModel } {
  if (!settings?.model)
    throw new MayflowError("misuse", "guard() needs the model beside the tools: guard(task, { model, tools }).");
  const shared = new Guard(task, options);
  const { prepareStep, toolApproval } = settings as { prepareStep?: Callback; toolApproval?: Callback };
  const given = Object.entries((settings.tools ?? {}) as Record<string, Tool>);
  // A plan cannot pause for the SDK's own approval, so it gets no tool that may need one.
  const isPlannable = ([name, tool]: [string, Tool]): boolean =>
    !!tool.execute && !tool.needsApproval && typeof toolApproval !== "function" && !own(toolApproval, name);
  const ours = shared.ownTools((execution: Execution) =>
    given.filter(isPlannable).map(([name, tool]) => ({
      name,
      description: typeof tool.description === "string" ? tool.description : undefined,
      inputSchema: asSchema(tool.inputSchema).jsonSchema,
      run: async (args) => tool.execute?.(await parse(tool, args), execution),
    })),
  );
  const tools = Object.fromEntries([
    ...given.map(([name, tool]) => [name, guardTool(shared, name, tool)]),
    ...ours.map(({ name, description, inputSchema, run }) => [
      name,
      { description, inputSchema: jsonSchema(inputSchema), execute: run },
    ]),
  ]);
  const guardStep: Callback = async (step) => {
    const prepared = await prepareStep?.(step);
    return prepared?.model && prepared.model !== step.model
      ? { ...prepared, model: guardModel(shared, prepared.model) }
      : prepared;
  };
  return {
    ...settings,
    model: guardModel(shared, settings.model),
    tools,
    ...(prepareStep && { prepareStep: guardStep }),
    ...(toolApproval && { toolApproval: guardApproval(shared, toolApproval) }),
  };
}
