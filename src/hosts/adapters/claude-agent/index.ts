/** `mayflow/claude-agent`: guards `query` of the Claude Agent SDK, whose loop runs in another process. */
import type { Options, Query, SDKMessage, query as sdkQuery } from "@anthropic-ai/claude-agent-sdk";
import type { Task } from "../../../api/task.ts";
import { withTexts } from "../../../conversation/answer.ts";
import type { Codec } from "../../../conversation/parts.ts";
import { Reply } from "../../../conversation/reply.ts";
import type { Turn } from "../../../conversation/turn.ts";
import { Guard, type GuardOptions } from "../guard.ts";
import { hooksFor } from "./hooks.ts";

export type QueryGuardOptions = Pick<GuardOptions, "modelName" | "rendered">;

const ITERATION: readonly PropertyKey[] = [Symbol.asyncIterator, "next", "return", "throw"];

/** A block of a message, a delta of one, or the event that ends one: as much as is read here. */
interface Piece {
  readonly type: string;
  readonly text?: string;
  readonly thinking?: string;
  readonly citations?: unknown;
  readonly citation?: unknown;
}

/** The hooks judge every call, and the other process keeps the history. So these need only not be rendered. */
const UNRENDERED =
  /^(\w*tool_use|\w+_tool_result|redacted_thinking|compaction|(input_json|signature|citations)_delta)$/;

const CODEC: Codec<Piece> = {
  decode({ type, text, thinking }) {
    const of = thinking === undefined ? "text" : "reasoning";
    if (type === "text" || type === "thinking") return { kind: of, text: thinking ?? text ?? "" };
    if (/^(text|thinking)_delta$/.test(type)) return { kind: "delta", of, block: of, text: thinking ?? text ?? "" };
    return UNRENDERED.test(type) ? { kind: "signal" } : { kind: "unknown", data: undefined };
  },
  withText: (piece, text) => ({ ...piece, [piece.thinking === undefined ? "text" : "thinking"]: text }),
};

/** Claude Code also picks models of its own, for titles, web pages and sub-agents. Those go by `anthropic/`. */
function modelsOf({ model, fallbackModel, agents = {} }: Options, modelName?: string): string[] {
  const others = [...(fallbackModel?.split(",") ?? []), ...Object.values(agents).map((agent) => agent.model)];
  const named = others.filter((name) => name && name !== "inherit").map((name) => `anthropic/${name?.trim()}`);
  return [...new Set([...named, ...(modelName ? [modelName] : ["anthropic/", `anthropic/${model ?? ""}`])])];
}

/** Gives the turn for the context's label as it stands. Throws if that may not go to the models or the audience. */
function turnsOf(guard: Guard, models: readonly string[]): (prompt?: string) => Promise<Turn> {
  let latest: Turn | undefined;
  return async (text) => {
    if (text === undefined && latest && latest.token.id === (await guard.port.turn()).id) return latest;
    let turn = latest;
    for (const model of models)
      turn = await guard.begin({ model, messages: [{ role: "user", parts: [{ kind: "text", text: text ?? "" }] }] });
    latest = turn;
    return turn as Turn;
  };
}

async function* guardMessages(
  messages: Query,
  whole: () => Promise<Turn>,
  partial: () => Promise<Turn>,
): AsyncGenerator<SDKMessage> {
  const open = new Map<string, Reply<Piece>>();
  // The result repeats the last text, which is checked once.
  let last = { original: "", shown: "" };
  for await (const message of messages) {
    // Any message may hold a tool's result, so none passes unless the audience may read the whole context.
    const turn = await whole();
    if (message.type === "stream_event" && /^content_block_(delta|stop)$/.test(message.event.type)) {
      const { index, delta } = message.event as { index: number; delta?: Piece };
      const key = `${message.parent_tool_use_id} ${index}`;
      const reply = open.get(key) ?? new Reply(await partial(), CODEC);
      if (delta) open.set(key, reply);
      else open.delete(key);
      if (delta?.citation && (await turn.citable([delta.citation]))) continue;
      for (const shown of await (delta ? reply.pass(delta) : reply.close()))
        yield { ...message, event: { type: "content_block_delta", index, delta: shown } } as SDKMessage;
      if (!delta) yield message;
    } else if (message.type === "assistant") {
      const content = [];
      for (const block of message.message.content as Piece[]) {
        const citations = await turn.citable(block.citations);
        const shown = await new Reply(turn, CODEC).pass(citations ? { ...block, citations } : block);
        if (block.type === "text") last = { original: block.text ?? "", shown: shown[0]?.text ?? "" };
        content.push(...shown);
      }
      yield { ...message, message: { ...message.message, content } } as SDKMessage;
    } else if (message.type === "result" && message.subtype === "success") {
      const data = JSON.stringify(message.structured_output);
      const structured = data === undefined ? {} : { structured_output: JSON.parse(await turn.text(true).end(data)) };
      const result = message.result === last.original ? last.shown : await turn.text().end(message.result);
      yield { ...message, ...structured, result };
    } else if (message.type === "user" || turn.showsUnknown()) yield message;
    // Any other kind may hold a model's words, as a sub-agent's summary does. A user's holds a prompt or a tool's result.
    else yield (await withTexts(message, (text) => turn.reasoning().end(text))) as SDKMessage;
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
    const models = modelsOf(options, settings?.modelName);
    const shared = new Guard(task, settings);
    const turns = turnsOf(shared, models);
    const running = query({ prompt, options: { ...options, hooks: hooksFor(shared, { prompt, options }, turns) } });
    // Each text comes both in pieces and whole, and each of the two goes on from its own last text.
    const messages = guardMessages(running, turns, turnsOf(new Guard(task, settings), models.slice(-1)));
    return new Proxy(running, {
      get(target, key) {
        const owner = ITERATION.includes(key) ? messages : target;
        const value = Reflect.get(owner, key);
        return typeof value === "function" ? value.bind(owner) : value;
      },
    });
  };
}
