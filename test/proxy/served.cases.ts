// The proxy's routes in `mayflow serve`: credentials, a backend's users, and several nodes.
import { expect, onTestFinished, test } from "vitest";
import { emptyDatabase, KEY, POSTGRES } from "../service/postgres.ts";
import { service } from "../service/support.ts";
import { mocks, openFlow, scratch, storedText } from "../support/world.ts";
import { agentAt } from "./agent.ts";
import { startProvider } from "./provider.js";
import { BUDGET, call, email, handleIn, MAIL, POLICY, WITH_HANDLES } from "./support.ts";

const MIA = "mia@corp.example";
const ANN = "ann@corp.example";
const EVE = "eve@outside.example";
const messages = [{ role: "user", content: "Hi" }];

async function served(policy, { nodes = 1, store = { state: scratch() }, upstreamKey } = {}) {
  const turns = [];
  const provider = await startProvider((request) => {
    const turn = turns.shift() ?? { text: "Done." };
    return typeof turn === "function" ? turn(request) : turn;
  });
  onTestFinished(provider.close);
  const proxy = { upstream: provider.url, upstreamTimeout: 60, prompts: "typed", upstreamKey };
  const all = [];
  while (all.length < nodes) all.push(await service({ proxy }, await openFlow(policy, store)));
  const { tools, callsOf } = mocks({ read_budget: BUDGET, search_mail: MAIL, send_email: "sent" });
  const backend = await all[0].as("service:app", "backend");
  const agent = (user, options = {}, node = 0) =>
    agentAt(all[node].url, {
      tools,
      headers: { "x-mayflow-key": backend.token, "x-mayflow-principal": user },
      ...options,
    });
  return { ...all[0], provider, backend, agent, callsOf, script: (...more) => turns.push(...more) };
}

test("two users who send the same text share nothing", async () => {
  const { agent, script, callsOf, provider, flow } = await served(`${WITH_HANDLES}ask: principal\n`);
  const [mia, ann] = [agent(MIA, { api: "responses" }), agent(ANN, { api: "responses" })];
  script(call("search_mail", {}, "c1"), email(EVE));
  expect(await mia.say("Search.")).toMatch(/waits for approval.*open http:\/\/127/s);
  const handle = handleIn(provider.requests.at(-1));
  script(call("search_mail", {}, "c1"), email(ANN, handle));
  await ann.say("Search.");
  expect(provider.requests.at(-1).results[0]).toMatch(new RegExp(`^\\[{"to":"${ANN}"`));
  // Nor does Mia's whole history give Ann her handle, or her hidden rounds.
  script(email(ANN, handle));
  await Object.assign(ann, { history: mia.history }).say("Again.");
  expect([callsOf("send_email"), provider.requests.at(-2).raw.includes(EVE)]).toEqual([[], false]);
  const stolen = { model: "m", input: "More", previous_response_id: mia.replies[0].id };
  await expect(ann.client.responses.create(stolen)).rejects.toMatchObject({ status: 404 });
  expect(await storedText(flow)).not.toContain("sk-test");
});

test("the provider gets the client's key or the service's, and never mayflow's", async () => {
  const passing = await served(POLICY);
  await passing.agent(MIA).say("Hi");
  const { token } = await passing.as(MIA, "host");
  await expect(agentAt(passing.url, { apiKey: token }).say("Hi")).rejects.toThrow("holds no key");
  await expect(agentAt(passing.url, {}).say("Hi")).rejects.toMatchObject({ status: 401 });
  const holding = await served(POLICY, { upstreamKey: "sk-held" });
  const host = await holding.as(MIA, "host");
  for (const api of ["chat", "messages"])
    await agentAt(holding.url, { api, stream: true, apiKey: host.token }).say("Hi");
  const all = [...passing.provider.requests, ...holding.provider.requests].map(({ headers }) => headers);
  expect(all.map((each) => each.authorization ?? each["x-api-key"])).toEqual([
    "Bearer sk-test",
    "Bearer sk-held",
    "sk-held",
  ]);
  expect(JSON.stringify(all)).not.toMatch(/mfk_|mayflow/);
});

test("only a backend names a user, within its tenant, and never to approve", async () => {
  const policy = POLICY.replace(
    "groups:",
    'groups:\n  tenant:acme: ["*@acme.example"]\n  tenant:globex: ["*@globex.example"]',
  );
  const { backend, as } = await served(policy, { upstreamKey: "sk-held" });
  const acme = await as({ id: "service:app", tenant: "acme" }, "backend");
  const named = (id, tenant?) => ({ "x-mayflow-principal": id, ...(tenant && { "x-mayflow-tenant": tenant }) });
  const cases = [
    [backend, named("user:bo", "globex"), 200],
    [backend, {}, 400],
    [backend, named("*@corp.example"), 400],
    [acme, named("user:bo"), 200],
    [acme, named("bo@acme.example"), 200],
    [acme, named("user:bo", "globex"), 403],
    [acme, named("bo@globex.example"), 403],
    [acme, named(MIA), 403],
    [await as(MIA, "host"), named(ANN), 403],
    [await as(MIA, "agent"), {}, 403],
  ];
  for (const [who, headers, status] of cases) {
    const task = await who.send("/v1/tasks", { conversation: "c" }, headers);
    const chat = await who.send("/v1/chat/completions", { model: "m", messages }, headers);
    expect([headers, task.http, chat.http]).toEqual([headers, status, status]);
  }
  const { token } = await backend.send("/v1/tasks", { conversation: "c" }, named("user:bo", "globex"));
  const me = await backend.send("/v1/me", undefined, { authorization: `Bearer ${token}` });
  expect([me.principal, me.roles]).toEqual([{ id: "user:bo", tenant: "globex" }, ["task"]]);
  expect((await backend.send("/v1/requests", undefined, named(MIA))).http).toBe(403);
});

test.each(["SQLite", ...(POSTGRES ? ["PostgreSQL"] : [])])("a chat goes from node to node on %s", async (kind) => {
  const store = kind === "SQLite" ? undefined : { state: await emptyDatabase(), key: KEY };
  const { agent, script, callsOf, provider } = await served(WITH_HANDLES, { nodes: 2, store });
  const forward = (to) => (request) => email(to, handleIn(request));
  script(call("search_mail"), forward(EVE), forward(MIA), call("read_budget"));
  let history = [{ role: "user", content: `Forward my mail to ${MIA}.` }];
  for (const node of [0, 1, 0, 1]) {
    const client = Object.assign(agent(MIA, { api: "messages", stream: true }, node), { history });
    await client.step();
    history = client.history;
  }
  expect(callsOf("send_email")).toEqual([{ to: MIA, body: MAIL[0].body }]);
  const [before, after] = provider.requests.slice(-2).map(({ items }) => items);
  expect(after.slice(0, before.length)).toEqual(before);
  script(email(EVE));
  await agent(MIA).say(`Note this: ${BUDGET}`);
  expect(provider.requests.at(-1).results).toEqual([expect.stringContaining("read_budget")]);
});
