/** The SDK's hooks, in process. They take the path that `mayflow hook claude-code` takes, in the task's conversation. */
import type { HookCallback, HookJSONOutput, Options } from "@anthropic-ai/claude-agent-sdk";
import { Flow } from "../../../api/flow.ts";
import { MayflowError } from "../../../core/errors.ts";
import { claudeCode } from "../../hooks/agents/claude-code.ts";
import type { HookEvent, Json } from "../../hooks/event.ts";
import { startsGateway } from "../../hooks/gateways.ts";
import { handleEvent } from "../../hooks/handle.ts";
import type { Guard } from "../guard.ts";

const EVENTS = ["UserPromptSubmit", "PreToolUse", "PreSkillShellCommand", "PostToolUse", "PostToolUseFailure"] as const;

/** The modes in which a hook's `ask` goes to `canUseTool`. */
const ASKING_MODES = /^(default|acceptEdits|plan)$/;

/** `checkModel` throws if the context, with a prompt, may not go to the model. */
export function hooksFor(
  { port }: Guard,
  { prompt, options }: { readonly prompt: unknown; readonly options: Options },
  checkModel: (prompt?: string) => Promise<unknown>,
): Options["hooks"] {
  const { kernel, principal, purpose, task, conversation } = port;
  const flow = new Flow(kernel);
  const gateways = Object.entries(options.mcpServers ?? {})
    .filter(([, entry]) => startsGateway({ ...entry }, kernel.files.state, options.cwd ?? process.cwd()))
    .map(([name]) => name);
  const handle = (event: HookEvent) =>
    handleEvent(flow, { ...event, conversation }, { principal, purpose, task, gateways });
  const hasHistory = Boolean(options.resume ?? options.continue);

  async function objectionTo(input: Json): ReturnType<typeof handle> {
    const event = claudeCode.read(input);
    if (!event || event.kind === "result" || event.kind === "start") return event && handle(event);
    if (event.kind === "prompt") await handle({ ...event, kind: "start", hasHistory });
    const canAsk = options.canUseTool !== undefined && ASKING_MODES.test(String(input.permission_mode));
    // Only the task's own prompt vouches: what the SDK is given may hold anything.
    const objection = await handle(event.kind === "prompt" ? { ...event, words: undefined } : { ...event, canAsk });
    const words =
      event.kind === "prompt" ? (event.words ?? (typeof prompt === "string" ? prompt : undefined)) : undefined;
    // The result's label has joined the context, and the result will go to the provider without passing us again.
    if (objection?.verdict !== "deny") await checkModel(words);
    return objection;
  }

  const hook: HookCallback = async (input) => {
    const objection = await objectionTo(input).catch((error) => {
      // Another error's message may quote the call.
      const reason = error instanceof MayflowError ? error.message : "mayflow could not check this, so it is blocked.";
      return { verdict: "deny", reason } as const;
    });
    return objection ? (claudeCode.object(input, objection) as HookJSONOutput) : {};
  };
  const ours = EVENTS.map((event) => [
    event,
    [...(options.hooks?.[event] ?? []), { hooks: [hook], onFailure: "block" }],
  ]);
  return { ...options.hooks, ...Object.fromEntries(ours) };
}
