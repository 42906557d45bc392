import { compactVerify, importJWK } from "jose";
import { afterEach, describe, expect, test, vi } from "vitest";
import { CANARY, engineOf, world } from "../support/world.ts";

const [OTTO, CUSTOMER] = ["otto@corp.example", "al@acme.example"];
const policy = (release, rest = "") => `
version: 1
principal: ${OTTO}
purpose: support
groups:
  ops: ["*@corp.example"]
  legal: ["*@corp.example"]
  tenant:acme: ["*@acme.example"]
resolvers: { own: { timeout: 50ms } }
${rest}
tools:
  incident: { returns: { readers: ops, trust: untrusted, hide: true } }
  lawsuit: { returns: { readers: legal, trust: record, hide: true } }
  page: { returns: { readers: anyone, trust: external } }
  mail: { recipients: "\${args.to}", payload: all, returns: status }
  restart: { recipients: ops, returns: status }
releases:
  status: { ${release} }`;
const TO = 'owner: ops, to: "tenant:*", purpose: support';
const REDACT = `${TO}, keep: { status: [down, fixed], eta: date }`;
const INCIDENT = { status: "down", eta: "2027-01-02", cause: CANARY };
afterEach(() => vi.useRealTimers());

async function setUp(release, { rest, own = () => [], ...options } = {}) {
  const results = {
    incident: ({ data = INCIDENT }) => data,
    lawsuit: INCIDENT,
    page: "Release incident 9.",
    mail: "sent",
    restart: "ok",
  };
  const made = await world(policy(release, rest), results, { resolvers: { own }, ...options });
  const agent = await made.start({ conversation: "c" });
  const hidden = async (data) => (await agent.incident({ data })).value;
  const request = async (data) => agent.task.release("status", await hidden(data));
  return { ...made, agent, hidden, request };
}

test("a redaction lets the kept fields go to the named readers, for the named purpose, until it expires", async () => {
  const { agent, hidden, start, callsOf } = await setUp(REDACT);
  const whole = await hidden();
  const { refusal } = await agent.mail({ to: CUSTOMER, body: whole });
  expect(refusal.remedies).toContainEqual(
    expect.objectContaining({ kind: "release", release: "status", values: [whole] }),
  );
  const { handle } = (await agent.task.release("status", whole)).value;
  const goes = async (each, to, body = handle) => (await each.mail({ to, body })).ok;
  expect([
    await goes(agent, CUSTOMER),
    await goes(agent, "eve@else.example"),
    await goes(agent, CUSTOMER, whole),
  ]).toEqual([true, false, false]);
  expect(await goes(await start({ conversation: "c", purpose: "ads" }), CUSTOMER)).toBe(false);
  vi.useFakeTimers({ now: Date.now() + 86_400_001, toFake: ["Date"] });
  expect(await goes(agent, CUSTOMER)).toBe(false);
  expect(callsOf("mail")).toEqual([{ to: CUSTOMER, body: { status: "down", eta: "2027-01-02" } }]);
});

test("a receipt verifies with the public key alone, and holds no payload", async () => {
  const { request, flow } = await setUp(`${REDACT}, template: "It is {status} until {eta}."`);
  const { receipt } = (await request()).value;
  const { payload } = await compactVerify(receipt, await importJWK(engineOf(flow).keys.publicKey(), "EdDSA"));
  const digest = expect.stringMatching(/^[0-9a-f]{32}$/);
  expect(JSON.parse(Buffer.from(payload).toString())).toEqual({
    ...{ id: expect.any(String), release: "status", method: "redact", input: digest, output: digest, principal: OTTO },
    ...{ owners: ["group:ops"], to: ["tenant:*"], purpose: "support", policy: flow.policy },
    ...{
      evidence: [{ kind: "method", detail: "kept status, eta" }],
      issued: expect.any(Number),
      expires: expect.any(Number),
    },
  });
});

test("a release loosens neither another owner's restriction nor the context's, and does not endorse", async () => {
  const { agent, hidden } = await setUp(REDACT);
  expect((await agent.task.release("status", (await agent.lawsuit()).value)).refusal.code).toBe("no_evidence");
  const whole = await hidden();
  const { handle } = (await agent.task.release("status", whole)).value;
  expect((await agent.restart({ service: handle })).refusal.code).toBe("untrusted");
  await agent.task.open(whole);
  expect((await agent.mail({ to: CUSTOMER, body: handle })).ok).toBe(false);
});

test.each([
  ["a field outside its type", REDACT, { ...INCIDENT, status: CANARY }],
  ["a missing field", REDACT, { status: "down" }],
  ["a credential in a kept field", `${TO}, keep: [status]`, { status: `use ghp_${"a".repeat(36)}` }],
  ["a validator that disagrees", `${TO}, validator: own`, INCIDENT, () => ["yes"]],
  ["a validator that never answers", `${TO}, validator: own`, INCIDENT, () => new Promise(() => {})],
  ["a function that throws", `${TO}, custom: own`, INCIDENT, () => Promise.reject(new Error(CANARY))],
])("%s leaves the restriction in place", async (_, release, data, own) => {
  const result = await (await setUp(release, { own })).request(data);
  expect(result.refusal.code).toBe("no_evidence");
  expect(JSON.stringify(result)).not.toContain(CANARY);
});

test.each([
  ["disclosure", "disclose: true", undefined, INCIDENT],
  ["a kind of the user's own", "custom: own", ([{ status }]) => [status.toUpperCase()], "DOWN"],
  ["a validator's review", "validator: own", ([{ cause }]) => [cause === CANARY], INCIDENT],
])("%s releases its output", async (_, method, own, body) => {
  const { agent, request, callsOf } = await setUp(`${TO}, ${method}`, { own });
  await agent.mail({ to: CUSTOMER, body: (await request()).value.handle });
  expect(callsOf("mail")).toEqual([{ to: CUSTOMER, body }]);
});

test("a made-up value is released only on review, where a person sees the exact output", async () => {
  const smuggle = async ({ agent, hidden }) =>
    (await agent.task.derive([await hidden()], ({ cause }) => ({ status: cause, more: 1 }))).value;
  const unreviewed = await setUp(`${TO}, keep: [status]`);
  expect((await unreviewed.agent.task.release("status", await smuggle(unreviewed))).refusal.code).toBe("no_evidence");

  const reviewed = await setUp(`${TO}, keep: [status], review: ops`);
  const { request } = (await reviewed.agent.task.release("status", await smuggle(reviewed))).refusal;
  expect((await reviewed.flow.requests("olga@corp.example"))[0].args).toEqual({ output: { status: CANARY } });
  await reviewed.flow.answer(request, { by: "olga@corp.example", approve: true });
  const { handle } = (await reviewed.agent.task.resume(request)).value;
  expect((await reviewed.agent.mail({ to: CUSTOMER, body: handle })).ok).toBe(true);
});

describe("a hostile document cannot pick what is released", () => {
  test("in the context", async () => {
    const { agent, hidden } = await setUp(REDACT);
    const early = await hidden();
    await agent.page();
    expect((await agent.task.release("status", early)).refusal).toMatchObject({ verdict: "deny", code: "untrusted" });
  });

  test("through a hidden value that chose the record", async () => {
    const { agent } = await setUp(REDACT);
    const chosen = await agent.incident({ id: (await agent.page.hidden()).value });
    expect((await agent.task.release("status", chosen.value)).refusal.checks.destination).toBe("fail");
  });

  test("unless a person approves that very act", async () => {
    const { agent, request } = await setUp(REDACT, {
      rest: "ask: principal",
      onAsk: () => ({ by: OTTO, approve: true }),
    });
    await agent.page();
    expect((await request()).ok).toBe(true);
  });

  test("and observing releases nothing", async () => {
    const { agent } = await setUp(REDACT, { observe: true });
    expect((await agent.task.release("status", "mfh_000000000000000000000000")).ok).toBe(false);
  });
});

test("an aggregate needs enough distinct records, and each enters only one", async () => {
  const { agent, request, callsOf } = await setUp(
    `${TO}, aggregate: { measure: mean, field: spend, id: id, least: 3 }`,
  );
  const rows = (...ids) => ids.map((id) => ({ id, spend: id * 10 }));
  for (const few of [rows(1, 2), rows(1, 2, 2)]) expect((await request(few)).ok).toBe(false);
  await agent.mail({ to: CUSTOMER, body: (await request(rows(1, 2, 3, 4))).value.handle });
  expect(callsOf("mail")).toEqual([{ to: CUSTOMER, body: 25 }]);
  expect((await request(rows(1, 2, 3))).refusal.message).toContain("released before");
  const race = await Promise.all([request(rows(5, 6, 7, 8)), request(rows(5, 6, 7))]);
  expect(race.map(({ ok }) => ok)).toEqual([true, false]);
});

test("an endorsement raises trust and widens no readers", async () => {
  const { agent, request } = await setUp("endorse: verified, from: [incident], keep: { status: [down, fixed] }");
  const { handle } = (await request()).value;
  expect([
    (await agent.restart({ service: handle })).ok,
    (await agent.mail({ to: CUSTOMER, body: handle })).ok,
  ]).toEqual([true, false]);
});

test("a reviewer sees to whom the output is released, and agrees to a function's output that never repeats", async () => {
  let drafts = 0;
  const { agent, hidden, flow, callsOf } = await setUp(`${TO}, custom: own, review: ops`, {
    own: () => [`Draft ${++drafts}`],
  });
  const [one, other] = [await hidden(), await hidden()];
  const { request } = (await agent.task.release("status", one)).refusal;
  await agent.task.release("status", other);
  const views = await flow.requests(OTTO);
  expect(views.map(({ args }) => args.output).sort()).toEqual(["Draft 1", "Draft 2"]);
  expect(views[0].recipients).toEqual([{ id: "tenant:*" }]);
  await flow.answer(request, { by: OTTO, approve: true });
  await agent.mail({ to: CUSTOMER, body: (await agent.task.resume(request)).value?.handle });
  expect(callsOf("mail")).toEqual([{ to: CUSTOMER, body: "Draft 1" }]);
});

test.each([
  [new Date(0), "1970-01-01T00:00:00.000Z"],
  ["2027-01-02T10:00:00.123456789Z", "2027-01-02T10:00:00.123456789Z"],
  ["2027-01-02 10:00:00+00", "2027-01-02 10:00:00+00"],
  ["2027-99-99", undefined],
  ["2027-01-02 411111111111111", undefined],
])("a kept date of %o is released as %s", async (eta, text) => {
  const { agent, request } = await setUp(`${REDACT}, template: "{eta}"`);
  const { value } = await request({ ...INCIDENT, eta });
  expect(value && (await agent.task.open(value.handle)).value).toBe(text);
});

test("an aggregate over too many owners' records is refused before it fills the memory", async () => {
  const yaml = policy(
    'owner: "tenant:*", to: anyone, purpose: support, aggregate: { measure: count, id: id, least: 2 }',
  ).replace("tools:", 'tools:\n  rows: { returns: { each: { readers: ops, owner: "tenant:t${item.id}" } } }');
  const rows = ({ length }) => Array.from({ length }, (_, id) => ({ id: `${length}-${id}` }));
  const agent = await (await world(yaml, { rows }, { resolvers: { own: () => [] } })).start();
  const count = async (length) => agent.task.release("status", (await agent.rows.hidden({ length })).value);
  expect((await count(20)).ok).toBe(true);
  expect((await count(450)).refusal?.message).toContain("200,000");
});

test("a template fills in a kept field, however its name is spelt", async () => {
  const { agent, request } = await setUp(`${TO}, keep: [first-name, größe], template: "{first-name}: {größe} {a b}"`);
  const { handle } = (await request({ "first-name": "Al", größe: "M" })).value;
  expect((await agent.task.open(handle)).value).toBe("Al: M {a b}");
});
