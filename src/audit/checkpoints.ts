/** Signed statements about a log: its head, and the point up to which it was pruned. */
import { anchorKey, checkpointKey, type Head, type Store } from "../store/store.ts";
import { collect, rowsUnder } from "./archive.ts";

export interface Checkpoint extends Head {
  readonly at: number;
}

/** An anchor signs the last entry that was pruned. The chain goes on from its hash. */
export const ANCHOR = "mayflow-pruned";

export const isPruned = async (store: Store): Promise<boolean> =>
  (await store.list(anchorKey(""), { limit: 1 })).length > 0;

/** The latest checkpoint of each log, as compact JWS. */
export const exportCheckpoints = async (store: Store): Promise<string[]> =>
  (await collect(rowsUnder<string>(store, checkpointKey("")))).map(([, token]) => token);
