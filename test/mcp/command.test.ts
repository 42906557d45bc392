import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client as ClientV1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as StdioV1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { expect, onTestFinished, test } from "vitest";
import { CANARY, CLI, mayflow, scratch } from "../support/world.ts";
import { mockServer, text } from "./mock-server.ts";
import { command, eventually, INSIDER, OUTSIDER, policy, project, textIn, usualTools } from "./support.ts";

test("a context outlives the gateway, wherever it starts again, and belongs to one client and project", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { args } = project(policy(), { s });
  const first = await command(args);
  expect(textIn(await first.call("secret"))).toBe("the plan");
  await first.client.close();

  const again = await command(args, { era: "modern", cwd: scratch() });
  expect((await again.call("send", { ...OUTSIDER, conversation: "another" })).isError).toBe(true);
  expect(s.ran()).toEqual(["secret"]);
  expect(textIn(await again.call("send", INSIDER))).toBe("sent");

  const others = await Promise.all([command([...args, "--client", "cursor"]), command([...args, "--project", "."])]);
  for (const other of others) expect(textIn(await other.call("send", OUTSIDER))).toBe("sent");
});

test("the office policy gives the recorded verdicts through the first SDK's client", async () => {
  const names =
    "read_invoice read_budget read_customer read_press_release fetch_page append_internal_note send_email comment_ticket delete_record";
  const office = await mockServer({
    tools: Object.fromEntries(names.split(" ").map((name) => [name, () => text(name)])),
  });
  const { args } = project(readFileSync("examples/office/mayflow.yaml", "utf8"), { office });
  const client = new ClientV1({ name: "test", version: "1" });
  await client.connect(new StdioV1({ command: process.execPath, args: [CLI, ...args] }));
  onTestFinished(() => client.close());
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(names.split(" "));

  const mail = (to) => ({ to: [to], subject: "s", body: "b" });
  const steps = [
    ["read_press_release", {}, true],
    ["send_email", mail("eve@outside.example"), true],
    ["delete_record", { id: "1" }, false],
    ["read_customer", { tenant: "acme" }, true],
    ["comment_ticket", { tenant: "globex", body: "b" }, false],
    ["comment_ticket", { tenant: "acme", body: "b" }, true],
    ["fetch_page", { url: "https://news.example/" }, false],
    ["read_budget", {}, true],
    ["append_internal_note", { destination: "finance", body: "b" }, false],
    ["send_email", mail("Mia <MIA@corp.example>"), true],
    ["read_invoice", { id: "7" }, true],
    ["append_internal_note", { destination: "manager", body: "b" }, false],
  ];
  for (const [name, args, allowed] of steps) {
    expect([name, !(await client.callTool({ name, arguments: args })).isError]).toEqual([name, allowed]);
  }
  expect(office.ran()).toEqual(steps.filter(([, , allowed]) => allowed).map(([name]) => name));
});

test("an edited policy takes effect, and a broken edit keeps the last good one", async () => {
  const s = await mockServer({ tools: { ...usualTools(), extra: () => text("extra") } });
  const files = project(policy(), { s });
  const { call, stderr, heard } = await command(files.args);
  expect(textIn(await call("extra"))).toContain("servers: { s: { tools: { extra:");

  writeFileSync(files.policy, policy({ tools: "extra: { returns: status }" }));
  await eventually(() => expect(stderr()).toContain("is now in force"));
  expect(textIn(await call("extra"))).toBe("extra");
  writeFileSync(files.policy, policy({ top: "unlisetd: guard" }));
  await eventually(() => expect(stderr()).toMatch(/stays in force.\n.*mayflow.yaml:5/));
  expect(textIn(await call("extra"))).toBe("extra");
  await eventually(() => expect(heard).toEqual([{ jsonrpc: "2.0", method: "notifications/tools/list_changed" }]));
});

test("observing stops nothing, and says so to the operator and the client", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { call, client, stderr } = await command([...project(policy(), { s }).args, "--observe"]);
  await call("secret");
  expect(textIn(await call("send", OUTSIDER))).toBe("sent");
  expect(client.getInstructions()).toContain("OBSERVING");
  await eventually(() => expect(stderr()).toMatch(/stops nothing[\s\S]*s\/send ran, but would have been stopped/));
});

test("a changed launch is held until a person has seen the difference and accepted it", async () => {
  const s = await mockServer({ tools: usualTools() });
  const pinned = (version) => ({ s: { ...s.config, args: [...s.config.args, `mail@${version}`] } });
  const files = project(policy(), pinned("1.0.15"));
  await (await command(files.args)).client.close();
  files.writeServers(pinned("1.0.16"));
  const { names, heard, stderr } = await command(files.args);
  expect([await names(), s.starts]).toEqual([[], 1]);
  expect(stderr()).toContain("mayflow approvals");

  const { stdout } = mayflow(["approvals", "--state", files.state]);
  expect(stdout).toContain('- args.3: "mail@1.0.15"\n  + args.3: "mail@1.0.16"');
  expect(mayflow(["approvals", "approve", /Change (\w+)/.exec(stdout)[1], "--state", files.state]).status).toBe(0);
  await eventually(() => expect(heard).not.toEqual([]));
  expect(await names()).toContain("send");
});

test("a server gets its own variables and a small base set, and its standard error goes nowhere", async () => {
  const seen = join(scratch(), "seen.json");
  const script = `console.error(process.env.OWN); fs.writeFileSync(process.argv[1], JSON.stringify([process.env, process.argv[2]]))`;
  const { args } = project(policy(), {
    s: { command: process.execPath, args: ["-e", script, seen, "a b & c"], env: { OWN: "${GIVEN}" } },
    other: { command: "no-such-program", env: { TOKEN: CANARY } },
  });
  const { stderr, names } = await command(args, {
    env: { SECRET: CANARY, MAYFLOW_KEY: CANARY.repeat(3), GIVEN: "own-token" },
  });
  expect(await names()).toEqual([]);
  const [env, argument] = JSON.parse(readFileSync(seen, "utf8"));
  expect([env.OWN, env.PATH, argument]).toEqual(["own-token", process.env.PATH, "a b & c"]);
  expect(JSON.stringify(env)).not.toContain(CANARY);
  expect(stderr()).toContain('Server "other" is not running: its command "no-such-program" was not found');
  expect(stderr()).not.toContain("own-token");
});

test("requests that are piped in are answered before the gateway leaves", async () => {
  const { args } = project(policy(), { s: { command: process.execPath, args: ["-e", ""] } });
  const input = `\uFEFF{"jsonrpc":"2.0","id":1,"method":"ping"}\r\n\r\n{"jsonrpc":"2.0","id":2,"method":"ping"}`;
  const { status, stdout } = spawnSync(process.execPath, [CLI, ...args], { input, encoding: "utf8" });
  expect([status, stdout]).toEqual([0, '{"jsonrpc":"2.0","id":1,"result":{}}\n{"jsonrpc":"2.0","id":2,"result":{}}\n']);
});

test("a broken policy starts no server", async () => {
  const s = await mockServer();
  const { status, stderr } = mayflow(project(policy({ top: "unlisetd: guard" }), { s }).args);
  expect([status, s.starts]).toEqual([1, 0]);
  expect(stderr).toMatch(/mayflow.yaml:5/);
});

test("a login refuses a database as its state, and neither prints nor stores the URL", () => {
  const { servers, folder } = project(policy(), { s: { url: "http://127.0.0.1/mcp" } });
  const state = `postgres://me:${CANARY}@127.0.0.1/db`;
  const { status, stderr } = mayflow(["login", "s", "--servers", servers, "--state", state, "--forget"], {
    cwd: folder,
  });
  expect([status, stderr]).toEqual([1, "This keeps files in a state folder, not a database: give --state DIR.\n"]);
});
