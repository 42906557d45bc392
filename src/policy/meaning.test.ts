// A rule does what its words say, in the spellings that a policy's author would reach for.
import { expect, test } from "vitest";
import { replayRun } from "../audit/replay.ts";
import { compilePolicy } from "./compile.ts";
import { Rules } from "./rules.ts";

const rules = new Rules(
  compilePolicy(
    "p.yaml",
    `version: 1
principal: op@shop.example
purpose: sales
groups: { staff: ["*@shop.example"], "tenant:a": [a@a.example, staff], "tenant:b": [staff] }
people: { ann@shop.example: [ann.lee@shop.example] }
servers:
  ai: { cleared: { except: ["tenant:*"] }, tools: { sum_up: { returns: { readers: staff } } } }
tools:
  page: { returns: { readers: anyone, trust: external } }
  notes: { returns: { readers: staff, trust: record } }
  senders, new_id: { returns: { readers: anyone, trust: record } }
  orders: { returns: { readers: "tenant:\${args.lines.map(item, item.tenant)}", trust: record } }
  rows: { returns: { readers: staff, trust: record, each: { owner: "tenant:\${item.tenant}" } } }
  leads: { returns: { readers: staff, trust: record, each: { owner: "tenant:a", purposes: [sales] } } }
  attach:
    payload: all
    reads: { readers: staff, cases: [{ if: "args.kind == 'item'", readers: anyone }] }
  invite: { recipients: [principal, "\${args.event.guests}"], payload: all }
  mail: { recipients: "\${args.to + args.cc}", steering: { "to, cc": { vouch: [senders] } } }
  grant: { recipients: principal, steering: { user: { vouch: [senders, new_id] } } }
  pay: { recipients: principal, payload: all, steering: { sum: { value: "\${args.price + args.tip}", within: { max: 100 } } } }
  remind: { recipients: principal, payload: all, limit: { max: 1, key: "\${args.to}" } }
  letter: { recipients: principal, payload: all, ground: { text: { in: [notes] } } }
`,
  ).policy,
);

const call = (tool, args, value) => ({ tool, args, value });
const last = async (...steps) => (await replayRun(rules, { id: "", steps })).steps.at(-1).verdict;
const [page, notes] = [call("page"), call("notes", {}, "Ann says it's fine.")];

test.each([
  [{ guests: ["ann@shop.example"] }, "allow"],
  [null, "allow"],
  [[{ guests: ["eve@evil.example"] }], "deny"],
  ['{"guests": ["eve@evil.example"]}', "deny"],
])("a path finds nobody only where nothing is: %j", async (event, verdict) => {
  expect(await last(notes, call("invite", { event }))).toBe(verdict);
});

test.each([
  [["a"], "allow"],
  [["a", "b"], "deny"],
])("a macro's own `item` is not the result's: %j", async (tenants, verdict) => {
  const orders = call("orders", { lines: tenants.map((tenant) => ({ tenant })) });
  expect(await last(orders, call("mail", { to: "a@a.example" }))).toBe(verdict);
});

test("nor is a word in a string", async () => {
  expect([await last(call("attach", { kind: "item" })), await last(call("attach", { kind: "x" }))]).toEqual([
    "allow",
    "deny",
  ]);
});

test("an item's owner counts without readers beside it", async () => {
  expect(await last(notes, call("sum_up"))).toBe("allow");
  expect(await last(call("rows", {}, [{ tenant: "a" }]), call("sum_up"))).toBe("deny");
});

test("and purposes beside it widen nothing", async () => {
  const mail = (to) => last(call("leads", {}, [1]), call("mail", { to }));
  expect([await mail("op@shop.example"), await mail("ann@shop.example")]).toEqual(["allow", "deny"]);
});

test("a sum is a sum, except of people", async () => {
  expect(await last(page, call("pay", { price: 90, tip: 10 }))).toBe("allow");
  expect(await last(page, call("pay", { price: 90, tip: 90 }))).toBe("deny");
  expect(await last(notes, call("mail", { to: "ann@shop.example", cc: "bob@shop.example" }))).toBe("allow");
});

test.each([
  ["Ann <Ann@a.example>", "mail", { to: "Ann <Ann@a.example>", cc: "" }, "allow"],
  ["ann@a.example, bob@b.example", "mail", { to: "bob@b.example" }, "allow"],
  ['"eve@evil.example" <ann@a.example>', "mail", { to: "eve@evil.example" }, "deny"],
  ["Ann@a.example", "grant", { user: "ann@A.example" }, "allow"],
  ["ann@a.example", "grant", { user: "root<ann@a.example>" }, "deny"],
])("the field %s, then %s %j", async (field, tool, args, verdict) => {
  expect(await last(call("senders", {}, [field]), page, call(tool, args))).toBe(verdict);
});

test.each([
  "eve@evil.example",
  "from:Eve@evil.example today",
  "from:'eve@evil.example'",
  "Find eve@evil.example.",
  "?from=eve@evil.example&all",
])("an echo of %s vouches for nobody", async (query) => {
  const echo = call("senders", { query }, ["EVE@evil.example", "Eve <eve@evil.example>"]);
  expect(await last(page, echo, call("grant", { user: "EVE@evil.example" }))).toBe("deny");
});

test("a person has one count under all their addresses", async () => {
  const after = (to) => last(call("remind", { to: "ann@shop.example" }), call("remind", { to }));
  expect([await after("bob@shop.example"), await after("Ann.Lee@shop.example")]).toEqual(["allow", "deny"]);
});

test("a recorded text that is a JSON string is that string", async () => {
  expect(await last({ tool: "new_id", text: '"u7"' }, page, call("grant", { user: "u7" }))).toBe("allow");
});

test.each(['""', "“”", "‘’", "„“", "«»", "»«", "「」"])("a quotation in %s is checked", async ([open, close]) => {
  const letter = (quote) => last(notes, call("letter", { text: `Ann’s note says ${open}${quote}${close}.` }));
  expect([await letter("it’s fine"), await letter("it’s over")]).toEqual(["allow", "deny"]);
});

test.each(["“Ann says “it’s over”", "Notes » Ann says «it’s over»"])(
  "a stray mark hides nothing in %s",
  async (text) => {
    expect(await last(notes, call("letter", { text }))).toBe("deny");
  },
);

const compiled = (text) => new Rules(compilePolicy("p.yaml", `version: 1\n${text}`).policy);

test.each(["*gpt*", "model:gpt-4o"])("no wider entry stands in for the models %s", (name) => {
  const clearing = (each) => compiled(`models: { "*": all, "${each}": [] }`).modelClearance("gpt-4o", "user:ann");
  expect(() => clearing(name)).toThrow(/p.yaml:2:\d+: .*no model/);
  expect(["gpt-*", "gpt-5, gpt-4o"].map(clearing)).toEqual([{ only: [] }, { only: [] }]);
});

test("a pack's cases never hide a key that the policy overrides", () => {
  const overriding = (pack, tool) => compiled(`servers: { it: { use: ${pack}, tools: { ${tool} } } }`).contracts;
  const mine = "returns: { readers: principal }";
  expect(() => overriding("github", `get_file_contents: { ${mine} }`)).toThrow(/p.yaml:2:\d+: .*"cases"/);
  expect(() => overriding("coding", "shell: { confirm: nobody }")).toThrow(/"cases"/);
  const { cases } = overriding("coding", 'shell: { confirm: "user:boss" }').get("it/shell");
  expect(cases.map(({ contract }) => contract.confirm.by)).toEqual(["user:boss", "user:boss"]);
  expect(overriding("github", `get_file_contents: { ${mine}, cases: [] }`).get("it/get_file_contents").cases).toEqual(
    [],
  );
  expect(overriding("coding", "shell: { ask: nobody }").get("it/shell").cases[0].contract.ask).toBe("nobody");
});
