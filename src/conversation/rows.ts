/** Single rows of the store, for what a boundary remembers besides labels. */
import type { Session } from "../kernel/state/engine.ts";

export const getRow = <T>({ engine, tenant }: Session, key: string): Promise<T | undefined> =>
  engine.journal.transact(tenant, (tx) => tx.read<T>(key));

/** `undefined` deletes. Use it only for a row whose loss makes things stricter: it does not wait for the disk. */
export const putRow = ({ engine, tenant }: Session, key: string, value: unknown): Promise<void> =>
  engine.journal.transact(tenant, async (tx) => tx.write(key, value));
