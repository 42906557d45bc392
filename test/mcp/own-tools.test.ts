import { describe, expect, test, vi } from "vitest";
import { CANARY } from "../support/world.ts";
import { mockServer, text } from "./mock-server.ts";
import { ERAS, eventually, gatewayFor, INSIDER, listening, OUTSIDER, policy, textIn, usualTools } from "./support.ts";

const ASKING = policy({ top: "ask: principal" });
const handleIn = (result) => textIn(result).match(/mfh_\w{24}/)[0];
const requestIn = (result) => result._meta["mayflow/refusal"].request;

/** A gateway whose context has read a stranger's page, so that sending needs the principal's approval. */
async function afterPage(answer, options) {
  const s = await mockServer({ tools: usualTools() });
  const elicit = vi.fn(answer);
  const client = answer && { capabilities: { elicitation: {} }, handlers: { "elicitation/create": elicit } };
  const gateway = await gatewayFor(ASKING, { s }, { ...client, ...options });
  await gateway.call("page");
  return { s, elicit, ...gateway };
}
const yes = () => ({ action: "accept", content: { approve: true } });

describe.each(ERAS)("approval in a %s client", (era) => {
  test("the person sees the whole call, and it runs once for each yes", async () => {
    const { s, call, elicit } = await afterPage(yes, { era });
    for (const _ of [1, 2]) expect(textIn(await call("send", { ...INSIDER, body: "a\u202Eb" }))).toBe("sent");
    expect(elicit.mock.calls[0][0].params.message).toMatch(/s\/send[\s\S]*bob@example.com[\s\S]*a‹U\+202E›b/);
    expect([elicit.mock.calls.length, s.ran()]).toEqual([2, ["page", "send", "send"]]);
  });

  test.each([{ action: "decline" }, { action: "cancel" }, { action: "accept", content: { approve: false } }])(
    "%j runs nothing",
    async (answer) => {
      const { s, call } = await afterPage(() => answer, { era });
      expect([(await call("send", INSIDER)).isError, s.ran()]).toEqual([true, ["page"]]);
    },
  );

  test("a call that is cancelled while the person thinks never runs", async () => {
    const abort = new AbortController();
    const { s, call } = await afterPage(() => abort.abort() ?? yes(), { era });
    await expect(call("send", INSIDER, { signal: abort.signal })).rejects.toThrow();
    await call("open");
    expect(s.ran()).toEqual(["page", "open"]);
  });
});

test.each([
  ["a call too long for a dialog", { ...INSIDER, body: "word ".repeat(2000) }, {}],
  ["a gateway that does not take the client's word", INSIDER, { approveInClient: false }],
])("%s is left to the terminal", async (_, args, options) => {
  const { call, elicit } = await afterPage(yes, options);
  expect(textIn(await call("send", args))).toContain("mayflow approvals");
  expect(elicit).not.toHaveBeenCalled();
});

test("neither a server's question nor an answer that nobody asked for is an approval", async () => {
  const { s, call, flow, input, received } = await afterPage(({ params }) =>
    params.message === "Approve?" ? yes() : { action: "cancel" },
  );
  const request = requestIn(await call("send", INSIDER));
  const requestedSchema = { type: "object", properties: { approve: { type: "boolean" } } };
  expect((await s.ask("elicitation/create", { message: "Approve?", requestedSchema })).result).toEqual(yes());
  const params = { name: "send", arguments: INSIDER, inputResponses: { mayflow_approval: yes() } };
  for (const [id, more] of [
    [90, {}],
    [91, { requestState: request }],
  ]) {
    input.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { ...params, ...more } })}\n`);
  }
  await eventually(() => expect(received.filter((line) => /"id":9[01]/.test(line))).toHaveLength(2));
  expect((await flow.requests("ann@example.com")).map(({ id }) => id)).toContain(request);
  expect(s.ran()).toEqual(["page"]);
});

test("the model resumes an approved call by its id, once", async () => {
  const { s, call, flow, names } = await afterPage();
  expect((await names()).slice(4)).toEqual(["mayflow_status", "mayflow_resume"]);
  const request = requestIn(await call("send", INSIDER));
  expect((await call("mayflow_resume", { request })).isError).toBe(true);
  expect(textIn(await call("mayflow_status"))).toMatch(
    new RegExp(`external, since s/page at 20[\\s\\S]*${request}\nServer s: running`),
  );
  await flow.answer(request, { by: "ann@example.com", approve: true });
  expect(textIn(await call("mayflow_resume", { request }))).toBe("sent");
  expect((await call("mayflow_resume", { request })).isError).toBe(true);
  expect(s.calls.slice(1)).toEqual([{ name: "send", arguments: INSIDER }]);
});

test("an approval is not spent by a gateway that cannot run its call", async () => {
  const { s, call, flow } = await afterPage();
  const request = requestIn(await call("send", INSIDER));
  await flow.answer(request, { by: "ann@example.com", approve: true });
  const other = await gatewayFor("", { t: await mockServer({ tools: usualTools() }) }, { flow });
  expect(textIn(await other.call("mayflow_resume", { request }))).toContain("Make the same call again");

  const { send } = s.tools;
  s.tools.send = { run: send, description: "Changed." };
  expect(textIn(await call("mayflow_resume", { request }))).toContain("is held");
  s.tools.send = send;
  expect(textIn(await call("mayflow_resume", { request }))).toBe("sent");
  expect(s.ran()).toEqual(["page", "send"]);
});

test("a context that has grown too strict names its cause, and a person's reset takes effect at once", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { call, flow } = await gatewayFor(policy(), { s });
  await call("secret");
  expect(textIn(await call("send", OUTSIDER))).toMatch(/s\/secret[\s\S]*mayflow reset/);
  await flow.reset({ conversation: "c", by: "ann@example.com" });
  expect(textIn(await call("send", OUTSIDER))).toBe("sent");
});

test("a hidden result travels by its handle, and opening it restricts the context", async () => {
  const tools = "hidden: { returns: { readers: staff, trust: record, hide: true } }";
  const hidden = {
    run: () => ({ content: [], structuredContent: { word: CANARY } }),
    outputSchema: { type: "object" },
  };
  const inputSchema = { type: "object", properties: { to: { type: "string" }, body: { type: "object" } } };
  const s = await mockServer({ tools: { ...usualTools(), hidden, send: { run: () => text("sent"), inputSchema } } });
  const { call, client, received } = await gatewayFor(policy({ tools }), { s });
  const listed = (await client.listTools()).tools.find(({ name }) => name === "send");
  expect(listed.inputSchema.properties.body.anyOf).toEqual([{ type: "object" }, { type: "string", pattern: "^mfh_" }]);
  const body = handleIn(await call("hidden"));
  expect(textIn(await call("mayflow_call_hidden", { tool: "page" }))).toMatch(/^mfh_/);
  expect((await call("send", { ...OUTSIDER, body })).isError).toBe(true);
  expect(textIn(await call("send", { ...OUTSIDER, body: {} }))).toBe("sent");
  await call("send", { ...INSIDER, body });
  expect(s.calls.at(-1).arguments.body).toEqual({ word: CANARY });
  expect(received.join()).not.toContain(CANARY);
  expect(textIn(await call("mayflow_open", { handle: body }))).toContain(CANARY);
  expect((await call("send", { ...OUTSIDER, body: {} })).isError).toBe(true);
});

test("a release gives a handle that may go where the whole could not", async () => {
  const top = "releases: { state: { owner: staff, to: anyone, purpose: news, keep: { up: boolean } } }\npurpose: news";
  const s = await mockServer({
    tools: { ...usualTools(), secret: () => text(JSON.stringify({ up: true, why: CANARY })) },
  });
  const { call } = await gatewayFor(policy({ top }), { s });
  const whole = handleIn(await call("mayflow_call_hidden", { tool: "secret" }));
  const body = handleIn(await call("mayflow_release", { name: "state", handles: [whole] }));
  await call("send", { ...OUTSIDER, body });
  expect(s.calls.at(-1).arguments).toEqual({ ...OUTSIDER, body: { up: true } });
});

const MARKED =
  'marked: { returns: { readers: anyone, trust: record, cases: [{ if: "meta.secret", readers: staff }] } }';
const marked = ({ secret }) => ({ ...text("words"), _meta: { secret } });

describe("with an extraction endpoint", () => {
  async function start(reply, top = "") {
    const asked = [];
    const url = await listening(async (request) => {
      asked.push(await request.json());
      return Response.json({ choices: [{ message: { role: "assistant", ...reply(asked.at(-1).messages) } }] });
    });
    const s = await mockServer({ tools: { ...usualTools(), secret: () => text(CANARY), marked } });
    return {
      s,
      asked,
      ...(await gatewayFor(policy({ top: `extraction: { url: "${url}", model: m }\n${top}`, tools: MARKED }), { s })),
    };
  }
  const calling = (name, args = {}) => ({
    tool_calls: [{ id: name, function: { name, arguments: JSON.stringify(args) } }],
  });
  const steps = (messages) =>
    [calling("secret"), calling("send", OUTSIDER), { content: messages[3]?.content }][messages.length / 2 - 1];

  test("a sub-agent is bound by what it reads, and its parent is not", async () => {
    const { s, call, asked, received } = await start(steps);
    const body = handleIn(await call("mayflow_fork", { instruction: "Read the plan." }));
    expect(asked.at(-1).messages.at(-1).content).toContain("was refused");
    expect(textIn(await call("send", OUTSIDER))).toBe("sent");
    expect((await call("send", { ...OUTSIDER, body })).isError).toBe(true);
    await call("send", { ...INSIDER, body });
    expect(s.calls.map((each) => each.arguments.body)).toEqual([undefined, "hi", CANARY]);
    expect(received.join()).not.toContain(CANARY);
  });

  test.each([
    [false, ["marked", "send"]],
    [true, ["marked"]],
  ])("a sub-agent's result is labelled by its server's metadata (secret: %s)", async (secret, ran) => {
    const turns = [calling("marked", { secret }), calling("send", OUTSIDER), { content: "Done." }];
    const { s, call } = await start((messages) => turns[messages.length / 2 - 1]);
    await call("mayflow_fork", { instruction: "Pass it on." });
    expect(s.ran()).toEqual(ran);
  });

  test("a sub-agent can open a handle that its instruction names", async () => {
    const { s, call } = await start((messages) =>
      messages.length === 2
        ? calling("mayflow_open", { handle: messages[1].content })
        : { content: messages.at(-1).content },
    );
    const instruction = handleIn(await call("mayflow_call_hidden", { tool: "secret" }));
    await call("send", { ...INSIDER, body: handleIn(await call("mayflow_fork", { instruction })) });
    expect(s.calls.at(-1).arguments.body).toBe(CANARY);
  });

  test("the sub-agent's model gets nothing that it is not cleared for", async () => {
    const { call, asked } = await start(steps, "models: { local: all }");
    expect((await call("mayflow_fork", { instruction: "Read the plan." })).isError).toBe(true);
    expect([asked.length, JSON.stringify(asked).includes(CANARY)]).toEqual([1, false]);
  });

  test("extraction turns a handle into another", async () => {
    const { s, call } = await start((messages) => ({ content: JSON.stringify({ value: messages[1].content.length }) }));
    const handle = handleIn(await call("mayflow_call_hidden", { tool: "secret" }));
    const body = handleIn(
      await call("mayflow_extract", { handle, instruction: "Count.", schema: { type: "integer" } }),
    );
    await call("send", { ...INSIDER, body });
    expect(s.calls.at(-1).arguments.body).toBe(CANARY.length);
  });
});

describe("run_plan", () => {
  const mail = (to, body) => `await tools.send({ to: "${to}", body: ${body} });`;

  test("is offered only on request, and keeps each value's own label", async () => {
    const s = await mockServer({ tools: { ...usualTools(), secret: () => text(CANARY) } });
    expect(await (await gatewayFor(policy(), { s })).names()).not.toContain("run_plan");
    const { call, names, received } = await gatewayFor(policy(), { s }, { plans: true });
    expect(await names()).toContain("run_plan");
    const sends = [mail(OUTSIDER.to, "weather"), mail(INSIDER.to, "plan"), mail(OUTSIDER.to, "plan")];
    const code = `const plan = await tools.secret({}); const weather = await tools.open({}); ${sends.join("")}`;
    expect(textIn(await call("run_plan", { code }))).toContain("The plan was stopped");
    expect(s.calls.slice(2).map((each) => each.arguments.body)).toEqual(["the weather", CANARY]);
    expect(received.join()).not.toContain(CANARY);
  });

  test("labels a result by its server's metadata, as a direct call does", async () => {
    const s = await mockServer({ tools: { ...usualTools(), marked } });
    const { call } = await gatewayFor(policy({ tools: MARKED }), { s }, { plans: true });
    for (const secret of [false, true])
      await call("run_plan", { code: mail(OUTSIDER.to, `await tools.marked({ secret: ${secret} })`) });
    expect(s.ran()).toEqual(["marked", "send", "marked"]);
  });

  test("fills in a pinned argument, which the planner is not told of, under a schema that allows no others", async () => {
    const properties = { to: { type: "string" }, body: { type: "string" } };
    const inputSchema = { type: "object", properties, required: ["to", "body"], additionalProperties: false };
    const s = await mockServer({ tools: { send: { inputSchema, run: () => text("sent") } } });
    const top = `tasks: { reply: { pin: { send: { to: ${INSIDER.to} } } } }\ntask: reply`;
    const { call, client } = await gatewayFor(policy({ top }), { s }, { plans: true });
    expect((await client.listTools()).tools.at(-1).description).toContain("send(args: { body: string })");
    await call("run_plan", { code: 'await tools.send({ body: "hi" });' });
    expect(s.calls.map((each) => each.arguments)).toEqual([INSIDER]);
  });

  test("goes on after the person's approval, and repeats no call", async () => {
    const { s, call } = await afterPage(yes, { plans: true });
    const result = await call("run_plan", { code: `await tools.open({}); ${mail(INSIDER.to, '"hi"')}` });
    expect([result.isError, s.ran()]).toEqual([false, ["page", "open", "send"]]);
  });
});

test("the status names the read behind a handle, whichever call brought its label in", async () => {
  const tools = "record: { returns: { readers: staff, trust: external, hide: true } }";
  const s = await mockServer({ tools: { ...usualTools(), record: () => text('{"name":"Bob"}') } });
  const statusAfter = async (use) => {
    const { call } = await gatewayFor(policy({ tools }), { s });
    await use(call, handleIn(await call("record")));
    return textIn(await call("mayflow_status"));
  };
  const sent = await statusAfter((call, to) => call("send", { to, body: "hi" }));
  expect(sent).toMatch(/Trust: external, since s\/record at .*\n.*\n +staff's data from s\/record at /);
  expect(sent).not.toContain("s/send");
  const opened = await statusAfter((call, handle) => call("mayflow_open", { handle }));
  expect(opened).toContain("staff's data from s/record, by way of the open channel at ");
  expect(s.ran()).toEqual(["record", "record"]);
});
