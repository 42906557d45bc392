/**
 * The gateway over Streamable HTTP, as a fetch handler. Labels belong to the authenticated caller, never to a session.
 * Each caller gets servers of its own, so that nothing a server remembers can pass from one caller to another.
 */

import type { Flow } from "../../api/flow.ts";
import type { TaskOptions } from "../../kernel/port.ts";
import { readBody } from "../serving/read-body.ts";
import { Client, greetingIn } from "./clients/client.ts";
import { decode, TOO_LARGE } from "./clients/decode.ts";
import type { NodeBindings } from "./clients/http-checks.ts";
import { checkHeaders, checkMirroredArguments, hostnamesOf, isOwnOrigin, onDisconnect } from "./clients/http-checks.ts";
import { HttpOutlet } from "./clients/http-outlet.ts";
import { failureOf } from "./failures.ts";
import { Gateway } from "./gateway.ts";
import type { GatewayOptions } from "./hub.ts";
import { type Instance, Leases, type Session, use } from "./leases.ts";
import { CODE, fieldsOf, type Greeting, isId, LIMITS, MODERN, type RpcFailure } from "./protocol.ts";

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

const keyOf = ({ principal, stated, conversation, purpose, task, audience }: Caller): string =>
  JSON.stringify([principal, stated, conversation, purpose, task, audience]);

/** The stream on which a legacy client hears what belongs to no request. */
function listen(session: Session): Promise<Response> {
  const { client } = session;
  const release = use(session, session.instance);
  const outlet = new HttpOutlet(false, () => {
    release();
    if (client.push === outlet) client.push = undefined;
  });
  client.push?.end();
  client.push = outlet;
  outlet.keepAlive();
  client.reachable.resolve();
  return outlet.response;
}

export function httpGateway(flow: Flow, options: HttpOptions) {
  const hosts = hostnamesOf(options.hosts);
  const leases = new Leases();

  function instanceFor(caller: Caller, greeting: Greeting | undefined): Instance {
    const { task, principal, stated = principal, purpose, audience, conversation = "gateway" } = caller;
    const start = async (): Promise<Gateway> =>
      new Gateway(flow, await flow.task(task, { principal: stated, purpose, audience, conversation }), options);
    return leases.instance(`${keyOf(caller)} ${kindOf(greeting)}`, JSON.stringify([principal]), start);
  }

  async function post(request: Request, caller: Caller, found?: Session, node?: NodeBindings): Promise<Response> {
    if (!/^application\/json\b/i.test(request.headers.get("content-type") ?? ""))
      return reject(415, invalid("The Content-Type must be application/json."));
    const body = await readBody(node?.incoming ?? request, LIMITS.frameBytes, node?.makeRoom).catch((error) => {
      if (error.code !== "too_large") throw error;
    });
    if (!body) return reject(413, TOO_LARGE);
    const decoded = decode(body) ?? { id: null, error: { code: CODE.parse, message: "The body is empty." } };
    if ("error" in decoded) return reject(400, decoded.error, decoded.id);
    const message = fieldsOf(decoded.value);
    const params = fieldsOf(message.params);
    let started = () => {};
    try {
      const modern = checkHeaders(request.headers, message);
      const greeting = greetingIn(message.method, params);
      let session = greeting ? undefined : found;
      const instance = session?.instance ?? instanceFor(caller, greeting);
      // It must not give way while it starts.
      started = use(instance);
      const gateway = await instance.gateway;
      if (modern && message.method === "tools/call") {
        const schema = await gateway.inputSchemaOf(params.name, greeting as Greeting);
        checkMirroredArguments(request.headers, schema, params.arguments);
      }
      const client = session?.client ?? new Client(gateway);
      if (greeting && !modern) session = { client, caller: keyOf(caller), instance, users: 0, usedAt: 0 };
      const release = use(session, instance);
      const outlet = new HttpOutlet(modern, (hungUp) => {
        release();
        // To a modern client, hanging up is how to cancel. A legacy one cancels in so many words.
        if (hungUp && !session) client.close();
      });
      if (greeting && session) outlet.headers["mcp-session-id"] = leases.openSession(session);
      client.receive(decoded.value, outlet);
      if (!session) onDisconnect(request, node, () => outlet.hangUp());
      return await outlet.response;
    } catch (error) {
      const failure = failureOf(error);
      return reject(failure.code === CODE.internal ? 503 : 400, failure, message.id);
    } finally {
      started();
    }
  }

  return {
    /** `node` is what `@hono/node-server` passes beside a request. With it, nothing else may have read the body. */
    async fetch(request: Request, node?: NodeBindings): Promise<Response> {
      if (!isOwnOrigin(request, hosts)) return reject(403, invalid("This Host or Origin is not allowed."));
      const caller = await options.authenticate(request);
      if (caller instanceof Response) return caller;
      const id = request.headers.get("mcp-protocol-version") === MODERN ? null : request.headers.get("mcp-session-id");
      const session = id === null ? undefined : leases.session(id);
      if (id !== null && session?.caller !== keyOf(caller)) return reject(404, invalid("There is no such session."));
      if (request.method === "POST") return post(request, caller, session, node);
      if (session && request.method === "GET") return listen(session);
      if (id === null || request.method !== "DELETE") return reject(405, invalid("Use POST."), null, { allow: "POST" });
      leases.closeSession(id);
      return new Response(null, { status: 204 });
    },
    close: () => leases.close(),
  };
}
