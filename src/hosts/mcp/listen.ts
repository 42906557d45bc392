/** The gateway's own HTTP listener, for one person: whoever holds its token is the principal. */
import { hash, randomBytes, timingSafeEqual } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import type { Server } from "node:http";
import { join } from "node:path";
import { createAdaptorServer } from "@hono/node-server";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { MayflowError } from "../../core/errors.ts";
import { readText } from "../../policy/text.ts";
import { listen } from "../serving/listen.ts";
import type { NodeBindings } from "./clients/http-checks.ts";
import { type Caller, httpGateway } from "./http.ts";
import type { GatewayOptions } from "./hub.ts";

interface Address {
  readonly port: number;
  readonly host: string;
  readonly allowHost?: readonly string[];
}

const SHORTEST_TOKEN = 16;

function tokenOf(state: string | undefined): { token: string; origin: string } {
  const given = process.env.MAYFLOW_GATEWAY_TOKEN;
  if (!given && !state) throw new MayflowError("misuse", "With a database as the state, set MAYFLOW_GATEWAY_TOKEN.");
  const file = join(state ?? "", "gateway-token");
  if (!given && !existsSync(file))
    writeFileSync(file, `${randomBytes(32).toString("base64url")}\n`, { mode: 0o600, flag: "wx" });
  const token = (given || readText(file, "the gateway's token")).trim();
  const origin = given ? "MAYFLOW_GATEWAY_TOKEN" : file;
  if (token.length >= SHORTEST_TOKEN) return { token, origin };
  throw new MayflowError("misuse", `The token in ${origin} must have at least ${SHORTEST_TOKEN} characters.`);
}

/** Resolves, once it listens, to the function that stops it. */
export async function serveHttp(flow: Flow, caller: Caller, options: GatewayOptions, address: Address) {
  const { port, host, allowHost = [] } = address;
  const { token, origin } = tokenOf(kernelOf(flow).files.state);
  const digest = (text: string) => hash("sha256", text, "buffer");
  const expected = digest(token);
  const challenge = { status: 401, headers: { "www-authenticate": 'Bearer realm="mayflow"' } };
  const gateway = httpGateway(flow, {
    ...options,
    hosts: [host, ...allowHost],
    authenticate({ headers }) {
      const given = headers.get("authorization")?.match(/^Bearer +(.+)$/i)?.[1] ?? "";
      return timingSafeEqual(digest(given), expected)
        ? caller
        : new Response("This needs the gateway's token.", challenge);
    },
  });
  const fetch = (request: Request, node: unknown) =>
    /^[^/]+\/\/[^/]+\/mcp\/?(\?|$)/.test(request.url)
      ? gateway.fetch(request, node as NodeBindings)
      : new Response("MCP is at /mcp.", { status: 404 });
  const server = createAdaptorServer({ fetch }) as Server;
  const url = `${await listen(server, port, host)}/mcp`;
  options.warn?.(`Listening on ${url}. Clients send "Authorization: Bearer TOKEN", with the token in ${origin}.`);
  return async (): Promise<void> => {
    server.close();
    await gateway.close();
    server.closeAllConnections();
  };
}
