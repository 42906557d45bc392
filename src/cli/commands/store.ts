import { join } from "node:path";
import { Command } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { isDatabaseUrl, openState, stateFolder } from "../../store/open.ts";
import { moveStore } from "../../store/postgres/move.ts";
import type { SqliteStore } from "../../store/sqlite.ts";
import { print, stateOption } from "../options.ts";
import { countReads } from "../progress.ts";

const move = new Command("move")
  .description("move a state folder's store into an empty PostgreSQL database")
  .argument("<url>", "the database, as postgres://USER@HOST/NAME")
  .addOption(stateOption())
  .action(async (url: string, { state }: { state?: string }) => {
    const folder = stateFolder(state);
    if (isDatabaseUrl(folder) || !isDatabaseUrl(url))
      throw new MayflowError("misuse", "A store moves from a folder, given by --state, to a postgres:// URL.");
    const { store } = await openState({ state: folder, existing: true });
    countReads(store);
    try {
      const { rows, records } = await moveStore(store as SqliteStore, url);
      print(
        `Moved ${rows} rows and ${records} records. The store in ${folder} can now only be read.`,
        `Set MAYFLOW_STATE to the URL, and ${process.env.MAYFLOW_KEY ? "keep MAYFLOW_KEY" : `MAYFLOW_KEY to the text of ${join(folder, "key")}`}.`,
      );
    } finally {
      await store.close();
    }
  });

export const command: Command = new Command("store").description("move the store to PostgreSQL").addCommand(move);
