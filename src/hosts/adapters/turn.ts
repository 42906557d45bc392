/** What a model writes in one turn: its texts on their way to the audience, and its calls on their way to tools. */

import { AnswerStream, inertFor } from "../../conversation/answer.ts";
import { MayflowError } from "../../core/errors.ts";
import { plainName } from "../../kernel/admit/prepare.ts";
import { learn } from "../../kernel/forks.ts";
import type { Stored } from "../../kernel/state/label-store.ts";
import type { Said } from "../boundaries/history.ts";
import type { EndSpan } from "../boundaries/spans.ts";
import { callSaid, type ToolCall } from "./calls.ts";
import type { Guard } from "./guard.ts";

/** Each method gives as much as may be shown so far. */
export interface Text {
  push(piece: string): Promise<string>;
  end(piece?: string): Promise<string>;
}

export class Turn {
  readonly #offered: readonly string[];
  readonly #guard: Guard;
  readonly #stored: Stored;
  readonly #endSpan: EndSpan | undefined;
  readonly #said: Said[] = [];
  #goesOn = false;

  constructor(guard: Guard, stored: Stored, offered: readonly string[], endSpan?: EndSpan) {
    this.#guard = guard;
    this.#stored = stored;
    this.#offered = offered;
    this.#endSpan = endSpan;
  }

  /** Whether a tool may stay in this request. */
  offers(tool: string): boolean {
    return !this.#guard.runsElsewhere(tool) || this.#offered.includes(tool);
  }

  /** One text of the answer. JSON is held until it is whole. */
  text(isJson = false): Text {
    const guard = this.#guard;
    const inert = guard.takeInert();
    const answer = new AnswerStream(guard.session, this.#stored.label, inert);
    let [held, all, learnt] = ["", "", answer.label];
    const show = async (shown: string): Promise<string> => {
      // What filled a handle comes back to the model as history, whole or in part.
      if (answer.label !== learnt) await learn(guard.session, answer.label, "#answer");
      learnt = answer.label;
      all += shown;
      return shown;
    };
    return {
      async push(piece) {
        if (isJson) held += piece;
        return isJson ? "" : show(await answer.push(piece));
      },
      end: async (piece = "") => {
        const shown = await show(await (isJson ? answer.json(held + piece) : answer.end(piece)));
        guard.leaveInert(inert);
        this.said(all);
        return shown;
      },
    };
  }

  /** A client may render reasoning too. Its handles are left as they are. */
  reasoning(): Text {
    const inert = inertFor(this.#guard.session, this.#guard.options);
    const judge = new AnswerStream(this.#guard.session, this.#stored.label, inert);
    return {
      push: async (piece) => (inert ? inert.push(piece, judge) : piece),
      end: async (piece = "") => (inert ? (await inert.push(piece, judge)) + (await inert.end(judge)) : piece),
    };
  }

  /** Whether a citation may be shown as a link. */
  async allows(url: string): Promise<boolean> {
    return (await this.reasoning().end(url)) === url;
  }

  /** Anything else of the model's that will come back as history. */
  said(data: unknown, role: Said["role"] = "assistant"): void {
    this.#said.push({ role, data });
  }

  /** A call is judged under the label at the start of its turn: it was written before any result of that turn. */
  wrote(call: ToolCall): void {
    this.#guard.history.note([callSaid(call)]);
    if (this.#guard.runsElsewhere(call.tool)) {
      // Its result is not ours, whatever its id.
      this.#guard.calls.close(call.id);
      if (this.offers(call.tool)) return;
      // A framework may run a tool that it knows, whether or not the model was offered it.
      throw new MayflowError(
        "unguarded_tool",
        `The model called "${plainName(call.tool)}", which it may not use here.`,
      );
    }
    this.#guard.calls.issue(call, this.#stored);
    this.#goesOn = true;
  }

  async end(failure?: string): Promise<void> {
    const said = this.#said.splice(0);
    if (this.#goesOn) this.#guard.history.note(said);
    else await this.#guard.history.remember(said);
    const parts = said.flatMap(({ data }) => (typeof data === "string" ? [{ type: "text", content: data }] : []));
    const output = [{ role: "assistant", parts, finish_reason: this.#goesOn ? "tool_call" : "stop" }];
    await this.#endSpan?.(failure ? {} : { "gen_ai.output.messages": output }, failure);
  }

  /** Ends the turn when `work` does. */
  async around<T>(work: () => Promise<T>): Promise<T> {
    let failure: string | undefined = "model_error";
    try {
      const result = await work();
      failure = undefined;
      return result;
    } finally {
      await this.end(failure);
    }
  }

  /** Ends the turn when a stream does, or is dropped. */
  async *along<T>(stream: AsyncIterable<T>): AsyncGenerator<T> {
    let failure: string | undefined = "model_error";
    try {
      yield* stream;
      failure = undefined;
    } finally {
      await this.end(failure);
    }
  }
}
