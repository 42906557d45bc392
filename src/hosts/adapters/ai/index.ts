/** `mayflow/ai`: guards the settings of `generateText`, `streamText` or a `ToolLoopAgent`. */

import { asSchema, gateway, jsonSchema, type LanguageModel, type Tool, type ToolSet, wrapLanguageModel } from "ai";
import { withoutPins } from "../../../api/pinned-arguments.ts";
import type { Task } from "../../../api/task.ts";
import { awaitsHandles, isIncomplete, withPins } from "../../../conversation/arguments.ts";
import type { Runner } from "../../../conversation/calls.ts";
import type { ToolCall } from "../../../conversation/parts.ts";
import { MayflowError } from "../../../core/errors.ts";
import { handlesIn } from "../../../kernel/port.ts";
import { own } from "../../../policy/evaluate.ts";
import { Guard, type GuardOptions } from "../guard.ts";
import { guardLanguageModel } from "../language-model.ts";

export type { GuardOptions };

type Execution = Parameters<NonNullable<Tool["execute"]>>[1];
type Place = Pick<Execution, "toolCallId" | "messages">;
// biome-ignore lint/suspicious/noExplicitAny: callbacks that are passed through, whose types stay the caller's
type Callback = (...args: any[]) => any;

interface Settings {
  readonly model?: LanguageModel;
  readonly tools?: Record<string, Tool>;
  readonly toolApproval?: Callback | Record<string, unknown>;
  readonly prepareCall?: Callback;
  readonly prepareStep?: Callback;
  readonly onStepStart?: Callback;
  readonly experimental_onStepStart?: Callback;
}

/** A name is looked up as the SDK itself would. Wrapping brings an older model up to the SDK's own specification. */
function guardModel(guard: Guard, given: LanguageModel, name?: string): LanguageModel {
  const model =
    typeof given === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given;
  return guardLanguageModel(
    guard,
    model.specificationVersion === "v4" ? model : wrapLanguageModel({ model, middleware: [] }),
    name,
  );
}

const issuesOf = (error: Error): unknown => Reflect.get(Object(error.cause ?? error), "issues");

async function parse(tool: Tool, args: unknown): Promise<unknown> {
  const parsed = (await asSchema(tool.inputSchema).validate?.(args)) ?? { success: true, value: args };
  if (!parsed.success) throw parsed.error;
  return parsed.value;
}

/** Runs a generator, and gives each value as it is labelled. The tool waits while the SDK holds one. */
async function* stream({ calls }: Guard, call: ToolCall, runner: Runner): AsyncGenerator<unknown> {
  const { readable, writable } = new TransformStream();
  const writer = writable.getWriter();
  let last: unknown = writer;
  const onYield = (value: unknown): Promise<void> => {
    last = value;
    return writer.write(value);
  };
  calls
    .run(call, { ...runner, onYield })
    .then((output) => (output === last ? undefined : writer.write(output)))
    .then(
      () => writer.close(),
      (error) => writer.abort(error),
    )
    // The SDK has stopped reading.
    .catch(() => {});
  yield* readable;
}

/** The SDK also runs a call that a client's history approves, whose id may be that of one which a run left open. */
function callOf({ calls }: Guard, tool: string, args: unknown, { toolCallId: id, messages }: Place): ToolCall {
  const partsOf = (message?: { content: unknown }): unknown[] => [message?.content].flat();
  const answers = partsOf(messages?.at(-1)).some((part) => own(part, "type") === "tool-approval-response");
  if (answers && messages.flatMap(partsOf).some((part) => own(part, "toolCallId") === id)) calls.close(id);
  return { id, tool, args };
}

function guardTool(guard: Guard, name: string, tool: Tool): Tool {
  const { description, execute, needsApproval, onInputAvailable, toModelOutput } = tool;
  if (guard.isGuarded(execute)) return tool;
  if (!execute) return guard.leave(name, tool);
  const { calls } = guard;
  const pins = guard.adopt(name);
  const schema = asSchema(tool.inputSchema);
  const yields = execute.constructor.name === "AsyncGeneratorFunction";
  return {
    ...tool,
    description:
      typeof description === "function"
        ? (scope: never) => guard.describe(name, description(scope))
        : guard.describe(name, description),
    inputSchema: jsonSchema(async () => withoutPins(await schema.jsonSchema, pins), {
      async validate(value) {
        const parsed = await schema.validate?.(withPins(guard.port, name, value));
        if (parsed && !isIncomplete(value, pins)) return parsed;
        const fails = parsed?.success === false && !awaitsHandles(value, issuesOf(parsed.error));
        return fails ? parsed : { success: true, value };
      },
    }),
    outputSchema: undefined,
    onInputAvailable(options) {
      calls.noteParsed(callOf(guard, name, options.input, options));
      return onInputAvailable?.call(tool, options);
    },
    async needsApproval(input, options) {
      const anyway =
        typeof needsApproval === "function" ? await needsApproval.call(tool, input, options) : needsApproval;
      return calls.shouldPause(callOf(guard, name, input, options), anyway);
    },
    execute: guard.markGuarded((input: unknown, options: Execution) => {
      const run = async (args: unknown) =>
        execute.call(tool, isIncomplete(input, pins) ? await parse(tool, args) : args, options);
      const [call, runner] = [callOf(guard, name, input, options), { run, keepsShape: true }];
      return yields ? stream(guard, call, runner) : calls.run(call, runner);
    }),
    toModelOutput:
      toModelOutput &&
      (async (options) => {
        const { toolCallId, output } = options;
        // The tool's own rendering expects all of its result.
        if (calls.noteOn(toolCallId) || handlesIn(output).length > 0)
          return { type: "json", value: JSON.parse(JSON.stringify(output ?? null)) };
        const shown = await toModelOutput.call(tool, options);
        if (calls.isOutputOf(toolCallId, output)) calls.noteResult(own(shown, "value"));
        return shown;
      }),
  } as Tool;
}

/** The SDK skips a tool's `needsApproval` where `toolApproval` speaks, so an `ask` is added to that as well. */
function guardApproval(guard: Guard, given: Callback | Record<string, unknown>): object {
  const orPause = async (status: unknown, call: ToolCall): Promise<unknown> => {
    const type = own(status, "type") ?? status;
    if (type === "denied") return status;
    return (await guard.calls.shouldPause(call, type === "user-approval")) && type !== "user-approval"
      ? "user-approval"
      : status;
  };
  if (typeof given === "function") {
    return async (options: Place & { toolCall: { toolCallId: string; toolName: string; input: unknown } }) => {
      const { toolCallId, toolName, input } = options.toolCall;
      return orPause(await given(options), callOf(guard, toolName, input, { ...options, toolCallId }));
    };
  }
  const each = (tool: string, status: unknown) => async (args: unknown, options: Place) => {
    const answer = typeof status === "function" ? await status(args, options) : status;
    return orPause(answer, callOf(guard, tool, args, options));
  };
  return Object.fromEntries(Object.entries(given).map(([tool, status]) => [tool, status && each(tool, status)]));
}

/** `prepareCall` and `prepareStep` give settings in their turn, in which whatever is new is guarded too. */
function guardSettings(guard: Guard, settings: Settings, modelName?: string): Settings {
  const { model, tools, toolApproval, prepareCall, prepareStep } = settings;
  const isNew = <T>(value: T | undefined): value is T => Boolean(value) && !guard.isGuarded(value);
  const preparing = (prepare: Callback): Callback =>
    guard.markGuarded(async (given: unknown) => {
      const prepared = await prepare(given);
      return prepared && guardSettings(guard, prepared);
    });
  const guarded = Object.entries(tools ?? {}).map(([name, tool]) => [name, guardTool(guard, name, tool)]);
  return {
    ...settings,
    ...(model && { model: guardModel(guard, model, modelName) }),
    ...(tools && { tools: Object.fromEntries(guarded) }),
    ...(isNew(toolApproval) && { toolApproval: guard.markGuarded(guardApproval(guard, toolApproval) as Callback) }),
    ...(isNew(prepareCall) && { prepareCall: preparing(prepareCall) }),
    ...(isNew(prepareStep) && { prepareStep: preparing(prepareStep) }),
  };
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
  const { toolApproval } = settings as Settings;
  const given = Object.entries((settings.tools ?? {}) as Record<string, Tool>);
  // A plan cannot pause for the SDK's own approval, so it gets no tool that may need one.
  const isPlannable = ([name, tool]: [string, Tool]): boolean =>
    !!tool.execute && !tool.needsApproval && typeof toolApproval !== "function" && !own(toolApproval, name);
  const ours = shared.ownTools(Object.keys(settings.tools ?? {}), (execution?: Execution) =>
    given.filter(isPlannable).map(([name, tool]) => ({
      name,
      description: typeof tool.description === "string" ? tool.description : undefined,
      inputSchema: asSchema(tool.inputSchema).jsonSchema,
      run: async (args) => tool.execute?.(await parse(tool, args), execution as Execution),
      render: tool.toModelOutput && ((output, input) => tool.toModelOutput?.({ toolCallId: "", input, output })),
    })),
  );
  const tools = ours.map(({ name, description, inputSchema, run }) => {
    const execute = (args: unknown, options: Execution) => run(args, options, callOf(shared, name, args, options).id);
    return [name, { description, inputSchema: jsonSchema(inputSchema), execute: shared.markGuarded(execute) }];
  });
  // The older name leaves `onStepStart` to the caller, whose own then wins.
  const key = "onStepStart" in settings ? "onStepStart" : "experimental_onStepStart";
  const onStepStart = (event: { steps: readonly { toolCalls: readonly { toolCallId: string }[] }[] }): unknown => {
    shared.calls.runGoesOn(event.steps.at(-1)?.toolCalls.map(({ toolCallId }) => toolCallId) ?? []);
    return (settings as Settings)[key]?.(event);
  };
  const all = { ...settings, [key]: onStepStart, tools: { ...settings.tools, ...Object.fromEntries(tools) } };
  return guardSettings(shared, all, options?.modelName) as never;
}
