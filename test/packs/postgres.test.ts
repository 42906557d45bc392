import { expect, test } from "vitest";
import { openFlow } from "../support/world.ts";
import { ME } from "./support.ts";

const POLICY = `version: 1
use: [postgres]
tools:
  send: { recipients: "\${args.to}", payload: all, owners-word: true, returns: status }`;

test.each([
  ["pg_stats", false],
  ["pg_catalog.pg_statistic", false],
  ["pg_stat_activity", false],
  ["pg_shadow", false],
  ["pg_toast.pg_toast_16385", false],
  ["pg_indexes", true],
  ["pg_stat_user_tables", true],
])("the owner's word releases no catalogue that quotes other tables or passwords: %s", async (table, released) => {
  const task = await (await openFlow(POLICY)).task({ principal: ME, prompt: "Send it to ann@example.com" });
  expect((await task.call({ server: "postgres", tool: "query", args: { sql: `TABLE ${table}` } }, () => [])).ok).toBe(
    true,
  );
  expect((await task.call({ tool: "send", args: { to: "ann@example.com" } }, () => "Sent")).ok).toBe(released);
});
