/** A model of the OpenAI Agents SDK, guarded. */
import {
  type AgentInputItem,
  type AgentOutputItem,
  getDefaultModel,
  type Model,
  type ModelProvider,
  type ModelRequest,
  type ModelSettings,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
  type ResponseStreamEvent,
  Runner,
} from "@openai/agents";
import { callSaid } from "../../../conversation/calls.ts";
import type { Guard, Part } from "../../../conversation/guard.ts";
import { parseArgs } from "../../../conversation/parts.ts";
import type { Text, Turn } from "../../../conversation/turn.ts";
import { own } from "../../../policy/evaluate.ts";
import { splitSystem } from "../../boundaries/model.ts";

/** The SDK's words for a call that a person refused. */
const REJECTED = "Tool execution was not approved.";

const textOf = (content: unknown): unknown => own(content, "text") ?? own(content, "refusal") ?? content;

/** An item that is neither a message nor a function's: reasoning, or a call of a tool that the provider runs. */
const opaque = (item: object): unknown =>
  ["content", "rawContent", "arguments", "output", "action"].map((key) => own(item, key) ?? null);

function partsOf(item: AgentInputItem): Part[] {
  if (item.type === "function_call") {
    return [{ ...callSaid({ id: item.callId, tool: item.name, args: parseArgs(item.arguments) }), id: item.callId }];
  }
  if (item.type === "function_call_result") {
    const data = textOf(item.output);
    return data === REJECTED ? [] : [{ role: "tool", data, id: item.callId }];
  }
  if (!("role" in item)) return [{ role: "assistant", data: opaque(item) }];
  const role = item.role === "assistant" ? "assistant" : "user";
  return [item.content].flat().map((content) => ({ role, data: textOf(content) }));
}

async function begin(guard: Guard, name: string, request: ModelRequest): Promise<[Turn, ModelRequest]> {
  const { input, systemInstructions = "" } = request;
  const items = typeof input === "string" ? [{ role: "user", content: input }] : input;
  const { system, rest } = splitSystem(items as { role?: string }[]);
  const turn = await guard.begin({
    model: name,
    system: `${systemInstructions}\n${system}`,
    parts: (rest as AgentInputItem[]).flatMap(partsOf),
    tools: request.tools.map((tool) => tool.name),
  });
  return [turn, { ...request, tools: request.tools.filter((tool) => turn.offers(tool.name)) }];
}

async function guardOutput<T extends AgentOutputItem>(
  turn: Turn,
  output: readonly T[],
  isJson: boolean,
  shown: Shown,
): Promise<T[]> {
  const guarded: T[] = [];
  for (const item of output) {
    if (item.type === "function_call")
      turn.wrote({ id: item.callId, tool: item.name, args: parseArgs(item.arguments) });
    else if (!("role" in item)) turn.said(opaque(item));
    if (!("role" in item) || item.role !== "assistant") {
      guarded.push(item);
      continue;
    }
    const content = [];
    for (const part of item.content) {
      if (part.type !== "output_text") turn.said(textOf(part));
      content.push(
        part.type === "output_text"
          ? { ...part, text: shown.get(part.text) ?? (await turn.text(isJson).end(part.text)) }
          : part,
      );
    }
    guarded.push({ ...item, content });
  }
  return guarded;
}

/** What each text that was streamed came out as, so that it is checked once. */
type Shown = Map<string, string>;

async function* guardEvents(
  turn: Turn,
  events: AsyncIterable<ResponseStreamEvent>,
  isJson: boolean,
): AsyncGenerator<ResponseStreamEvent> {
  const texts: Shown = new Map();
  let open: { itemId?: string; text: Text; original: string; shown: string } | undefined;
  for await (const event of events) {
    const isDelta = event.type === "output_text_delta";
    if (open && (isDelta ? event.itemId !== open.itemId : event.type === "response_done")) {
      const delta = await open.text.end();
      texts.set(open.original, open.shown + delta);
      if (delta !== "") yield { type: "output_text_delta", itemId: open.itemId, delta };
      open = undefined;
    }
    if (isDelta) {
      open ??= { itemId: event.itemId, text: turn.text(isJson), original: "", shown: "" };
      const delta = await open.text.push(event.delta);
      open.original += event.delta;
      open.shown += delta;
      if (delta !== "") yield { ...event, delta };
    } else if (event.type === "response_done") {
      const output = await guardOutput(turn, event.response.output, isJson, texts);
      yield { ...event, response: { ...event.response, output } };
    } else yield event;
  }
}

/** A model object does not say whose it is, so it goes by its class unless the host names it. */
async function find(given: string | Model, provider?: ModelProvider): Promise<{ model: Model; name: string }> {
  if (typeof given !== "string") return { model: given, name: `${given.constructor.name}/` };
  const id = given || getDefaultModel();
  // Only a runner can reach the provider of `setDefaultModelProvider`.
  const model = await (provider ?? new Runner().config.modelProvider).getModel(id);
  const isOpenAI = !provider && (model instanceof OpenAIResponsesModel || model instanceof OpenAIChatCompletionsModel);
  return { model, name: `${isOpenAI ? "openai" : (provider ?? model).constructor.name}/${id}` };
}

/** The SDK chooses default settings by the model's name, which a guarded model no longer shows. */
function withDefaults(request: ModelRequest, { reasoning, text }: ModelSettings): ModelRequest {
  const given = request.modelSettings;
  const modelSettings = {
    ...given,
    ...(reasoning && { reasoning: { ...reasoning, ...given.reasoning } }),
    ...(text && { text: { ...text, ...given.text } }),
  };
  return { ...request, modelSettings };
}

export function guardModel(
  guard: Guard,
  agent: { readonly model: string | Model; readonly modelSettings: ModelSettings },
  provider?: ModelProvider,
  modelName?: string,
): Model {
  let found: Awaited<ReturnType<typeof find>> | undefined;
  const start = async (given: ModelRequest): Promise<[Model, Turn, ModelRequest]> => {
    found ??= await find(agent.model, provider);
    return [found.model, ...(await begin(guard, modelName ?? found.name, withDefaults(given, agent.modelSettings)))];
  };
  return {
    async getResponse(given) {
      const [model, turn, request] = await start(given);
      return turn.around(async () => {
        const response = await model.getResponse(request);
        return {
          ...response,
          output: await guardOutput(turn, response.output, request.outputType !== "text", new Map()),
        };
      });
    },
    async *getStreamedResponse(given) {
      const [model, turn, request] = await start(given);
      yield* turn.along(guardEvents(turn, model.getStreamedResponse(request), request.outputType !== "text"));
    },
    getRetryAdvice: (failure) => found?.model.getRetryAdvice?.(failure),
  };
}
