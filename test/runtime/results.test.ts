import { describe, expect, test } from "vitest";
import { resultText } from "../../src/index.ts";
import { CANARY, records, storedText } from "../support/world.ts";
import { COLLEAGUE, ME, OUTSIDER, office } from "./office.ts";

const [ANN, BOB, CY] = ["ann", "bob", "cy"].map((name) => `${name}@example.com`);
const LIST = `
  list:
    returns:
      each:
        cases: [{ if: "item.open", readers: anyone, trust: external }]
        readers: "\${item.for}"
        trust: record
  tell: { recipients: "\${args.to}", payload: all, returns: status }`;
const ITEMS = [{ open: true }, { open: false, for: [ANN, BOB] }, { open: false, for: [BOB, CY] }];
const listing = async (items, principal = BOB, tools = LIST, options = {}) => {
  const made = await office({ tools, results: { list: () => items, tell: "ok" }, ...options });
  return { ...made, agent: await made.start({ principal }) };
};
const reaches = (agent, ...people) => Promise.all(people.map(async (to) => (await agent.tell({ to })).ok));

test("text that only looks secret goes to its owner unchanged, and plain prose from a private source goes to no outsider", async () => {
  const ticket =
    "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-12d3-a456-426614174000, ann@example.com";
  const { start, callsOf } = await office({ results: { read_doc: ticket } });
  const agent = await start();
  const { value } = await agent.read_doc();
  expect(await agent.task.answer(value)).toMatchObject({ ok: true, value: ticket });
  for (const body of ["The weather is fine.", btoa(value)])
    expect((await agent.send({ to: OUTSIDER, body })).ok).toBe(false);
  expect(callsOf("send")).toEqual([]);
});

test("data cannot label itself, by its body, its metadata or an argument", async () => {
  const claim = { readers: ["anyone"], trust: "task", label: "public" };
  const { start, callsOf } = await office();
  const agent = await start();
  const { ticket } = await agent.task.admit({ tool: "read_doc", args: claim });
  await agent.task.settle(ticket, { value: claim, meta: claim });
  expect((await agent.post({ accepts: "anything", ...claim })).ok).toBe(false);
  await expect(agent.task.release("by-the-ceo", "x")).rejects.toMatchObject({ code: "misuse" });
  expect(callsOf("post")).toEqual([]);
});

test.each([
  [0, 1, 2],
  [2, 0, 1],
  [1, 2, 0],
])("a mixed listing is untrusted and for their one common reader, in the order %i %i %i", async (...order) => {
  const { agent } = await listing(order.map((i) => ITEMS[i]));
  expect(await agent.list()).toMatchObject({ ok: true, rebuilt: false, withheld: 0 });
  expect(await agent.task.status()).toMatchObject({ trust: "external", restrictions: 2 });
  expect(await reaches(agent, BOB, ANN, CY)).toEqual([true, false, false]);
});

describe.each(["nothing", "read_page", "read_mine"])("after reading %s", (first) => {
  const begin = async (...args) => {
    const made = await listing(...args);
    await made.agent[first]?.();
    return made;
  };

  test("items that the principal may not read are withheld, and the result says so", async () => {
    const { agent, flow } = await begin([ITEMS[1], { ...ITEMS[2], text: CANARY }], ANN);
    const result = await agent.list();
    expect(result).toMatchObject({ value: [ITEMS[1]], rebuilt: true, withheld: 1 });
    expect(resultText(result)).toContain("withheld 1 part");
    expect(await reaches(agent, CY)).toEqual([false]);
    expect(await storedText(flow)).not.toContain(CANARY.toLowerCase());
  });

  test("a private read still narrows the readers, and is recorded", async () => {
    const { agent, flow } = await begin([]);
    const before = (await agent.task.status()).restrictions;
    await agent.read_doc();
    expect((await agent.task.status()).restrictions).toBe(before + 1);
    expect((await records(flow)).filter(({ tool }) => tool === "read_doc")).toHaveLength(1);
  });
});

test.each([
  ["no readers", { open: false, for: [] }],
  ["a missing field", { open: false }],
  ["a condition that throws", {}],
  ["a group's name", { open: false, for: ["staff", "group:staff", "anyone", "principal"] }],
  ["a pattern", { open: false, for: ["*@example.com"] }],
  ["something that is no name", { open: false, for: [{ all: true }] }],
])("an item with %s is readable by nobody", async (_, item) => {
  expect(await (await listing([item])).agent.list()).toMatchObject({ value: [], withheld: 1 });
});

test("a result of another shape is withheld if its readers cannot be known, and gets the strictest label if they can", async () => {
  const unknown = await (await listing(`Here: ${CANARY}`)).agent.list();
  expect(unknown.refusal.code).toBe("unreadable_result");
  expect(JSON.stringify(unknown)).not.toContain(CANARY);
  const { agent } = await listing("No mail.", BOB, LIST.replace('"${item.for}"', '[principal, "${item.for}"]'));
  expect((await agent.list()).value).toBe("No mail.");
  expect(await agent.task.status()).toMatchObject({ trust: "external" });
  expect(await reaches(agent, BOB, ANN)).toEqual([true, false]);
});

test("items in a set, a map or a stream do not escape their labels", async () => {
  const stream = (async function* () {
    yield ITEMS[2];
  })();
  for (const items of [new Set([ITEMS[2]]), new Map([[1, ITEMS[2]]]), stream]) {
    expect((await (await listing(items, ANN)).agent.list()).refusal.code).toBe("unreadable_result");
  }
});

test("a field that no rule covers is private and external", async () => {
  const tools =
    "  list: { returns: { fields: { a: { readers: anyone, trust: record } } } }\n  tell: { payload: all, returns: status }";
  for (const [result, open] of [
    [{ a: 1 }, true],
    [{ a: 1, b: 2 }, false],
  ]) {
    const { agent } = await listing(result, ME, tools);
    await agent.list();
    expect([(await agent.task.status()).trust, (await agent.tell({})).ok]).toEqual([
      open ? "record" : "external",
      open,
    ]);
  }
});

test("an error and a chunk carry their tool's label", async () => {
  const { start } = await office({ results: { read_doc: () => Promise.reject(new Error(CANARY)) } });
  const agent = await start();
  await expect(agent.read_doc()).rejects.toThrow(CANARY);
  expect((await agent.post({})).ok).toBe(false);

  const streaming = (await listing([])).agent;
  const { ticket } = await streaming.task.admit({ tool: "list" });
  await streaming.task.settle(ticket, { chunk: [ITEMS[1]] });
  expect(await reaches(streaming, ANN, CY)).toEqual([true, false]);
  await streaming.task.settle(ticket, { value: [] });
  await expect(streaming.task.settle(ticket, { value: [] })).rejects.toMatchObject({ code: "bad_ticket" });
  await expect(streaming.task.settle({ decision: ticket.decision }, { value: [] })).rejects.toMatchObject({
    code: "bad_ticket",
  });
});

describe("resolvers", () => {
  const tools = LIST.replace(/cases.*\n.*readers.*/, 'resolve: { acl: "${item.id}" }');
  const rest = "resolvers: { acl: { timeout: 50ms } }";

  test("label a whole listing in one batch", async () => {
    const batches = [];
    const acl = (ids) => batches.push(ids) && ids.map((id) => ({ readers: id === 1 ? ["staff"] : [CY] }));
    const { agent } = await listing([{ id: 1 }, { id: 2 }, { id: 1 }], BOB, tools, { rest, resolvers: { acl } });
    expect(await agent.list()).toMatchObject({ value: [{ id: 1 }, { id: 1 }], withheld: 1 });
    expect(batches).toEqual([[1, 2]]);
  });

  test("never give one key's label to another, whatever CEL makes of them", async () => {
    const acl = (ids) => ids.map((id) => ({ readers: Number(id) === 2 ? ["staff"] : [CY] }));
    const unsigned = tools.replace("item.id", "uint(item.id)");
    const { agent } = await listing([{ id: 1 }, { id: 2 }], BOB, unsigned, { rest, resolvers: { acl } });
    expect((await agent.list()).value).not.toContainEqual({ id: 1 });
  });

  test.each([
    ["throws", () => Promise.reject(new Error(CANARY))],
    ["never answers", () => new Promise(() => {})],
    ["gives too few answers", () => []],
    ["gives no label", () => [null]],
    ["misspells a key", () => [{ reader: ["anyone"] }]],
  ])("a look-up that %s never means public", async (_, acl) => {
    const { agent } = await listing([{ id: 1 }], BOB, tools, { rest, resolvers: { acl } });
    expect(await agent.list()).toMatchObject({ value: [], withheld: 1 });
  });

  test("one that the host did not supply fails at the start", async () => {
    await expect(listing([], BOB, tools, { rest })).rejects.toMatchObject({ code: "resolver_missing" });
  });

  test("a classifier can tighten a label but not loosen one, and withholds the result if it fails", async () => {
    const classified =
      "  list: { classify: scan, returns: { readers: staff, trust: untrusted } }\n  tell: { recipients: '${args.to}', payload: all, returns: status }";
    const under = async (answer) => {
      const { agent } = await listing("text", ME, classified, {
        rest: "resolvers: { scan: {} }",
        resolvers: { scan: () => [answer] },
      });
      return [
        (await agent.list()).ok,
        (await agent.task.status()).trust,
        ...(await reaches(agent, COLLEAGUE, OUTSIDER)),
      ];
    };
    expect(await under({ readers: ["anyone"], trust: "task" })).toEqual([true, "untrusted", true, false]);
    expect(await under({ readers: ["principal"], trust: "external" })).toEqual([true, "external", false, false]);
    expect((await under("harmless"))[0]).toBe(false);
  });
});

test("under `unlisted: guard`, a new tool's result is private and untrusted, and the refusal names the missing entry", async () => {
  const results = { novel: "text" };
  const { start, callsOf } = await office({ rest: "unlisted: guard", results });
  const agent = await start();
  expect((await agent.novel({})).ok).toBe(true);
  expect((await agent.post({})).refusal.message).toContain("novel has no entry in the policy");
  expect((await agent.novel({})).refusal.message).toContain("tools: { novel: ... }");
  expect(callsOf("novel")).toHaveLength(1);

  const listed = await (await office({ tools: "  novel: { returns: { readers: anyone } }", results })).start();
  expect([(await listed.novel({})).ok, (await listed.post({})).ok]).toEqual([true, true]);
  const strict = await (await office({ results })).start();
  expect((await strict.novel({})).refusal).toMatchObject({ code: "unlisted", remedies: [{ kind: "policy" }] });
});
