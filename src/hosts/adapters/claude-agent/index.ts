/** `mayflow/claude-agent`: guards `query` of the Claude Agent SDK, whose loop runs in another process. */

import type { Query, SDKMessage, SDKPartialAssistantMessage, query as sdkQuery } from "@anthropic-ai/claude-agent-sdk";
import type { Task } from "../../../api/task.ts";
import { Guard, type GuardOptions } from "../../../conversation/guard.ts";
import type { Text, Turn } from "../../../conversation/turn.ts";
import { hooksFor } from "./hooks.ts";

export type QueryGuardOptions = Pick<GuardOptions, "modelName" | "rendered">;

const ITERATION: readonly PropertyKey[] = [Symbol.asyncIterator, "next", "return", "throw"];

/** Gives the turn for the context's label as it stands. Throws if that may not go to the model or the audience. */
function turnsOf(guard: Guard, model: string): (prompt?: string) => Promise<Turn> {
  let latest: { label: string; turn: Turn } | undefined;
  return async (prompt) => {
    const { id } = await guard.port.turn();
    if (prompt === undefined && latest?.label === id) return latest.turn;
    const turn = await guard.begin({ model, system: "", parts: [{ role: "user", data: prompt ?? "" }], tools: [] });
    latest = { label: id, turn };
    return turn;
  };
}

/** The pieces of a text block. What is held back comes out just before the block's end. */
async function* guardPartial(
  message: SDKPartialAssistantMessage,
  open: Map<string, Text>,
  turn: Turn,
): AsyncGenerator<SDKMessage> {
  const { event } = message;
  const key = `${message.parent_tool_use_id} ${"index" in event ? event.index : ""}`;
  const piece = (index: number, text: string): SDKPartialAssistantMessage => ({
    ...message,
    event: { type: "content_block_delta", index, delta: { type: "text_delta", text } },
  });
  if (event.type === "content_block_delta" && event.delta.type === "text_delta") {
    const text = open.get(key) ?? turn.text();
    open.set(key, text);
    yield piece(event.index, await text.push(event.delta.text));
    return;
  }
  if (event.type === "content_block_stop" && open.has(key)) {
    yield piece(event.index, await (open.get(key) as Text).end());
    open.delete(key);
  }
  yield message;
}

async function* guardMessages(
  messages: Query,
  whole: () => Promise<Turn>,
  partial: () => Promise<Turn>,
): AsyncGenerator<SDKMessage> {
  const open = new Map<string, Text>();
  // The result repeats the last text, which is checked once.
  let last = { original: "", shown: "" };
  const show = async (turn: Turn, original: string): Promise<string> => {
    if (original !== last.original) last = { original, shown: await turn.text().end(original) };
    return last.shown;
  };
  for await (const message of messages) {
    // Any message may hold a tool's result, so none passes unless the audience may read the whole context.
    const turn = await whole();
    if (message.type === "stream_event") yield* guardPartial(message, open, await partial());
    else if (message.type === "assistant") {
      const content = [];
      for (const block of message.message.content)
        content.push(block.type === "text" ? { ...block, text: await show(turn, block.text) } : block);
      yield { ...message, message: { ...message.message, content } };
    } else if (message.type === "result" && message.subtype === "success") {
      const data = JSON.stringify(message.structured_output);
      const structured = data === undefined ? {} : { structured_output: JSON.parse(await turn.text(true).end(data)) };
      yield { ...message, ...structured, result: await show(turn, message.result) };
    } else yield message;
  }
}

/**
 * Gives a guarded `query`. An `ask` goes to its `canUseTool`, which must then put the call before the principal.
 *
 * @example
 * for await (const message of guard(task, query)({ prompt, options })) console.log(message);
 */
export function guard(task: Task, query: typeof sdkQuery, settings?: QueryGuardOptions): typeof sdkQuery {
  return ({ prompt, options = {} }) => {
    const model = settings?.modelName ?? `anthropic/${options.model ?? ""}`;
    const shared = new Guard(task, settings);
    const turns = turnsOf(shared, model);
    const running = query({ prompt, options: { ...options, hooks: hooksFor(shared, { prompt, options }, turns) } });
    // Each text comes both in pieces and whole, and each of the two goes on from its own last text.
    const messages = guardMessages(running, turns, turnsOf(new Guard(task, settings), model));
    return new Proxy(running, {
      get(target, key) {
        const owner = ITERATION.includes(key) ? messages : target;
        const value = Reflect.get(owner, key);
        return typeof value === "function" ? value.bind(owner) : value;
      },
    });
  };
}
