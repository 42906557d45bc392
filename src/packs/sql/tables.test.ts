import { expect, test } from "vitest";
import { tablesIn } from "./tables.ts";

const names = (uses) => [...new Set(uses.map(({ table }) => table.replace("public.", "")))].sort().join(" ");

test.each([
  ['SELECT * FROM A, "B", s.c', "B a s.c", ""],
  ["SELECT (SELECT 1 FROM a) FROM b WHERE EXISTS (TABLE c) UNION SELECT 1 FROM d ORDER BY (TABLE e)", "a b c d e", ""],
  ["WITH a AS (TABLE a), b AS (TABLE a) TABLE b", "a", ""],
  ["WITH a AS (TABLE b), b AS (SELECT 1) SELECT * FROM a, public.a", "a b", ""],
  ["SELECT * FROM (WITH a AS (SELECT 1) TABLE a) x, a", "a", ""],
  ["WITH RECURSIVE r AS (TABLE a UNION TABLE r) TABLE r", "a", ""],
  ["WITH gone AS (DELETE FROM a RETURNING *) INSERT INTO b TABLE gone", "a b", "a b"],
  ["WITH a AS (SELECT 1) UPDATE a SET x = 1 FROM b", "a b", "a"],
  ["BEGIN; EXPLAIN ANALYZE INSERT INTO a TABLE b; COMMIT", "a b", "a"],
  ["SELECT 'FROM a', extract(year FROM now()) -- FROM b", "", ""],
])("%s", async (sql, reads, writes) => {
  const found = await tablesIn(sql);
  expect([names(found.reads), names(found.writes), found.undetermined]).toEqual([reads, writes, false]);
});

test.each([
  "SELECT mine(1)",
  "SELECT other.lower('a')",
  "SELECT * FROM dblink('a', 'b') AS t(x int)",
  "SELECT * INTO copy FROM a",
  "CREATE VIEW v AS TABLE a",
  "SET search_path = other",
  "DO $$ BEGIN END $$",
  "COPY a TO STDOUT",
  "MERGE INTO a USING b ON true WHEN MATCHED THEN DELETE",
  "COMMIT PREPARED 'x'",
  "SELEC 1",
  "SELECT 1\0; TABLE a",
  `SELECT ${"(".repeat(20_000)}1`,
])("the tables of case %# are not determined", async (sql) => {
  expect((await tablesIn(sql)).undetermined).toBe(true);
});

test.each([
  ["SELECT * FROM t WHERE id = 7 AND closed IS NULL", ["7"]],
  ["SELECT * FROM t WHERE 0 = t.id", ["0"]],
  ["SELECT * FROM t JOIN u ON u.k = t.id WHERE u.k = 'a'", ["a"]],
  ["INSERT INTO t (body, id) VALUES ('a', 1), ('b', 2)", ["1", "2"]],
  ["UPDATE t SET body = 'a' WHERE id = 7", ["7"]],
  ["UPDATE t SET id = 8 WHERE id = 7", undefined],
  ["INSERT INTO t VALUES (7)", undefined],
  ["INSERT INTO t (id) VALUES (7), (3 + 5)", undefined],
  ["INSERT INTO t (id) VALUES (7) ON CONFLICT (k) DO UPDATE SET body = 'a'", undefined],
  ["SELECT * FROM t WHERE id = 7 OR id = 8", undefined],
  ["SELECT * FROM t WHERE id <> 7", undefined],
  ["SELECT * FROM t, t AS u WHERE u.id = 7", undefined],
  ["SELECT * FROM t AS t (other, id) WHERE id = 7", undefined],
  ["SELECT * FROM t LEFT JOIN u ON t.id = 7", undefined],
  ["SELECT * FROM t WHERE body::int = 1 AND id = 7", undefined],
  ["SELECT * FROM (SELECT * FROM t WHERE id = 7) AS s WHERE body::int = 1", undefined],
  ["SELECT (SELECT min(body) FROM t) FROM t WHERE id = 7", undefined],
])("the rows of %s", async (sql, keys) => {
  expect((await tablesIn(sql)).reads[0].keys("id")).toEqual(keys);
});
