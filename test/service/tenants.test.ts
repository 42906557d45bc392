// Tenants that a credential states, and those that the policy gives and takes away.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { openFlow, scratch } from "../support/world.ts";
import { caller, MIA, POLICY, service, waiting } from "./support.ts";

const [FRAN, ANN] = ["fran@corp.example", "user:ann"];

/** A service whose policy has this group too, until `edit` puts another in its place. */
async function placing(group) {
  const file = join(scratch(), "mayflow.yaml");
  const write = (line) =>
    writeFileSync(file, readFileSync(POLICY, "utf8").replace("groups:\n", `groups:\n  ${line}\n`));
  write(group);
  const world = await service({}, await openFlow(file));
  async function edit(line) {
    write(line);
    await world.flow.reload();
  }
  return { ...world, edit };
}

const inbox = async (approver) => (await approver.send("/v1/requests")).requests.map(({ id }) => id);
const approve = (approver, id) => approver.send(`/v1/requests/${id}/answer`, { approve: true });
const signIn = async (url, person) => caller(url, (await person.send("/v1/sign-in", {})).token);

test("an approver whose credential states a tenant answers only within it, whatever else they are", async () => {
  const { url, as, task } = await placing(`tenant:corp: [${FRAN}]`);
  const payment = (await (await task({ id: MIA, tenant: "acme" })).admit("pay")).refusal.request;
  const mail = await waiting(await task({ id: ANN, tenant: "acme" }));
  for (const [approver, request] of [
    [await as({ id: FRAN, tenant: "corp" }, "approver"), payment],
    [await as({ id: ANN, tenant: "globex" }, "approver", "operator"), mail],
  ]) {
    expect(await inbox(approver)).toEqual([]);
    expect((await approve(approver, request)).http).toBe(404);
  }
  const placed = await as(FRAN, "approver");
  for (const approver of [placed, await signIn(url, placed)]) expect(await inbox(approver)).toEqual([payment]);
});

test.each([
  ["into a tenant", "tenant:old: [user:bob]", `tenant:new: [${ANN}]`, "new"],
  ["to another", `tenant:old: [${ANN}]`, `tenant:new: [${ANN}]`, "new"],
  ["out of one", `tenant:old: [${ANN}]`, "tenant:old: [user:bob]", undefined],
])(
  "a person whom the policy moves %s keeps their conversation, and their tokens move too",
  async (_, before, after, tenant) => {
    const { url, as, task, edit } = await placing(before);
    const agent = await task(ANN);
    const request = await waiting(agent);
    const ann = await signIn(url, await as(ANN, "approver"));
    await waiting(await task({ id: ANN, tenant: "globex" }));
    await edit(after);

    for (const each of [ann, agent, caller(url, agent.agentToken)])
      await vi.waitFor(async () => expect((await each.send("/v1/me")).principal).toEqual({ id: ANN, tenant }), 10_000);
    expect((await agent.admit("publish")).refusal.code).toBe("not_a_reader");
    expect((await ann.send("/v1/contexts")).contexts.map(({ context }) => context)).toEqual([agent.context]);
    expect(await inbox(ann)).toEqual([request]);
    expect((await approve(ann, request)).state).toBe("approved");
    expect((await ann.send(`/v1/contexts/${agent.context}/reset`, {})).restrictions).toBe(0);
  },
);

test("no key is made for a tenant that a store could not hold", async () => {
  const { as } = await service();
  await expect(as({ id: ANN, tenant: "x".repeat(3000) }, "host")).rejects.toThrow(/at most 200 characters/);
});

test("a person whom the policy places keeps their conversation, though that tenant has one of its name", async () => {
  const { task, edit } = await placing("tenant:old: [user:bob]");
  await task({ id: ANN, tenant: "new" }, { conversation: "c" });
  await (await task(ANN, { conversation: "c" })).call("read_notes");
  await edit(`tenant:new: [${ANN}]`);
  expect((await (await task(ANN, { conversation: "c" })).admit("publish")).ok).toBe(false);
});

test.each([
  ["another tenant", `tenant:old: [${ANN}]`, "old"],
  ["no tenant", "tenant:old: [user:bob]", undefined],
])(
  "an auditor of %s does not follow a conversation into the tenant that its person moves to",
  async (_, before, tenant) => {
    const { as, task, edit } = await placing(before);
    const [moved, stayed] = [await task(ANN), await task({ id: "user:cy", tenant })];
    const auditor = await as({ id: "user:aud", tenant }, "auditor");
    expect((await auditor.send(`/v1/contexts/${moved.context}`)).http).toBe(200);
    await edit(`tenant:new: [${ANN}]`);
    await (await task(ANN, { conversation: "chat-1" })).call("read_notes");
    expect((await auditor.send(`/v1/contexts/${moved.context}`)).http).toBe(404);
    expect((await auditor.send("/v1/contexts")).contexts.map(({ context }) => context)).toEqual([stayed.context]);
  },
);
