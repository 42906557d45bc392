/** The options and plumbing that commands share. */
import { Option } from "commander";
import type { Flow } from "../api/flow.ts";
import type { Viewer } from "../audit/viewer.ts";
import { MayflowError } from "../core/errors.ts";
import { visibleLine } from "../evidence/visible.ts";
import type { Kernel } from "../kernel/port.ts";
import { clearProgress, countReads } from "./progress.ts";

export const policyOption = (): Option => new Option("--policy <file>", "the policy file").default("mayflow.yaml");

export const stateOption = (): Option =>
  new Option(
    "--state <dir>",
    "where mayflow keeps its records: a folder, or a PostgreSQL URL (default: $MAYFLOW_STATE or ~/.mayflow)",
  );

export const asOption = (fallback: string): Option =>
  new Option("--as <name>", `show the names of records and recipients that this person may see (default: ${fallback})`);

/** The error for a command that was typed wrongly. */
export const misuse = (message: string): MayflowError => new MayflowError("misuse", message);

/** Whoever holds the key sees every decision, and the sealed names that the labels let this person see. */
export const viewerAs = (kernel: Kernel, name = kernel.rules.policy.principal): Viewer => ({
  kind: "operator",
  ...(name !== undefined && kernel.principalOf(name)),
});

/** Opens an existing store under the policy last used with it, for the length of `work`. */
export async function withStore<T>(
  { state }: { readonly state?: string },
  work: (kernel: Kernel, flow: Flow) => Promise<T>,
): Promise<T> {
  const { attach, kernelOf } = await import("../api/flow.ts");
  const flow = await attach({ state });
  const { UNSAFE_openArchive } = await import("../kernel/unsafe.ts");
  countReads(UNSAFE_openArchive(kernelOf(flow)).store);
  try {
    return await work(kernelOf(flow), flow);
  } finally {
    await flow.close();
  }
}

export function print(...lines: readonly string[]): void {
  clearProgress();
  process.stdout.write(lines.map((line) => `${line}\n`).join(""));
}

/** For lines that hold names or text from elsewhere, in which nothing may hide or move the cursor. */
export const printVisible = (...lines: readonly string[]): void => print(...lines.map(visibleLine));

/** JSON that is safe on a terminal. `JSON.stringify` leaves DEL, C1 controls and characters that reorder text as they are. */
export const printableJson = (value: unknown, indent?: number): string =>
  JSON.stringify(value, null, indent).replace(/(?!\n)[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu, (found) =>
    found.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
