/** The tables, and the function that commits in one round trip. They are made in the connection's current schema. */
import { MayflowError } from "../../core/errors.ts";
import { checkFormat, FORMAT, KEY_ROW, NO_KEY_YET } from "../store.ts";
import { inTransaction, NAME, type Pool, type Queryable } from "./pool.ts";

/** Each statement is planned once for a connection, maybe while the tables are empty, and must stay quick as they grow. */
const BY_INDEX = "SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET jit = off";

/**
 * `mayflow_lock` takes what `locksFor` gives.
 *
 * `mayflow_write` adds `counts[n]` of the records to `logs[n]`, and gives the new heads. It links the records itself, as
 * `link` does, so that nodes need not agree on a head first. It changes nothing, and gives the rows that have moved,
 * unless all are as expected; or null, unless the entry that this process last wrote to each log is still there.
 *
 * `mayflow_look` locks, and gives the head, the rows, those of the records that are in the log already, and the hash
 * at one place in it.
 */
const SCHEMA = `
  CREATE TABLE mayflow_format AS SELECT ${FORMAT} AS format;
  CREATE TABLE mayflow_rows (key text COLLATE "C" PRIMARY KEY, value text NOT NULL);
  INSERT INTO mayflow_rows VALUES ('${KEY_ROW}', '${NO_KEY_YET}');
  CREATE TABLE mayflow_log (
    tenant text COLLATE "C" NOT NULL, seq bigint NOT NULL, id text COLLATE "C" NOT NULL UNIQUE,
    hash text NOT NULL, body text NOT NULL, PRIMARY KEY (tenant, seq));

  CREATE FUNCTION mayflow_lock(locks int[]) RETURNS text LANGUAGE plpgsql AS $$
  DECLARE wanted int; nothing text;
  BEGIN
    -- An assignment is evaluated directly, where PERFORM would start a query.
    FOREACH wanted IN ARRAY locks LOOP
      IF wanted > 0 THEN nothing := pg_advisory_xact_lock('mayflow_log'::regclass::int, wanted);
      ELSE nothing := pg_advisory_xact_lock_shared('mayflow_log'::regclass::int, -wanted);
      END IF;
    END LOOP;
    RETURN nothing;
  END $$;

  CREATE FUNCTION mayflow_look(
    log text, locks int[], reads text[], ids text[], place bigint,
    OUT seq bigint, OUT hash text, OUT stored text[], OUT logged text[], OUT there text
  ) LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM mayflow_lock(locks);
    SELECT l.seq, l.hash INTO seq, hash FROM mayflow_log l WHERE tenant = log ORDER BY l.seq DESC LIMIT 1;
    IF NOT FOUND THEN seq := 0; hash := ''; END IF;
    stored := ARRAY (
      SELECT (SELECT value FROM mayflow_rows WHERE key = e.name) FROM unnest(reads) WITH ORDINALITY AS e (name, n) ORDER BY n);
    there := (SELECT l.hash FROM mayflow_log l WHERE tenant = log AND l.seq = place);
    logged := ARRAY (SELECT id FROM mayflow_log WHERE id = ANY (ids));
  END $$ ${BY_INDEX};

  CREATE FUNCTION mayflow_write(
    locks int[], logs text[], quoted text[], places bigint[], there text[], counts int[],
    reads text[], expected text[], writes text[], written text[], ids text[], bodies text[], signed text[], prune bigint
  ) RETURNS json LANGUAGE plpgsql AS $$
  DECLARE
    head bigint; head_hash text; moved json; heads json[] := '{}'; i int := 0; nothing text;
    tenants text[] := '{}'; seqs bigint[] := '{}'; hashes text[] := '{}';
  BEGIN
    -- At a stricter level, this would go on seeing the rows as they were before it had the locks.
    IF current_setting('transaction_isolation') <> 'read committed' THEN RETURN NULL; END IF;
    -- A log that somebody holds must not keep the others waiting.
    IF cardinality(logs) > 1 THEN SET LOCAL lock_timeout = '100ms'; END IF;
    nothing := mayflow_lock(locks);
    IF cardinality(reads) > 0 THEN
      SELECT json_agg(ARRAY[e.key, r.value]) INTO moved
        FROM unnest(reads, expected) AS e (key, value)
        LEFT JOIN LATERAL (SELECT value FROM mayflow_rows WHERE key = e.key LIMIT 1) AS r ON true
        WHERE e.value IS DISTINCT FROM r.value;
      IF moved IS NOT NULL THEN RETURN json_build_object('moved', moved); END IF;
    END IF;
    FOR n IN 1 .. cardinality(logs) LOOP
      SELECT seq, hash INTO head, head_hash FROM mayflow_log WHERE tenant = logs[n] ORDER BY seq DESC LIMIT 1;
      IF NOT FOUND THEN head := 0; head_hash := ''; END IF;
      IF there[n] NOT IN ('', head_hash) THEN
        PERFORM FROM mayflow_log WHERE tenant = logs[n] AND seq = places[n] AND hash = there[n];
        IF NOT FOUND THEN RETURN NULL; END IF;
      END IF;
      FOR each_record IN 1 .. counts[n] LOOP
        i := i + 1;
        head := head + 1;
        head_hash := translate(encode(sha256(convert_to(
          concat_ws(chr(10), head_hash, quoted[n], head, ids[i], bodies[i]), 'UTF8')), 'base64'), '+/=', '-_');
        tenants[i] := logs[n]; seqs[i] := head; hashes[i] := head_hash;
      END LOOP;
      heads[n] := json_build_object('tenant', logs[n], 'seq', head, 'hash', head_hash);
    END LOOP;
    IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
    INSERT INTO mayflow_log (tenant, seq, id, hash, body) SELECT * FROM unnest(tenants, seqs, ids, hashes, bodies);
    IF cardinality(writes) > 0 THEN
      WITH change (key, value) AS (SELECT * FROM unnest(writes, written)),
        gone AS (DELETE FROM mayflow_rows WHERE key = ANY (ARRAY (SELECT key FROM change WHERE value IS NULL)))
      INSERT INTO mayflow_rows SELECT * FROM change WHERE value IS NOT NULL
        ON CONFLICT (key) DO UPDATE SET value = excluded.value;
    END IF;
    IF signed IS NOT NULL THEN
      INSERT INTO mayflow_rows VALUES (signed[1], signed[2]) ON CONFLICT (key) DO UPDATE SET value = excluded.value;
    END IF;
    IF prune > 0 THEN DELETE FROM mayflow_log WHERE tenant = logs[1] AND seq <= least(prune, head - 1); END IF;
    RETURN json_build_object('heads', heads);
  END $$ ${BY_INDEX};`;

/** A node of the version that wrote format 1 would pass the tree by. Without its function it can commit nothing. */
const UPGRADE = `
  DO $$ BEGIN
    UPDATE mayflow_format SET format = ${FORMAT} WHERE format = 1;
    IF FOUND THEN
      LOCK mayflow_rows IN EXCLUSIVE MODE;
      ALTER FUNCTION mayflow_commit RENAME TO mayflow_write;
    END IF;
  END $$`;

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
  const format = Number((rows[0] as { format: number } | undefined)?.format);
  if (format === 1) await inTransaction(pool, (client) => client.query(UPGRADE));
  else checkFormat(`in ${NAME}`, format);
}
