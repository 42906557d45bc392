/** The one walker of a model's request. It sorts the parts into the host's system text, and what history must account for. */

import { scalarsIn } from "../data/data.ts";
import type { Port } from "../kernel/port.ts";
import type { Message, Part, ToolCall } from "./parts.ts";
import { checkSystemText } from "./retrieve.ts";

/** A part as history knows it. A call or a result has the call's id. */
export interface Said {
  readonly role: "user" | "assistant" | "tool";
  readonly data: unknown;
  readonly id?: string;
}

export const callSaid = ({ id, tool, args }: ToolCall): Said => ({ role: "assistant", data: { args, tool }, id });

function saidOf(author: Message["role"], part: Part): Said {
  const role = author === "assistant" ? author : "user";
  switch (part.kind) {
    case "text":
    case "reasoning":
      return { role, data: part.text };
    case "call":
      return callSaid(part);
    case "result":
      return { role: "tool", data: part.value, id: part.id };
    case "link":
      return { role, data: part.url };
    case "media":
    case "opaque":
      return { role, data: part.data };
    case "unknown":
      // It may stand for anything that the provider has stored, so it counts as a result does: private, unless it is ours.
      return { role: "tool", data: part.data };
  }
}

/** Only the system messages at the start are the host's. One further on may have come with a client's history. */
export function readRequest(port: Port, messages: readonly Message[]): Said[] {
  const first = messages.findIndex(({ role }) => role !== "system");
  const count = first < 0 ? messages.length : first;
  const saidIn = (some: readonly Message[]): Said[] =>
    some.flatMap(({ role, parts }) => parts.map((part) => saidOf(role, part)));
  checkSystemText(port, scalarsIn(saidIn(messages.slice(0, count)).map(({ data }) => data)).join("\n"));
  return saidIn(messages.slice(count));
}

/** OpenAI's `developer` is a system message. A role that is unknown gets no more trust than a user's. */
export const roleOf = (role: unknown): Message["role"] =>
  role === "system" || role === "developer" ? "system" : role === "assistant" || role === "tool" ? role : "user";
