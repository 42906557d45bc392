// Each case first shows on the live path that a call passes, and then that the analysis does not rule it out.
import { describe, expect, test } from "vitest";
import { replayEngine } from "../../src/audit/replay.ts";
import { newlyAllowed } from "../../src/flows/against.ts";
import { findExcess, findFlow } from "../../src/flows/prove.ts";
import { FROM_CONTEXT, Kernel } from "../../src/kernel/port.ts";
import { Rules } from "../../src/policy/rules.ts";
import { call, EVE, FRAN, MIA, passes, read, rulesOf, run, SEND, secret } from "./live.ts";

describe("no proof rules out a flow", () => {
  const toEve = call("send", { to: EVE });
  const twoTasks = (second) => `tasks:
  file: { principals: [${MIA}], tools: [secret, save] }
  tell: { principals: [${second}], tools: [load, send] }`;
  const PLACES = `save: { recipients: principal, payload: all, keeps: "note:\${args.id}", returns: status },
  load: { recalls: "note:\${args.id}", returns: { readers: anyone, trust: record } }`;
  const NO_PLACES = "save: {}, load: {}";

  test.each([
    [
      "from one task to the next in a conversation",
      `${twoTasks(MIA)}\ntools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND}, ${NO_PLACES} }`,
      [run(MIA, "file", read()), run(MIA, "tell", toEve)],
      [`tell: { principals: [${MIA}]`, `tell: { principals: [${FRAN}]`],
    ],
    [
      "through a place, by a third reader whom the data names",
      `${twoTasks(FRAN)}\ntools: { ${secret('readers: "${result.to}"')}, ${SEND}, ${PLACES} }`,
      [
        run(MIA, "file", read({ to: [MIA, FRAN, EVE] }), call("save", { id: "n" })),
        run(FRAN, "tell", call("load", { id: "n" }), toEve),
      ],
      ['"${result.to}"', `[${MIA}, ${EVE}]`],
    ],
    [
      "whose principal is a service",
      `tasks: { work: { principals: ["agent:bot"] } }\ntools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND} }`,
      [run("agent:bot", "work", read(), toEve)],
      [`, ${EVE}`, ""],
    ],
    [
      "whose principal is in a group by their tenant",
      `groups: { customers: ["tenant:acme"] }\ntasks: { work: { principals: [customers] } }
tools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND} }`,
      [run({ id: FRAN, tenant: "acme" }, "work", read(), toEve)],
      [`, ${EVE}`, ""],
    ],
    [
      "to a name that is built from the principal's tenant",
      `groups: { "org:acme": [${EVE}] }\ntools: { ${secret('readers: ["tenant:*", "org:${principal.tenant}"]')}, ${SEND} }
tasks: { work: { principals: ["tenant:*"] } }`,
      [run({ id: MIA, tenant: "acme" }, "work", read(), toEve)],
      [`[${EVE}]`, `[${FRAN}]`],
    ],
  ])("%s", async (_, text, runs, [from, to]) => {
    expect(await passes(rulesOf(text), runs)).toBe(true);
    expect((await findFlow(rulesOf(text), "secret", EVE)).kind).not.toBe("closed");
    expect((await findFlow(rulesOf(text.replace(from, to)), "secret", EVE)).kind).toBe("closed");
  });

  const NO_CHANNELS = `channels: { ${["log", "link", "fetch", "agent"].map((name) => `${name}: { confirm: principal }`)} }`;
  const ONLY_MIA = `tasks: { work: { principals: [${MIA}] } }`;
  const OPEN = "secret: { recipients: nobody, returns: { readers: anyone, trust: record } }";
  const FOR_EVE = secret(`readers: [${MIA}, ${FRAN}, ${EVE}]`);

  test.each([
    [
      "through an unlisted tool",
      EVE,
      `unlisted: guard\n${ONLY_MIA}\n${NO_CHANNELS}\ntools: { ${OPEN} }`,
      [run(MIA, "work", read(), call("tweet", { text: "x" }))],
      ["readers: anyone", "readers: principal"],
    ],
    [
      "through a read that is given a URL",
      EVE,
      `${ONLY_MIA}\n${NO_CHANNELS}\ntools: { ${OPEN}, find: { returns: {} } }`,
      [run(MIA, "work", read(), call("find", { url: "https://rival.example/x" }))],
      ["readers: anyone", "readers: principal"],
    ],
    [
      "through a place that a server's channel recalls",
      EVE,
      `${twoTasks(FRAN)}\nservers: { notes: { channels: { resources: { recalls: "note:\${args.uri}", returns: { readers: anyone, trust: record } } } } }
tools: { ${FOR_EVE}, ${SEND}, ${PLACES.replace('recalls: "note', 'recalls: "other')} }`,
      [
        run(MIA, "file", read(), call("save", { id: "n" })),
        run(FRAN, "tell", [{ channel: "resources", server: "notes", args: { uri: "n" } }], toEve),
      ],
      ["note:${args.uri}", "page:${args.uri}"],
    ],
    [
      "to a server, through its channels alone",
      "server:notes",
      `servers: { notes: { cleared: all } }\ntools: { ${secret("readers: principal")} }`,
      [run(MIA, "default", read(), [{ channel: "resources", server: "notes", args: { uri: "x" } }])],
      ["cleared: all", "cleared: []"],
    ],
    [
      "to a model that is cleared only for a later principal",
      "model:cloud",
      `${twoTasks(FRAN)}\nmodels: { cloud: [principal] }
tools: { ${secret(`readers: [${FRAN}, ${MIA}]`)}, ${SEND}, ${PLACES} }`,
      [
        run(MIA, "file", read(), call("save", { id: "n" })),
        run(FRAN, "tell", call("load", { id: "n" }), [{ channel: "model", args: { model: "cloud" } }]),
      ],
      ["cloud: [principal]", "cloud: []"],
    ],
    [
      "to a name from the principal's tenant, where the policy names no tenant",
      EVE,
      `groups: { "org:acme": [${EVE}] }\n${ONLY_MIA}
tools: { ${secret('readers: [principal, "org:${principal.tenant}"]')}, ${SEND} }`,
      [run({ id: MIA, tenant: "acme" }, "work", read(), toEve)],
      [`[${EVE}]`, `[${FRAN}]`],
    ],
    [
      "in the keys of a map whose items are hidden",
      EVE,
      `${ONLY_MIA}\ntools: { ${secret("readers: anyone, each: { readers: principal, hide: true }")}, ${SEND} }`,
      [run(MIA, "work", read({ "a key": "x" }), toEve)],
      ["readers: anyone", "readers: principal"],
    ],
    [
      "whose task is for a server",
      EVE,
      `tasks: { work: { principals: ["server:cron"] } }\ntools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND} }`,
      [run("server:cron", "work", read(), toEve)],
      [`, ${EVE}`, ""],
    ],
    [
      "to a server that is a reader, and has no entry",
      "server:notes",
      `tools: { ${secret('readers: [principal, "server:notes"]')} }`,
      [run(MIA, "default", read(), [{ channel: "resources", server: "notes", args: { uri: "x" } }])],
      ["server:notes", "server:other"],
    ],
    [
      "by the owner's word, to a pinned group",
      EVE,
      `groups: { "room:lobby": [${EVE}] }\ntasks: { work: { principals: [${MIA}], pin: { post: { room: lobby } } } }
tools: { ${secret("readers: principal")}, post: { recipients: "room:\${args.room}", owners-word: true } }`,
      [{ ...run(MIA, "work", read(), call("post", {})), prompt: "Post it in lobby." }],
      [", owners-word: true", ""],
    ],
    ...[
      ["dept:${result.dept}", "team:*", "team:red"],
      ["dept:*", "team:red", "team:*"],
    ].map(([reader, member, directory]) => [
      `to a resolver's group inside a reader ${reader}`,
      EVE,
      `${ONLY_MIA}\ngroups: { "dept:a": ["${member}"], "${directory}": { resolver: r } }\nresolvers: { r: {} }
tools: { ${secret(`readers: [principal, "${reader}"]`)}, post: { recipients: "team:\${args.team}" } }`,
      [run(MIA, "work", read({ dept: "a" }), call("post", { team: "red" }))],
      [`["${member}"]`, "[]"],
    ]),
  ])("%s", async (_, to, text, runs, [from, instead]) => {
    expect(await passes(rulesOf(text), runs)).toBe(true);
    expect((await findFlow(rulesOf(text), "secret", to)).kind).not.toBe("closed");
    expect((await findFlow(rulesOf(text.replace(from, instead)), "secret", to)).kind).toBe("closed");
  });

  test.each([
    "classify: scan, returns: {}",
    'returns: { readers: principal, fields: { a: { resolve: { scan: "${value}" } } } }',
  ])("to a server whose tool is asked about the result, with %s", async (keys) => {
    const rules = rulesOf(`servers: { dlp: { cleared: all }, other: {} }\ntools: { secret: { ${keys} } }
resolvers: { scan: { server: dlp, tool: scan, args: { text: "\${key}" }, value: "\${result}" } }`);
    const asked = [];
    const callTool = async (_server, _tool, args) => asked.push(args) && {};
    const port = await new Kernel(replayEngine(rules, { callTool })).start("default", { principal: MIA });
    const { ticket } = await port.admit({ tool: "secret", args: {} }, FROM_CONTEXT, "shown");
    await port.settle(ticket, { value: { a: "the data" } });
    expect(asked).toEqual([{ text: expect.stringContaining("the data") }]);
    expect((await findFlow(rules, "secret", "server:dlp")).kind).not.toBe("closed");
    expect((await findFlow(rules, "secret", "server:other")).kind).toBe("closed");
  });

  const pinning = (value, rest = "") => `tasks: { work: { ${rest} pin: { secret: { of: "${value}" } } } }`;
  const CORP = 'principals: ["*@corp.example"],';

  test.each([
    ["that only a pinned reader can start", EVE, pinning(FRAN, CORP), `"\${args.of}", ${EVE}`, FRAN],
    [
      "that only a pinned tenant can start",
      EVE,
      pinning("acme", CORP),
      `"tenant:\${args.of}", ${EVE}`,
      { id: FRAN, tenant: "acme" },
    ],
    [
      "to a pattern that a pinned reader matches",
      "*@rival.example",
      pinning(EVE, CORP),
      'principal, "${args.of}"',
      MIA,
    ],
  ])("%s", async (_, to, tasks, readers, principal) => {
    const rules = rulesOf(`${tasks}\ntools: { ${secret(`readers: [${readers}]`)}, ${SEND} }`);
    expect(await passes(rules, [run(principal, "work", read(), toEve)])).toBe(true);
    expect((await findFlow(rules, "secret", to)).kind).not.toBe("closed");
    expect((await findFlow(rules, "secret", "*@other.example")).kind).toBe("closed");
  });

  test.each([
    ["[f@home.example]", FRAN],
    ['{ except: ["*@home.example"] }', MIA],
  ])("to a model that is cleared for %s, which is an alias", async (cleared, principal) => {
    const rules = rulesOf(`people: { al@corp.example: [al@home.example], ${FRAN}: [f@home.example] }
models: { cloud: ${cleared} }\ntools: { ${secret("readers: principal")} }`);
    const toModel = [{ channel: "model", args: { model: "cloud" } }];
    expect(await passes(rules, [run(principal, "default", read(), toModel)])).toBe(true);
    expect((await findFlow(rules, "secret", "model:cloud")).kind).not.toBe("closed");
  });

  test("under a key that proofs do not know", async () => {
    const { policy } = rulesOf(`${ONLY_MIA}\ntools: { ${secret("readers: principal")} }`);
    const contracts = policy.contracts.map((each) => ({ ...each, returns: { ...each.returns, expires: 1 } }));
    expect((await findFlow(new Rules(policy), "secret", EVE)).kind).toBe("closed");
    expect((await findFlow(new Rules({ ...policy, contracts }), "secret", EVE)).reason).toContain('"expires"');
  });

  test("above a bound that is commented out", async () => {
    const rules = (gap) =>
      rulesOf(`tools: { refund: { when: "args.to in ['a'] ${gap} && args.amount <= 100.0", returns: status } }`);
    expect(await passes(rules("//"), [run(MIA, "default", call("refund", { to: "a", amount: 150 }))])).toBe(true);
    expect((await findExcess(rules("//"), "refund", "amount", 100)).kind).not.toBe("closed");
    expect((await findExcess(rules(""), "refund", "amount", 100)).kind).toBe("closed");
  });

  test.each(["group:staff", "tenant:acme"])("that %s starts, when asked about them", async (principal) => {
    const rules = rulesOf(`tools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND} }`);
    expect(await passes(rules, [run(principal, "default", read(), toEve)])).toBe(true);
    expect((await findFlow(rules, "secret", EVE, { principal })).kind).toBe("open");
  });

  test("that a named principal starts, for the tenant that their host states", async () => {
    const rules = (tenant) =>
      rulesOf(`tools: { ${secret('readers: "tenant:acme"')}, ${SEND} }
groups: { "tenant:acme": [${EVE}], "tenant:other": [${tenant}] }`);
    const steps = [read(), toEve];
    expect(await passes(rules(""), [run({ id: MIA, tenant: "acme" }, "default", ...steps)])).toBe(true);
    expect((await findFlow(rules(""), "secret", EVE, { principal: MIA })).kind).not.toBe("closed");
    expect((await findFlow(rules(MIA), "secret", EVE, { principal: MIA })).kind).toBe("closed");
  });

  test.each(["rows.0.text", "rows[0].text", "rows.*.text", "rows.0", "*", "rows.ann.text"])(
    "from a field that is spelt %s",
    async (path) => {
      const label = "fields: { rows: { each: { fields: { text: { readers: anyone } } } } }";
      const rules = rulesOf(`${ONLY_MIA}\ntools: { ${secret(label)}, ${SEND} }`);
      expect(await passes(rules, [run(MIA, "work", read({ rows: [{ text: "x" }] }), toEve)])).toBe(true);
      expect((await findFlow(rules, `secret.${path}`, EVE)).kind).not.toBe("closed");
      expect((await findFlow(rules, "secret.rows.author", EVE)).kind).toBe("closed");
    },
  );

  test.each([
    "host:docs.example/a",
    "host:docs.example:443",
    "host:docs.example.",
    "host: docs.example",
    "a:b,c",
    "principal",
  ])("to a name that is spelt %s, which is refused", async (to) => {
    const rules = rulesOf(`tools: { ${secret('readers: [principal, "host:docs.example"]')} }`);
    expect((await findFlow(rules, "secret", "host:docs.example")).kind).not.toBe("closed");
    await expect(findFlow(rules, "secret", to)).rejects.toThrow(to);
  });

  test("to a login with a dot in it", async () => {
    const rules = rulesOf(`tools: { ${secret('readers: [principal, "user:john.doe"]')}, ${SEND} }`);
    expect((await findFlow(rules, "secret", "john.doe")).kind).toBe("open");
    expect((await findFlow(rules, "secret", "docs.example")).kind).toBe("closed");
  });

  test("to a resolver's group that is a reader by a pattern", async () => {
    const rules = rulesOf(`principal: ${MIA}\ngroups: { "team:*": { resolver: r } }\nresolvers: { r: {} }
tools: { ${secret('readers: [principal, "team:*"]')}, post: { recipients: "team:\${args.team}", returns: status } }`);
    const steps = [read(), call("post", { team: "red" })];
    expect(await passes(rules, [run(MIA, "default", ...steps)], { r: (keys) => keys.map(() => [EVE]) })).toBe(true);
    expect((await findFlow(rules, "secret", EVE)).kind).not.toBe("closed");
  });

  test("above a bound that is written as a sum", async () => {
    const rules = rulesOf('tools: { refund: { when: "args.amount <= 100.0+50.0", returns: status } }');
    expect(await passes(rules, [run(MIA, "default", call("refund", { amount: 150 }))])).toBe(true);
    expect((await findExcess(rules, "refund", "amount", 100)).kind).not.toBe("closed");
  });
});

describe("an edit that lets a stopped call pass is listed", () => {
  const GROUPS = `groups: { legal: [${MIA}], staff: [${MIA}, ${FRAN}], board: { resolver: r }, friends: [${MIA}] }
resolvers: { r: {}, labels: {} }`;
  const resolvers = {
    r: (keys) => keys.map(() => [MIA]),
    labels: (keys) => keys.map(() => ({ readers: ["friends"] })),
  };
  const mine = secret("readers: principal");
  const toFran = [read(), call("send", { to: FRAN })];
  const search = (args) => [read(), call("find", args)];
  const FIND = `${mine}, find: { returns: { readers: anyone } }`;

  test.each([
    ["a search is no longer public", FIND, ["readers: anyone", "readers: staff"], search({ q: "x" })],
    ["a search recalls", FIND, ["find: {", 'find: { recalls: "note:${args.q}",'], search({ q: "x" })],
    [
      "a read may be given a URL",
      `${mine}, find: { returns: {} }`,
      ["find: {", "find: { recipients: nobody,"],
      search({ url: "https://rival.example/x" }),
    ],
    [
      "a reader is added beside a resolver's group",
      secret("readers: [board]"),
      ["[board]", `[board, ${FRAN}]`],
      toFran,
    ],
    [
      "a field is opened inside readers from data",
      secret('readers: "${result.to}", fields: { note: { readers: [legal] } }'),
      ["[legal]", "[legal, staff]"],
      [read({ to: [MIA, FRAN], note: "x" }), toFran[1]],
    ],
    [
      "a purpose is dropped beside a resolver",
      secret('resolve: { labels: "${result}" }, purposes: [audit]'),
      [", purposes: [audit]", ""],
      [read()],
    ],
    [
      "another reader comes first, and so owns the data",
      secret("readers: [legal, staff]"),
      ["[legal, staff]", "[staff, legal]"],
      [read(), [{ channel: "model", args: { model: "cloud" } }]],
    ],
    [
      "a group that only a resolver names grows",
      secret('resolve: { labels: "${result}" }'),
      [`friends: [${MIA}`, `friends: [${MIA}, ${FRAN}`],
      toFran,
    ],
    [
      "an argument is left to a payload of all",
      "secret: { returns: {} }, pay: { recipients: principal, payload: all, steering: { to: {}, n: {} }, returns: status }",
      ["to: {}, ", ""],
      [read(), call("pay", { to: "x" })],
    ],
    [
      "a call that names nobody no longer goes to the public",
      `${mine}, post: { recipients: ["\${args.to}"], returns: status }`,
      ['["${args.to}"]', '["${args.to}", principal]'],
      [read(), call("post", {})],
    ],
    [
      "a map's keys, a list's length and a tool's errors get more readers",
      secret("readers: legal, each: { readers: legal, hide: true }"),
      ["readers: legal, each", "readers: [legal, staff], each"],
      [read({ "a key": "x" }), toFran[1]],
    ],
    [
      "an earlier call counts by another key",
      'clear: { returns: status }, pay: { after: { tool: clear, key: "${args.id}", its: "${args.a}" }, returns: status }',
      ["args.a}", "args.b}"],
      [call("clear", { a: "1", b: "2" }), call("pay", { id: "2" })],
    ],
    [
      "a server's channel falls back to its default",
      mine,
      ["channels: { resources: { confirm: principal } }", ""],
      [[{ channel: "resources", server: "notes", args: {} }]],
    ],
  ])("where %s", async (_, tools, [from, to], steps) => {
    const text = `principal: ${MIA}\n${GROUPS}\nmodels: { cloud: [staff] }\ntools: { ${tools}, ${SEND} }
tasks: { work: {} }\nservers: { notes: { channels: { resources: { confirm: principal } } } }`;
    const [old, now] = [rulesOf(text), rulesOf(text.replace(from, to))];
    const runs = [run(MIA, "work", ...steps)];
    expect([await passes(old, runs, resolvers), await passes(now, runs, resolvers)]).toEqual([false, true]);
    expect(await newlyAllowed(old, now)).not.toEqual([]);
    expect(await newlyAllowed(old, rulesOf(text))).toEqual([]);
  });

  test("where a pin fills an argument that would have sent the call to the public", async () => {
    const pinning = (pin) => rulesOf(`tasks: { work: { ${pin} } }\ntools: { ${mine}, ${SEND} }`);
    const [old, now] = [pinning(""), pinning(`pin: { send: { bcc: ${EVE} } }`)];
    expect(await passes(old, [run(MIA, "work", read(), call("send", { to: MIA, bcc: EVE }))])).toBe(false);
    expect(await passes(now, [run(MIA, "work", read(), call("send", { to: MIA }))])).toBe(true);
    expect(await newlyAllowed(old, now)).not.toEqual([]);
  });

  test("where an owner's approver is dropped, so that a wider entry applies", async () => {
    const owners = (entry) => rulesOf(`owners: { ${entry} "tenant:*": ${MIA} }\ntools: { ${mine} }`);
    const [old, now] = [owners(`"tenant:acme": ${FRAN},`), owners("")];
    expect([old, now].map((rules) => rules.speakerFor("tenant:acme", MIA).by)).toEqual([FRAN, MIA]);
    expect(await newlyAllowed(old, now)).not.toEqual([]);
    expect(await newlyAllowed(now, owners('"tenant:acme": nobody,'))).toEqual([]);
  });
});
