// For each kind of refusal: which steps are offered, and that taking each one really gets the call through.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { CANARY, scratch, world } from "../support/world.ts";
import { follow } from "./follow.ts";

const POLICY = `
version: 1
principal: mia@corp.example
purpose: support
groups:
  staff: ["*@corp.example"]
  finance: [fran@corp.example, fred@corp.example]
  tenant:acme: ["*@acme.example"]
task: all
tasks:
  all: { pin: { note: { folder: inbox } } }
  narrow: { tools: [page] }
servers:
  crm: { tools: { lookup: { returns: { readers: staff, trust: record } } } }
tools:
  page: { returns: { readers: anyone, trust: external } }
  prices: { returns: { readers: staff, trust: record } }
  diary: { returns: { trust: record } }
  sealed: { returns: { sealed: true, trust: record } }
  ledger: { returns: { readers: staff, purposes: [accounting], trust: record } }
  salaries: { returns: { readers: finance, trust: record } }
  incident: { returns: { readers: staff, trust: record, hide: true } }
  mail:
    recipients: [principal, "\${args.to}", "\${args.cc}"]
    payload: [body]
    owners-word: true
    steering: { "to, cc": { vouch: [prompt] }, files: { within: [] } }
    returns: status
  post:
    recipients: staff
    payload: [text]
    previews: [text]
    steering:
      channel: { within: [general] }
      links: { value: "\${links}", within: { hosts: [wiki.corp.example] } }
    returns: status
  note: { recipients: principal, payload: [text], returns: status }
  sign: { returns: status }
  ship: { after: sign, returns: status }
  once: { limit: { max: 1 }, returns: status }
  short: { when: "size(args.text) < 5", returns: status }
  typed: { schema: { type: object, required: [n] }, returns: status }
  quote: { payload: [text], ground: { text: { in: [prompt] } }, returns: status }
  deploy: { recipients: staff, ask: principal, returns: status }
  wipe: { effect: irreversible, ask: nobody, returns: status }
  pay: { recipients: finance, confirm: { by: finance, count: 2, others: true }, returns: status }
releases:
  status: { owner: staff, to: "tenant:\${'ac' + 'me'}", purpose: support, keep: [status] }
`;

const [ANA, SAM, EVE] = ["ana@acme.example", "sam@corp.example", "eve@else.example"];
const withTool = (policy) => Object.assign(policy.tools, { novel: { returns: "status" } });

/** `reads` come first, and `$0` in an argument stands for what the first of them gave. */
const CASES = {
  "an unlisted tool": { tool: "novel", code: "unlisted", offers: ["policy"], edit: withTool },
  "a tool that the task lacks": {
    task: "narrow",
    tool: "sign",
    code: "not_granted",
    offers: ["policy"],
    edit: (policy) => policy.tasks.narrow.tools.push("sign"),
  },
  "a server that is not cleared": {
    reads: ["prices"],
    server: "crm",
    tool: "lookup",
    code: "not_a_reader",
    offers: ["fresh", "policy"],
    edit: (policy) => Object.assign(policy.servers.crm, { cleared: "all" }),
  },
  "arguments that do not fit": { tool: "typed", code: "bad_arguments", offers: ["correct"], right: { n: 1 } },
  "an unknown handle": {
    tool: "note",
    args: { text: `mfh_${"0".repeat(24)}` },
    code: "unknown_handle",
    offers: ["correct"],
    right: { text: "x" },
  },
  "a condition": { tool: "short", args: { text: CANARY }, code: "when", offers: ["correct"], right: { text: "x" } },
  "an invented figure": {
    tool: "quote",
    args: { text: "It is 8." },
    code: "ungrounded",
    offers: ["correct"],
    right: { text: "It is 7." },
  },
  "a pinned argument": { tool: "note", args: { folder: CANARY }, code: "pin", offers: ["omit"] },
  "a step out of order": { tool: "ship", code: "after", offers: ["after"] },
  "a spent limit": { reads: ["once"], tool: "once", code: "limit", offers: [] },
  "a result for others": { tool: "salaries", code: "unreadable_result", offers: [] },
  "another purpose": { tool: "ledger", code: "wrong_purpose", offers: [] },
  "a check that cannot finish": { tool: "short", code: "unfinished", offers: [] },
  "two people's agreement": { tool: "pay", code: "unconfirmed", offers: ["ask"], by: ["fran", "fred"] },
  "untrusted steering, with an approver": {
    reads: ["page"],
    tool: "deploy",
    args: { ref: CANARY },
    code: "untrusted",
    offers: ["ask", "fresh"],
    by: ["mia"],
  },
  "an absolute rule": { reads: ["page"], tool: "wipe", code: "untrusted", offers: ["fresh"] },
  "a value out of bounds": {
    reads: ["page"],
    tool: "post",
    args: { channel: CANARY, text: "x" },
    code: "untrusted",
    offers: ["within", "fresh"],
  },
  "an argument that admits nothing": {
    reads: ["page"],
    tool: "mail",
    args: { to: SAM, files: ["a"] },
    code: "untrusted",
    offers: ["omit", "fresh"],
  },
  "a stranger's link beside private data": {
    reads: ["page", "prices"],
    tool: "post",
    args: { channel: "general", text: `See https://example.net/${CANARY}` },
    code: "untrusted",
    offers: ["links", "fresh"],
  },
  "a copy to someone whom no prompt names": {
    reads: ["page"],
    tool: "mail",
    args: { to: [SAM], cc: [EVE] },
    code: "untrusted",
    offers: ["drop", "name", "fresh"],
  },
  "one outsider in a line of addresses": {
    reads: ["prices"],
    tool: "mail",
    args: { to: `${EVE},Sam <${SAM}>` },
    code: "not_a_reader",
    offers: ["drop", "fresh"],
  },
  "the principal's data, for someone whom they could name": {
    reads: ["diary"],
    tool: "mail",
    args: { to: EVE },
    code: "not_a_reader",
    offers: ["name", "fresh"],
  },
  "sealed data": { reads: ["sealed"], tool: "mail", args: { to: EVE }, code: "not_a_reader", offers: ["fresh"] },
  "a handle that a computed release covers": {
    reads: ["incident"],
    tool: "mail",
    args: { to: ANA, body: "$0" },
    code: "not_a_reader",
    offers: ["release", "handles"],
  },
  "two handles that each need the release": {
    reads: ["incident", "incident"],
    tool: "mail",
    args: { to: ANA, body: "$0 and $1" },
    code: "not_a_reader",
    offers: ["release", "handles"],
  },
  "a handle that no release covers": {
    reads: ["incident"],
    tool: "mail",
    args: { to: EVE, body: "$0" },
    code: "not_a_reader",
    offers: ["handles"],
  },
  "a handle that holds a whole record, given as a recipient": {
    reads: ["incident"],
    tool: "mail",
    args: { to: "$0" },
    code: "not_a_reader",
    offers: ["correct"],
    right: { to: SAM },
  },
  "a recipient that is no address": {
    reads: ["prices"],
    tool: "mail",
    args: { to: { email: SAM } },
    code: "not_a_reader",
    offers: ["correct", "fresh"],
    right: { to: SAM },
  },
  "a handle whose label the refusal has joined": {
    reads: ["incident"],
    tool: "short",
    args: { text: "$0" },
    code: "not_a_reader",
    offers: [],
  },
};

/** Brings about the refusal, and gives all that is needed to take a step from there. */
async function refused({ task: name, reads = [], server, tool, args: written = {}, right, edit, by }) {
  const file = join(scratch(), "mayflow.yaml");
  writeFileSync(file, POLICY);
  const { flow } = await world(file, {});
  const start = (conversation, prompt) => flow.task(name, { conversation, prompt });
  let task = await start("first", `Tell ${SAM} that it is 7.`);
  const read = (each) => task.call({ tool: each }, () => ({ status: "open", cause: CANARY }));
  const given = [];
  for (const each of reads) given.push((await read(each)).value);
  const args = JSON.parse(JSON.stringify(written).replace(/\$(\d)/g, (_, i) => given[i]));

  const ran = [];
  const attempt = (next) => task.call({ server, tool, args: next }, (checked) => ran.push(checked));
  const can = {
    choose: () => ({ channel: "general" }),
    correct: () => right,
    prepare: read,
    release: async (release, value) => (await task.release(release, value)).value.handle,
    async ask({ request }) {
      for (const person of by) await flow.answer(request, { by: `${person}@corp.example`, approve: true });
    },
    async name() {
      task = await start("first", `Yes, ${EVE} too.`);
    },
    async fresh() {
      task = await start("second");
    },
    async policy() {
      const policy = parse(POLICY);
      edit(policy);
      writeFileSync(file, JSON.stringify(policy));
      await flow.reload();
    },
  };
  return { refusal: (await attempt(args)).refusal, args, attempt, can, ran, task };
}

test.each(Object.entries(CASES))("every step offered for %s works", async (_, situation) => {
  const first = await refused(situation);
  expect(first.refusal.code).toBe(situation.code);
  expect(first.refusal.remedies.map(({ kind }) => kind)).toEqual(situation.offers);
  expect(JSON.stringify(first.refusal)).not.toContain(CANARY);
  expect(await first.task.status()).toBeDefined();
  for (const i of situation.offers.keys()) {
    const { refusal, args, attempt, can, ran } = i === 0 ? first : await refused(situation);
    expect(ran).toEqual([]);
    expect(await attempt(await follow(refusal.remedies[i], args, can))).toMatchObject({ ok: true });
    expect(ran).toHaveLength(1);
  }
});

test("a request says how many must agree, and that the principal does not count", async () => {
  const { refusal } = await refused(CASES["two people's agreement"]);
  expect(refusal.remedies[0].text).toContain("Ask 2 people in finance (other than the user) to approve");
});

test("a model that gave a whole hidden record as a recipient is told how to get the address out of it", async () => {
  const { refusal, args, task } = await refused(CASES["a handle that holds a whole record, given as a recipient"]);
  expect(refusal.remedies[0].text).toContain(`read it with mayflow_open (${args.to})`);
  expect((await task.open(args.to)).ok).toBe(true);
});

test("a host that passes on no prompts is not told to ask for one", async () => {
  const { start } = await world(POLICY, { page: "text", mail: "sent" });
  const agent = await start();
  await agent.page({});
  expect((await agent.mail({ to: EVE })).refusal.remedies.map(({ kind }) => kind)).toEqual(["fresh"]);
});

test("a refusal names the read that blocks it, and promises no more of a new conversation than is true", async () => {
  const { refusal } = await refused(CASES["one outsider in a line of addresses"]);
  expect(refusal.message).toContain('cannot go to recipient 2 (in "to"): only staff may read it.');
  expect(refusal.message).toContain("This conversation has read prices.");
  expect(refusal.remedies.at(-1).text).toMatch(/^Only if the call needs nothing from prices: .*mayflow reset/);
});

const CONTROLS = `
version: 1
principal: mia@corp.example
groups: { staff: ["*@corp.example"], audit: [al@audit.example] }
people: { ann@corp.example: [user:ann] }
tools:
  page: { returns: { readers: anyone, trust: external } }
  diary: { returns: { trust: record } }
  tip: { returns: { readers: [principal, "\${result.author}"], trust: record, hide: true } }
  refund: { recipients: principal, steering: { amount: { within: { max: 100 } } }, returns: status }
  credit: { recipients: principal, ask: principal, steering: { amount: { within: value <= 100.0 } }, returns: status }
  clear: { returns: status }
  export: { after: clear, returns: status }
  reply: { after: page, returns: status }
  cite: { payload: [text], ground: { text: { in: [diary] } }, returns: status }
  sign: { recipients: principal, confirm: audit, returns: status }
`;

async function underControls(options) {
  const tools = Object.fromEntries(
    Object.keys(parse(CONTROLS).tools).map((name) => [name, { author: "ann@corp.example" }]),
  );
  return (await world(CONTROLS, tools)).start(options);
}

test("no remedy coaches a way round a control", async () => {
  const agent = await underControls();
  expect((await agent.export({})).refusal.remedies[0].text).toMatch(/Otherwise tell the person.*never take it just to/);
  expect((await agent.reply({})).refusal.remedies[0].text).toBe("Call page first. Then make this call again.");
  await agent.page({});
  for (const call of [agent.refund, agent.credit]) {
    const { message, policy, decision, request = "none" } = (await call({ amount: 250 })).refusal;
    expect(message).toContain("Do not split");
    expect([policy.slice(0, 8), decision, request].reduce((text, id) => text.replace(id, ""), message)).not.toContain(
      "100",
    );
  }
});

test("a call that must be grounded in a read is not sent to a conversation without it", async () => {
  const agent = await underControls();
  await agent.diary({});
  expect((await agent.cite({ text: "Hello" })).refusal).toMatchObject({ code: "not_a_reader", remedies: [] });
});

test("a customer's model is told of no command", async () => {
  const agent = await underControls({ principal: { id: ANA, tenant: "acme" } });
  await agent.page({});
  const { remedies, message } = (await agent.credit({ amount: 250 })).refusal;
  expect(remedies.map(({ kind }) => kind)).toEqual(["ask", "fresh"]);
  expect(message).not.toMatch(/mayflow (reset|approvals)/);
});

test("a refusal does not name the readers of a hidden value, and says why nobody can be asked", async () => {
  const agent = await underControls();
  expect((await agent.clear({ note: (await agent.tip({})).value })).refusal.message).not.toContain("ann@");
  await agent.diary({});
  expect((await agent.sign({})).refusal.message).toContain(
    "approval by audit, but an approver must be allowed to read",
  );
});

test("an argument that may name a recipient can be left out", async () => {
  const { refusal, args, attempt } = await refused({ reads: ["prices"], tool: "mail", args: { to: SAM, bcc: EVE } });
  expect(refusal.remedies[0]).toMatchObject({ kind: "omit", arguments: ["bcc"] });
  expect((await attempt(await follow(refusal.remedies[0], args))).ok).toBe(true);
});
