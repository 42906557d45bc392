/** `mayflow reset`: a person's way to clear a conversation's label, or a stored place's. */

import { Command, Option } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { type Kernel, operator } from "../../kernel/port.ts";
import { UNSAFE_actForPeople } from "../../kernel/unsafe.ts";
import { realPath } from "../../packs/paths.ts";
import { kindOf } from "../../policy/names.ts";
import { chooseContexts, type Selection, selecting } from "../contexts.ts";
import { misuse, print, withStore } from "../options.ts";

type Options = Selection & { readonly all?: boolean; readonly place?: string };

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

async function reset(kernel: Kernel, options: Options): Promise<void> {
  const { place, context, all } = options;
  // An unset shell variable would otherwise name the whole working folder, or every conversation.
  if (place === "" || context === "") throw misuse("--place or --context has an empty value, so nothing was reset.");
  if (place !== undefined) {
    const name = kindOf(place) ? place : `file:${realPath(place, process.cwd())}`;
    await UNSAFE_actForPeople(kernel).clearPlace(name, operator());
    return print(
      `What agents wrote in ${name} no longer restricts whoever reads it. The log records that you did this.`,
    );
  }
  const matching = await chooseContexts(kernel, options);
  const ids = all ? matching : await narrowed(kernel, matching);
  if (ids.length === 0)
    throw new MayflowError("unknown_conversation", 'No conversation matches. "mayflow status" lists them.');
  if (ids.length > 1 && !all)
    throw misuse(`${ids.length} conversations match. Pick one from "mayflow status" with --context ID, or pass --all.`);
  for (const id of ids) await UNSAFE_actForPeople(kernel).reset(id, operator());
  const what = ids.length === 1 ? "the conversation" : `${ids.length} conversations`;
  print(`Reset ${what}. Now start a new chat: the old one still holds the data.`);
}

const place = new Option(
  "--place <path>",
  "instead, stop restricting what agents wrote in a file, folder or KIND:NAME",
);

export const command: Command = selecting(new Command("reset"))
  .option("--all", "reset every conversation that matches")
  .addOption(place.conflicts(["context", "principal", "conversation", "all"]))
  .action((options: Options) => withStore(options, (kernel) => reset(kernel, options)));
