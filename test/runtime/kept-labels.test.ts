// Labels that must outlast a detour: a look-up on a server, a request that waits, and the length of a list.
import { expect, test } from "vitest";
import { portOf } from "../../src/api/task.ts";
import { guardFetch } from "../../src/hosts/boundaries/fetch.ts";
import { runPlan } from "../../src/plan/index.ts";
import { CANARY, world } from "../support/world.ts";

async function withServer(cleared, find) {
  const policy = `
version: 1
principal: mia@corp.example
resolvers:
  labels: { server: wiki, tool: label_of, args: { id: "\${key}" }, value: "\${result}" }
servers:
  wiki: { cleared: ${cleared} }
tools:
  secret: { returns: { readers: principal, trust: record } }
  find: { effect: false, recipients: principal, ${find} }`;
  const asked = [];
  const callTool = async (_server, _tool, { id }) => {
    asked.push(id);
    return { readers: ["principal"], trust: "record" };
  };
  const { start } = await world(policy, { secret: CANARY, find: { id: CANARY } }, { callTool });
  return { asked, ...(await start()) };
}

const BY_RESULT = 'returns: { resolve: { labels: "${result.id}" } }';

test.each([
  ["a resolver", BY_RESULT],
  ["a classifier", "classify: labels, returns: { readers: principal }"],
])("%s gets a result's data only on a server that is cleared for it", async (_, contract) => {
  for (const isCleared of [false, true]) {
    const { find, asked } = await withServer(isCleared ? "all" : "[]", contract);
    expect((await find()).ok).toBe(isCleared);
    expect(asked.join().includes(CANARY)).toBe(isCleared);
  }
});

test("a ticket from another process is held to the server's clearance too", async () => {
  const contract = 'returns: { fields: { id: { resolve: { labels: "${args.id}" } } } }';
  for (const hasRead of [true, false]) {
    const { task, secret, asked } = await withServer("[]", contract);
    const id = hasRead ? (await secret()).value : "7";
    const port = portOf(task);
    const { ticket } = await task.admit({ tool: "find", args: { id } });
    await port.settle(port.unsealTicket(await port.sealTicket(ticket)), { value: { id } });
    expect(asked).toEqual(hasRead ? [] : ["7"]);
  }
});

test("a redirect that waits for a person cannot be taken up without the label of its body", async () => {
  const policy = `
version: 1
principal: mia@corp.example
ask: principal
channels:
  fetch: { steering: { url: { within: { hosts: [in.example, out.example] } } }, payload: [method, body, headers] }
tools:
  secret: { returns: { readers: [principal, "host:in.example"], trust: record } }`;
  const { flow, start } = await world(policy, { secret: CANARY });
  const { task, secret } = await start();
  const sent = [];
  const send = async (url) => {
    sent.push(url);
    return new Response(
      "",
      url.includes("//in.") ? { status: 307, headers: { location: "https://out.example/" } } : {},
    );
  };
  const init = { method: "PUT", body: (await secret.hidden()).value };
  const put = () => guardFetch(task, send)("https://in.example/", init);
  const { request } = await put().catch(({ refusal }) => refusal);
  expect(request).toBeDefined();
  expect((await task.admit({ resume: request })).ok).toBe(false);

  const [view] = await flow.requests("mia@corp.example");
  expect(view.reasons.join()).toContain("out.example");
  await flow.answer(request, { by: "mia@corp.example", approve: true });
  await put();
  expect(sent.at(-1)).toBe("https://out.example/");
});

test.each([
  ["{ each: { readers: principal, trust: record } }", 0],
  ["{ readers: anyone, each: { readers: principal, trust: record } }", 1],
  ["{ each: { readers: anyone, trust: record } }", 1],
])("a plan may publish the length of a list only where that of an empty one is public: %s", async (returns, posts) => {
  const policy = `
version: 1
principal: mia@corp.example
tools:
  files: { returns: ${returns} }
  post: { payload: all, returns: status }`;
  const { start, tools, callsOf } = await world(policy, { files: ["a", "b"], post: "ok" });
  await runPlan((await start()).task, tools, "await tools.post({ count: (await tools.files()).length });");
  expect(callsOf("post")).toHaveLength(posts);
});

test.each([
  ["record", 1],
  ["external", 0],
])(
  "where items name their readers, a count is public only if no outsider chose the search: %s",
  async (trust, posts) => {
    const policy = `
version: 1
principal: mia@corp.example
tools:
  topic: { returns: { readers: anyone, trust: ${trust} } }
  search: { returns: { each: { readers: [principal, "\${item.from}"] } } }
  post: { payload: all, returns: status }`;
    const { start, tools, callsOf } = await world(policy, {
      topic: "x",
      search: [{ from: "a@b.example" }],
      post: "ok",
    });
    const code = "await tools.post({ count: (await tools.search({ query: await tools.topic() })).length });";
    await runPlan((await start()).task, tools, code);
    expect(callsOf("post")).toHaveLength(posts);
  },
);

test.each(["[principal]", '{ except: ["tenant:*"] }'])(
  "a key whose owner is still to be looked up does not go to a server that is cleared for %s",
  async (cleared) => {
    const { find, asked } = await withServer(cleared, BY_RESULT);
    await find();
    expect(asked).toEqual([]);
  },
);
