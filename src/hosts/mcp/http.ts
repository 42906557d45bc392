/**
 * The gateway over Streamable HTTP, as a fetch handler. Labels belong to the authenticated caller, never to a session.
 * Each caller gets servers of its own, so that nothing a server remembers can pass from one caller to another.
 */

import type { Flow } from "../../api/flow.ts";
import type { TaskOptions } from "../../kernel/port.ts";
import { Client, failureOf, greetingIn } from "./clients/client.ts";
import { decode, TOO_LARGE } from "./clients/decode.ts";
import {
  checkHeaders,
  checkMirroredArguments,
  hostnamesOf,
  isOwnOrigin,
  type NodeBindings,
  onDisconnect,
  readBody,
} from "./clients/http-checks.ts";
import { HttpOutlet } from "./clients/http-outlet.ts";
import { Gateway } from "./gateway.ts";
import type { GatewayOptions } from "./hub.ts";
import { type Instance, type Lease, Leases, type Session } from "./leases.ts";
import { CODE, type Fields, fieldsOf, isId, MODERN, type RpcFailure } from "./protocol.ts";
import type { Greeting } from "./servers/handshake.ts";

/** Whom a credential stands for. None of it may come from the request's body. */
export interface Caller extends Pick<TaskOptions, "principal" | "conversation" | "purpose" | "audience"> {
  readonly task?: string;
  /** The principal as the credential names them, where the policy has since placed them in a tenant. */
  readonly stated?: TaskOptions["principal"];
}

interface HttpOptions extends GatewayOptions {
  /** Called for every request. A `Response` turns the request away. */
  authenticate(request: Request): Caller | Response | Promise<Caller | Response>;
  /** The names, besides those of loopback, that `Host` and `Origin` may hold. */
  readonly hosts?: readonly string[];
}

interface HttpGateway {
  /** `node` is what `@hono/node-server` passes beside a request. With it, nothing else may have read the body. */
  fetch(request: Request, node?: NodeBindings): Promise<Response>;
  close(): Promise<void>;
}

const reject = (status: number, error: RpcFailure, id: unknown = null, headers?: Record<string, string>): Response =>
  Response.json({ jsonrpc: "2.0", id: isId(id) ? id : null, error }, { status, headers });
const invalid = (message: string): RpcFailure => ({ code: CODE.invalidRequest, message });

/** Servers are started for what a client can do, so clients that differ in it do not share them. */
const kindOf = (greeting: Greeting | undefined): string =>
  [
    greeting?.version === MODERN,
    ...["sampling", "elicitation", "roots"].map((key) => !!greeting?.capabilities[key]),
    !!fieldsOf(greeting?.capabilities.extensions)["io.modelcontextprotocol/ui"],
  ].join();

export function httpGateway(flow: Flow, options: HttpOptions): HttpGateway {
  const hosts = hostnamesOf(options.hosts);
  const leases = new Leases();

  function instanceFor(caller: Caller, key: string): Instance {
    const { task, principal, stated = principal, purpose, audience, conversation = "gateway" } = caller;
    const start = async (): Promise<Gateway> =>
      new Gateway(flow, await flow.task(task, { principal: stated, purpose, audience, conversation }), options);
    return leases.instance(key, JSON.stringify([principal]), start);
  }

  function hold(outlet: HttpOutlet, held: readonly (Lease | undefined)[], then: (hungUp: boolean) => void): void {
    const count = (change: number) => {
      for (const lease of held)
        if (lease) Object.assign(lease, { users: lease.users + change, usedAt: performance.now() });
    };
    count(1);
    outlet.onClose = (hungUp) => {
      count(-1);
      then(hungUp);
    };
  }

  /** The stream on which a legacy client hears what belongs to no request. */
  function listen(session: Session): Promise<Response> {
    const { client } = session;
    const outlet = new HttpOutlet(false);
    client.push?.end();
    client.push = outlet;
    hold(outlet, [session, session.instance], () => {
      if (client.push === outlet) client.push = undefined;
    });
    outlet.keepAlive();
    client.reachable.resolve();
    return outlet.response;
  }

  async function post(
    request: Request,
    node: NodeBindings | undefined,
    caller: Caller,
    callerKey: string,
    found: Session | undefined,
  ): Promise<Response> {
    if (!/^application\/json\b/i.test(request.headers.get("content-type") ?? "")) {
      return reject(415, invalid("The Content-Type must be application/json."));
    }
    const body = await readBody(request, node);
    if (!body) return reject(413, TOO_LARGE);
    const decoded = decode(body) ?? { id: null, error: { code: CODE.parse, message: "The body is empty." } };
    if ("error" in decoded) return reject(400, decoded.error, decoded.id);
    const message: Fields = fieldsOf(decoded.value);
    const params = fieldsOf(message.params);
    let instance: Instance | undefined;
    try {
      const modern = checkHeaders(request.headers, message);
      const greeting = greetingIn(message.method, params);
      let session = greeting ? undefined : found;
      instance = session?.instance ?? instanceFor(caller, `${callerKey} ${kindOf(greeting)}`);
      // It must not give way while it starts.
      instance.users++;
      const gateway = await instance.gateway;
      if (modern && message.method === "tools/call") {
        const schema = await gateway.inputSchemaOf(params.name, greeting as Greeting);
        checkMirroredArguments(request.headers, schema, params.arguments);
      }
      const client = session?.client ?? new Client(gateway);
      const outlet = new HttpOutlet(modern);
      if (greeting && !modern) {
        session = { client, caller: callerKey, instance, users: 0, usedAt: 0 };
        outlet.headers["mcp-session-id"] = leases.openSession(session);
      }
      // To a modern client, hanging up is how to cancel. A legacy one cancels in so many words.
      hold(outlet, [session, instance], (hungUp) => hungUp && !session && client.close());
      client.receive(decoded.value, outlet);
      if (!session) onDisconnect(request, node, () => outlet.hangUp());
      return await outlet.response;
    } catch (error) {
      const failure = failureOf(error);
      return reject(failure.code === CODE.internal ? 503 : 400, failure, message.id);
    } finally {
      if (instance) instance.users--;
    }
  }

  return {
    async fetch(request, node) {
      if (!isOwnOrigin(request, hosts)) return reject(403, invalid("This Host or Origin is not allowed."));
      const caller = await options.authenticate(request);
      if (caller instanceof Response) return caller;
      const callerKey = JSON.stringify([
        caller.principal,
        caller.stated,
        caller.conversation,
        caller.purpose,
        caller.task,
        caller.audience,
      ]);
      const id = request.headers.get("mcp-protocol-version") === MODERN ? null : request.headers.get("mcp-session-id");
      const session = id === null ? undefined : leases.session(id);
      if (id !== null && session?.caller !== callerKey) return reject(404, invalid("There is no such session."));
      if (request.method === "POST") return post(request, node, caller, callerKey, session);
      if (session && request.method === "GET") return listen(session);
      if (id === null || request.method !== "DELETE") return reject(405, invalid("Use POST."), null, { allow: "POST" });
      leases.closeSession(id);
      return new Response(null, { status: 204 });
    },
    close: () => leases.close(),
  };
}
