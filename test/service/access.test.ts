// Every route, with no credential, the wrong role and the wrong tenant.

import { Validator } from "@cfworker/json-schema";
import { expect, test } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { createKey, createLink } from "../../src/hosts/http/api-keys.ts";
import { Definitions } from "../../src/hosts/mcp/definitions.ts";
import { CANARY, engineOf, openFlow, records } from "../support/world.ts";
import { ask, caller, MIA, POLICY, service, waiting } from "./support.ts";

const PEOPLE = ["host", "approver", "auditor", "operator"];
const ALL = [...PEOPLE, "agent", "monitor", "task"];

/** Who may use what. It is written out here, so that a change to a route's roles, or a new route, fails a test. */
const ALLOWED = {
  "POST /v1/tasks": ["host"],
  "POST /v1/admit": ["task"],
  "POST /v1/settle": ["task"],
  "POST /v1/release": ["task"],
  "POST /v1/open": ["task"],
  "POST /v1/answer": ["task"],
  "GET /v1/status": ["task", "agent"],
  "GET /v1/requests": ["approver"],
  "GET /v1/requests/{id}": ["approver"],
  "GET /v1/permissions": PEOPLE,
  "GET /v1/exports/csv": PEOPLE,
  "GET /v1/exports/bundle": ["auditor", "operator"],
  "GET /v1/policy/flows": ["operator"],
  "GET /v1/policy/entries": ["operator"],
  "GET /v1/decisions": PEOPLE,
  "POST /v1/decisions/search": PEOPLE,
  "GET /v1/decisions/{id}": [...PEOPLE, "task"],
  "GET /v1/interruptions": PEOPLE,
  "GET /v1/contexts": PEOPLE,
  "GET /v1/contexts/{id}": PEOPLE,
  "GET /v1/definitions": ["operator"],
  "GET /v1/me": ALL,
  "GET /metrics": ["monitor", "operator"],
  "POST /v1/sign-in": PEOPLE,
  "POST /v1/sign-out": PEOPLE,
  "POST /v1/requests/{id}/answer": ["approver"],
  "POST /v1/permissions/{id}/revoke": ["host", "approver", "operator"],
  "POST /v1/definitions/{id}/accept": ["operator"],
  "POST /v1/contexts/{id}/reset": ["host", "approver", "operator"],
};

const ACME = { id: "user:admin", tenant: "acme" };

/** A service in which Acme's admin has one of everything, and a well-formed request for each route that aims at it. */
async function populated() {
  const world = await service({ gateway: { servers: [] } });
  const task = await world.task(ACME, { conversation: "shared-name" });
  const permission = await waiting(task, CANARY);
  await world.flow.answer(permission, { by: ACME.id, approve: true, always: true });
  const { request, decision } = (await task.admit("send_email", { to: "b@other.example", body: CANARY })).refusal;
  const { ticket } = await task.admit("read_notes");
  const hidden = await task.send("/v1/admit", { tool: "read_notes", hide: true });
  const handle = (await task.send("/v1/settle", { ticket: hidden.ticket, value: CANARY })).value;
  const definitions = new Definitions(kernelOf(world.flow));
  for (const text of ["old", "new"]) await definitions.vet("notes", "tools", [["search", text]]);
  const ids = {
    requests: request,
    permissions: permission,
    decisions: decision,
    contexts: task.context,
    definitions: (await definitions.held())[0].id,
  };
  const bodies = {
    "/v1/tasks": { conversation: "shared-name" },
    "/v1/admit": { resume: request },
    "/v1/settle": { ticket, value: "x" },
    "/v1/release": { name: "incident-status", value: handle },
    "/v1/open": { handle },
    "/v1/answer": { text: handle },
    "/v1/requests/{id}/answer": { approve: true },
  };
  function attempt(route, token, headers?) {
    const [method, path] = route.split(" ");
    const body = method === "POST" ? (bodies[path] ?? {}) : undefined;
    return ask(world.url, token, path.replace("{id}", ids[path.split("/")[2]]), body, headers);
  }
  async function tokensOf(principal, ownTask) {
    const tokens = { task: ownTask.token, agent: ownTask.agentToken };
    for (const role of ALL) tokens[role] ??= (await world.as(principal, role)).token;
    return tokens;
  }
  const state = () => engineOf(world.flow).store.list("");
  return { ...world, acme: task, ids, attempt, tokensOf, state };
}

test("the document lists exactly these routes, and each answers as it says", async () => {
  const { url, acme, attempt, tokensOf } = await populated();
  const { paths } = await ask(url, undefined, "/openapi.json");
  const listed = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(listed.sort()).toEqual([...Object.keys(ALLOWED), "GET /healthz", "GET /openapi.json"].sort());
  const tokens = await tokensOf(ACME, acme);
  for (const [route, [role]] of Object.entries(ALLOWED)) {
    const { http, ...answer } = await attempt(route, tokens[role]);
    expect([route, http]).toEqual([route, 200]);
    const [method, path] = route.split(" ");
    const schema = paths[path][method.toLowerCase()].responses[200].content["application/json"]?.schema ?? {};
    expect([route, new Validator(schema, "2020-12").validate(answer).errors]).toEqual([route, []]);
  }
});

test("with no credential, or one that is not good, only the health check and the document answer", async () => {
  const { url, flow, acme, attempt, state } = await populated();
  const engine = engineOf(flow);
  const holder = { principal: ACME, roles: PEOPLE };
  const bad = [
    undefined,
    "nonsense",
    `${(await createKey(kernelOf(flow), holder)).slice(0, -4)}AAAA`,
    await createKey(kernelOf(flow), { ...holder, expires: Date.now() - 1 }),
    `${acme.token.slice(0, 40)}AAAA${acme.token.slice(44)}`,
    `mft_${engine.keys.seal({ ...holder, credential: "a stored value in the shape of a token" })}`,
    (await (await service()).task(ACME)).token,
  ];
  await records(flow);
  const before = await state();
  for (const route of [...Object.keys(ALLOWED), "POST /mcp", "GET /mcp", "GET /", "GET /v1/absent"]) {
    for (const token of bad) expect([route, (await attempt(route, token)).http]).toEqual([route, 401]);
  }
  expect(await state()).toEqual(before);
  expect(await ask(url, undefined, "/healthz")).toEqual({ http: 200, status: "ok" });
});

test("each route turns away every other role, a sign-in link, and another site's page", async () => {
  const { url, flow, acme, attempt, tokensOf, state } = await populated();
  const tokens = await tokensOf(ACME, acme);
  const link = (await createLink(kernelOf(flow), url, { principal: ACME, roles: PEOPLE })).split("=")[1];
  await records(flow);
  const before = await state();
  for (const [route, allowed] of Object.entries({ ...ALLOWED, "POST /mcp": ["agent", "task"] })) {
    for (const role of ALL.filter((each) => !allowed.includes(each)))
      expect([route, role, (await attempt(route, tokens[role])).http]).toEqual([route, role, 403]);
    for (const origin of ["https://other.example", "http://127.0.0.1:1", "null"])
      expect([route, (await attempt(route, tokens[allowed[0]], { origin })).http]).toEqual([route, 403]);
    if (route !== "POST /v1/sign-in") expect([route, (await attempt(route, link)).http]).toEqual([route, 401]);
  }
  expect(await state()).toEqual(before);
});

test.each([
  ["another tenant", { id: ACME.id, tenant: "globex" }, []],
  ["no tenant", { id: ACME.id }, []],
  ["the same tenant", { id: "user:intern", tenant: "acme" }, ["auditor"]],
])("a user of %s can neither see nor change what is the admin's", async (_, principal, mayLook) => {
  const { acme, task, ids, attempt, tokensOf, flow } = await populated();
  const tokens = await tokensOf(principal, await task(principal, { conversation: "shared-name" }));
  const before = await acme.send("/v1/status");
  for (const [route, allowed] of Object.entries(ALLOWED)) {
    for (const role of allowed.filter((each) => each !== "operator")) {
      const answer = await attempt(route, tokens[role]);
      const secrets = mayLook.includes(role) ? [CANARY] : [CANARY, ...Object.values(ids), "send_email"];
      const shown = secrets.filter((secret) => JSON.stringify(answer).includes(secret));
      expect([route, role, shown]).toEqual([route, role, []]);
      if (route.includes("{id}") && !mayLook.includes(role)) expect([403, 404], route).toContain(answer.http);
    }
  }
  expect(await acme.send("/v1/status")).toEqual(before);
  expect(before.pending).toEqual([ids.requests]);
  expect(await flow.permissions()).toHaveLength(1);
});

test("an auditor sees their tenant's decisions, an operator all, and neither any data", async () => {
  const { as, ids } = await populated();
  for (const viewer of [
    await as({ id: "user:eve", tenant: "acme" }, "auditor"),
    await as("root", "operator", "approver"),
  ]) {
    const paths = ["decisions", `decisions/${ids.decisions}`, "contexts", "permissions", "requests"];
    const seen = JSON.stringify(await Promise.all(paths.map((path) => viewer.send(`/v1/${path}`))));
    expect(seen).toContain(ids.decisions);
    expect(seen).not.toContain(CANARY);
  }
});

test("a request cannot name a principal, a tenant, a conversation or the host's facts", async () => {
  const { task, url } = await service();
  const { host, send } = await task();
  for (const extra of [{ principal: "otto@corp.example" }, { tenant: "acme" }])
    expect((await host.send("/v1/tasks", { conversation: "c", ...extra })).http).toBe(400);
  for (const extra of [{ conversation: "c" }, { prompt: "p" }, { env: { stage: "test" } }, { principal: MIA }])
    expect((await send("/v1/admit", { tool: "deploy", ...extra })).http).toBe(400);
  expect((await caller(url, (await task(MIA, { env: { stage: "test" } })).token).admit("deploy")).ok).toBe(true);
});

test("an agent's key can have no other role, and a login is never taken for a group", async () => {
  const { as } = await service();
  await expect(as(MIA, "agent", "approver")).rejects.toThrow(/no other role/);
  await expect(as("finance", "approver")).rejects.toThrow(/could be a group or a login/);
});

test("signing out ends that sign-in at once on every node, with what came from it, and leaves its key", async () => {
  const { flow, url, as, task } = await service();
  const other = await service({}, await openFlow(POLICY, { state: flow.state }));
  const request = await waiting(await task());
  const key = await as(MIA, "approver", "host");
  const signIn = async (by) => caller(url, (await by.send("/v1/sign-in", {})).token);
  const [browser, phone] = [await signIn(key), await signIn(key)];
  const derived = [await signIn(browser), caller(url, (await browser.send("/v1/tasks", { conversation: "c" })).token)];
  expect((await browser.at(other.url).send("/v1/me")).http).toBe(200);
  expect(await browser.send("/v1/sign-out", {})).toMatchObject({ ended: true });
  for (const ended of [browser, browser.at(other.url), ...derived])
    expect((await ended.send(`/v1/requests/${request}/answer`, { approve: true })).http).toBe(401);
  expect((await phone.send("/v1/requests")).requests).toHaveLength(1);
  expect(await key.send("/v1/sign-out", {})).toMatchObject({ ended: false });
});
