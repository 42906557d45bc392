/** The SQL that the stores share. */
import { endOf, type Range } from "./store.ts";

const ENTRY = "SELECT tenant, seq, id, hash, body FROM mayflow_log";

/**
 * The limit is kept out of the planner's sight. SQLite would plan the statement again for each value. PostgreSQL would
 * sort a whole log for each page whenever its statistics expect fewer rows than that, as after a move or a restore.
 */
const LIMIT = "LIMIT (SELECT CAST(? AS bigint))";

export const SQL = {
  get: "SELECT value FROM mayflow_rows WHERE key = ?",
  put: "INSERT INTO mayflow_rows (key, value) VALUES (?, ?) ON CONFLICT (key) DO UPDATE SET value = excluded.value",
  delete: "DELETE FROM mayflow_rows WHERE key = ?",
  head: "SELECT seq, hash FROM mayflow_log WHERE tenant = ? ORDER BY seq DESC LIMIT 1",
  /** Skips from tenant to tenant by the index, however long their logs are. */
  heads: `
    WITH RECURSIVE tenants (name) AS (
      SELECT MIN(tenant) FROM mayflow_log
      UNION ALL SELECT (SELECT MIN(tenant) FROM mayflow_log WHERE tenant > name) FROM tenants WHERE name IS NOT NULL)
    SELECT tenant, seq, hash FROM tenants JOIN mayflow_log
      ON tenant = name AND seq = (SELECT MAX(seq) FROM mayflow_log WHERE tenant = name) ORDER BY tenant`,
  /** A label's row starts with the id of its base, if it has one. Whoever reads the rows checks each by its hash. */
  chain: `
    WITH RECURSIVE chain (value, depth) AS (
      SELECT value, 1 FROM mayflow_rows WHERE key = ?
      UNION ALL SELECT (SELECT value FROM mayflow_rows WHERE key = 'label/' || substr(chain.value, 10, 32)), depth + 1
        FROM chain WHERE depth < ? AND substr(chain.value, 1, 9) = '{"base":"')
    SELECT value FROM chain WHERE value IS NOT NULL`,
  prune: "DELETE FROM mayflow_log WHERE tenant = ? AND seq <= ?",
  hashAt: "SELECT hash FROM mayflow_log WHERE tenant = ? AND seq = ?",
  append: "INSERT INTO mayflow_log (tenant, seq, id, hash, body) VALUES (?, ?, ?, ?, ?)",
} as const;

export type Query = [sql: string, ...parameters: (string | number)[]];

/** One lower bound, so that the index starts the scan at it. */
const lowerBound = (prefix: string, after: string): [operator: string, bound: string] =>
  after >= prefix ? [">", after] : [">=", prefix];

export function listQuery(prefix: string, { after = "", limit = Number.MAX_SAFE_INTEGER } = {}): Query {
  const [above, from] = lowerBound(prefix, after);
  const sql = `SELECT key, value FROM mayflow_rows WHERE key ${above} ? AND key < ? ORDER BY key ${LIMIT}`;
  return [sql, from, endOf(prefix), limit];
}

export function rangeQuery(range: Range): Query {
  const order = `${range.descending ? "DESC" : "ASC"} ${LIMIT}`;
  if ("tenant" in range) {
    const { tenant, after = 0, before = Number.MAX_SAFE_INTEGER, among, limit } = range;
    const where = among ? `seq IN (${among.map(() => "?")})` : "seq > ? AND seq < ?";
    return [
      `${ENTRY} WHERE tenant = ? AND ${where} ORDER BY seq ${order}`,
      tenant,
      ...(among ?? [after, before]),
      limit,
    ];
  }
  const { prefix, after = "", before = endOf(prefix), limit } = range;
  const [above, from] = lowerBound(prefix, after);
  const to = [before, endOf(prefix)].sort()[0] as string;
  return [`${ENTRY} WHERE id ${above} ? AND id < ? ORDER BY id ${order}`, from, to, limit];
}
