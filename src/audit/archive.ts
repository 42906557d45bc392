/** What the commands and routes hand to this folder, and the ways to open a store that need no policy. */
import type { Engine } from "../kernel/state/engine.ts";
import { LabelStore } from "../kernel/state/label-store.ts";
import { openState } from "../store/open.ts";
import type { SqliteStore } from "../store/sqlite.ts";
import type { Log } from "./log.ts";

export type Archive = Engine;

/** It also opens a store whose policy has been damaged. The caller closes its `store`. */
export async function openLog(state: string | undefined): Promise<Log> {
  const { store, keys } = await openState({ state, existing: true });
  return { store, keys, labels: new LabelStore(store) };
}

export async function moveToDatabase(folder: string, url: string): Promise<{ rows: number; records: number }> {
  const { moveStore } = await import("../store/postgres/move.ts");
  const { UNSAFE_raw: store } = await openState({ state: folder, existing: true });
  return moveStore(store as SqliteStore, url).finally(() => store.close());
}
