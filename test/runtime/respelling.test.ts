// A check must not be dodged by writing the same thing another way.
import { expect, test } from "vitest";
import { open } from "../../src/index.ts";
import { CANARY, scratch, storedText, world } from "../support/world.ts";

const POLICY = `version: 1
principal: mia@corp.example
purpose: report
groups: { staff: ["*@corp.example"] }
tools:
  once: { limit: { max: 1, key: "\${args.id}" }, returns: status }
  nested: { when: "!args.?options.?force.orValue(false)", returns: status }
  listed: { when: "args.files.all(file, !has(file.mode))", returns: status }
  indexed: { when: '!("bcc" in args) && !("reply-to" in args.headers)', returns: status }
  typed:
    recipients: principal
    payload: all
    schema: { properties: { amount: { maximum: 100 }, options: { properties: { force: { const: false } } } } }
    returns: status
  read: { returns: { readers: staff, owner: "tenant:\${args.tenant}", trust: record } }
releases:
  total: { owner: "tenant:*", to: anyone, purpose: report, aggregate: { measure: sum, field: pay, id: id, least: 2 } }
`;
const setUp = async () => {
  const read = ({ value }) => value;
  const { start, calls } = await world(POLICY, { once: "", nested: "", listed: "", indexed: "", typed: "", read });
  return { ...(await start()), calls };
};

test.each([
  [7, ["7", " 07", "7.0", "+7", "７", [7], [8, 7], [[7]]], [70, "7a", [9, 10]]],
  [
    "Ann@corp.example",
    ["ann@CORP.example", "Ann <ann@corp.example>", "bo@x.example, ann@corp.example"],
    ["bo@x.example"],
  ],
  ["12345678901234567890", ["012345678901234567890"], ["12345678901234567891"]],
  [{ Repo: "A", n: 1 }, [{ n: "1", repo: "a" }], [{ repo: "a", n: 2 }]],
])("a limit's key %j counts however it is spelt", async (id, same, others) => {
  const { once, calls } = await setUp();
  expect((await once({ id })).ok).toBe(true);
  for (const each of same) expect((await once({ id: each })).refusal?.code, JSON.stringify(each)).toBe("limit");
  expect(calls).toHaveLength(1);
  for (const each of others) expect((await once({ id: each })).ok).toBe(true);
});

test.each([
  ["nested", { options: { FORCE: true } }, { options: { force: false, Other: true }, note: { FORCE: true } }],
  ["listed", { files: [{}, { Mode: 7 }] }, { files: [{ Name: "a" }] }],
  ["indexed", { headers: { "Reply-To": "x" } }, { headers: { Subject: "x" } }],
  ["indexed", { headers: {}, BCC: "x" }, { headers: {}, CC: "x" }],
  ["typed", { AMOUNT: 1000 }, { amount: 100 }],
  ["typed", { options: { Force: true } }, { options: { force: false } }],
])("%s refuses %j, which a server that ignores case would obey", async (tool, twin, honest) => {
  const agent = await setUp();
  expect((await agent[tool](twin)).ok).toBe(false);
  expect(agent.calls).toEqual([]);
  expect((await agent[tool](honest)).ok).toBe(true);
});

test("a contract's schema also binds a handle's value, and its verdict raises the context", async () => {
  const { task, read, typed, calls } = await setUp();
  const hidden = async (value) => (await read.hidden({ tenant: "acme", value })).value;
  const [small, large] = [await hidden(5), await hidden(1000)];
  await typed({ amount: 5, note: await hidden({ AMOUNT: 1 }) });
  expect((await task.status()).restrictions).toBe(0);
  expect((await typed({ amount: large })).refusal.code).toBe("bad_arguments");
  expect((await task.status()).restrictions).toBe(1);
  expect((await typed({ amount: small })).ok).toBe(true);
  expect(calls.flatMap(([tool, { amount }]) => (tool === "typed" ? [amount] : []))).toEqual([5, 5]);
});

test("a record enters one aggregate however its id is spelt, and two owners' ids do not collide", async () => {
  const { task, read } = await setUp();
  const sum = async (tenant, ...ids) =>
    task.release("total", (await read.hidden({ tenant, value: ids.map((id) => ({ id, pay: 1 })) })).value);
  expect((await sum("acme", 1, 2)).ok).toBe(true);
  expect((await sum("acme", "1", "2", "3")).refusal?.code).toBe("no_evidence");
  expect((await sum("globex", 1, 2)).ok).toBe(true);
});

test.each([
  ["tools: { a: { schema: { properties: { to: { pattern: x } } } } }", /:2:\d+: "pattern" is not checked/],
  [
    "releases: { r: { owner: principal, to: anyone, purpose: p, aggregate: { measure: count, least: 2 } } }",
    /name the "id"/,
  ],
  ["tools:\n\ta: {}\n  b: {}", /:3:1: .* a tab/],
  ["tools:\u00a0{}\nask: principal", /:2:7: .* no-break space/],
  ["tools: {}\rask: principal", /:2:10: .* carriage return/],
])("the policy %j is refused with its cause", async (text, cause) => {
  await expect(open({ yaml: `version: 1\n${text}` }, { state: scratch() })).rejects.toThrow(cause);
});

test("a list in an argument narrows the readers that are taken from it, and never widens them", async () => {
  const policy = `version: 1
principal: mia@corp.example
ask: principal
owners: { "tenant:acme": principal }
tools:
  customer: { returns: { readers: ["tenant:\${args.id}", principal], trust: record } }
  profile: { returns: { readers: [principal, "\${args.id}"], trust: record } }
  owned: { returns: { owner: "tenant:\${args.id}", readers: principal, trust: record } }
  thread: { returns: { readers: [principal, "\${result}"], trust: record } }
  comment: { recipients: "tenant:\${args.to}", returns: status }
  mail: { recipients: "\${args.to}", returns: status }`;
  const echo = ({ id }) => id;
  const { start } = await world(policy, {
    customer: echo,
    profile: echo,
    owned: echo,
    thread: echo,
    comment: "",
    mail: "",
  });
  const verdict = async (read, id, send, to) => {
    const agent = await start();
    expect((await agent[read]({ id })).ok).toBe(true);
    const { refusal } = await agent[send]({ to });
    return refusal?.failures.map(({ text }) => text.split(" data")[0]).join() ?? "allow";
  };
  const [ann, eve] = ["ann@corp.example", "eve@rival.example"];
  expect(await verdict("customer", ["acme", "acme"], "comment", "acme")).toBe("allow");
  expect(await verdict("customer", ["acme", "globex"], "comment", "acme")).toBe("tenant globex's");
  expect(await verdict("customer", ["acme", "globex"], "comment", "globex")).toBe("tenant acme's");
  expect(await verdict("owned", ["acme", "globex"], "mail", eve)).toBe("tenant acme's,tenant globex's");
  expect(await verdict("profile", [eve], "mail", eve)).toBe("allow");
  for (const both of [[ann, eve], `${ann}, ${eve}`]) {
    expect(await verdict("profile", both, "mail", eve)).not.toBe("allow");
    expect(await verdict("thread", both, "mail", eve)).toBe("allow");
  }
});

test("a dispatcher's unlisted tool is named in the log only while the context is public", async () => {
  const policy = `${POLICY.replace("tools:", "tools:\n  run: { dispatch: { tool: name, args: with } }")}`;
  const { flow, start } = await world(policy, { run: "", read: "" });
  const { run, read } = await start();
  await run({ name: "forgotten" });
  await read({ tenant: "acme" });
  expect((await run({ name: CANARY })).refusal.code).toBe("unlisted");
  const stored = await storedText(flow);
  expect([stored.includes("forgotten"), stored.includes(CANARY.toLowerCase())]).toEqual([true, false]);
});

const MORE = `version: 1
principal: mia@corp.example
resolvers: { acl: {} }
tools:
  secret: { returns: { trust: record } }
  page: { returns: { readers: anyone } }
  save: { recipients: principal, payload: all, keeps: "file:\${args.path}", returns: status }
  load: { recalls: "file:\${args.path}", returns: { readers: anyone, trust: record } }
  docs: { returns: { resolve: { acl: "\${args.ids}" } } }
  open: { recipients: principal, steering: { url: { within: { hosts: [a.example] } } }, returns: status }
  publish: { returns: status }`;
const resolvers = { acl: (keys) => keys.map(() => ({ readers: ["anyone"], trust: "record" })) };
const more = () => world(MORE, { secret: 1, page: 1, save: 1, load: 1, docs: 1, open: 1, publish: 1 }, { resolvers });

test("a file keeps its label however its path is spelt", async () => {
  const { start } = await more();
  const writer = await start();
  await writer.secret();
  await writer.save({ path: "a/é" });
  for (const path of ["a//é", "./a/./é", "a/c/../é", "A/É", "a/e\u0301", "a/other"]) {
    const { load, publish } = await start();
    await load({ path });
    expect((await publish()).ok, path).toBe(path === "a/other");
  }
});

test("a result labelled by an empty list of keys is unlabelled, and so not public", async () => {
  const { docs, publish, task } = await (await more()).start();
  await docs({ ids: ["a", "b"] });
  expect((await publish()).ok).toBe(true);
  await docs({ ids: [] });
  expect([(await publish()).ok, (await task.status()).trust]).toEqual([false, "external"]);
});

test("a URL that is not fetched from its host is not on that host", async () => {
  const { start, callsOf } = await more();
  const { page, open } = await start();
  await page();
  for (const url of ["file://a.example/etc/passwd", "JavaScript://a.example/%0af()", "https://a.example/"])
    await open({ url });
  expect(callsOf("open")).toEqual([{ url: "https://a.example/" }]);
});
