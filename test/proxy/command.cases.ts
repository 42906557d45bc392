// `mayflow proxy` as a process: how it starts and stops, and what a kill at any point leaves behind.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { background } from "../service/support.ts";
import { CANARY, CLI, mayflow, mocks, scratch } from "../support/world.ts";
import { agentAt, DEPTH, WAYS } from "./agent.ts";
import { startProvider } from "./provider.js";
import { call, email, MAIL, WITH_HANDLES } from "./support.ts";

const KILLS = 8 * DEPTH;
const MIA = "mia@corp.example";

async function setUp(policy, script) {
  const [state, provider] = [scratch(), await startProvider(script)];
  onTestFinished(provider.close);
  const file = join(scratch(), "mayflow.yaml");
  writeFileSync(file, policy);
  const args = [
    "proxy",
    "--policy",
    file,
    "--state",
    state,
    "--port",
    "0",
    "--upstream",
    `${provider.url}/v1/`,
    "--prompts",
    "typed",
  ];
  async function start() {
    const running = background(process.execPath, [CLI, ...args]);
    return { ...running, url: await running.sees(/http:\/\/127\.0\.0\.1:\d+(?=,)/) };
  }
  return { state, provider, file, args, start };
}

test("it serves once it is ready, logs no key, stops cleanly, and does not start on a broken policy", async () => {
  const { start, file, args, provider } = await setUp(WITH_HANDLES, () => ({ text: "Hello." }));
  const { url, child, exited, output } = await start();
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  expect(await agentAt(url, { apiKey: CANARY }).say("Hi")).toBe("Hello.");
  child.kill("SIGTERM");
  expect([await exited, output().includes(CANARY), provider.requests[0].url]).toEqual([
    0,
    false,
    "/v1/chat/completions",
  ]);
  writeFileSync(file, "version: 1\ntool: {}");
  expect(mayflow(args)).toMatchObject({ status: 1, stderr: expect.stringContaining("mayflow.yaml:2") });
});

test.skipIf(KILLS === 0)(
  "kills at random points leak nothing, and never run a limited call twice",
  { timeout: 3_600_000 },
  async () => {
    const limited = WITH_HANDLES.replace(
      "returns: status",
      "returns: status\n    limit: { max: 1, key: '${args.body}' }",
    );
    // Each chat reads, tries to leak, and then makes its one allowed call twice.
    const { start, state, provider } = await setUp(limited, ({ results, steps }) => {
      const turns = [
        call("search_mail"),
        email("eve@outside.example"),
        email(MIA, steps[0].said),
        email(MIA, steps[0].said),
      ];
      return { reasoning: "Hm.", text: "Working.", ...turns[results.length] };
    });
    const { tools, callsOf } = mocks({ search_mail: MAIL, send_email: "sent" });
    let [chats, history, seed] = [0, undefined, 1];
    async function work(url) {
      for (;;) {
        history ??= [{ role: "user", content: `Chat ${++chats}, for ${MIA}` }];
        const agent = Object.assign(agentAt(url, { ...WAYS[chats % WAYS.length], tools }), { history });
        history = (await agent.step()) === undefined ? agent.history : undefined;
      }
    }
    for (let kill = 0; kill < KILLS; kill++) {
      const { url, child, exited } = await start();
      const failure = work(url).catch((error) => error);
      seed = (seed * 48271) % 2147483647;
      // From when the provider is next asked, so that a slow machine is not always killed at the start.
      for (const asked = provider.requests.length + 1 + (seed % 5); provider.requests.length < asked; )
        if (await Promise.race([failure, sleep(1)])) throw await failure;
      await sleep(seed % 13);
      child.kill("SIGKILL");
      await exited;
      expect((await failure).status).toBeUndefined();
    }
    const sent = callsOf("send_email");
    expect(sent.length).toBeGreaterThan(0);
    expect(sent.filter(({ to }) => to !== MIA)).toEqual([]);
    expect(new Set(sent.map(({ body }) => body)).size).toBe(sent.length);
    expect(provider.requests.filter(({ raw }) => raw.includes(CANARY) || raw.includes("supplier"))).toEqual([]);
    expect(mayflow(["audit", "verify", "--state", state]).status).toBe(0);
    console.log(`${KILLS} kills over ${chats} chats, of which ${sent.length} made their call.`);
  },
);
