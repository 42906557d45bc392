/** How a command's options pick contexts. */

import type { Command } from "commander";
import { PROBE } from "../hosts/hooks/install.ts";
import type { Kernel } from "../kernel/port.ts";
import { stateOption } from "./options.ts";

export interface Selection {
  readonly state?: string;
  readonly context?: string;
  readonly principal?: string;
  readonly conversation?: string;
}

export const selecting = (command: Command): Command =>
  command
    .addOption(stateOption())
    .option("--context <id>", 'only the conversation whose id starts with this, as "mayflow status" shows it')
    .option("--principal <name>", "only this person's conversations")
    .option("--conversation <name>", "only the conversation with this name");

/** The newest first. Forks, and the conversation in which `doctor` tries a hook, are left out unless one is named. */
export async function chooseContexts(kernel: Kernel, selection: Selection): Promise<string[]> {
  const { context, principal, conversation } = selection;
  const found: [id: string, created: number][] = [];
  for await (const [id, row] of kernel.contexts()) {
    if (principal !== undefined && row.principal.id !== kernel.rules.name(principal)) continue;
    if ((conversation !== undefined && row.conversation !== conversation) || !id.startsWith(context ?? "")) continue;
    const isPersons = !row.conversation.startsWith("fork:") && !row.conversation.startsWith(PROBE);
    if (context || conversation || isPersons) found.push([id, row.created]);
  }
  return found.sort(([, a], [, b]) => b - a).map(([id]) => id);
}
