/** Moves a store from SQLite to PostgreSQL, row for row, so that every hash and signature still holds. */
import { MayflowError } from "../../core/errors.ts";
import { pagesOfRows } from "../rows.ts";
import type { SqliteStore } from "../sqlite.ts";
import { KEY_ROW, NO_KEY_YET, PAGE } from "../store.ts";
import { connect, failure, inTransaction, type Queryable } from "./pool.ts";
import { prepareSchema } from "./schema.ts";

const PATIENCE = 120_000;

export type Moved = { rows: number; records: number };

async function copy(from: SqliteStore, to: Queryable): Promise<Moved> {
  const moved = { rows: 0, records: 0 };
  for await (const page of pagesOfRows(from)) {
    const columns = [0, 1].map((column) => page.map((row) => row[column]));
    await to.query("INSERT INTO mayflow_rows SELECT * FROM unnest($1::text[], $2::text[])", columns);
    moved.rows += page.length;
  }
  for (const { tenant } of await from.heads()) {
    for (let page = await from.entries({ tenant, limit: PAGE }); page.length > 0; ) {
      await to.query("INSERT INTO mayflow_log SELECT * FROM json_populate_recordset(NULL::mayflow_log, $1)", [
        JSON.stringify(page),
      ]);
      moved.records += page.length;
      page = await from.entries({ tenant, after: page.at(-1)?.seq, limit: PAGE });
    }
  }
  return moved;
}

/**
 * The old store refuses writes from before the copy starts: were both in use, an approval could be spent in each.
 * The copy is one transaction, so a move that is cut short can be run again.
 */
export async function moveStore(from: SqliteStore, url: string): Promise<Moved> {
  const { pool, end } = await connect(url, PATIENCE);
  try {
    await prepareSchema(pool, true);
    return await inTransaction(pool, async (to) => {
      await to.query(`SET LOCAL idle_in_transaction_session_timeout = ${PATIENCE}; SET LOCAL synchronous_commit = on`);
      await to.query("LOCK mayflow_rows, mayflow_log IN EXCLUSIVE MODE");
      await to.query("DELETE FROM mayflow_rows WHERE key = $1 AND value = $2", [KEY_ROW, NO_KEY_YET]);
      const { rows } = await to.query("SELECT FROM mayflow_rows LIMIT 1");
      if (rows.length > 0)
        throw new MayflowError("misuse", "That database holds a mayflow store already. Move into an empty one.");
      from.retire();
      return copy(from, to);
    });
  } catch (error) {
    throw failure(error);
  } finally {
    await end();
  }
}
