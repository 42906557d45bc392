/** Single rows of the store, for what a boundary remembers besides labels. */
import { type Context, loadContext } from "../runtime/contexts.ts";
import { inOrder, type Session } from "../runtime/engine.ts";

/** The context as it stands, once the calls already under way have joined it. */
export const contextOf = (session: Session): Promise<Context> =>
  inOrder(session, () => session.engine.journal.transact(session.tenant, (tx) => loadContext(session, tx)));

export const getRow = <T>({ engine, tenant }: Session, key: string): Promise<T | undefined> =>
  engine.journal.transact(tenant, (tx) => tx.read<T>(key));

/** `undefined` deletes. Use it only for a row whose loss makes things stricter: it does not wait for the disk. */
export const putRow = ({ engine, tenant }: Session, key: string, value: unknown): Promise<void> =>
  engine.journal.transact(tenant, async (tx) => tx.write(key, value));
