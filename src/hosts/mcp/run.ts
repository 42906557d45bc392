/** `mayflow gateway`: opens the policy and the servers, and serves one transport until it is told to end. */

import { realpathSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { defaultConversation } from "../../kernel/port.ts";
import { warn } from "../serving/listen.ts";
import { serveStreams } from "./clients/stdio.ts";
import { Gateway } from "./gateway.ts";
import type { GatewayOptions } from "./hub.ts";
import { openWithServers } from "./open.ts";
import { reloadOnChange } from "./reload.ts";
import { readServers } from "./servers/config.ts";
import { OBSERVING } from "./welcome.ts";

export interface CommandOptions extends Pick<GatewayOptions, "plans" | "instructions" | "serverStderr"> {
  readonly policy: string;
  readonly servers: string;
  readonly state?: string;
  readonly client: string;
  readonly project?: string;
  readonly conversation?: string;
  readonly principal?: string;
  readonly purpose?: string;
  readonly task?: string;
  readonly observe?: boolean;
  readonly elicit: boolean;
  readonly startTimeout?: number;
  readonly callTimeout?: number;
  readonly port?: number;
  readonly host: string;
  readonly allowHost?: readonly string[];
}

export async function runGateway(given: CommandOptions): Promise<void> {
  const { policy, state, observe, principal, purpose, port } = given;
  const options: GatewayOptions = {
    ...given,
    servers: readServers(given.servers),
    hooks: {
      client: given.client === "gateway" ? undefined : given.client,
      project: given.project && realpathSync(given.project),
    },
    approveInClient: given.elicit,
    startTimeoutMs: given.startTimeout && given.startTimeout * 1000,
    callTimeoutMs: given.callTimeout && given.callTimeout * 1000,
    warn,
  };
  // The working folder counts only where it is named: a client may restart its servers anywhere, with the chat still open.
  const { client, project, conversation = defaultConversation(client, project) } = given;
  const caller = { principal, purpose, conversation };
  // Nothing outlives a call, yet under steady use V8 would go on growing its young generation by tens of megabytes.
  setFlagsFromString("--semi-space-growth-factor=1");
  // A client that has gone may have taken standard error with it.
  process.stderr.on("error", () => {});
  // A wrapper such as npx repeats a signal, which must not end the gateway before it has ended its servers.
  const ended = new Promise((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, resolve);
  });

  const { flow, fleet, close } = await openWithServers(policy, { state, observe }, options);
  const stopReloading = reloadOnChange(flow, warn);
  try {
    // Over HTTP too, so that a bad principal or task is found now.
    const task = await flow.task(given.task, caller);
    if (observe) warn(OBSERVING);
    if (port === undefined) {
      const gateway = new Gateway(flow, task, options, fleet);
      await Promise.race([serveStreams(gateway, process.stdin, process.stdout), ended]);
      await gateway.close();
    } else {
      const { serveHttp } = await import("./listen.ts");
      const stop = await serveHttp(flow, { ...caller, task: given.task }, options, { ...given, port });
      await ended;
      await stop();
    }
  } finally {
    stopReloading();
    await close();
  }
  // Node 24 can hang in `process.exit`, so that is only for what a resolver's module, say, has left running.
  process.stdin.destroy();
  setTimeout(process.exit, 2000).unref();
}
