// What a person types, and what a host puts into a system prompt, is data with a label like any other.
import { describe, expect, test } from "vitest";
import { callModel, guardLogger } from "../../src/hosts/boundaries/index.ts";
import { CANARY, world } from "../support/world.ts";

const policy = (more = "") => `
version: 1
groups:
  support: ["*@desk.example"]
  staff: ["*@corp.example"]
models: { "own/*": all, "staff/*": [staff] }
tools:
  post: { payload: all, returns: status }
  escalate: { recipients: support, payload: all, returns: status }
  save: { recipients: principal, payload: all, keeps: "note:\${args.name}", returns: status }
  load: { recalls: "note:\${args.name}", returns: { readers: anyone, trust: record }, effect: false, recipients: principal }
${more}`;
const RESULTS = { post: "ok", escalate: "ok", save: "ok", load: CANARY };
const ACME = { id: "ann@acme.example", tenant: "acme" };
const MIA = "mia@corp.example";

async function isLogged(task) {
  const lines = [];
  await guardLogger(task, { info: (line) => lines.push(line) }).info(CANARY);
  return JSON.stringify(lines).includes(CANARY);
}

const reaches = async (task, model, messages = []) => (await callModel(task, { model, messages }, () => "Hello.")).ok;

describe("a tenant's customer types something", () => {
  test("it reaches no log, no uncleared provider, no other tenant and not the public", async () => {
    const { start, calls } = await world(policy(), RESULTS);
    const { task, post, save } = await start({ principal: ACME, prompt: CANARY });
    expect(await isLogged(task)).toBe(false);
    expect([await reaches(task, "cheap/model"), await reaches(task, "own/model")]).toEqual([false, true]);
    expect((await post({ text: CANARY })).refusal.message).toContain("from the prompt cannot go");
    expect((await save({ name: "shared", text: CANARY })).ok).toBe(true);
    const load = async (principal) => (await (await start({ principal })).load({ name: "shared" })).ok;
    expect(await load({ id: "gil@globex.example", tenant: "globex" })).toBe(false);
    expect(await load({ id: "bob@acme.example", tenant: "acme" })).toBe(true);
    expect(calls.map(([name]) => name)).toEqual(["save", "load"]);
  });

  test("its audience may read it, and so may whoever the policy or the task adds", async () => {
    const escalates = async (more, options = {}) => {
      const { start } = await world(policy(more), RESULTS);
      return (await (await start({ principal: ACME, prompt: CANARY, ...options })).escalate({ text: CANARY })).ok;
    };
    expect(await escalates("")).toBe(false);
    expect(await escalates("", { audience: ["support"] })).toBe(true);
    expect(await escalates("prompt: { readers: support }")).toBe(true);
    expect(await escalates("prompt: { readers: anyone }\ntasks: { chat: { prompt: { readers: staff } } }")).toBe(false);
  });

  test("the same holds of text that only reaches a model, as a message or a system prompt", async () => {
    const { start } = await world(policy(), RESULTS);
    const { task, post } = await start({ principal: ACME });
    expect(await reaches(task, "cheap/model", [{ role: "system", content: CANARY }])).toBe(false);
    expect((await post({ text: CANARY })).ok).toBe(false);
  });
});

test("a task that lowers its principal's trust keeps their words to them", async () => {
  const { start } = await world(policy("tasks: { chat: { trust: verified } }"), RESULTS);
  expect((await (await start({ principal: MIA, prompt: CANARY })).post({ text: CANARY })).ok).toBe(false);
});

describe("a trusted person with no tenant types something", () => {
  test("it may go where a tool sends it, but not to a log or an uncleared provider", async () => {
    const { start } = await world(policy(), RESULTS);
    const { task, post } = await start({ principal: MIA, prompt: CANARY });
    expect((await post({ text: CANARY })).ok).toBe(true);
    expect(await isLogged(task)).toBe(false);
    expect(await task.fork((child) => isLogged(child))).toMatchObject({ value: false });
    const models = ["cheap/model", "own/model", "staff/model"];
    expect(await Promise.all(models.map((model) => reaches(task, model)))).toEqual([false, true, true]);
    expect(await isLogged((await start({ principal: MIA })).task)).toBe(true);
  });

  test("a place gives it back to them alone, and still not to a log", async () => {
    const { start } = await world(policy(), RESULTS);
    await (await start({ principal: MIA, prompt: CANARY })).save({ name: "a/b", text: CANARY });
    const other = await start({ principal: "bob@corp.example" });
    expect([(await other.load({ name: "a/b" })).ok, (await other.load({ name: "a" })).ok]).toEqual([false, false]);
    const later = await start({ principal: MIA });
    expect((await later.load({ name: "a/b" })).value).toBe(CANARY);
    expect([(await later.post({ text: CANARY })).ok, await isLogged(later.task)]).toEqual([true, false]);
  });

  test("a policy can call it public", async () => {
    const { start } = await world(policy("prompt: { readers: anyone }"), RESULTS);
    expect(await isLogged((await start({ principal: MIA, prompt: CANARY })).task)).toBe(true);
  });
});

test("a host labels what it puts into the system prompt, and can only tighten", async () => {
  const { start, flow } = await world(policy(), RESULTS);
  const desk = await start({ principal: "sam@desk.example", system: { readers: ["support"] } });
  expect([(await desk.escalate({})).ok, (await desk.post({})).ok]).toEqual([true, false]);
  const customer = await start({ principal: ACME, system: { readers: ["anyone"], trust: "task" } });
  expect((await customer.post({})).ok).toBe(false);
  await expect(flow.task({ principal: MIA, system: { reader: ["support"] } })).rejects.toMatchObject({
    code: "misuse",
  });
});
