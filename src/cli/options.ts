/** The options and plumbing that commands share. */
import { Option } from "commander";
import type { Flow } from "../runtime/flow.ts";

export const policyOption = (): Option => new Option("--policy <file>", "the policy").default("mayflow.yaml");

export const stateOption = (): Option =>
  new Option("--state <dir>", "the state folder, or a PostgreSQL URL (default: $MAYFLOW_STATE or ~/.mayflow)");

/** Opens an existing store under the policy last used with it, for the length of `work`. */
export async function withStore<T>(
  { state }: { readonly state?: string },
  work: (flow: Flow) => Promise<T>,
): Promise<T> {
  const flow = await (await import("../runtime/flow.ts")).attach({ state });
  try {
    return await work(flow);
  } finally {
    await flow.close();
  }
}

export function print(...lines: readonly string[]): void {
  process.stdout.write(lines.map((line) => `${line}\n`).join(""));
}
