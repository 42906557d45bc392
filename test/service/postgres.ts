// Empty databases on the PostgreSQL that MAYFLOW_TEST_POSTGRES names. `scripts/postgres.sh` starts one.
import { randomBytes } from "node:crypto";
import pg from "pg";
import { onTestFinished } from "vitest";

export const POSTGRES = process.env.MAYFLOW_TEST_POSTGRES;
export const KEY = "a key for tests, of thirty-two characters or more";

export async function sql(url, text, values) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** A URL whose tables go in a schema of their own, which is dropped when the test ends. */
export async function emptyDatabase(settings = "") {
  const schema = `test_${randomBytes(6).toString("hex")}`;
  await sql(POSTGRES, `CREATE SCHEMA ${schema}`);
  onTestFinished(() => sql(POSTGRES, `DROP SCHEMA IF EXISTS ${schema} CASCADE`));
  const url = new URL(POSTGRES);
  url.search = `options=${encodeURIComponent(`-c search_path=${schema} ${settings}`.trim())}`;
  return url.href;
}

export const schemaOf = (url) => /test_[0-9a-f]{12}/.exec(url)[0];
