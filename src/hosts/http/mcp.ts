/** The MCP gateway, behind the service's own authentication. */
import type { HttpBindings } from "@hono/node-server";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { type Caller, httpGateway } from "../mcp/http.ts";
import type { GatewayOptions } from "../mcp/hub.ts";
import type { Share } from "./capacity.ts";
import type { Identity } from "./identity.ts";
import { Revocations } from "./revocations.ts";
import { portFor } from "./routes/tasks.ts";

export interface McpEndpoint {
  fetch(request: Request, who: Identity, bindings: HttpBindings, share: Share): Promise<Response>;
  close(): Promise<void>;
}

export function mcpEndpoint(flow: Flow, options: GatewayOptions, url: string): McpEndpoint {
  const callers = new WeakMap<Request, Caller>();
  const revocations = new Revocations(kernelOf(flow));
  const gateway = httpGateway(flow, {
    ...options,
    // Whoever answers in an agent's client holds only the agent's credential, which grants nothing.
    approveInClient: false,
    hosts: [new URL(url).hostname],
    authenticate: (request) => callers.get(request) as Caller,
  });
  return {
    fetch(request, who, bindings, share) {
      const { principal, conversation, purpose, audience, task } = portFor(kernelOf(flow), who);
      callers.set(request, { principal, stated: who.stated, conversation, purpose, audience, task });
      if (who.key) revocations.watch(bindings.outgoing, who.key);
      return gateway.fetch(request, { ...bindings, makeRoom: share.grow });
    },
    close() {
      revocations.close();
      return gateway.close();
    },
  };
}
