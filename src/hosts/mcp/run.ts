/** `mayflow gateway`: opens the policy and the servers, and serves one transport until it is told to end. */

import { realpathSync } from "node:fs";
import { setFlagsFromString } from "node:v8";
import { defaultConversation } from "../../kernel/port.ts";
import { serveStreams } from "./clients/stdio.ts";
import { Gateway } from "./gateway.ts";
import type { GatewayOptions } from "./hub.ts";
import { openWithServers } from "./open.ts";
import { reloadOnChange } from "./reload.ts";
import { readServers } from "./servers/config.ts";
import { OBSERVING } from "./welcome.ts";

export interface CommandOptions {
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
  readonly plans?: boolean;
  readonly elicit: boolean;
  readonly instructions: boolean;
  readonly startTimeout?: number;
  readonly callTimeout?: number;
  readonly serverStderr?: boolean;
  readonly port?: number;
  readonly host: string;
  readonly allowHost?: readonly string[];
}

const warn = (message: string): void => void process.stderr.write(`mayflow: ${message}\n`);

export async function runGateway(given: CommandOptions): Promise<void> {
  const { policy, state, observe, principal, purpose, port } = given;
  const options: GatewayOptions = {
    servers: readServers(given.servers),
    plans: given.plans,
    hooks: {
      client: given.client === "gateway" ? undefined : given.client,
      project: given.project && realpathSync(given.project),
    },
    approveInClient: given.elicit,
    instructions: given.instructions,
    startTimeoutMs: given.startTimeout && given.startTimeout * 1000,
    callTimeoutMs: given.callTimeout && given.callTimeout * 1000,
    serverStderr: given.serverStderr,
    warn,
  };
  // The working folder counts only where it is named: a client may restart its servers anywhere, with the chat still open.
  const { client, project, conversation = defaultConversation(client, project) } = given;
  const caller = { principal, purpose, conversation };
  // Nothing outlives a call, yet under steady use V8 would go on growing its young generation by tens of megabytes.
  setFlagsFromString("--semi-space-growth-factor=1");
  // A client that has gone may have taken standard error with it.
  process.stderr.on("error", () => {});
  const signalled = new Promise((resolve) => {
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
      await Promise.race([serveStreams(gateway, process.stdin, process.stdout), signalled]);
      await gateway.close();
    } else {
      const { listen } = await import("./listen.ts");
      const stop = await listen(flow, { ...caller, task: given.task }, options, { ...given, port });
      await signalled;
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
