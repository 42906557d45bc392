/** The MCP gateway, behind the service's own authentication. */
import type { Writable } from "node:stream";
import type { HttpBindings } from "@hono/node-server";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { type Caller, httpGateway } from "../mcp/http.ts";
import type { GatewayOptions } from "../mcp/hub.ts";
import { findKey } from "./api-keys.ts";
import type { Share } from "./capacity.ts";
import type { Identity } from "./identity.ts";
import { portFor } from "./routes/tasks.ts";

export interface McpEndpoint {
  fetch(request: Request, who: Identity, bindings: HttpBindings, share: Share): Promise<Response>;
  close(): Promise<void>;
}

export function mcpEndpoint(flow: Flow, options: GatewayOptions, url: string): McpEndpoint {
  const callers = new WeakMap<Request, Caller>();
  const kernel = kernelOf(flow);
  /** Each open answer, with the id of its key. A stream passes the gate once, and may then stay open for days. */
  const open = new Map<Writable, string>();
  async function endRevoked(): Promise<void> {
    const keys = [...new Set(open.values())];
    const rows = await Promise.all(keys.map((key) => findKey(kernel, key)));
    const gone = new Set(keys.filter((_, i) => !rows[i]));
    for (const [answer, key] of open) if (gone.has(key)) answer.destroy();
  }
  // While the store is down no key is known to be revoked.
  const timer = setInterval(() => endRevoked().catch(() => {}), 1000).unref();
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
      if (who.key && !answer.destroyed) {
        open.set(answer, who.key);
        answer.once("close", () => open.delete(answer));
      }
      return gateway.fetch(request, { ...bindings, makeRoom: share.grow });
    },
    close() {
      clearInterval(timer);
      return gateway.close();
    },
  };
}
