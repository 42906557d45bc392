/** The service's one gate. Every request but the health check and the OpenAPI document passes `guarded`. */

import type { HttpBindings } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, type Handler, Hono } from "hono";
import { MayflowError } from "../../core/errors.ts";
import type { Kernel } from "../../kernel/port.ts";
import { actingFor } from "../proxy/backend.ts";
import type { ServedProxy } from "../proxy/served.ts";
import type { Authenticated, Identify } from "./authenticator.ts";
import { AGENTS, busy, Capacity, NODE, PERSON, type Share } from "./capacity.ts";
import { consolePage } from "./console-page.ts";
import { has, notFound, type Role, unauthenticated } from "./identity.ts";
import { bodyOf, validInput } from "./input.ts";
import type { McpEndpoint } from "./mcp.ts";
import type { Metrics } from "./metrics.ts";
import { openApi } from "./openapi.ts";
import { RateLimit } from "./rate-limit.ts";
import { failed, json, respond } from "./responses.ts";
import type { Route } from "./route.ts";
import { ROUTES } from "./routes/index.ts";

export interface AppOptions {
  readonly kernel: Kernel;
  readonly metrics: Metrics;
  readonly identify: Identify;
  /** Requests a second, for each principal. */
  readonly rate: number;
  /** Where browsers reach the service, if a proxy stands in front of it. */
  readonly url?: string;
  readonly mcp?: McpEndpoint["fetch"];
  readonly proxy?: ServedProxy;
}

type Env = { Bindings: HttpBindings };
type Gate = Pick<Route, "path" | "takesLink"> & { readonly roles?: readonly Role[]; readonly proxy?: ServedProxy };
type Handle = (c: Context<Env>, who: Authenticated, share: Share) => Promise<Response>;

const isAgent = (who: Authenticated): boolean => has(who, "task") || has(who, "agent");

/** Agents count apart, so that a runaway one cannot keep its person from rejecting or resetting. */
const callerOf = (who: Authenticated): string => `${isAgent(who)} ${who.principal.tenant} ${who.principal.id}`;

export function createApp({ kernel, metrics, identify, rate, url, mcp, proxy }: AppOptions): Hono<Env> {
  const limit = new RateLimit(rate);
  const capacity = new Capacity();
  const publicOrigin = url && new URL(url).origin;

  async function pass({ roles, takesLink, proxy }: Gate, { incoming }: HttpBindings): Promise<Authenticated> {
    const { headers } = incoming;
    if (metrics.inFlight > NODE.requests) throw busy();
    const holder = await identify(proxy ? proxy.credentialOf(headers) : headers.authorization);
    const who = actingFor(kernel, holder, incoming, roles?.includes("backend") === true);
    if (who.link && !takesLink) throw unauthenticated("A sign-in link is good only for signing in.");
    // There are no cookies, but a proxy that signs people in adds their credential to any request of their browser.
    const { origin, host } = headers;
    if (origin !== undefined && origin !== publicOrigin && origin !== `http://${host}`)
      throw new MayflowError("forbidden", "Another site's page may not use this service. Behind a proxy, set --url.");
    // The console says whom it shows as signed in. Another tab, or a proxy, may have signed somebody else in since.
    const shown = headers["mayflow-signed-in"];
    if (shown !== undefined && shown !== encodeURIComponent(JSON.stringify([who.principal.id, who.principal.tenant])))
      throw new MayflowError("forbidden", "Somebody else has signed in here, so nothing was done. Reload the page.");
    if (roles && !roles.some((role) => has(who, role))) {
      const needed = roles.map((role) => (role === "task" ? "a task's token" : `the role ${role}`));
      throw new MayflowError("forbidden", `This needs ${needed.join(", or ")}.`);
    }
    // A model's requests count among its principal's agents'.
    const caller: Authenticated = proxy ? { ...who, roles: ["agent"] } : who;
    if (!limit.allows(callerOf(caller)))
      throw new MayflowError("rate_limited", `A principal may make ${rate} requests a second. Try again shortly.`);
    return caller;
  }

  function guarded(gate: Gate, handle: Handle): Handler<Env> {
    return async (c) => {
      const start = performance.now();
      metrics.inFlight++;
      let share: Share | undefined;
      const response = await pass(gate, c.env)
        .then((who) => {
          share = capacity.shareFor(callerOf(who), isAgent(who) ? AGENTS : PERSON);
          return handle(c, who, share);
        })
        .catch(failed);
      share?.release();
      metrics.inFlight--;
      const status = response === RESPONSE_ALREADY_SENT ? c.env.outgoing.statusCode : response.status;
      metrics.countRequest(gate.path, status, (performance.now() - start) / 1000);
      return response;
    };
  }

  const app = new Hono<Env>();
  const document = openApi(ROUTES);
  app.get("/openapi.json", () => json(document));
  app.get("/healthz", () => kernel.checkStore().then(() => json({ status: "ok" }), failed));
  // The page holds no data, and is the form on which a person who has no credential signs in.
  app.get("/", async (c) => {
    const known = await identify(c.req.header("authorization")).catch(() => undefined);
    return consolePage(known ? 200 : 401);
  });
  for (const route of ROUTES) {
    const handler = guarded(route, async (c, who, share) => {
      const given = route.method === "GET" ? c.req.query() : await bodyOf(route, c.env.incoming, share);
      const input = validInput(route, given);
      const output = await route.run({ kernel, metrics, who, id: c.req.param("id") ?? "", input });
      return typeof output === "string" ? respond(output, `${route.type}; charset=utf-8`) : json(output);
    });
    app.on(route.method, route.path, handler);
  }
  if (mcp) {
    const handle: Handle = (c, who, share) => mcp(c.req.raw, who, c.env, share);
    app.all("/mcp", guarded({ path: "/mcp", roles: ["agent", "task"] }, handle));
  }
  for (const path of proxy?.paths ?? []) {
    const handler = guarded({ path, roles: ["host", "backend"], proxy }, async ({ env }, who, share) => {
      await proxy?.handle(env.incoming, env.outgoing, who, share);
      return RESPONSE_ALREADY_SENT;
    });
    app.all(path, handler);
  }
  const unknown = guarded({ path: "other" }, () => Promise.reject(notFound("route: see /openapi.json")));
  app.notFound((c) => unknown(c, async () => {}));
  app.onError(failed);
  return app;
}
