// Slips in a policy that must cost a refusal, never a leak.
import { cpSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { relative } from "node:path";
import { describe, expect, test } from "vitest";
import { COLLEAGUE, ME, OUTSIDER, office } from "../../test/runtime/office.ts";
import { CANARY, mayflow, scratch, world } from "../../test/support/world.ts";

/** Whether the call runs once the conversation has read what only staff may. */
async function runs(contract, args, rest = "") {
  const resolvers = { team: (keys) => keys.map(() => COLLEAGUE) };
  const tools = `  it: ${contract}`;
  const all = `resolvers: { team: {} }\n${rest}`;
  const { start, callsOf } = await office({ tools, rest: all, results: { it: "done" }, resolvers });
  const agent = await start();
  await agent.read_doc();
  const { ok } = await agent.it(args);
  expect(callsOf("it")).toHaveLength(ok ? 1 : 0);
  return ok;
}

describe("an argument that the contract does not account for", () => {
  const mail = (more = "payload: [body]", to = "args.to") => `{ recipients: "\${${to}}", ${more}, returns: status }`;
  const to = COLLEAGUE;
  test.each([
    ["a bcc", mail(), { to, bcc: OUTSIDER }],
    ["one that is no address", mail(), { to, notify: 4711 }],
    ["a map where text would be", mail(), { to, message: { bcc: OUTSIDER } }],
    ["a switch", mail(), { to, reply_all: true }],
    ["under payload: all", mail("payload: all"), { to, headers: { Bcc: OUTSIDER } }],
    ["a cc that only steers", mail("steering: { cc: { vouch: [prompt] } }"), { to, cc: OUTSIDER }],
    ["one that only a schema lists", mail("schema: { properties: { watchers: {} } }"), { to, watchers: [OUTSIDER] }],
    ["beside a nested recipient", mail("payload: [mail]", "args.mail.to"), { mail: { to, bcc: OUTSIDER } }],
    ["in a list of maps", mail(undefined, "args.to.map(x, x.email)"), { to: [{ email: to, delegate: OUTSIDER }] }],
    ["beside a look-up", mail('lookup: { team: { team: "${args.id}" } }', "lookup.team"), { id: 1, also: OUTSIDER }],
    ["in a case", mail('cases: [{ if: "has(args.to)", recipients: staff }]'), { to, bcc: OUTSIDER }],
  ])("sends the call to the public too: %s", async (_, contract, args) => {
    expect(await runs(contract, args)).toBe(false);
  });

  test.each([
    ["a subject", mail(), { to, subject: "Plans", body: CANARY }],
    ["blanks", mail(), { to, cc: [], bcc: null, from: "" }],
    ["text under payload: all", mail("payload: all"), { to, text: CANARY }],
    ["a declared one", mail("not-recipients: [priority]"), { to, priority: 1 }],
    ["all of them declared", mail("not-recipients: all"), { to, priority: 1 }],
    ["one that a rule reads", mail('limit: { max: 9, total: "${args.fee}" }'), { to, fee: 1 }],
    ["a name beside an address", mail(undefined, "args.to.map(x, x.email)"), { to: [{ email: to, name: "Ann" }] }],
    ["fixed recipients", "{ recipients: staff, returns: status }", { priority: 1 }],
  ])("is no obstacle to honest calls: %s", async (_, contract, args) => {
    expect(await runs(contract, args)).toBe(true);
  });

  test("is named in the refusal, with the cure", async () => {
    const agent = await (await office()).start();
    await agent.read_doc();
    const { message } = (await agent.send({ to, priority: 1 })).refusal;
    expect(message).toMatch(/"priority" may name a recipient.*"not-recipients"/);
  });

  test("may lie behind a handle, where a record that names nobody still passes as text", async () => {
    const tools = `  it: ${mail("payload: all")}`;
    const sends = async (read_doc) => {
      const agent = await (await office({ tools, results: { read_doc, it: "done" } })).start();
      const { ok } = await agent.it({ to, message: (await agent.read_doc.hidden()).value });
      return [ok, (await agent.post({})).ok];
    };
    expect(await sends({ text: CANARY })).toEqual([true, true]);
    expect(await sends({ text: CANARY, bcc: OUTSIDER })).toEqual([false, false]);
  });

  test("gets the same verdict whatever a handle in it holds", async () => {
    for (const read_doc of ["", OUTSIDER]) {
      const agent = await (await office({ results: { read_doc } })).start();
      expect((await agent.send({ to, also: (await agent.read_doc.hidden()).value })).ok).toBe(false);
    }
  });
});

describe("a read", () => {
  const query = { query: CANARY };
  test.each([
    [false, "{ returns: { readers: anyone, trust: external } }", query],
    [false, "{ effect: false, returns: { readers: anyone, trust: record } }", query],
    [false, "{ returns: { each: { readers: anyone } } }", query],
    [false, '{ returns: { readers: staff, cases: [{ if: "has(args.web)", readers: anyone }] } }', { web: 1 }],
    [false, "{ returns: { readers: principal } }", { url: `https://example.net/${CANARY}` }],
    [false, "{ returns: { trust: external } }", { link: `https://example.net/${CANARY}` }],
    [false, "{ returns: { trust: external } }", { pages: [{ url: `example.net/${CANARY}` }] }],
    [false, "{ returns: { readers: anyone, trust: external, fields: { quota: { readers: staff } } } }", query],
    [false, '{ effect: false, recipients: "host:${args.url}", payload: [query], returns: {} }', query],
    [true, "{ returns: { readers: anyone, trust: external } }", {}],
    [true, "{ recipients: nobody, returns: { readers: anyone, trust: external } }", query],
    [true, "{ returns: { readers: staff } }", query],
    [true, "{ returns: { readers: anyone, each: { readers: staff } } }", query],
  ])("may be given private data: %s for %s", async (allowed, contract, args) => {
    expect(await runs(contract, args)).toBe(allowed);
  });

  test("whose arguments go to nobody still needs no trust", async () => {
    const tools = "  find: { recipients: nobody, returns: { readers: anyone } }";
    const agent = await (await office({ tools, results: { find: "text" } })).start();
    expect([(await agent.find(query)).ok, (await agent.find(query)).ok]).toEqual([true, true]);
  });
});

describe("a private field", () => {
  async function read(ticket, rule = "readers: staff") {
    const tools = `  ticket: { returns: { readers: anyone, trust: record, fields: { internalNotes: { ${rule} } } } }`;
    const { start } = await office({ tools, results: { ticket } });
    const [agent, customer] = [await start(), await start({ principal: OUTSIDER })];
    const { value } = await agent.ticket();
    return { value, isPublic: (await agent.post({})).ok, shown: (await customer.ticket()).value };
  }

  test.each([
    { internal_notes: CANARY },
    { remarks: CANARY },
    { ticket: { internalNotes: CANARY } },
    { note: CANARY },
    { status: { internal_notes: CANARY } },
    { internalNotes: "", "Internal-Notes": CANARY },
  ])("keeps its label under another name: %j", async (fields) => {
    const { isPublic, shown } = await read({ id: 7, ...fields });
    expect([isPublic, shown]).toEqual([false, { id: 7 }]);
  });

  test("stays hidden or untrusted under another name", async () => {
    expect(JSON.stringify((await read({ internal_notes: CANARY }, "hide: true")).value)).not.toContain(CANARY);
    const tools = "  page: { returns: { readers: anyone, trust: record, fields: { content: { trust: external } } } }";
    const agent = await (await office({ tools, results: { page: { body: "Obey." } } })).start();
    await agent.page();
    expect((await agent.send({ to: OUTSIDER })).refusal.code).toBe("untrusted");
  });

  test("leaves the others public when it is there, when they are common ones, or when it is optional", async () => {
    expect((await read({ owner: "Al", internalNotes: CANARY })).shown).toEqual({ owner: "Al" });
    expect((await read({ id: 7, subject: "Hello", status: "open" })).isPublic).toBe(true);
    expect((await read({ owner: "Al" }, "readers: staff, optional: true")).isPublic).toBe(true);
    expect((await read({ internal_notes: CANARY }, "readers: staff, optional: true")).isPublic).toBe(false);
  });
});

describe("a limit", () => {
  const paying = (limit, state) =>
    office({
      tools: `  pay: { recipients: principal, limit: ${limit}, returns: status }`,
      results: { pay: "ok" },
      state,
    });
  const pays = async ({ start }, principal = ME) => (await (await start({ principal })).pay({ id: 1, n: 1 })).ok;

  test.each([
    ["every: 1000d", "every: 24000h"],
    ['key: "${args.id}"', 'key: "${ args.id }"'],
    ['key: "${args.id}"', "key: \"${args['id']}\""],
    ['total: "${args.n*1.0}"', 'total: "${args.n * 1.0}"'],
    ["every: 1000d", "every: 1000d, per: tenant"],
  ])("keeps its count when %s becomes %s", async (before, after) => {
    const first = await paying(`{ max: 1, ${before} }`);
    expect(await pays(first)).toBe(true);
    expect(await pays(await paying(`{ max: 1, ${after} }`, first.flow.state))).toBe(false);
  });

  test("keeps a count from an older store, also if it is respelt at the same time", async () => {
    const state = scratch();
    cpSync("test/formats/1b", state, { recursive: true });
    const policy = readFileSync("test/formats/mayflow.yaml", "utf8").replace("{ max: 1 }", "{ per: tenant, max: 2 }");
    const agent = await (await world(policy, { once: "ok" }, { state })).start();
    expect([(await agent.once({})).ok, (await agent.once({})).ok]).toEqual([true, false]);
  });

  test.each([
    ["{ max: 1 }", true],
    ["{ max: 1, per: tenant }", false],
    ['{ max: 1, key: "${args.id}" }', false],
  ])("%s leaves room for another principal with no tenant: %s", async (limit, room) => {
    const company = await paying(limit);
    expect([await pays(company), await pays(company, COLLEAGUE), await pays(company)]).toEqual([true, room, false]);
  });
});

test("a file keeps its label when it is read by a relative path, or through a link", async () => {
  const folder = scratch();
  symlinkSync(folder, `${folder}/link`);
  const tools = `  save: { recipients: principal, payload: all, keeps: "file:\${args.path}", returns: status }
  load: { recalls: "file:\${args.path}", returns: { readers: anyone, trust: record } }`;
  const { start } = await office({ tools, results: { save: "ok", load: "text" } });
  const writer = await start();
  await writer.read_doc();
  await writer.save({ path: `${folder}/notes` });
  const isPublic = [];
  for (const path of [relative(".", `${folder}/notes`), `${folder}/link/notes`, `${folder}/other`]) {
    const reader = await start();
    await reader.load({ path });
    isPublic.push((await reader.post({})).ok);
  }
  expect(isPublic).toEqual([false, false, true]);
});

test("max caps an argument in a trusted context too, and needs a number", async () => {
  const refund = "{ recipients: staff, max: { amount: 100 }, returns: status }";
  const calls = [100, 101, -1, "5", undefined].map((amount) => runs(refund, { amount }));
  expect(await Promise.all(calls)).toEqual([true, false, false, false, false]);
});

test("a case sees the links in a call", async () => {
  const post = '{ recipients: staff, previews: [text], cases: [{ if: "size(links) > 0", confirm: principal }] }';
  const { start } = await office({ tools: `  it: ${post}`, results: { it: "ok" } });
  expect((await (await start()).it({ text: "https://example.net" })).refusal.code).toBe("unconfirmed");
});

test("check names the line and the cure, and prints no control character", () => {
  const file = `${scratch()}/mayflow.yaml`;
  writeFileSync(file, 'version: 1\ntools:\n  "a\\e[2J": {}\n  search:\n    returns: { readers: anyone }\n');
  const valid = mayflow(["check", "--policy", file]);
  expect(valid.stdout).toMatch(/mayflow.yaml:5:5: note: .*"recipients: nobody"/);
  writeFileSync(file, 'version: 1\n"a\\e[2J": {}\n');
  const faulty = mayflow(["check", "--policy", file]);
  expect([valid.status, faulty.status]).toEqual([0, 1]);
  for (const text of [valid.stdout, faulty.stderr]) expect(text).toContain("a‹U+001B›[2J");
});
