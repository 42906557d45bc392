/** `mayflow proxy`: runs until it is told to stop. */
import { kernelOf, open } from "../../api/flow.ts";
import { reloadOnChange } from "../mcp/reload.ts";
import { signalled, warn } from "../serving/listen.ts";
import { type LocalOptions, type RunningProxy, startProxy } from "./server.ts";

export interface CommandOptions extends Omit<LocalOptions, "howToAnswer"> {
  readonly policy: string;
  readonly state?: string;
  readonly observe?: boolean;
}

export async function runProxy(options: CommandOptions, print: (...lines: string[]) => void): Promise<void> {
  const stop = signalled();
  const flow = await open(options.policy, { state: options.state, observe: options.observe });
  if (options.observe) warn("Observing only: calls are recorded, and none is stopped.");
  const kernel = kernelOf(flow);
  const stopReloading = reloadOnChange(flow, warn);
  // A database's address may hold its password, so only a folder is named.
  const where = options.state && kernel.files.state ? ` --state "${kernel.files.state}"` : "";
  let proxy: RunningProxy | undefined;
  try {
    proxy = await startProxy(kernel, { ...options, howToAnswer: `run \`mayflow approvals${where}\`` });
    print(
      `mayflow is listening on ${proxy.address}, under policy ${flow.policy.slice(0, 8)}. Start your agent with one of:`,
      `  OPENAI_BASE_URL=${proxy.address}/v1`,
      `  ANTHROPIC_BASE_URL=${proxy.address}`,
    );
    await stop;
  } finally {
    stopReloading();
    await proxy?.close();
    await flow.close();
  }
}
