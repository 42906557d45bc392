/** `mayflow status`: each conversation's label, and the reads that raised it. */

import { Command } from "commander";
import { wordsOf } from "../../hosts/hooks/questions.ts";
import { type Status, statusLines } from "../../kernel/port.ts";
import { spoken } from "../../policy/names.ts";
import { chooseContexts, type Selection, selecting } from "../contexts.ts";
import { print, printableJson, printVisible, withStore } from "../options.ts";

const SHOWN = 20;

export const command: Command = selecting(new Command("status"))
  .option("--json", "print every conversation, one JSON object a line")
  .action((options: Selection & { json?: boolean }) =>
    withStore(options, async (kernel) => {
      const ids = await chooseContexts(kernel, options);
      if (options.json) {
        for (const id of ids) print(printableJson(await kernel.status(id)));
        return;
      }
      const narrowed = options.context ?? options.principal ?? options.conversation;
      if (ids.length === 0) print(narrowed === undefined ? "No conversation yet." : "No conversation matches.");
      for (const id of ids.slice(0, SHOWN)) {
        const status = (await kernel.status(id)) as Status;
        const decisions = new Set([status.lowered ?? [], status.restricted].flat().map(({ decision }) => decision));
        const reads = await Promise.all([...decisions].map(async (each) => (await wordsOf(kernel, each)) ?? []));
        const details = [...statusLines(status), ...new Set(reads.flat())].map((line) => `  ${line}`);
        printVisible(`${id}  ${spoken(status.principal.id)}  ${status.conversation}`, ...details);
      }
      if (ids.length > SHOWN)
        print(`And ${ids.length - SHOWN} older ones. Pick some with --principal or --conversation.`);
    }),
  );
