// The commands, as a new user runs them.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { expect, test, vi } from "vitest";
import { CLI, mayflow, openFlow, scratch } from "../support/world.ts";
import { ask, background, caller, callers, MIA, node, POLICY } from "./support.ts";

const LINK = /(?<=#sign-in=)\S+(?=\n)/;
const keys = (state, ...args) => mayflow(["keys", ...args, "--state", state]).stdout.trim();

test.skipIf(spawnSync("python3", ["--version"]).status !== 0)(
  "the Python example waits for the person whom the first start signs in",
  async () => {
    const state = scratch();
    const { url, sees } = await node(state, { policy: "examples/python/mayflow.yaml" });
    const mia = caller(url, (await ask(url, await sees(LINK), "/v1/sign-in", {})).token);
    const env = {
      MAYFLOW_URL: url,
      MAYFLOW_TOKEN: keys(state, "create", MIA, "--role", "host"),
      no_proxy: "127.0.0.1",
    };
    const agent = background("python3", ["examples/python/agent.py"], env);
    const id = await agent.sees(/mfr_\w+(?=\n)/);
    expect(agent.output()).toMatch(/^Sent 28 characters to fran@corp.example.\nWaiting[^\n]+\n$/);
    await mia.send(`/v1/requests/${id}/answer`, { approve: true });
    expect(await agent.exited).toBe(0);
    expect(agent.output()).toContain("Sent 28 characters to buyer@acme.example.");
  },
);

test("on a signal it finishes the request in hand; once it has a key it prints no link; a key is listed and revoked", async () => {
  const state = scratch();
  await openFlow(POLICY, { state });
  const key = keys(state, "create", MIA, "--role", "host", "--days", "1");
  const { url, child, exited, output } = await node(state);
  const { token } = await ask(url, key, "/v1/tasks", { conversation: "c" });
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json", expect: "100-continue" };
  const slow = request(`${url}/v1/admit`, { method: "POST", headers });
  await once(slow, "continue");
  child.kill("SIGTERM");
  await vi.waitFor(() => expect(ask(url, undefined, "/healthz")).rejects.toThrow(), 20_000);
  slow.end('{"tool":"publish"}');
  expect((await json((await once(slow, "response"))[0])).ok).toBe(true);
  expect(await exited).toBe(0);
  expect(output()).not.toContain("sign-in");
  expect(mayflow(["audit", "verify", "--state", state]).status).toBe(0);

  const [, id] = /^(\w+) {2}key for mia@corp.example, as host, until /.exec(keys(state, "list"));
  keys(state, "revoke", id);
  expect(keys(state, "list")).toBe("There is no key.");
});

test("the local console follows the policy that the gateway puts in force", async () => {
  const { state } = await openFlow(POLICY);
  const { sees } = background(process.execPath, [CLI, "console", "--state", state]);
  const link = await sees(LINK);
  const url = await sees(/http:\/\/127\.0\.0\.1:\d+/);
  const mia = caller(url, (await ask(url, link, "/v1/sign-in", {})).token);
  const { policy } = await openFlow("examples/python/mayflow.yaml", { state });
  await vi.waitFor(
    async () => expect(await mia.send("/v1/me")).toMatchObject({ principal: { id: MIA }, policy }),
    10_000,
  );
});

test("it does not start with half of a JWT's settings", () => {
  const { status, stderr } = mayflow(["serve", "--policy", POLICY, "--state", scratch(), "--audience", "mayflow"]);
  expect([status, stderr]).toEqual([1, "To accept JWTs, give both --issuer and --audience.\n"]);
});

test("a host's key is not made to look confined to a task or a conversation", async () => {
  const { state } = await openFlow(POLICY);
  for (const option of ["--task", "--conversation"]) {
    const { status, stderr } = mayflow(["keys", "create", MIA, "--role", "host", option, "default", "--state", state]);
    expect([status, stderr]).toEqual([1, expect.stringContaining("only an agent's key")]);
  }
  expect(keys(state, "list")).toBe("There is no key.");
});

test("serve --observe records what it would have stopped, and lets it run", async () => {
  const flow = await openFlow(POLICY);
  const { url, sees } = await node(flow.state, { args: ["--observe"] });
  await sees(/Observing only/);
  const agent = await callers(flow, url).task();
  await agent.call("read_roster");
  expect(await agent.admit("publish")).toMatchObject({ ok: true, observed: { verdict: "deny" } });
});
