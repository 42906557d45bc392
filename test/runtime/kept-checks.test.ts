// A check must outlast a change to something else in the policy.
import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { changedKeys } from "../../src/audit/policy-change.ts";
import { FROM_CONTEXT, Kernel } from "../../src/kernel/port.ts";
import { call, EVE, MIA, passes, read, rulesOf, run, secret } from "../flows/live.ts";
import { engineOf, scratch, world } from "../support/world.ts";

test.each(["max: { amount: 100 }", 'limit: { max: 100, total: "${args.amount}" }'])(
  "under %s an argument cannot be spelt twice, though a rule reads all the arguments",
  async (cap) => {
    const rules = rulesOf(`tools: { refund: { ${cap}, when: "size(args) < 9", returns: status } }`);
    const refund = (args) => passes(rules, [run(MIA, "default", call("refund", args))]);
    expect([await refund({ amount: 1, Amount: 1000 }), await refund({ amount: 1, Note: "x" })]).toEqual([false, true]);
  },
);

test("a running task that a reload removes does not lose its audience", async () => {
  const file = `${scratch()}/p.yaml`;
  const write = (task) =>
    writeFileSync(
      file,
      `version: 1\nprincipal: ${MIA}\ntasks: { own: {}, ${task} }\ntools: { ${secret("readers: principal")} }`,
    );
  write(`desk: { audience: [${EVE}] }`);
  const kernel = new Kernel(engineOf((await world(file, { secret: "x" })).flow));
  const [own, desk] = [
    await kernel.start("own", { conversation: "c" }),
    await kernel.start("desk", { conversation: "c" }),
  ];
  const { ticket } = await own.admit({ tool: "secret", args: {} }, FROM_CONTEXT, "shown");
  await own.settle(ticket, { value: "x" });
  const answers = async (port) =>
    (await port.admit({ channel: "answer", args: { text: "x" } }, FROM_CONTEXT, "shown")).ok;
  expect(await answers(desk)).toBe(false);
  write("");
  await kernel.reload();
  expect([await answers(desk), await answers(own)]).toEqual([false, true]);
});

test("a pack's setting counts as changed, whatever its name", () => {
  const servers = (address) => ({ servers: [{ name: "mail", config: { addresses: [address] } }] });
  expect(changedKeys(servers(MIA), servers(EVE))).toEqual(["servers"]);
});

test("a clearance's exception for subdomains holds", async () => {
  const reaches = (owner) => {
    const rules = rulesOf(`models: { cloud: { except: ["*@*.corp.example"] } }
tools: { ${secret(`readers: principal, owner: ${owner}`)} }`);
    return passes(rules, [run(MIA, "default", read(), [{ channel: "model", args: { model: "cloud" } }])]);
  };
  const owners = ["al@hr.corp.example", "al@eu.hr.corp.example", MIA, "al@notcorp.example"];
  expect(await Promise.all(owners.map(reaches))).toEqual([false, false, true, true]);
});
