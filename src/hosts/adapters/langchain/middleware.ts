/** The models that a middleware brings: those that it puts in the agent's place, and those that it calls itself. */
import { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import { registerConfigureHook, setContextVariable } from "@langchain/core/context";
import type { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { RunnableBinding } from "@langchain/core/runnables";
import { AsyncLocalStorageProviderSingleton as Running } from "@langchain/core/singletons";
import { needsFullClearance } from "../../../conversation/begin-turn.ts";
import { MayflowError } from "../../../core/errors.ts";
import type { Guard } from "../guard.ts";
import { GUARDED_TAG, GuardedChatModel, toolName } from "./model.ts";

export type Middleware = { readonly name?: string; readonly tools?: readonly object[] } & Readonly<
  Record<string, unknown>
>;
type Hook = (input: unknown, next: unknown) => unknown;

/** These send the conversation to a classifier, of which no callback tells. */
const CLASSIFIERS = /(Moderation|AutoMode|ModelRouter)Middleware$/;

/** A fork's turns pass no middleware. These neither check calls nor clean what a model is sent, so that does no harm. */
export const mayBePassedBy = ({ name = "" }: Middleware): boolean =>
  /^(Summarization|ContextEditing|DynamicSystemPrompt|\w*PromptCaching|modelFallback|modelRetry|toolRetry)Middleware$/.test(
    name,
  );

export function chatModel(model: BaseChatModel | undefined): BaseChatModel {
  if (typeof model?.getLsParams === "function") return model;
  throw new MayflowError(
    "misuse",
    "guard() needs a chat model, with no tools bound. For a name, use await initChatModel(name).",
  );
}

/** Runs a hook so that each model which it calls is checked first, whatever callbacks it gives that model. */
async function watched({ port }: Guard, name: string, hook: Hook, input: unknown, next: unknown): Promise<unknown> {
  let refusal: unknown;
  const watcher = BaseCallbackHandler.fromMethods({
    handleChatModelStart(_model, _messages, _run, _parent, _params, tags, { ls_provider, ls_model_name = "" } = {}) {
      if (tags?.includes(GUARDED_TAG)) return;
      try {
        needsFullClearance(port, `${ls_provider}/${ls_model_name}`, `The model of ${name}`);
      } catch (error) {
        refusal = error;
        throw error;
      }
    },
  });
  const [storage, config] = [Running.getInstance(), Running.getRunnableConfig()];
  const outside = storage.getStore();
  // What the hook wraps is no part of it.
  const unwatched = typeof next === "function" ? (given: unknown) => storage.run(outside, () => next(given)) : next;
  const result = await Running.runWithConfig(config, () => {
    registerConfigureHook({ contextVar: "mayflow" });
    setContextVariable("mayflow", Object.assign(watcher, { raiseError: true, awaitHandlers: true }));
    return Running.runWithConfig(config, () => hook(input, unwatched));
  });
  // A summary's middleware swallows the error, and would go on without the history.
  if (refusal) throw refusal;
  return result;
}

function watchedMiddleware(guard: Guard, middleware: Middleware): Middleware {
  const { name = "a middleware", tools = [] } = middleware;
  for (const tool of tools) guard.stops.set(toolName(tool), false);
  if (CLASSIFIERS.test(name)) needsFullClearance(guard.port, `middleware/${name}`, `The classifier of ${name}`);
  if (!guard.port.kernel.rules.policy.models) return middleware;
  const watch = (hook: unknown): unknown =>
    typeof hook === "function"
      ? (input: unknown, next: unknown) => watched(guard, name, hook as Hook, input, next)
      : { ...(hook as object), hook: watch((hook as { hook: Hook }).hook) };
  const hooks = Object.entries(middleware).filter(([key, hook]) => hook && /^(before|after|wrap)[A-Z]/.test(key));
  return { ...middleware, ...Object.fromEntries(hooks.map(([key, hook]) => [key, watch(hook)])) };
}

/** The last one guards a model that another puts in, as a fallback does when the first is refused. */
export function guardMiddleware(guard: Guard, given: readonly Middleware[], structured: boolean): Middleware[] {
  const last = {
    name: "mayflow",
    wrapModelCall(request: { readonly model: BaseChatModel }, handler: (request: object) => unknown): unknown {
      const { model } = request;
      if (guard.isGuarded(RunnableBinding.isRunnableBinding(model) ? model.bound : model)) return handler(request);
      return handler({ ...request, model: new GuardedChatModel(guard, chatModel(model), { structured }) });
    },
  };
  return [...given.map((each) => watchedMiddleware(guard, each)), last];
}
