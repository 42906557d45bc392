/** What a whole-request host hands over, and what it is told to send on. */
import type { Principal } from "../../kernel/port.ts";
import type { ToolDefinition } from "../own-tools.ts";
import type { Entry, Wire } from "./entry.ts";

/** What the operator and the credential say of a request. None of it comes from the request's body. */
export interface Caller {
  readonly principal?: string | Principal;
  readonly purpose?: string;
  readonly task?: string;
  /** The conversation, if the client names one. */
  readonly conversation?: string;
  /** `typed`: user and system text is the person's and the operator's own. `mixed`: an app may paste anything into it. */
  readonly prompts: "typed" | "mixed";
  /** Options that only tune the model, beside those that mayflow knows. */
  readonly harmlessOptions: readonly string[];
  /** Tells a person where to answer a request, as in `run "mayflow approvals"`. */
  readonly howToAnswer: string;
}

export interface ModelRequest {
  readonly body: Wire;
  /** Gives the body that the provider would get. */
  write(outgoing: Outgoing): Wire;
  /** The text of its headers and its query, as far as the provider gets them. */
  readonly headers: string;
  readonly model: string;
  readonly history: readonly Entry[];
  /** The id of a reply that the provider has stored, and that `history` follows on from. */
  readonly continues?: string;
  /** The tools that the client runs. */
  readonly tools: readonly ToolDefinition[];
  /** The tools that the provider runs, and the options that are known to have it fetch something. */
  readonly providerTools: readonly string[];
  /** All of the request that the format has not read. */
  readonly options: Wire;
  /** The reply's text is structured output. */
  readonly isJson: boolean;
}

/** The request as the model is to get it. */
export interface Outgoing {
  readonly history: readonly Entry[];
  readonly continues?: string;
  readonly changedTools: ReadonlyMap<string, ToolDefinition>;
  readonly addedTools: readonly ToolDefinition[];
  /** The provider's tools and options that must be taken out. */
  readonly withdrawn: readonly string[];
  /** It is just as the client wrote it. */
  readonly isUnchanged: boolean;
}
