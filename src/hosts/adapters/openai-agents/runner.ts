/**
 * Which runner a guarded agent runs in. The SDK tells a model neither that, nor where a run begins, so `Runner.run` is
 * wrapped to say both. Otherwise an agent that its runner sends to a local model would go to the default provider.
 */
import { AsyncLocalStorage } from "node:async_hooks";
import {
  getDefaultModel,
  type Model,
  type ModelProvider,
  OpenAIChatCompletionsModel,
  OpenAIResponsesModel,
  Runner,
} from "@openai/agents";
import { MayflowError } from "../../../core/errors.ts";

const runs = new AsyncLocalStorage<{ readonly runner: Runner }>();
const { run } = Runner.prototype;

Runner.prototype.run = function (this: Runner, ...given: unknown[]) {
  return runs.run({ runner: this }, () => Reflect.apply(run, this, given));
} as typeof run;

export const currentRun = () => runs.getStore();

/** By default the SDK sends every prompt and result to OpenAI in its traces, whichever provider has the model. */
export function keepContentOutOfTraces(): void {
  const config = currentRun()?.runner.config;
  if (config) config.traceIncludeSensitiveData = false;
}

/** Finds the model as the SDK would. A model object does not say whose it is, so it goes by its class. */
export async function findModel(own: string | Model, given?: ModelProvider): Promise<[Model, name: string]> {
  const config = currentRun()?.runner.config;
  const chosen = own || config?.model || getDefaultModel();
  if (typeof chosen !== "string") return [chosen, `${chosen.constructor.name}/`];
  const provider = given ?? config?.modelProvider;
  if (!provider)
    throw new MayflowError("misuse", 'mayflow cannot see this run\'s provider. Pass "modelProvider" to guard().');
  const model = await provider.getModel(chosen);
  const isDefault = provider.constructor === new Runner().config.modelProvider.constructor;
  const isOpenAI = isDefault && (model instanceof OpenAIResponsesModel || model instanceof OpenAIChatCompletionsModel);
  return [model, `${isOpenAI ? "openai" : (isDefault ? model : provider).constructor.name}/${chosen}`];
}
