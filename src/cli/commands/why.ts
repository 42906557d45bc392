/** `mayflow why`: one decision's story, as text, a graph or a signed bundle. */

import { Command, Option } from "commander";
import { makeBundle } from "../../audit/bundle.ts";
import { explain, listDecisions, OPERATOR } from "../../audit/queries.ts";
import { MayflowError } from "../../core/errors.ts";
import { visibleLine } from "../../evidence/visible.ts";
import { PROBE } from "../../hosts/hooks/install.ts";
import { wordsOf } from "../../hosts/hooks/questions.ts";
import type { Kernel } from "../../kernel/port.ts";
import { UNSAFE_actForPeople, UNSAFE_openArchive } from "../../kernel/unsafe.ts";
import { asOption, print, printableJson, stateOption, viewerAs, withStore } from "../options.ts";

/** With no id, the latest decision that was not allowed, other than those that `doctor` provokes. */
async function decisionId(kernel: Kernel, id: string | undefined): Promise<string> {
  if (id !== undefined) return (await UNSAFE_actForPeople(kernel).findRequest(id))?.decision ?? id.trim();
  let cursor: string | undefined;
  do {
    const { decisions, older } = await listDecisions(UNSAFE_openArchive(kernel), OPERATOR, {
      filter: { refused: true },
      limit: 1,
      cursor,
    });
    const [latest] = decisions;
    if (latest && (await kernel.status(latest.context))?.conversation !== PROBE) return latest.id;
    cursor = older;
  } while (cursor);
  throw new MayflowError("unknown_decision", 'Nothing has been refused. Name a decision: "mayflow log" lists them.');
}

export const command: Command = new Command("why")
  .argument("[id]", "a decision or a request (default: the latest refusal)")
  .addOption(stateOption())
  .addOption(asOption("on a terminal, the policy's principal"))
  .option("--json", "print the reads, the call and its recipients as a JSON graph")
  .addOption(new Option("--bundle", "print a signed bundle, to verify offline").conflicts("json"))
  .action((given: string | undefined, options: { state?: string; as?: string; json?: boolean; bundle?: boolean }) =>
    withStore(options, async (kernel) => {
      const id = await decisionId(kernel, given);
      if (options.bundle) return print(printableJson(await makeBundle(UNSAFE_openArchive(kernel), id), 2));
      // A coding agent may run this command, and what it prints would reach the model with no label.
      const viewer = options.as || process.stdout.isTTY ? viewerAs(kernel, options.as) : OPERATOR;
      const explanation = await explain(UNSAFE_openArchive(kernel), viewer, id);
      const story = [(await wordsOf(kernel, id)) ?? [], explanation.story].flat();
      print(...(options.json ? [printableJson(explanation, 2)] : story.map(visibleLine)));
      if (!options.json && viewer.id === undefined)
        print("", "To name the records that were read, and any unnamed recipient, a person adds --as NAME.");
    }),
  );
