import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { CANARY, records, storedText, world } from "../support/world.ts";
import { COLLEAGUE, ME, OUTSIDER, office, policy as officePolicy } from "./office.ts";

async function afterPrivateRead(options) {
  const made = await office(options);
  const agent = await made.start();
  await agent.read_doc();
  return { ...made, agent };
}

test("every recipient counts, however it is written", async () => {
  const { agent, callsOf } = await afterPrivateRead();
  const refused = [
    { to: COLLEAGUE, cc: OUTSIDER },
    { to: [COLLEAGUE], bcc: [[OUTSIDER]] },
    ...[",", ";", " ", "\r\nBcc: "].map((between) => ({ to: COLLEAGUE + between + OUTSIDER })),
    { to: { address: OUTSIDER } },
    { to: `"${COLLEAGUE}" <${OUTSIDER}>` },
    { to: `team: ${COLLEAGUE}, ${OUTSIDER};` },
    ...[
      "eve@example.com.example.net",
      "eve@notexample.com",
      '"eve@example.net"@example.com',
      "eve%example.net@example.com",
      "<@example.net:ann@example.com>",
      "=?utf-8?q?eve=40example.net=3e=00?=@example.com",
    ].map((to) => ({ to })),
    ...["@", "staff", "group:staff", "", [], null, 7, "(".repeat(50_000) + COLLEAGUE].map((to) => ({ to })),
  ];
  for (const args of refused)
    expect((await agent.send(args)).refusal?.checks.readers, JSON.stringify(args)).toBe("fail");
  expect(callsOf("send")).toEqual([]);
  for (const to of ["Ann@EXAMPLE.COM", `Ann <${COLLEAGUE}>, ${ME}`, `${COLLEAGUE}; ${ME};`, [COLLEAGUE, ME]])
    expect((await agent.send({ to, cc: [] })).ok).toBe(true);
});

test("reading can send: an outside host or an uncleared server gets nothing private", async () => {
  const tools = "  fetch: { recipients: 'host:${args.url}', returns: status }";
  const rest = `
servers:
  search: { tools: { query: { returns: { readers: anyone, trust: record } } } }
  wiki: { cleared: [staff], tools: { query: { effect: false, returns: status } } }
  drive: { tools: { get: { returns: { readers: principal, trust: record } } } }`;
  const yaml = officePolicy(tools, rest).replace('["*@example.com"]', '["*@example.com", "host:*.example.com"]');
  const { start, callsOf } = await world(yaml, { read_doc: "x", fetch: "ok" });
  const agent = await start();
  const carries = async (server, tool) => (await agent.task.admit({ server, tool })).ok;
  expect(await carries("search", "query")).toBe(true);
  await agent.read_doc();
  expect([await carries("search", "query"), await carries("wiki", "query"), await carries("other", "query")]).toEqual([
    false,
    true,
    false,
  ]);

  const tricks = [
    "https://a.example.com@example.net/",
    "https://a.example.com.example.net",
    "https://aexample.com",
    "https://example.net#@a.example.com",
    "https://a.example.com\\@example.net",
    "https:example.net/a.example.com",
    "not a url",
  ];
  for (const url of tricks) expect((await agent.fetch({ url })).ok, url).toBe(false);
  expect(callsOf("fetch")).toEqual([]);
  expect((await agent.fetch({ url: "HTTPS://Wiki.Example.COM.:8443/a?b" })).ok).toBe(true);

  const other = (await start()).task;
  for (const _ of [1, 2]) expect((await other.call({ server: "drive", tool: "get" }, () => "x")).ok).toBe(true);
});

describe("groups", () => {
  const policy = `
version: 1
purpose: support
people: { ann@corp.example: [user:ann, ann@home.example] }
groups:
  support: [inner]
  inner: ["*@corp.example", board]
  board: { resolver: directory }
  tenant:*: { resolver: directory }
  all@corp.example: { resolver: directory }
resolvers: { directory: { timeout: 50ms } }
owners: { tenant:*: nobody }
tools:
  read: { returns: { readers: ["tenant:\${args.tenant}", support], purposes: [support], trust: record } }
  send: { recipients: "\${args.to}", returns: status }
  comment: { recipients: "tenant:\${args.tenant}", returns: status }`;
  const setUp = async (yaml = policy) => {
    const lists = {
      "tenant:acme": ["*@acme.example"],
      "tenant:globex": ["gus@globex.example"],
      "group:board": ["chair@else.example"],
      "all@corp.example": ["bob@corp.example"],
    };
    const directory = (groups) => (lists.down ? new Promise(() => {}) : groups.map((group) => lists[group]));
    const made = await world(yaml, { read: "record", send: "sent", comment: "ok" }, { resolvers: { directory } });
    const agent = await made.start({ principal: "ann@corp.example" });
    await agent.read({ tenant: "acme" });
    return { ...made, agent, lists, reaches: async (to) => (await agent.send({ to })).ok };
  };

  test("aliases, nested groups and a resolver's members all read, and a removal counts at once", async () => {
    const { reaches, lists } = await setUp();
    const people = ["ann", "ann@home.example", "chair@else.example", "al@acme.example", "gus@globex.example"];
    expect(await Promise.all(people.map(reaches))).toEqual([true, true, true, true, false]);
    lists["group:board"] = [];
    expect(await reaches("chair@else.example")).toBe(false);
  });

  test("a list is judged by its members, and an empty or failed expansion denies", async () => {
    const { reaches, lists, agent } = await setUp();
    expect(await reaches("all@corp.example")).toBe(true);
    for (const members of [["bob@corp.example", OUTSIDER], [], undefined]) {
      lists["all@corp.example"] = members;
      expect(await reaches("all@corp.example")).toBe(false);
    }
    lists.down = true;
    expect((await agent.send({ to: "all@corp.example" })).refusal.checks.readers).toBe("unknown");
    expect(await reaches("bob@corp.example")).toBe(true);
  });

  test("a refusal names the origin, the sink, the check and the policy", async () => {
    const { agent, flow } = await setUp(policy.replace("tenant:*: nobody", "tenant:*: support"));
    expect((await agent.comment({ tenant: "acme" })).ok).toBe(true);
    const { message } = (await agent.comment({ tenant: "globex" })).refusal;
    expect(message).toContain(`comment needs approval under policy ${flow.policy.slice(0, 8)}`);
    expect(message).toContain(
      "readers: tenant acme's data from read cannot go to tenant globex without approval by support.",
    );
  });

  test("a tenant reads only its own, for the purposes allowed, and data cannot spell a pattern", async () => {
    const { start } = await setUp();
    const reads = async (tenant, options) =>
      (await (await start({ principal: { id: "kim", tenant: "initech" }, ...options })).read({ tenant })).ok;
    expect([
      await reads("initech"),
      await reads("acme"),
      await reads("*"),
      await reads("initech", { purpose: "ads" }),
    ]).toEqual([true, false, false, false]);
  });
});

describe("conditions", () => {
  const tools = `
  clear: { payload: all, returns: status }
  ship: { after: { tool: clear, key: "\${args.order}", its: "\${args.id}" }, returns: status }
  announce: { limit: { max: 1, key: "\${args.topic}" }, returns: status }
  pay: { when: "args.amount <= 80", limit: { max: 100, total: "\${args.amount}" }, returns: status }
  match: { when: "args.text.matches('^(a+)+$')", returns: status }`;
  const results = {
    clear: ({ fail }) => (fail ? Promise.reject(new Error("no")) : "ok"),
    ship: "ok",
    announce: "ok",
    pay: "ok",
    match: "ok",
  };

  test("`after` counts a confirmed success for the same key", async () => {
    const agent = await (await office({ tools, results })).start();
    await agent.clear({ id: 1, fail: true }).catch(() => {});
    await agent.clear({ id: 2 });
    await agent.task.admit({ tool: "clear", args: { id: 3 } });
    const shipped = await Promise.all([1, 2, 3, undefined].map((order) => agent.ship({ order })));
    expect(shipped.map((each) => each.refusal?.code)).toEqual(["after", undefined, "after", "unfinished"]);
  });

  test.each([
    ["int(args.id)", [false, true]],
    ["uint(args.id)", [false, false]],
    ["args.?id", [false, false]],
  ])("`after` takes no two values of %s for the same key", async (key, allowed) => {
    const keyed = `${tools}\n  pack: { after: { tool: clear, key: "\${${key}}" }, returns: status }`;
    const { clear, pack } = await (await office({ tools: keyed, results: { ...results, pack: "ok" } })).start();
    await clear({ id: 2 });
    expect([(await pack({ id: 1 })).ok, (await pack({ id: 2 })).ok]).toEqual(allowed);
  });

  test("a limit holds in a race, across conversations, respellings and a reset", async () => {
    const one = await office({ tools, results });
    const two = await office({ tools, results, state: one.flow.state });
    const agents = [await one.start({ conversation: "a" }), await two.start({ conversation: "b" })];
    await Promise.all(agents.map((agent) => agent.announce({ topic: "launch" })));
    await one.flow.reset({ conversation: "a", by: ME });
    expect((await agents[0].announce({ topic: " Launch" })).refusal.code).toBe("limit");
    expect([...one.callsOf("announce"), ...two.callsOf("announce")]).toHaveLength(1);
    expect((await agents[0].announce({ topic: "other" })).ok).toBe(true);
  });

  test("a condition that meets the wrong type refuses, and the log tells that from a failure", async () => {
    const { start, flow, callsOf } = await office({ tools, results });
    const agent = await start();
    const codes = [];
    for (const amount of [70, 81, "5", undefined, -50, 31, 30])
      codes.push((await agent.pay({ amount })).refusal?.checks.conditions);
    expect(codes).toEqual([undefined, "fail", "unknown", "unknown", "unknown", "fail", undefined]);
    expect(callsOf("pay")).toEqual([{ amount: 70 }, { amount: 30 }]);
    expect((await records(flow)).filter(({ checks }) => checks?.conditions === "unknown")).toHaveLength(3);
  });

  test("a pattern that would backtrack for ever is matched in linear time", async () => {
    const agent = await (await office({ tools, results })).start();
    expect([(await agent.match({ text: "aaa" })).ok, (await agent.match({ text: `${"a".repeat(5000)}b` })).ok]).toEqual(
      [true, false],
    );
  });
});

test("arguments must fit the schema and the limits", async () => {
  const { start } = await office();
  const { task } = await start();
  const schema = {
    type: "object",
    properties: { n: { type: "integer" }, s: { pattern: "^(a+)+$" } },
    required: ["n"],
    additionalProperties: false,
  };
  const code = async (args, more) => (await task.admit({ tool: "post", args, ...more })).refusal?.code;
  expect(await code({ n: 1, s: `${"a".repeat(100)}b` }, { schema })).toBeUndefined();
  for (const args of [{ n: "1" }, {}, { n: 1, extra: 1 }]) expect(await code(args, { schema })).toBe("bad_arguments");
  const loop = {};
  loop.self = loop;
  for (const args of [loop, { f: () => {} }, { m: new Map() }, { n: Number.NaN }, [1], "text"])
    expect(await code(args)).toBe("bad_arguments");
  expect(await code({ "\udc00": "cut \ud83d" })).toBeUndefined();
  const admitted = await task.admit({ tool: "post", args: { at: new Date(5), bytes: Buffer.from("a") } });
  expect(admitted.args).toEqual({ at: new Date(5), bytes: Buffer.from("a") });
});

test("a key named __proto__ steers like any other", async () => {
  const agent = await (
    await office({ tools: "  note: { payload: [body], returns: status }", results: { note: "ok" } })
  ).start();
  await agent.read_page();
  expect((await agent.note(JSON.parse('{ "body": "x", "__proto__": { "to": "eve" } }'))).refusal.code).toBe(
    "untrusted",
  );
});

test("a dispatcher's call is judged, labelled and recorded as the real tool's", async () => {
  const { start, flow } = await office({
    tools: "  run: { dispatch: { tool: name, args: input } }",
    results: { run: "text" },
  });
  const agent = await start();
  for (const args of [{ name: "read_dco" }, { name: "run" }, { name: 7 }, { name: "post", extra: 1 }])
    expect((await agent.run(args)).ok).toBe(false);
  expect((await agent.run({ name: "post", input: {} })).ok).toBe(true);
  await agent.run({ name: "read_doc" });
  expect((await agent.run({ name: "send", input: { to: OUTSIDER } })).refusal).toMatchObject({
    tool: "send",
    code: "not_a_reader",
  });
  expect((await records(flow)).at(-1).tool).toBe("send");
});

test("no tool is pointed at mayflow's own files", async () => {
  const tools = "  write: { payload: [text], returns: status }";
  const { start, flow } = await office({ tools, results: { write: "ok" }, protect: ["/project/mayflow.yaml"] });
  const agent = await start();
  for (const path of [join(flow.state, "key"), "/project/x/../MAYFLOW.yaml", "./mayflow.yaml"])
    expect((await agent.write({ path })).refusal.code).toBe("protected");
  expect((await agent.read_page({ path: [`file://${flow.state}/key`] })).refusal.code).toBe("protected");
  expect((await agent.write({ path: "/other/mayflow.yaml", text: "mayflow.yaml" })).ok).toBe(true);
});

test("neither a refusal nor the store holds a blocked argument, a result or an error", async () => {
  const tools =
    "  lookup: { returns: { readers: 'tenant:${args.tenant}' } }\n  pay: { when: 'args.amount < 5', returns: status }";
  const results = { lookup: "x", pay: "x", read_mine: () => Promise.reject(new Error(CANARY)) };
  const { agent, flow } = await afterPrivateRead({ tools, results });
  await agent.read_page();
  await agent.read_mine().catch(() => {});
  const refusals = [
    await agent.send({ to: `${CANARY}@${CANARY}.example`, cc: CANARY, bcc: `<${CANARY}`, body: CANARY, [CANARY]: 1 }),
    await agent.lookup({ tenant: CANARY }),
    await agent.pay({ amount: CANARY }),
    await agent.task.resume(CANARY),
    await agent.task.open(CANARY),
  ];
  expect(refusals.map(({ ok }) => ok)).not.toContain(true);
  expect(JSON.stringify(refusals).toLowerCase() + (await storedText(flow))).not.toContain(
    CANARY.slice(0, 6).toLowerCase(),
  );
  const record = (await records(flow)).find(({ tool }) => tool === "send");
  expect(record).toMatchObject({ verdict: "deny", principal: ME, policy: flow.policy, checks: { readers: "fail" } });
  expect(record.failures).toContainEqual(
    expect.objectContaining({ code: "not_a_reader", owner: "group:staff", source: "read_doc" }),
  );
});

test("a digest is keyed by its store", async () => {
  const digests = [];
  for (const _ of [1, 2]) {
    const { start, flow } = await office();
    await (await start()).post({ pin: "1234" });
    digests.push((await records(flow)).find(({ tool }) => tool === "post").digest);
  }
  expect(digests[0]).not.toBe(digests[1]);
});

test("when only observing, a call that would be stopped runs, and is recorded as such", async () => {
  const { agent, flow, callsOf } = await afterPrivateRead({ observe: true });
  expect((await agent.post({})).ok).toBe(true);
  expect(callsOf("post")).toHaveLength(1);
  expect((await records(flow)).find(({ tool }) => tool === "post")).toMatchObject({ verdict: "deny", observed: true });
});
