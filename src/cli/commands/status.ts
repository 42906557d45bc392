/** `mayflow status`: each conversation's label, and the reads that raised it. */

import { Command } from "commander";
import { visibleLine } from "../../evidence/visible.ts";
import { wordsOf } from "../../hosts/hooks/questions.ts";
import { type Status, statusLines } from "../../kernel/port.ts";
import { spoken } from "../../policy/names.ts";
import { chooseContexts, type Selection, selecting } from "../contexts.ts";
import { print, printableJson, withStore } from "../options.ts";

const SHOWN = 20;

export const command: Command = selecting(new Command("status"))
  .option("--json", "print every conversation, one JSON object a line")
  .action((options: Selection & { json?: boolean }) =>
    withStore(options, async (kernel) => {
      const ids = await chooseContexts(kernel, options);
      if (ids.length === 0 && !options.json) {
        const narrowed = options.context ?? options.principal ?? options.conversation;
        print(narrowed === undefined ? "No conversation yet." : "No conversation matches.");
      }
      for (const id of options.json ? ids : ids.slice(0, SHOWN)) {
        const status = (await kernel.status(id)) as Status;
        if (options.json) print(printableJson(status));
        else {
          const title = visibleLine(`${id}  ${spoken(status.principal.id)}  ${status.conversation}`);
          const decisions = new Set([status.lowered ?? [], status.restricted].flat().map(({ decision }) => decision));
          const reads = await Promise.all([...decisions].map(async (each) => (await wordsOf(kernel, each)) ?? []));
          print(title, ...[...statusLines(status), ...reads.flat()].map((line) => `  ${visibleLine(line)}`));
        }
      }
      if (ids.length > SHOWN && !options.json)
        print(`And ${ids.length - SHOWN} older ones. Narrow them with --principal or --conversation.`);
    }),
  );
