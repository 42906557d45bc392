import { expect, test } from "vitest";
import { tablesIn } from "../../src/packs/sql/tables.ts";

test.each([
  "SELECT ('PG_VERSION'::text).pg_read_file",
  "SELECT (ARRAY['PG_VERSION'])[1].pg_read_file.length",
  "SELECT f.pg_read_file FROM btrim('PG_VERSION') f",
  "SELECT unnest.pg_read_file FROM unnest(ARRAY['PG_VERSION'])",
  "SELECT (SELECT f.pg_read_file FROM btrim('PG_VERSION') f) FROM btrim('a') f(pg_read_file)",
])("a file function that is written as a field is found: %s", async (sql) => {
  expect(await tablesIn(sql)).toMatchObject({ touchesFiles: true, undetermined: true });
});

test.each([
  "SELECT ('SELECT to_tsvector(v) FROM hidden'::text).ts_stat",
  "SELECT coalesce.ts_stat FROM coalesce('SELECT to_tsvector(v) FROM hidden')",
])("a query inside such a call leaves the tables undetermined: %s", async (sql) => {
  expect((await tablesIn(sql)).undetermined).toBe(true);
});

test.each([
  "SELECT t.id, e.key, e.value FROM t, jsonb_each(t.data) e",
  "SELECT d.day, d.* FROM generate_series(1, 7) AS d(day)",
  "SELECT (jsonb_each(data)).key, tags[1], (t).*, ('a'::text).upper, pg_catalog.lower('A') FROM t",
])("a column is no call: %s", async (sql) => {
  expect((await tablesIn(sql)).undetermined).toBe(false);
});
