/** The parts of one gateway, as its request handlers see them. */
import type { Flow } from "../../api/flow.ts";
import { portOf, type Task } from "../../api/task.ts";
import { FROM_CONTEXT, type Kernel } from "../../kernel/port.ts";
import type { GatewayClient } from "../hooks/relay.ts";
import type { Catalog, MayAsk } from "./catalog.ts";
import type { Caller, Exchange } from "./clients/exchange.ts";
import type { Definitions } from "./definitions.ts";
import type { ServerConfig } from "./servers/config.ts";
import type { Server, ServerOptions } from "./servers/server.ts";
import type { Subscriptions } from "./subscriptions.ts";

export interface GatewayOptions extends Pick<ServerOptions, "serverStderr" | "warn"> {
  readonly servers: readonly ServerConfig[];
  /** Offer `run_plan`. */
  readonly plans?: boolean;
  /** The person at the client is the principal, and may approve there. Never for a credential that only an agent holds. */
  readonly approveInClient?: boolean;
  /** Take the word of the hooks of coding agents on this machine for which conversation a call belongs to. */
  readonly hooks?: GatewayClient;
  /** False keeps the servers' instructions from the client. */
  readonly instructions?: boolean;
  /** How long a listing waits for a slow server, once. */
  readonly startTimeoutMs?: number;
  /** How long a call may go with neither progress nor an answer. Default: until the client cancels. */
  readonly callTimeoutMs?: number;
}

export interface Hub {
  readonly flow: Flow;
  readonly kernel: Kernel;
  readonly task: Task;
  readonly options: GatewayOptions;
  readonly servers: readonly Server[];
  readonly definitions: Definitions;
  readonly catalog: Catalog;
  readonly subscriptions: Subscriptions;
  /** The legacy clients, which alone can be sent what belongs to no request. */
  readonly clients: Set<Caller>;
  readonly warn: (message: string) => void;
}

/** One request of a client, with the parts that serve it. Its task may be another conversation's than the gateway's. */
export interface Job extends Hub {
  readonly exchange: Exchange;
  /** The client gets the result alone: no progress, log line or question. */
  readonly isSilent?: boolean;
}

/** Before a call is admitted, only a server that the conversation may reply to hears anything because of it. */
export function mayHear({ task, kernel }: Hub): MayAsk {
  return async ({ name: server }) =>
    kernel.options.observe ||
    (await portOf(task).rehearse({ server, channel: "replies" }, FROM_CONTEXT)).verdict === "allow";
}

/** Whether the policy serves other gateways, whose every call must come in a signed envelope. */
export const hasCallers = ({ kernel }: Hub): boolean =>
  kernel.rules.policy.envelopes?.peers.some(({ role }) => role === "callers") ?? false;
