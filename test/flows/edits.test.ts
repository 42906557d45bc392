// Each case first shows on the live path that an edit lets a stopped call pass, and then that the edit is listed.
import { expect, test } from "vitest";
import { callOf } from "../../src/conversation/threads/tools.ts";
import { newlyAllowed } from "../../src/flows/against.ts";
import { applies } from "../../src/kernel/grants/releases.ts";
import { call, EVE, FRAN, MIA, passes, read, rulesOf, run, SEND, secret } from "./live.ts";

const MINE = secret("readers: principal");
const SHARED = secret(`readers: [principal, ${FRAN}]`);
const UNTRUSTED = "secret: { returns: { readers: anyone, trust: external }, recipients: nobody }";
const NOTES = "servers: { notes: { channels: { resources: { confirm: principal } } } }";

test.each([
  [
    "a new preview selects a looser case",
    `tools: { ${secret('readers: [principal, "host:docs.example"]')}, post: { previews: [title], payload: all, returns: status,
      cases: [{ if: "size(links) > 0", recipients: principal }] } }`,
    ["[title]", "[title, body]"],
    [read(), call("post", { body: "https://docs.example/a" })],
  ],
  [
    "a removed alias gets a count of its own",
    `people: { ${FRAN}: [f@corp.example] }
tools: { gift: { recipients: principal, limit: { max: 1, key: "\${args.to}" }, returns: status } }`,
    [`people: { ${FRAN}: [f@corp.example] }`, ""],
    [call("gift", { to: FRAN }), call("gift", { to: "f@corp.example" })],
  ],
  [
    "a removed group falls to a resolver",
    `groups: { "team:red": [${MIA}], "team:*": { resolver: r } }\nresolvers: { r: {} }
tools: { ${secret('readers: [principal, "team:red"]')}, ${SEND} }`,
    [`"team:red": [${MIA}], `, ""],
    [read(), call("send", { to: EVE })],
  ],
  [
    "someone who leaves one of two tenants acts for the other",
    `groups: { "tenant:a": [${MIA}], "tenant:b": [${FRAN}, ${MIA}] }
tools: { wipe: { when: "has(principal.tenant) && principal.tenant == 'a'", returns: status } }`,
    [`${FRAN}, ${MIA}`, FRAN],
    [call("wipe", {})],
  ],
  [
    "a public read loses its recipient, and is called with no arguments",
    `tools: { ${MINE}, ping: { effect: false, recipients: ${EVE}, returns: { readers: anyone } } }`,
    [`recipients: ${EVE}, `, ""],
    [read(), call("ping", {})],
  ],
  [
    "a new recipient accounts for an argument, but takes only some of it",
    `tools: { ${SHARED}, send: { recipients: ["\${args.to}"], returns: status } }`,
    ['to}"]', `to}", "\${args.cc.filter(a, a.endsWith('@corp.example'))}"]`],
    [read(), call("send", { to: FRAN, cc: [EVE] })],
  ],
  [
    "a new recipient makes an argument count as its mailbox alone",
    `tools: { ${UNTRUSTED}, send: { recipients: [principal], steering: { to: { within: [${FRAN}] } }, returns: status } }`,
    ["[principal]", '[principal, "${args.to}"]'],
    [read(), call("send", { to: `Any words <${FRAN}>` })],
  ],
  [
    "a steering rule turns from its argument to a derived value",
    `tools: { ${UNTRUSTED}, pay: { recipients: principal, steering: { to: { within: [a] } }, returns: status } }`,
    ["within: [a]", 'within: [a], value: "${args.to.substring(0, 1)}"'],
    [read(), call("pay", { to: "attacker" })],
  ],
  [
    "a removed tool's name falls to a server's tool",
    "tools: { wipe: { confirm: principal } }\nservers: { disk: { tools: { wipe: {} } } }",
    ["tools: { wipe: { confirm: principal } }", ""],
    [call("wipe", {})],
  ],
  [
    "a removed server's channel falls to the default",
    `${NOTES}\ntools: { ${MINE} }`,
    [NOTES, ""],
    [[{ channel: "resources", server: "notes", args: {} }]],
  ],
  [
    "a result is hidden, and so no longer labels the conversation",
    `tools: { ${MINE}, ${SEND} }`,
    ["readers: principal", "readers: principal, hide: true"],
    [read(), call("send", { to: EVE })],
  ],
  [
    "a recipient accounts for an argument that sent the call to the public",
    `tools: { ${SHARED}, send: { recipients: ["\${args.to}"], returns: status } }`,
    ['to}"]', 'to}", "${args.cc}"]'],
    [read(), call("send", { to: FRAN, cc: FRAN })],
  ],
  [
    "a read becomes an effect, which may name no place",
    'tools: { load: { effect: false, recalls: "note:${args.id}", returns: {} } }',
    ["effect: false", "effect: true"],
    [call("load", { id: [] })],
  ],
  [
    "a schema declares an argument in a second letter case",
    "tools: { pay: { max: { n: 1 }, returns: status } }",
    ["max:", "schema: { properties: { n: {}, N: {} } }, max:"],
    [call("pay", { n: 1, N: 99 })],
  ],
  [
    "a condition reads a pinned argument in a second letter case",
    "tasks: { default: { pin: { pay: { to: a } } } }\ntools: { pay: { returns: status } }",
    ["returns:", "when: has(args.To), returns:"],
    [call("pay", { To: "b" })],
  ],
  [
    "a payload of all becomes a list, which declares a second letter case",
    "tools: { pay: { max: { n: 1 }, payload: all, returns: status } }",
    ["payload: all", "payload: [N]"],
    [call("pay", { n: 1, N: 99 })],
  ],
  [
    "a line break is lost, so that a comment swallows a part of a limit",
    'tools: { pay: { limit: { max: 5, total: "${args.n * 1.0 // and\\n + args.tip}" }, returns: status } }',
    ["\\n", ""],
    [call("pay", { n: 1, tip: 99 })],
  ],
  [
    "a setting goes from one infinity to the other",
    'servers: { bank: { with: { most: -.inf }, tools: { pay: { when: "args.n < config.most", returns: status } } } }',
    ["-.inf", ".inf"],
    [call("pay", { n: 1 })],
  ],
  [
    "a steering rule names a capped argument in a second letter case",
    "tools: { pay: { max: { n: 1 }, returns: status } }",
    ["max:", "steering: { N: {} }, max:"],
    [call("pay", { n: 1, N: 99 })],
  ],
  [
    "a condition reads a steering argument in a second letter case",
    `tools: { ${MINE}, pay: { recipients: principal, steering: { to: { trust: task } }, returns: status } }`,
    ["steering:", "when: has(args.To), steering:"],
    [read(), call("pay", { To: "b" })],
  ],
  [
    "a tool keeps a place, of which a resolver asks whether it was kept",
    `resolvers: { kept: {} }
tools: { visit: { returns: status }, pay: { lookup: { seen: { kept: "page:a" } }, when: lookup.seen, returns: status } }`,
    ["visit: {", 'visit: { keeps: "page:a",'],
    [call("visit", {}), call("pay", {})],
  ],
  [
    "a removed server takes a resolver's settings with it",
    `servers: { crm: { with: { barred: [a] } } }\nresolvers: { barred: { server: crm } }
tools: { pay: { lookup: { barred: { barred: "\${args.to}" } }, when: "!lookup.barred", returns: status } }`,
    ["crm: { with: { barred: [a] } }", ""],
    [call("pay", { to: "a" })],
  ],
  [
    "a label loses an empty list of fields, under which a text had the strictest case's label",
    `tools: { ${secret("readers: anyone, fields: {}, cases: [{ if: \"result == 'y'\", readers: principal }]")}, ${SEND} }`,
    ["fields: {}, ", ""],
    [read(), call("send", { to: EVE })],
  ],
])("an edit is listed where %s", async (_, text, [from, to], steps) => {
  const [old, now] = [rulesOf(text), rulesOf(text.replace(from, to))];
  const runs = [run(MIA, "default", ...steps)];
  const resolvers = {
    r: (keys) => keys.map(() => [EVE]),
    kept: (keys, { isKept }) => isKept(keys),
    barred: (keys, { config }) => keys.map((key) => config.barred?.includes(key) ?? false),
  };
  expect([await passes(old, runs, resolvers), await passes(now, runs, resolvers)]).toEqual([false, true]);
  expect(await newlyAllowed(old, now)).not.toEqual([]);
  expect(await newlyAllowed(old, rulesOf(text))).toEqual([]);
});

test("an edit is listed where a task's trust falls, so that its prompt is for its audience", async () => {
  const [old, now] = ["task", "record"].map((trust) =>
    rulesOf(`tasks: { work: { trust: ${trust}, audience: anyone } }`),
  );
  const runs = [{ ...run(MIA, "work", [{ channel: "log", args: { message: "Go on." } }]), prompt: "Go on." }];
  expect([await passes(old, runs), await passes(now, runs)]).toEqual([false, true]);
  expect(await newlyAllowed(old, now)).not.toEqual([]);
});

test("an edit is listed where a task's prompt is no longer believed, so that an older one stays the latest", async () => {
  const [old, now] = ["verified", "untrusted"].map((trust) =>
    rulesOf(`tasks: { work: {}, chat: { trust: ${trust} } }
tools: { ${MINE}, send: { recipients: "\${args.to}", payload: all, owners-word: true, returns: status } }`),
  );
  const runs = [
    { ...run(MIA, "work"), prompt: `Send it to ${EVE}.` },
    { ...run(MIA, "chat"), prompt: "Never mind." },
  ];
  const send = run(MIA, "work", read(), call("send", { to: EVE }));
  expect([await passes(old, [...runs, send]), await passes(now, [...runs, send])]).toEqual([false, true]);
  expect(await newlyAllowed(old, now)).not.toEqual([]);
});

test("an edit is listed where a release gets a review, and so applies to what a model made", async () => {
  const [old, now] = ["", "review: principal,"].map((review) =>
    rulesOf(`releases: { out: { ${review} ask: principal, endorse: record, disclose: true } }`),
  );
  const appliesUnder = (rules) => applies(rules.policy.releases[0], { isAsSourceGaveIt: false }, { rules });
  expect([old, now].map(appliesUnder)).toEqual([false, true]);
  expect(await newlyAllowed(old, now)).not.toEqual([]);
});

test("an edit is listed where a client's name for a server's tool loses its own contract", async () => {
  const [old, now] = ["mcp__disk__wipe: { confirm: principal }", ""].map((tool) =>
    rulesOf(`tools: { ${tool} }\nservers: { disk: { tools: { wipe: {} } } }`),
  );
  const passesUnder = (rules) =>
    passes(rules, [run(MIA, "default", [callOf(rules, { tool: "mcp__disk__wipe", args: {} })])]);
  expect([await passesUnder(old), await passesUnder(now)]).toEqual([false, true]);
  expect(await newlyAllowed(old, now)).not.toEqual([]);
});

test("an edit is listed where owners change places, so that another of two patterns comes first", async () => {
  const entries = ['"*@*.corp.example": nobody', `"*@x.corp.example": ${MIA}`];
  const [old, now] = [entries, entries.toReversed()].map((each) => rulesOf(`owners: { ${each} }\ntools: { ${MINE} }`));
  expect([old.speakerFor("al@x.corp.example", MIA), now.speakerFor("al@x.corp.example", MIA).by]).toEqual([
    "nobody",
    MIA,
  ]);
  expect(await newlyAllowed(old, now)).not.toEqual([]);
});

test("an edit is listed where a group that no rule names grows, since a stored label may still name it", async () => {
  const [old, now] = [MIA, `${MIA}, ${EVE}`].map((members) => rulesOf(`groups: { former: [${members}] }`));
  expect(await newlyAllowed(old, now)).toEqual([`${EVE} now counts as former.`]);
});

test.each([
  ["a member leaves a group", `, ${FRAN}]`, "]"],
  ["a tool is removed", "wipe: {}, ", ""],
  ["a server is removed", "servers: { notes: {} }", ""],
  ["a tool must be confirmed", "wipe: {}", "wipe: { confirm: principal }"],
  ["a tool must come after another", "wipe: {}", "wipe: { after: secret }"],
  ["an argument needs more trust", "wipe: {}", "wipe: { steering: { id: { trust: task } } }"],
  ["a condition is added", "wipe: {}", "wipe: { when: args.sure }"],
  ["data is sealed", "readers: staff", "readers: staff, sealed: true"],
  ["an opt-in is removed", "vouch: [secret]", ""],
])("nothing is listed where %s", async (_, from, to) => {
  const text = `groups: { staff: [${MIA}, ${FRAN}] }\nservers: { notes: {} }
tools: { wipe: {}, ${secret("readers: staff")}, pay: { steering: { to: { vouch: [secret] } } } }`;
  expect(text).toContain(from);
  expect(await newlyAllowed(rulesOf(text), rulesOf(text.replace(from, to)))).toEqual([]);
});
