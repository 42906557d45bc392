/** The ways to open a store that need no policy. */

import { openState } from "../store/open.ts";
import type { Moved } from "../store/postgres/move.ts";
import type { SqliteStore } from "../store/sqlite.ts";
import { LabelStore } from "./archive.ts";
import type { Log } from "./log.ts";

/** It also opens a store whose policy has been damaged. The caller closes its `store`. */
export async function openLog(state: string | undefined): Promise<Log> {
  const { store, keys } = await openState({ state, existing: true });
  return { store, keys, labels: new LabelStore(store) };
}

export async function moveToDatabase(folder: string, url: string): Promise<Moved> {
  const { moveStore } = await import("../store/postgres/move.ts");
  const { UNSAFE_raw: store } = await openState({ state: folder, existing: true });
  return moveStore(store as SqliteStore, url).finally(() => store.close());
}
