/** What a model writes in one turn: its texts on their way to the audience, and its calls on their way to tools. */

import { isDeepStrictEqual } from "node:util";
import { MayflowError } from "../core/errors.ts";
import { BOTTOM, covers, join, type Label, label } from "../core/label.ts";
import type { Inert } from "../evidence/inert.ts";
import { type Port, plainName, type TurnToken } from "../kernel/port.ts";
import { own } from "../policy/evaluate.ts";
import { type AnswerOptions, AnswerStream, inertFor, withTexts } from "./answer.ts";
import type { ToolCall } from "./parts.ts";
import type { Said } from "./request.ts";
import type { EndSpan } from "./spans.ts";

/** Each method gives as much as may be shown so far. */
export interface Text {
  push(piece: string): Promise<string>;
  end(piece?: string): Promise<string>;
}

/** Whoever keeps the conversation from one turn to the next. */
export interface TurnKeeper {
  /** A reader may join one text to the next, so each goes on from where the last one ended. */
  inert?: Inert;
  /** `runsHere` is false for a call whose result will not pass mayflow. */
  wrote?(call: ToolCall, turn: Turn, runsHere: boolean): void;
  /** Takes all else that will come back as history. */
  ended?(said: readonly Said[], goesOn: boolean): Promise<void> | void;
}

export interface TurnOptions extends AnswerOptions {
  readonly keeper?: TurnKeeper;
}

interface Begun {
  readonly token: TurnToken;
  /** Each tool and option that mayflow cannot stop, and whether it was admitted. */
  readonly offered: ReadonlyMap<string, boolean>;
  readonly endSpan?: EndSpan;
}

/** The names under which providers offer to search or fetch from the web, and report that they did. */
const WEB_TOOL = /(web|google|browser|enable)_?(search|fetch)|url_?context|^(x_?search|search_?parameters|plugins)/i;

const addressOf = (citation: unknown): unknown =>
  own(own(citation, "source"), "url") ?? own(own(citation, "url_citation"), "url") ?? own(citation, "url");

export class Turn {
  /** The label of what the model had seen. Its calls are judged under this, and not under each other's results. */
  token: TurnToken;
  readonly #port: Port;
  readonly #begun: Begun;
  readonly #options: AnswerOptions;
  readonly #keeper: TurnKeeper;
  readonly #said: Said[] = [];
  #filled = BOTTOM;
  #goesOn = false;

  constructor(port: Port, begun: Begun, options: TurnOptions) {
    this.token = begun.token;
    this.#port = port;
    this.#begun = begun;
    this.#options = options;
    this.#keeper = options.keeper ?? {};
  }

  /** The label of its texts so far, with what filled their handles. */
  get shownLabel(): Label {
    return join(this.token.label, this.#filled);
  }

  /** Whether a tool or an option may stay in this request. */
  offers(name: string): boolean {
    return this.#begun.offered.get(name) ?? true;
  }

  /** Whether a part that nobody can check may be shown: only if it could carry nothing out. */
  showsUnknown(): boolean {
    return this.token.label.restrictions.length === 0 || this.#port.kernel.options.observe === true;
  }

  /** One text of the answer. JSON is held until it is whole. */
  text(isJson = false): Text {
    const inert = this.#keeper.inert ?? inertFor(this.#port, this.#options);
    this.#keeper.inert = undefined;
    const answer = new AnswerStream(this.#port, this.token, inert);
    let [held, all] = ["", ""];
    const show = async (shown: string): Promise<string> => {
      // What filled a handle comes back to the model as history, whole or in part.
      if (!covers(this.shownLabel, answer.label)) {
        await this.#port.taint(answer.label, "#answer");
        this.#filled = join(this.#filled, answer.label);
      }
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
        this.#keeper.inert = inert;
        this.said(all);
        return shown;
      },
    };
  }

  /** A client may render reasoning too. Its handles are left as they are. */
  reasoning(): Text {
    const inert = inertFor(this.#port, this.#options);
    const judge = new AnswerStream(this.#port, this.token, inert);
    return {
      push: async (piece) => (inert ? inert.push(piece, judge) : piece),
      end: async (piece = "") => (inert ? (await inert.push(piece, judge)) + (await inert.end(judge)) : piece),
    };
  }

  /** Citations in any provider's form as they may be shown, with each text made inert. Nothing if that changes none. */
  async citable<T>(citations: readonly T[] | unknown): Promise<T[] | undefined> {
    const kept: T[] = [];
    if (!Array.isArray(citations)) return undefined;
    for (const each of citations) {
      if (addressOf(each) !== undefined) await this.providerLookedOutside();
      const shown = await withTexts(each, (text) => this.reasoning().end(text));
      if (addressOf(shown) === addressOf(each)) kept.push(shown as T);
    }
    return isDeepStrictEqual(kept, citations) ? undefined : kept;
  }

  /**
   * Some models search of their own accord. Where no contract has labelled what they find, a stranger wrote it. `tool`
   * is what the provider says that it ran. What may be from the web is labelled only by a contract for the web.
   */
  async providerLookedOutside(tool = "web_search"): Promise<void> {
    const labelsIt = ([name, isAdmitted]: [string, boolean]): boolean =>
      isAdmitted && (WEB_TOOL.test(name) || !WEB_TOOL.test(tool));
    if (this.token.label.trust === "external" || [...this.#begun.offered].some(labelsIt)) return;
    await this.#port.taint(label("external"), "#model");
    // The context may have been reset since the turn began.
    this.token = (await this.#port.turn()).with(this.token.label);
  }

  /** Anything else of the model's that will come back as history. */
  said(data: unknown, role: Said["role"] = "assistant"): void {
    this.#said.push({ role, data });
  }

  /** A later request may name the provider's own copy of this turn by its id, which then brings this turn's label. */
  storedAs(id: unknown): void {
    if (typeof id === "string") this.said(id, "tool");
  }

  wrote(call: ToolCall, byProvider = false): void {
    // A framework may run a tool that it knows, whether or not the model was offered it.
    if (!this.offers(call.tool))
      throw new MayflowError(
        "unguarded_tool",
        `The model called "${plainName(call.tool)}", which it may not use here.`,
      );
    const runsHere = !byProvider && !this.#begun.offered.has(call.tool);
    this.#keeper.wrote?.(call, this, runsHere);
    this.#goesOn ||= runsHere;
  }

  async #end(failure?: string): Promise<void> {
    const said = this.#said.splice(0);
    await this.#keeper.ended?.(said, this.#goesOn);
    const parts = said.flatMap(({ role, data }) =>
      role === "assistant" && typeof data === "string" ? [{ type: "text", content: data }] : [],
    );
    const output = [{ role: "assistant", parts, finish_reason: this.#goesOn ? "tool_call" : "stop" }];
    await this.#begun.endSpan?.(failure ? {} : { "gen_ai.output.messages": output }, failure);
  }

  /** Ends the turn when `work` does. */
  async around<T>(work: () => Promise<T>): Promise<T> {
    const result = await work().catch((error) => this.failed(error));
    await this.#end();
    return result;
  }

  async failed(error: unknown): Promise<never> {
    await this.#end("model_error");
    throw error;
  }

  /** Ends the turn when a stream does, or is dropped. */
  async *along<T>(stream: AsyncIterable<T>): AsyncGenerator<T> {
    let failure: string | undefined = "model_error";
    try {
      yield* stream;
      failure = undefined;
    } finally {
      await this.#end(failure);
    }
  }
}
