import { writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { replayLog } from "../../src/audit/replay-log.ts";
import { MayflowError } from "../../src/core/errors.ts";
import { newlyAllowed } from "../../src/flows/against.ts";
import { findFlow } from "../../src/flows/prove.ts";
import { suggestions } from "../../src/flows/suggest.ts";
import { compilePolicy } from "../../src/policy/compile.ts";
import { Rules } from "../../src/policy/rules.ts";
import { SqliteStore } from "../../src/store/sqlite.ts";
import { COLLEAGUE, ME, OUTSIDER, office, policy, RESULTS } from "../runtime/office.ts";
import { plant } from "../support/plant.ts";
import { engineOf, records, scratch, world } from "../support/world.ts";

const rulesOf = (text) => new Rules(compilePolicy("policy", text).policy);
const observed = async (flow) => (await records(flow)).filter((each) => each.observed).map(({ tool }) => tool);

test("one tool, or one tenant, is observed while the rest is enforced", async () => {
  const rest = "observe: { tools: [post], tenants: [acme] }";
  const { flow, start } = await office({ rest });
  const outcomes = [];
  for (const agent of [await start(), await start({ principal: { id: ME, tenant: "acme" } })]) {
    await agent.read_doc();
    outcomes.push((await agent.post({})).ok, (await agent.send({ to: OUTSIDER })).ok);
  }
  expect(outcomes).toEqual([true, false, true, true]);
  expect((await observed(flow)).sort()).toEqual(["post", "post", "send"]);
  const [enforcing, observing] = [rulesOf(policy()), rulesOf(policy("", rest))];
  expect((await findFlow(observing, "read_doc", OUTSIDER)).kind).toBe("unknown");
  expect([(await newlyAllowed(enforcing, observing)).length, await newlyAllowed(observing, enforcing)]).toEqual([
    1,
    [],
  ]);
});

test("an observed tool still cannot touch mayflow's own files", async () => {
  const { flow, start } = await office({ rest: "observe: { tools: [send] }" });
  expect((await (await start()).send({ to: COLLEAGUE, path: `${flow.state}/key` })).refusal.code).toBe("protected");
});

test("a store that fails stops no observed call, and gets its records afterwards", async () => {
  let broken = false;
  const warned = vi.spyOn(process.stderr, "write").mockImplementation(() => true);
  for (const method of ["commit", "get"]) {
    plant(
      SqliteStore.prototype,
      method,
      (sound) =>
        function (this: unknown, ...given) {
          return broken
            ? Promise.reject(new MayflowError("store_unavailable", "It is locked."))
            : sound.apply(this, given);
        },
    );
  }
  const [watching, enforcing] = [await office({ observe: true }), await office()];
  const [agent, guarded] = [await watching.start(), await enforcing.start()];
  broken = true;
  const results = [
    await agent.read_doc(),
    await agent.send({ to: OUTSIDER }),
    await (await watching.start()).read_doc(),
  ];
  await expect(guarded.send({ to: OUTSIDER })).rejects.toThrow("locked");
  broken = false;
  expect(results.map(({ ok }) => ok)).toEqual([true, true, true]);
  expect(warned.mock.calls.map(([line]) => line)).toEqual([expect.stringContaining("Calls go on")]);
  warned.mockRestore();
  await watching.flow.close();
  expect(await observed((await office({ state: watching.flow.state })).flow)).toEqual(["send"]);
});

test("a candidate decides each live call too, changes none, and the log tells where it differs", async () => {
  const folder = scratch();
  const candidate = policy().replace("payload: [body]", 'payload: [body]\n    when: "size(args.body) < 5"');
  writeFileSync(`${folder}/next.yaml`, candidate);
  writeFileSync(`${folder}/live.yaml`, policy("", "candidate: next.yaml"));
  const { flow, start } = await world(`${folder}/live.yaml`, RESULTS);
  const agent = await start();
  for (const body of ["Hi", "Hello there"]) expect((await agent.send({ to: COLLEAGUE, body })).ok).toBe(true);
  const verdicts = [];
  for await (const { verdict } of replayLog(engineOf(flow), rulesOf(candidate))) verdicts.push(verdict);
  expect(verdicts).toEqual(["allow", "deny"]);
  expect((await agent.send({ to: COLLEAGUE, body: "", path: `${folder}/next.yaml` })).refusal.code).toBe("protected");
});

test("the narrowest edit that helps is proposed, with what it would open", async () => {
  const steps = [{ tool: "read_page" }, { tool: "send", args: { to: COLLEAGUE, body: "Look." } }];
  const advice = (prompt) => suggestions(rulesOf(policy()), [{ id: 1, prompt, steps }], "policy");
  expect((await advice(`Tell ${COLLEAGUE}`)).join("\n")).toMatch(
    /send was stopped once.\n.*"to: \{ vouch: \[prompt\] \}". That lets 1 of them through. It opens:\n.*"steering" may allow more/,
  );
  expect((await advice("Tell someone"))[1]).toContain("No small edit helps");
});
