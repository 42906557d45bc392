/** `mayflow serve` and `mayflow console`: each runs a node until it is told to stop. */

import { attach, type Flow, kernelOf } from "../../api/flow.ts";
import { MayflowError } from "../../core/errors.ts";
import { operator } from "../../kernel/port.ts";
import { openWithServers } from "../mcp/open.ts";
import { reloadOnChange } from "../mcp/reload.ts";
import { readServers } from "../mcp/servers/config.ts";
import { servedOptionsOf } from "../proxy/options.ts";
import type { ProxyOptions } from "../proxy/server.ts";
import { signalled, warn } from "../serving/listen.ts";
import { createLink, listKeys } from "./api-keys.ts";
import type { JwtOptions } from "./jwt.ts";
import { type Listening, type Service, startService } from "./service.ts";
import { webhookOf } from "./webhook.ts";

export interface ServeOptions extends Partial<JwtOptions>, Partial<ProxyOptions>, Listening {
  readonly policy: string;
  readonly state?: string;
  readonly servers?: string;
  readonly plans?: boolean;
  readonly observe?: boolean;
  readonly webhook?: string;
}

const say = (line: string): void => void process.stdout.write(`${line}\n`);

/** Whoever can start the process holds the store and its key, and so is its operator already. */
async function offerSignIn(flow: Flow, { url }: Service, as?: string): Promise<void> {
  const kernel = kernelOf(flow);
  const principal = { id: as ?? kernel.rules.policy.principal ?? operator() };
  const link = await createLink(kernel, url, { principal, roles: ["approver", "operator"] });
  say(`Sign in as ${principal.id}, once, within 15 minutes:\n\n  ${link}\n`);
}

function jwtOptionsOf(options: ServeOptions): JwtOptions | undefined {
  const { issuer, audience, jwks, principalClaim, tenantClaim, rolesClaim } = options;
  const all = { jwks, principalClaim, tenantClaim, rolesClaim };
  if (issuer && audience) return { ...all, issuer, audience };
  if ([issuer, audience, ...Object.values(all)].every((each) => each === undefined)) return undefined;
  throw new MayflowError("misuse", "To accept JWTs, give both --issuer and --audience.");
}

export async function runService(options: ServeOptions): Promise<void> {
  const stop = signalled();
  const { state, observe } = options;
  const jwt = jwtOptionsOf(options);
  const webhook = options.webhook ? webhookOf(options.webhook, process.env.MAYFLOW_WEBHOOK_SECRET) : undefined;
  const proxy = servedOptionsOf(options, process.env.MAYFLOW_UPSTREAM_KEY);
  const gateway = { servers: options.servers ? readServers(options.servers) : [], plans: options.plans, warn };
  const { flow, close } = await openWithServers(options.policy, { state, observe }, gateway);
  const stopReloading = reloadOnChange(flow, warn);
  let service: Service | undefined;
  try {
    const offered = options.servers ? gateway : undefined;
    service = await startService(flow, { ...options, jwt, webhook, proxy, gateway: offered });
    say(`mayflow is listening on ${service.address}, under policy ${flow.policy.slice(0, 8)}.`);
    if (observe) warn("Observing only: calls are decided and recorded, and none is stopped.");
    // Once there is another way in, no credential is written where logs are collected.
    if (!jwt && (await listKeys(kernelOf(flow))).every(({ link }) => link)) {
      await offerSignIn(flow, service);
      say('Make keys for hosts and agents with "mayflow keys create".');
    }
    await stop;
  } finally {
    stopReloading();
    await service?.close();
    await close();
  }
}

export async function runConsole({ state, port, as }: { state?: string; port: number; as?: string }): Promise<void> {
  const stop = signalled();
  const flow = await attach({ state });
  const kernel = kernelOf(flow);
  // The gateway or the hooks own the policy. Who may approve must follow it.
  const following = setInterval(() => kernel.followActivePolicy().catch(() => {}), 1000);
  let service: Service | undefined;
  try {
    service = await startService(flow, { port });
    await offerSignIn(flow, service, as);
    await stop;
  } finally {
    clearInterval(following);
    await service?.close();
    await flow.close();
  }
}
