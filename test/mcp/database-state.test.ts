// A database's URL holds a password. As the state, it is never printed and never taken for a folder.
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { emptyDatabase, KEY, POSTGRES } from "../service/postgres.ts";
import { CLI } from "../support/world.ts";
import { listening, policy, project } from "./support.ts";

test.skipIf(!POSTGRES)("no command prints a database's URL, or makes a folder of it", async () => {
  const url = await listening(() => new Response(null, { status: 401 }));
  const files = project(policy(), { s: { url } });
  const state = await emptyDatabase();
  const env = { PATH: process.env.PATH, HOME: files.folder, MAYFLOW_KEY: KEY, MAYFLOW_STATE: state };
  const run = (...args) =>
    new Promise((done) => {
      execFile(process.execPath, [CLI, ...args], { cwd: files.folder, env }, (_, out, err) => done(out + err));
    });
  const servers = ["--servers", files.servers];
  const said = [await run("doctor", ...servers)];
  files.writeServers({ s: { url: `${url}/moved` } });
  for (const args of [
    ["doctor", ...servers],
    ["approvals"],
    ["gateway", ...servers, "--port", "0"],
    ["login", "s", ...servers],
    ["init", "--yes"],
  ]) {
    said.push(await run(...args));
  }
  const expected = [
    "needs a login",
    "held",
    "approvals approve",
    "MAYFLOW_GATEWAY_TOKEN",
    "not a database",
    "not a database",
  ];
  expect(said).toEqual(expected.map((words) => expect.stringContaining(words)));
  expect(said.join()).not.toContain("postgres://");
  expect(readdirSync(files.folder).sort()).toEqual(["mayflow.yaml", "servers.json"]);
});
