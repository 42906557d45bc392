// Whatever a client sends, the service answers, stays up, and lets nothing out.
import fc from "fast-check";
import { expect, test } from "vitest";
import { excessIn } from "../../src/data/json-size.ts";
import { ROUTES } from "../../src/hosts/http/routes/index.ts";
import { CANARY, openFlow } from "../support/world.ts";
import { emptyDatabase, KEY, POSTGRES } from "./postgres.ts";
import { MIA, POLICY, service } from "./support.ts";

const OUTSIDER = "out@other.example";
const odd = fc.constantFrom("", "\0", "\ud800", "__proto__", "constructor", "*", "anyone", "#answer", "mfh_0", "../x");
const anything = fc.oneof(odd, fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }));

/** The body with one field replaced, added or dropped; or its text with a stretch of bytes replaced. */
function damaged(body, fields) {
  const bytes = Buffer.from(JSON.stringify(body));
  const field = fc.tuple(fc.oneof(fc.constantFrom("x", ...fields), odd), fc.option(anything, { nil: undefined }));
  const splice = fc.tuple(fc.nat(bytes.length), fc.nat(3), fc.uint8Array({ maxLength: 3 }));
  return fc.oneof(
    { weight: 3, arbitrary: field.map(([name, value]) => JSON.stringify({ ...body, [name]: value })) },
    splice.map(([at, cut, put]) => Buffer.concat([bytes.subarray(0, at), put, bytes.subarray(at + cut)])),
  );
}

async function post(url, token, path, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(url + path, { method: "POST", headers, body });
  return { http: response.status, ...(await response.json()) };
}

test("no damaged body or query is a fault of the service, or shows a hidden value", async () => {
  const flow = await openFlow(POLICY, POSTGRES ? { state: await emptyDatabase(), key: KEY } : {});
  const { url, task, as } = await service({ rate: 1e6 }, flow);
  const [agent, person] = [await task(), await as(MIA, "host", "approver", "operator")];
  const { value: handle } = await agent.call("read_incident", {}, { status: "fixed", cause: CANARY });
  const { ticket } = await agent.admit("read_notes");
  const bodies = {
    startTask: { conversation: "c", prompt: "p", messages: [{ author: MIA, text: "t" }], audience: [MIA], env: {} },
    admit: { tool: "publish", args: { text: handle } },
    settle: { ticket, chunk: "text" },
    release: { name: "incident-status", value: handle },
    open: { handle: "mfh_0" },
    answer: { text: "Done." },
    answerRequest: { approve: true },
  };
  for (const { name, method, path, roles, input } of ROUTES) {
    const { token, send } = roles[0] === "task" ? agent : person;
    const fields = Object.keys(input.shape);
    const cases = fc.tuple(odd, damaged(bodies[name] ?? {}, fields), fc.constantFrom("x", ...fields));
    for (const [word, body, field] of fc.sample(cases, { seed: 1, numRuns: name in bodies ? 80 : 15 })) {
      const escaped = encodeURIComponent(word.toWellFormed());
      const at = path.replace(":id", escaped);
      const answer = await (method === "GET" ? send(`${at}?${field}=${escaped}`) : post(url, token, at, body));
      expect(answer.http, `${at} ${body}`).toBeLessThan(500);
      expect(JSON.stringify(answer)).not.toContain(CANARY);
    }
  }
  expect((await agent.send("/v1/open", { handle })).value.cause).toBe(CANARY);
});

test("no damage to a refused call gets it through", async () => {
  const { url, task } = await service({ rate: 1e6 });
  const agent = await task();
  await agent.call("read_roster");
  const call = { tool: "send_email", args: { to: OUTSIDER, body: "the roster" } };
  const fields = ["tool", "channel", "resume", "server", "args", "schema", "hide", "blind"];
  const inArguments = fc
    .tuple(fc.oneof(fc.constantFrom("to", "To", "body"), odd), anything)
    .map(([name, value]) => JSON.stringify({ ...call, args: { ...call.args, [name]: value } }));
  const statuses = new Set();
  for (const body of fc.sample(fc.oneof(damaged(call, fields), inArguments), { seed: 2, numRuns: 400 })) {
    const { http, ok } = await post(url, agent.token, "/v1/admit", body);
    expect(ok, String(body)).not.toBe(true);
    statuses.add(http);
  }
  expect(statuses).toEqual(new Set([200, 400]));
  expect((await agent.admit("send_email", { to: "otto@corp.example" })).ok).toBe(true);
});

test("JSON is measured as it would be parsed, whatever its strings hold", () => {
  const inside = (value) => (typeof value === "object" && value !== null ? Object.values(value) : undefined);
  const depthOf = (value) => (inside(value) ? 1 + Math.max(0, ...inside(value).map(depthOf)) : 0);
  const countOf = (value) => inside(value)?.reduce((sum, item) => sum + countOf(item), inside(value).length || 1) ?? 0;
  const keysOf = (value) =>
    inside(value) ? Math.max(Array.isArray(value) ? 0 : inside(value).length, ...inside(value).map(keysOf)) : 0;
  const unit = fc.constantFrom(...'"\\[]{},:a');
  fc.assert(
    fc.property(fc.record({ a: fc.jsonValue({ stringUnit: unit }) }), (value) => {
      const bytes = Buffer.from(JSON.stringify(value));
      const exact = { depth: depthOf(value), values: countOf(value), keys: keysOf(value) };
      expect(excessIn(bytes, exact)).toBeUndefined();
      for (const [limit, word] of Object.entries({ depth: /nested/, values: /values/, keys: /keys/ }))
        expect(excessIn(bytes, { ...exact, [limit]: exact[limit] - 1 })).toMatch(word);
    }),
    { seed: 3 },
  );
});
