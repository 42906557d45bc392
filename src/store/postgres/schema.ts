/** The tables, and the function that commits in one round trip. They are made in the connection's current schema. */
import { MayflowError } from "../../core/errors.ts";
import { checkFormat, FORMAT } from "../store.ts";
import { inTransaction, NAME, type Pool, type Queryable } from "./pool.ts";

/** Each statement is planned once for a connection, maybe while the tables are empty, and must stay quick as they grow. */
const BY_INDEX = "SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off";

/**
 * `mayflow_lock` takes the tenant's log, then the rows in one order, so that two commits cannot deadlock. The locks are
 * advisory, since a row that is absent cannot be locked, and rows share 1,024 of them, since the server's are limited.
 *
 * `mayflow_commit` gives the new head. It changes nothing, and gives null, unless the rows are as expected, and the entry that this process
 * last wrote is still there. It links the records itself, as `link` does, so that nodes need not agree on the head first.
 *
 * `mayflow_look` locks, and gives the head, the rows, those of the records that are in the log already, and the hash
 * at one place in it.
 */
const SCHEMA = `
  CREATE TABLE mayflow_format AS SELECT ${FORMAT} AS format;
  CREATE TABLE mayflow_rows (key text COLLATE "C" PRIMARY KEY, value text NOT NULL);
  CREATE TABLE mayflow_log (
    tenant text COLLATE "C" NOT NULL, seq bigint NOT NULL, id text COLLATE "C" NOT NULL UNIQUE,
    hash text NOT NULL, body text NOT NULL, PRIMARY KEY (tenant, seq));

  CREATE FUNCTION mayflow_lock(log text, reads text[], writes text[]) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE wanted record;
  BEGIN
    PERFORM pg_advisory_xact_lock('mayflow_log'::regclass::int, hashtext(log));
    FOR wanted IN
      SELECT hashtext(key) & 1023 AS stripe, bool_or(written) AS written
      FROM (SELECT unnest(reads), false UNION ALL SELECT unnest(writes), true) AS keys (key, written)
      GROUP BY 1 ORDER BY 1
    LOOP
      IF wanted.written THEN PERFORM pg_advisory_xact_lock('mayflow_rows'::regclass::int, wanted.stripe);
      ELSE PERFORM pg_advisory_xact_lock_shared('mayflow_rows'::regclass::int, wanted.stripe);
      END IF;
    END LOOP;
  END $$;

  CREATE FUNCTION mayflow_look(
    log text, reads text[], writes text[], ids text[], place bigint,
    OUT seq bigint, OUT hash text, OUT stored text[], OUT logged text[], OUT there text
  ) LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM mayflow_lock(log, reads, writes);
    SELECT l.seq, l.hash INTO seq, hash FROM mayflow_log l WHERE tenant = log ORDER BY l.seq DESC LIMIT 1;
    IF NOT FOUND THEN seq := 0; hash := ''; END IF;
    stored := ARRAY (
      SELECT (SELECT value FROM mayflow_rows WHERE key = e.name) FROM unnest(reads) WITH ORDINALITY AS e (name, n) ORDER BY n);
    there := (SELECT l.hash FROM mayflow_log l WHERE tenant = log AND l.seq = place);
    logged := ARRAY (SELECT id FROM mayflow_log WHERE id = ANY (ids));
  END $$ ${BY_INDEX};

  CREATE FUNCTION mayflow_commit(
    log text, quoted text, place bigint, there text, reads text[], expected text[], writes text[], written text[],
    ids text[], bodies text[], signed text[], prune bigint
  ) RETURNS text LANGUAGE plpgsql AS $$
  DECLARE head bigint; head_hash text; hashes text[] := '{}'; body_text text; i int := 0;
  BEGIN
    -- At a stricter level, this would go on seeing the rows as they were before it had the locks.
    IF current_setting('transaction_isolation') <> 'read committed' THEN RETURN NULL; END IF;
    PERFORM mayflow_lock(log, reads, writes);
    SELECT seq, hash INTO head, head_hash FROM mayflow_log WHERE tenant = log ORDER BY seq DESC LIMIT 1;
    IF NOT FOUND THEN head := 0; head_hash := ''; END IF;
    IF there NOT IN ('', head_hash) THEN
      PERFORM FROM mayflow_log WHERE tenant = log AND seq = place AND hash = there;
      IF NOT FOUND THEN RETURN NULL; END IF;
    END IF;
    IF cardinality(reads) > 0 THEN
      PERFORM FROM unnest(reads, expected) AS e (key, value)
        WHERE e.value IS DISTINCT FROM (SELECT r.value FROM mayflow_rows r WHERE r.key = e.key);
      IF FOUND THEN RETURN NULL; END IF;
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
    FOREACH body_text IN ARRAY bodies LOOP
      i := i + 1;
      head_hash := translate(encode(sha256(convert_to(
        concat_ws(chr(10), head_hash, quoted, head + i, ids[i], body_text), 'UTF8')), 'base64'), '+/=', '-_');
      hashes[i] := head_hash;
    END LOOP;
    INSERT INTO mayflow_log (tenant, seq, id, hash, body)
      SELECT log, head + n, id, hash, body FROM unnest(ids, hashes, bodies) WITH ORDINALITY AS e (id, hash, body, n);
    head := head + cardinality(ids);
    IF cardinality(writes) > 0 THEN
      WITH change (key, value) AS (SELECT * FROM unnest(writes, written)),
        gone AS (DELETE FROM mayflow_rows WHERE key = ANY (ARRAY (SELECT key FROM change WHERE value IS NULL)))
      INSERT INTO mayflow_rows SELECT * FROM change WHERE value IS NOT NULL
        ON CONFLICT (key) DO UPDATE SET value = excluded.value;
    END IF;
    IF signed IS NOT NULL THEN
      INSERT INTO mayflow_rows VALUES (signed[1], signed[2]) ON CONFLICT (key) DO UPDATE SET value = excluded.value;
    END IF;
    IF prune > 0 THEN DELETE FROM mayflow_log WHERE tenant = log AND seq <= least(prune, head - 1); END IF;
    RETURN head || ' ' || head_hash;
  END $$ ${BY_INDEX};`;

async function exists(client: Queryable): Promise<boolean> {
  // Unlike the functions that find a name, a query sees a table that was made while this transaction waited.
  const { rows } = await client.query(
    "SELECT FROM pg_tables WHERE tablename = 'mayflow_format' AND schemaname = ANY (current_schemas(false))",
  );
  return rows.length > 0;
}

/** Makes the tables if there are none and `create` is set, and refuses those of another format. */
export async function prepareSchema(pool: Pool, create: boolean): Promise<void> {
  if (!(await exists(pool))) {
    if (!create) throw new MayflowError("no_store", `There is no mayflow store in that ${NAME} database.`);
    await inTransaction(pool, async (client) => {
      const { rows } = await client.query(
        "SELECT pg_advisory_xact_lock(hashtext('mayflow schema')), current_setting('server_encoding') AS encoding",
      );
      if ((rows[0] as { encoding: string }).encoding !== "UTF8")
        throw new MayflowError("store_unavailable", `The ${NAME} database must have the encoding UTF8.`);
      if (!(await exists(client))) await client.query(SCHEMA);
    });
  }
  const { rows } = await pool.query("SELECT format FROM mayflow_format");
  checkFormat(`in ${NAME}`, Number((rows[0] as { format: number } | undefined)?.format));
}
