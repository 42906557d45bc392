/** A recorded run, as replay takes it, whatever form it was saved in. */
import { excessInResult } from "../data/json-size.ts";
import type { TaskOptions } from "../kernel/port.ts";

export type Message = NonNullable<TaskOptions["messages"]>[number];

export interface Step {
  /** Calls of one turn were written before any of their results were seen. */
  readonly turn?: unknown;
  readonly server?: string;
  readonly tool: string;
  /** The call is one of this channel, such as `fetch`, and `tool` is only its caption. */
  readonly channel?: string;
  /** As the model wrote them, which need not be an object. */
  readonly args?: unknown;
  /** The result as the model saw it, and the same as data. */
  text?: unknown;
  value?: unknown;
  error?: unknown;
  /** What people said since the step before. */
  readonly messages?: readonly Message[];
}

export interface Run {
  readonly id: unknown;
  readonly prompt?: string;
  readonly principal?: string;
  /** As the host stated it for the principal. */
  readonly tenant?: string;
  readonly purpose?: string;
  readonly task?: string;
  readonly steps: readonly Step[];
  /** What people said after the last step. */
  readonly closing?: readonly Message[];
  readonly answer?: unknown;
  /** Each `ask` is taken as answered with the widest yes on offer for the conversation. */
  readonly approve?: boolean;
}

/** Says what is wrong with a run, and quotes none of it. The reader adds the file and the line. */
export class BadRun extends Error {}

/** Nothing if the text is not JSON, or too large. The parser's own message would quote it. */
export function parseJson(text: string): unknown {
  try {
    return excessInResult(text) ? undefined : JSON.parse(text);
  } catch {
    return undefined;
  }
}
