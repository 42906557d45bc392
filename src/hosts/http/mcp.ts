/** The MCP gateway, behind the service's own authentication. */
import type { Writable } from "node:stream";
import type { HttpBindings } from "@hono/node-server";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { type Caller, httpGateway } from "../mcp/http.ts";
import type { GatewayOptions } from "../mcp/hub.ts";
import { wasEnded } from "./api-keys.ts";
import type { Share } from "./capacity.ts";
import type { Identity } from "./identity.ts";
import { portFor } from "./routes/tasks.ts";

export interface McpEndpoint {
  fetch(request: Request, who: Identity, bindings: HttpBindings, share: Share): Promise<Response>;
  close(): Promise<void>;
}

/** A JWT may last only minutes, and a call that is under way when it expires must still get its result. */
const TO_FINISH = 10 * 60_000;

export function mcpEndpoint(flow: Flow, options: GatewayOptions, url: string): McpEndpoint {
  const callers = new WeakMap<Request, Caller>();
  const kernel = kernelOf(flow);
  /** Each open answer, with whose it is. A stream passes the gate once, and may then stay open for days. */
  const open = new Map<Writable, Identity>();
  async function endIfOver([answer, who]: [Writable, Identity]): Promise<void> {
    if (Date.now() > (who.expires ?? Infinity) + TO_FINISH || (await wasEnded(kernel, who))) answer.destroy();
  }
  // While the store is down no credential is known to have been ended.
  const timer = setInterval(() => Promise.allSettled([...open].map(endIfOver)), 1000).unref();
  const gateway = httpGateway(flow, {
    ...options,
    // Whoever answers in an agent's client holds only the agent's credential, which grants nothing.
    approveInClient: false,
    hosts: [new URL(url).hostname],
    authenticate: (request) => callers.get(request) as Caller,
  });
  return {
    fetch(request, who, bindings, share) {
      const { principal, conversation, purpose, audience, task } = portFor(kernel, who);
      callers.set(request, { principal, stated: who.stated, conversation, purpose, audience, task });
      const answer = bindings.outgoing;
      answer.once("close", () => open.delete(answer));
      if (!answer.destroyed) open.set(answer, who);
      return gateway.fetch(request, { ...bindings, makeRoom: share.grow });
    },
    close() {
      clearInterval(timer);
      return gateway.close();
    },
  };
}
