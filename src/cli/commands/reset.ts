/** `mayflow reset`: a person's way to clear a conversation's label, or a stored place's. */

import { Command, Option } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { type Kernel, operator } from "../../kernel/port.ts";
import { UNSAFE_actForPeople } from "../../kernel/unsafe.ts";
import { realPath } from "../../packs/paths.ts";
import { kindOf } from "../../policy/names.ts";
import { chooseContexts, type Selection, selecting } from "../contexts.ts";
import { print, withStore } from "../options.ts";

/** A clean conversation is not the one that a person means if only one other is restricted. */
async function narrowed(kernel: Kernel, ids: readonly string[]): Promise<readonly string[]> {
  const restricted: string[] = [];
  for (const id of ids) {
    const status = await kernel.status(id);
    if (status && (status.trust !== "task" || status.restrictions > 0)) restricted.push(id);
    if (restricted.length > 1) return ids;
  }
  return restricted.length === 1 ? restricted : ids;
}

export const command: Command = selecting(new Command("reset"))
  .option("--all", "reset every conversation that matches")
  .addOption(
    new Option(
      "--place <path>",
      "instead, forget the labels of what agents wrote in this file, folder or KIND:place",
    ).conflicts(["context", "principal", "conversation", "all"]),
  )
  .action((options: Selection & { all?: boolean; place?: string }) =>
    withStore(options, async (kernel) => {
      // An unset shell variable would otherwise name the whole working folder, or every conversation.
      if (options.place === "" || options.context === "")
        throw new MayflowError(
          "misuse",
          "An option's value is empty, so nothing was reset. Give --place or --context a value.",
        );
      if (options.place !== undefined) {
        const place = kindOf(options.place) ? options.place : `file:${realPath(options.place, process.cwd())}`;
        await UNSAFE_actForPeople(kernel).clearPlace(place, operator());
        return print(`What agents wrote in ${place} no longer carries their labels. That is recorded as your act.`);
      }
      const matching = await chooseContexts(kernel, options);
      const ids = options.all ? matching : await narrowed(kernel, matching);
      if (ids.length === 0)
        throw new MayflowError("unknown_conversation", 'No conversation matches. "mayflow status" lists them.');
      if (ids.length > 1 && !options.all) {
        throw new MayflowError(
          "misuse",
          `${ids.length} conversations match. Pick one from "mayflow status" with --context ID, or pass --all.`,
        );
      }
      for (const id of ids) await UNSAFE_actForPeople(kernel).reset(id, operator());
      print(
        `Reset ${ids.length === 1 ? "the conversation" : `${ids.length} conversations`}. Now start a new chat: the old one still holds the data.`,
      );
    }),
  );
