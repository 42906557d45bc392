/** The models that a Mastra agent may use besides its own, and the text that its memory brings in. */

import { Agent } from "@mastra/core/agent";
import type { MastraMemory } from "@mastra/core/memory";
import type { InputProcessor } from "@mastra/core/processors";
import { needsFullClearance } from "../../../conversation/begin-turn.ts";
import { takeInUnlabelled } from "../../../conversation/history.ts";
import { MayflowError } from "../../../core/errors.ts";
import { own } from "../../../policy/evaluate.ts";
import type { Guard } from "../guard.ts";
import { guardLanguageModel, isGuardedModel } from "../language-model.ts";

/**
 * Guards a model that a run or another processor puts in. A run's `prepareStep` comes later still, and the model of
 * `structuredOutput` is called from elsewhere, so those can only be stopped.
 */
export function lastProcessor(guard: Guard): InputProcessor {
  const check = (model: unknown, where: string): void => {
    if (!model || guard.isGuarded(model)) return;
    throw new MayflowError("misuse", `mayflow cannot guard a model given in ${where}. Use the agent's own model.`);
  };
  return {
    id: "mayflow",
    processInputStep({ model, structuredOutput, steps, tools = {} }) {
      // Mastra also finds a tool by its id or its name, and a provider's by its id without the provider.
      for (const [key, tool] of Object.entries(tools)) {
        const { id = key, name = key, execute } = tool as { id?: string; name?: string; execute?: unknown };
        if (guard.isGuarded(own(tool, "onInputStart"))) continue;
        if (guard.stops.get(key) && !guard.port.kernel.options.observe)
          throw new MayflowError("misuse", `Two tools are named "${key}". Rename the one that is outside guard().`);
        if (execute) for (const each of [id, name, id.replace(/^.*?\./, "")]) guard.stops.set(each, false);
      }
      check(own(structuredOutput, "model"), "structuredOutput");
      guard.calls.runGoesOn(steps.at(-1)?.toolCalls.map(({ toolCallId }) => toolCallId) ?? []);
      return guard.isGuarded(model) ? undefined : { model: guardLanguageModel(guard, model) };
    },
    processLLMRequest: ({ model }) => check(model, "prepareStep"),
  };
}

function callsOwnModel(memory: MastraMemory): boolean {
  const { generateTitle, observationalMemory, semanticRecall } = memory.getMergedThreadConfig();
  return Boolean(own(generateTitle, "model") || observationalMemory || semanticRecall);
}

/** Such a memory puts text from other conversations into the system prompt, with nothing to recognise it by. */
export async function labelRecalled({ port }: Guard, memory: MastraMemory | undefined): Promise<void> {
  const { workingMemory, observationalMemory, semanticRecall } = memory?.getMergedThreadConfig() ?? {};
  if (workingMemory?.enabled || observationalMemory || semanticRecall) await takeInUnlabelled(port);
}

/** These are called from inside Mastra, where nothing can stand before them. So each must be cleared for all data. */
export async function checkOtherModels(
  { port }: Guard,
  config: object,
  resolve: (value: unknown) => Promise<unknown>,
): Promise<void> {
  if (!port.kernel.rules.policy.models) return;
  for (const key of ["scorers", "goal", "voice", "knowledge", "memory"]) {
    const value = await resolve(own(config, key));
    if (value && (key !== "memory" || callsOwnModel(value as MastraMemory)))
      needsFullClearance(port, `mastra/${key}`, `The model of "${key}"`);
  }
  for (const key of ["inputProcessors", "outputProcessors", "errorProcessors"]) {
    for (const processor of ((await resolve(own(config, key))) ?? []) as object[]) {
      for (const agent of Object.values(processor).filter((value) => value instanceof Agent)) {
        const model = await agent.getModel();
        const what = `The model of the processor "${own(processor, "id")}"`;
        if (!isGuardedModel(model)) needsFullClearance(port, `${model.provider}/${model.modelId}`, what);
      }
    }
  }
}
