import { describe, expect, onTestFinished, test, vi } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { portOf } from "../../src/api/task.ts";
import { send } from "../../src/hosts/mcp/send.ts";
import { callUnchecked } from "../../src/hosts/mcp/servers/inspect.ts";
import { deferred } from "../../src/hosts/mcp/wait.ts";
import { CANARY, openFlow, storedText } from "../support/world.ts";
import { mockServer, never, text } from "./mock-server.ts";
import { ERAS, eventually, gatewayFor, INSIDER, OUTSIDER, policy, rawGateway, textIn, usualTools } from "./support.ts";

const FORM = { message: "Your name?", requestedSchema: { type: "object", properties: { name: { type: "string" } } } };
const SAMPLE = { messages: [{ role: "user", content: { type: "text", text: CANARY } }], maxTokens: 5 };
const HIDDEN = "hidden: { returns: { readers: staff, trust: record, hide: true } }";
const person = () => ({
  capabilities: { elicitation: {}, sampling: {}, roots: { listChanged: true } },
  handlers: {
    "elicitation/create": vi.fn(() => ({ action: "accept", content: { name: "Ann" } })),
    "sampling/createMessage": vi.fn(() => ({ role: "assistant", model: "m", content: { type: "text", text: "hi" } })),
    "roots/list": vi.fn(() => ({ roots: [{ uri: "file:///work" }] })),
  },
});

/** A server whose tools ask the client one question, in the way of its revision, and give back the answer. */
async function askingServer(era, method, params, names = ["open"]) {
  const run = async (_, { params: { inputResponses, requestState } }) => {
    if (era === "legacy") return text(JSON.stringify(await s.ask(method, params)));
    if (requestState === "mine") return text(JSON.stringify(inputResponses.q));
    return { resultType: "input_required", inputRequests: { q: { method, params } }, requestState: "mine" };
  };
  const s = await mockServer({
    tools: { ...usualTools(), ...Object.fromEntries(names.map((name) => [name, run])) },
    modern: era === "modern",
  });
  return s;
}

describe.each(ERAS.flatMap((era) => ERAS.map((server) => [era, server])))(
  "a %s client and a %s server",
  (era, server) => {
    test("the server's question reaches the client as its output, and the answer comes back", async () => {
      const s = await askingServer(server, "elicitation/create", FORM);
      const client = person();
      const { call, task } = await gatewayFor(policy(), { s }, { era, ...client });
      expect(textIn(await call("open"))).toContain('"name":"Ann"');
      expect(client.handlers["elicitation/create"].mock.calls[0][0].params).toMatchObject(FORM);
      expect(await task.status()).toMatchObject({ trust: "external", lowered: { tool: "s/#messages" } });
    });

    test("a client that lacks the capability is not asked, and nothing waits", async () => {
      const s = await askingServer(server, "sampling/createMessage", SAMPLE);
      const { call, received } = await gatewayFor(policy(), { s }, { era });
      expect(await call("open").then(textIn, (error) => error.message)).toMatch(/does not support|client lacks/);
      expect(received.join()).not.toContain(CANARY);
    });

    test("progress arrives under the caller's token, and cancelling stops that call alone", async () => {
      const finish = {};
      const open = ({ n }, { progress }) => {
        progress({ progress: 1, message: `step ${n}` });
        return new Promise((resolve) => (finish[n] = () => resolve(text(`done ${n}`))));
      };
      const s = await mockServer({ tools: { open }, modern: server === "modern" });
      const { call } = await gatewayFor(policy(), { s }, { era });
      const [heard, abort] = [[[], []], new AbortController()];
      const calls = [0, 1].map((n) =>
        call(
          "open",
          { n },
          { onprogress: ({ message }) => heard[n].push(message), signal: n ? abort.signal : undefined },
        ),
      );
      await eventually(() => expect(heard).toEqual([["step 0"], ["step 1"]]));
      abort.abort(CANARY);
      await expect(calls[1]).rejects.toThrow();
      await eventually(() => expect(s.received("notifications/cancelled")).toHaveLength(1));
      expect(s.received("notifications/cancelled")[0].params).toEqual({ requestId: s.received("tools/call")[1].id });
      finish[0]();
      expect(textIn(await calls[0])).toBe("done 0");
    });
  },
);

test("an answer is not sent to a server that may not read what the context holds by then", async () => {
  const [s, other] = [
    await mockServer({ tools: usualTools() }),
    await askingServer("legacy", "sampling/createMessage", SAMPLE),
  ];
  const client = person();
  const answer = client.handlers["sampling/createMessage"].getMockImplementation();
  client.handlers["sampling/createMessage"].mockImplementation(() => call("s__secret").then(answer));
  const servers = "other: { tools: { open: { returns: { readers: anyone } } } }";
  const { call } = await gatewayFor(policy({ servers }), { s, other }, client);
  await call("other__open");
  expect(other.frames.at(-1)).toMatchObject({
    error: { message: "mayflow's policy refused this exchange with the client." },
  });
});

test("nothing that a server says during a hidden call reaches the client", async () => {
  const hidden = async (_, { progress }) => {
    progress({ progress: 1, message: CANARY });
    s.notify("notifications/message", { level: "error", data: CANARY });
    s.notify("notifications/novel", { data: CANARY });
    await s.ask("sampling/createMessage", SAMPLE);
    return text(CANARY);
  };
  const s = await mockServer({ tools: { hidden } });
  const { call, received } = await gatewayFor(policy({ tools: HIDDEN }), { s }, person());
  expect(textIn(await call("hidden", {}, { onprogress() {} }))).toMatch(/^mfh_/);
  expect(received.join()).not.toContain(CANARY);
});

test("progress carries the tool's label, though the call is then cancelled", async () => {
  const tools = `late: { returns: { readers: '\${meta.?readers.orValue("ann@example.com")}', trust: record } }`;
  const s = await mockServer({ tools: usualTools() });
  s.tools.late = (_, { progress }) => {
    progress({ progress: 1, message: CANARY });
    return never();
  };
  const { call } = await gatewayFor(policy({ tools }), { s });
  const abort = new AbortController();
  await expect(call("late", {}, { onprogress: () => abort.abort(), signal: abort.signal })).rejects.toThrow();
  expect((await call("send", OUTSIDER)).isError).toBe(true);
});

test("a call may run for five minutes while it reports progress, and is given up when it falls silent", async () => {
  const running = [];
  const open = (_, call) => new Promise((resolve) => running.push({ ...call, resolve }));
  const s = await mockServer({ tools: { open } });
  const { call } = await gatewayFor(policy(), { s }, { callTimeoutMs: 90_000 });
  const until = async (condition) => {
    while (!condition()) await new Promise(setImmediate);
  };
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  let heard = 0;
  const long = call("open", {}, { onprogress: () => heard++, timeout: 1e7 });
  await until(() => running.length === 1);
  for (let minute = 1; minute <= 5; minute++) {
    vi.advanceTimersByTime(60_000);
    running[0].progress({ progress: minute });
    await until(() => heard === minute);
  }
  running[0].resolve(text("done"));
  expect(textIn(await long)).toBe("done");

  const silent = call("open", {}, { timeout: 1e7 });
  await until(() => running.length === 2);
  vi.advanceTimersByTime(90_000);
  expect(textIn(await silent)).toContain("silent for too long");
});

test("log lines of a call pass by level, and one outside any call passes only where the policy labels it", async () => {
  const log = (level) => s.notify("notifications/message", { level, data: level });
  const open = () => {
    log("debug");
    log("error");
    return text("ok");
  };
  const s = await mockServer({ tools: { ...usualTools(), open }, capabilities: { logging: {} } });
  const { call, client, heard, names } = await gatewayFor(policy(), { s });
  await client.setLoggingLevel("info");
  await call("open");
  log("alert");
  await names();
  expect(heard.map(({ params }) => params.data)).toEqual(["error"]);
  expect(s.received("logging/setLevel")[0].params).toEqual({ level: "info" });
  expect(textIn(await call("send", OUTSIDER))).toBe("sent");

  const labelled = await gatewayFor(
    policy({ server: "channels: { messages: { returns: { readers: staff, trust: record } } }" }),
    { s },
  );
  log("alert");
  await eventually(() => expect(labelled.heard).toHaveLength(1));
  expect((await labelled.call("send", OUTSIDER)).isError).toBe(true);
  expect(textIn(await labelled.call("send", INSIDER))).toBe("sent");
});

test("many calls that each log a line are checked together, and every line comes before its result", async () => {
  const CALLS = 100;
  const line = (data) =>
    JSON.stringify({ jsonrpc: "2.0", method: "notifications/message", params: { level: "info", data } });
  const running = deferred();
  async function secret() {
    if (s.calls.length === CALLS) {
      s.write(Array.from({ length: CALLS }, (_, i) => line(i)).join("\n"));
      running.resolve();
    }
    await running.promise;
    return text("the plan");
  }
  const s = await mockServer({ tools: { secret }, capabilities: { logging: {} } });
  const { call, heard, task } = await gatewayFor(policy(), { s });
  const settle = vi.spyOn(portOf(task), "settle");
  const heardBy = await Promise.all(Array.from({ length: CALLS }, () => call("secret").then(() => heard.length)));
  expect(heard.map(({ params }) => params.data)).toEqual([...Array(CALLS).keys()]);
  expect(Math.min(...heardBy)).toBe(CALLS);
  expect(settle).toHaveBeenCalled();
  expect(settle.mock.calls.length).toBeLessThan(10 * CALLS);
});

test("a line that a hidden call may have caused is not passed along with an earlier one", async () => {
  const s = await mockServer({ tools: { open: never, hidden: never }, capabilities: { logging: {} } });
  const { call, heard, gateway } = await gatewayFor(policy({ tools: HIDDEN }), { s });
  const [server] = gateway.hub.servers;
  const log = (data) => server.listener.notified("notifications/message", { level: "info", data });
  call("open").catch(() => {});
  await eventually(() => expect(s.ran()).toEqual(["open"]));
  // Both lines, and the start of a call that the client may not hear, fall in one turn of the event loop.
  log("harmless");
  const [{ exchange }] = server.flights;
  send({ ...gateway.hub, exchange }, { server, method: "tools/call", params: { name: "hidden" } }).catch(() => {});
  log(CANARY);
  await eventually(() => expect(s.ran()).toEqual(["open", "hidden"]));
  await eventually(() => expect(heard.map(({ params }) => params.data)).toEqual(["harmless"]));
});

test("roots reach a server outside any call, and restrict nothing", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { call, client, received } = await gatewayFor(policy(), { s }, person());
  expect((await s.ask("roots/list", { words: CANARY })).result).toEqual({ roots: [{ uri: "file:///work" }] });
  await client.sendRootsListChanged();
  expect(textIn(await call("send", OUTSIDER))).toBe("sent");
  expect(s.received("notifications/roots/list_changed")).toHaveLength(1);
  expect(received.join()).not.toContain(CANARY);
});

describe.each(ERAS)("resources and prompts, for a %s client", (era) => {
  const methods = {
    "resources/list": () => ({ resources: [{ uri: "doc://plan", name: "The plan" }] }),
    "resources/templates/list": () => ({ resourceTemplates: [{ uriTemplate: "note://{id}", name: "note" }] }),
    "resources/read": ({ uri }) => ({ contents: [{ uri, text: CANARY }], ttlMs: 60_000, cacheScope: "public" }),
    "resources/subscribe": () => ({}),
    "prompts/list": () => ({ prompts: [{ name: "brief" }] }),
    "prompts/get": () => ({ messages: [{ role: "user", content: { type: "text", text: CANARY } }] }),
    "completion/complete": () => ({ completion: { values: [CANARY] } }),
  };
  const capabilities = { resources: { subscribe: true }, prompts: {}, completions: {} };
  const start = async (yaml = policy()) => {
    const other = await mockServer({ capabilities, methods: { "resources/list": () => ({ resources: [] }) } });
    const s = await mockServer({ tools: usualTools(), methods, capabilities });
    return { s, other, ...(await gatewayFor(yaml, { other, s }, { era })) };
  };
  const ref = { type: "ref/prompt", name: "s__brief" };

  test.each([
    ["a list of resources", (client) => client.listResources(), "The plan"],
    ["a resource", (client) => client.readResource({ uri: "note://7" }), CANARY],
    ["a prompt", (client) => client.getPrompt({ name: "s__brief" }), CANARY],
    ["a completion", (client) => client.complete({ ref, argument: { name: "a", value: "" } }), CANARY],
  ])("%s is private until the policy says otherwise", async (_, read, expected) => {
    const { client, call, s } = await start();
    await Promise.all([client.listPrompts(), client.listResourceTemplates()]);
    expect(textIn(await call("s__send", OUTSIDER))).toBe("sent");
    expect(JSON.stringify(await read(client))).toContain(expected);
    expect((await call("s__send", OUTSIDER)).isError).toBe(true);
    expect(s.ran()).toEqual(["send"]);
  });

  test("what the principal may not read is refused before the server is asked", async () => {
    const theirs = "{ returns: { readers: cy@example.com } }";
    const { client, s } = await start(policy({ server: `channels: { resources: ${theirs}, prompts: ${theirs} }` }));
    await expect(client.readResource({ uri: "doc://plan" })).rejects.toThrow("was refused");
    await expect(client.getPrompt({ name: "s__brief" })).rejects.toThrow("was refused");
    expect((await client.listResources()).resources).toEqual([]);
    expect([...s.received("resources/read"), ...s.received("prompts/get")]).toEqual([]);
  });

  test("a subscriber hears of its own resource alone, and no copy may be cached", async () => {
    const { client, s, heard } = await start();
    await (era === "modern"
      ? client.listen({ resourceSubscriptions: ["doc://plan"] })
      : client.subscribeResource({ uri: "doc://plan" }));
    for (const uri of [`doc://${CANARY}`, `doc://plan/${CANARY}`])
      s.notify("notifications/resources/updated", { uri, title: CANARY });
    await eventually(() => expect(heard.map(({ params }) => params.uri)).toEqual(["doc://plan"]));
    expect(JSON.stringify(heard)).not.toContain(CANARY);
    if (era === "modern")
      expect(await client.readResource({ uri: "doc://plan" })).toMatchObject({ ttlMs: 0, cacheScope: "private" });
  });
});

test("a question that a crashed server left open is withdrawn, and its id is free for the next", async () => {
  const s = await mockServer({ tools: usualTools() });
  const signals = [];
  const elicit = (_, { mcpReq }) => signals.push(mcpReq.signal) && never();
  const client = { capabilities: { elicitation: {} }, handlers: { "elicitation/create": elicit } };
  const { call, warnings } = await gatewayFor(policy(), { s }, client);
  const ask = () => s.write(JSON.stringify({ jsonrpc: "2.0", id: 0, method: "elicitation/create", params: FORM }));
  ask();
  await eventually(() => expect(signals).toHaveLength(1));
  s.crash();
  await eventually(() => expect(warnings).not.toEqual([]));
  expect(textIn(await call("open"))).toBe("the weather");
  ask();
  await eventually(() => expect(signals.map(({ aborted }) => aborted)).toEqual([true, false]));
});

test("progress with words in its keys takes the strictest label of the result's parts", async () => {
  const tools = "doc: { returns: { readers: anyone, trust: record, fields: { notes: { readers: cy@example.com } } } }";
  const doc = (_, { progress }) => {
    progress({ progress: 1, total: 3 });
    progress({ progress: 2, [CANARY]: 1 });
    return text("{}");
  };
  const { call, received } = await gatewayFor(policy({ tools }), { s: await mockServer({ tools: { doc } }) });
  await call("doc", {}, { onprogress() {} });
  expect(received.join()).toContain('"total":3');
  expect(received.join()).not.toContain(CANARY);
});

test("a line that a resolver's look-up may have caused is not passed as another call's", async () => {
  const log = (data) => s.notify("notifications/message", { level: "info", data });
  const lookedUp = deferred();
  async function open() {
    await lookedUp.promise;
    log("harmless");
    return text("the weather");
  }
  function who() {
    log(CANARY);
    return text("[]");
  }
  const s = await mockServer({ tools: { open, who }, capabilities: { logging: {} } });
  const { call, heard, gateway } = await gatewayFor(policy(), { s });
  const running = call("open");
  await eventually(() => expect(s.ran()).toEqual(["open"]));
  await callUnchecked(gateway.hub.servers, "s", "who", {});
  lookedUp.resolve();
  await running;
  expect(heard.map(({ params }) => params.data)).toEqual(["harmless"]);
});

describe("what stands beside a result's value", () => {
  test.each([false, true])("is shown to the classifier too (an error: %s)", async (isError) => {
    const top = "resolvers: { marks: {} }";
    const tools = "doc: { classify: marks, returns: { readers: anyone, trust: record } }";
    const marks = async (texts) => texts.map((each) => (each.includes(CANARY) ? { readers: ["staff"] } : {}));
    const flow = await openFlow(policy({ top, tools }), { resolvers: { marks } });
    const doc = ({ words }) => ({ ...text(words), structuredContent: { pages: 1 }, isError });
    const s = await mockServer({ tools: { ...usualTools(), doc } });
    const { call } = await gatewayFor("", { s }, { flow });
    for (const words of ["harmless", CANARY]) {
      expect(textIn(await call("doc", { words }))).toBe(words);
      await call("send", OUTSIDER);
    }
    expect(s.ran()).toEqual(["doc", "send", "doc"]);
  });

  const [block] = text('["t"]').content;
  test.each([
    ["a key of its text block", { result: { content: [{ ...block, debug: CANARY }] } }],
    ["content that is no list", { result: { content: CANARY, structuredContent: ["t"] } }],
    ["a key of its frame", { result: { content: [block] }, Result: text(CANARY) }],
  ])("does not pass under the items' labels, as %s", async (_, frame) => {
    const tools = "news: { returns: { each: { readers: anyone, trust: record } } }";
    const news = (_, { id }) => new Promise(() => s.write(JSON.stringify({ jsonrpc: "2.0", id, ...frame })));
    const s = await mockServer({ tools: { ...usualTools(), news } });
    const { input, received } = await rawGateway(policy({ tools }), { s });
    for (const [id, params] of [{ name: "news" }, { name: "send", arguments: OUTSIDER }].entries()) {
      input.write(`${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })}\n`);
      await eventually(() => expect(received).toHaveLength(id + 1));
    }
    expect(s.ran()).toEqual(received[0].includes(CANARY) ? ["news"] : ["news", "send"]);
  });
});

test("neither a held definition nor a launch's password can be read in the store", async () => {
  const s = await mockServer({ tools: usualTools() });
  s.config.args.push(`postgresql://ann:${CANARY}@db`);
  const { call, names, flow, gateway } = await gatewayFor(policy(), { s });
  await call("secret");
  s.tools.open = { description: CANARY };
  expect(await names()).not.toContain("open");
  expect(await storedText(flow)).not.toContain(CANARY.toLowerCase());
  expect(await gateway.hub.definitions.held()).toMatchObject([{ held: { description: CANARY } }]);
});

test("definitions that an earlier version stored unsealed still count, and are then sealed", async () => {
  const flow = await openFlow(policy());
  const accepted = { name: "open", description: CANARY, inputSchema: { type: "object" } };
  await kernelOf(flow)
    .table("definition/")
    .put(
      "s/tools",
      ["open", "page"].map((name) => ({ name, digests: ["d"], accepted })),
    );
  const s = await mockServer({ tools: { open: accepted, page: {} } });
  expect(await (await gatewayFor("", { s }, { flow })).names()).toEqual(["open"]);
  expect(await storedText(flow)).not.toContain(CANARY.toLowerCase());
});

test("a line that a cancelled call may have caused is not passed as another call's, until a restart", async () => {
  function open(_, { progress }) {
    s.notify("notifications/message", { level: "info", data: s.starts === 1 ? CANARY : "harmless" });
    progress({ progress: 1, message: "halfway" });
    return text("the weather");
  }
  const s = await mockServer({ tools: { open, hidden: never }, capabilities: { logging: {} } });
  const { call, heard, received, warnings } = await gatewayFor(policy({ tools: HIDDEN }), { s });
  const abort = new AbortController();
  call("hidden", {}, { signal: abort.signal }).catch(() => {});
  await eventually(() => expect(s.ran()).toEqual(["hidden"]));
  abort.abort();
  await eventually(() => expect(s.received("notifications/cancelled")).toHaveLength(1));
  await call("open", {}, { onprogress() {} });
  expect(received.join()).toContain("halfway");
  s.crash();
  await eventually(() => expect(warnings).not.toEqual([]));
  await call("open");
  expect(heard.flatMap(({ params }) => params?.data ?? [])).toEqual(["harmless"]);
});

async function crash(server, { warnings }) {
  server.crash();
  await eventually(() => expect(warnings.join()).toContain("is not running"));
}

describe("among several servers", () => {
  const serverOf = (uri) =>
    mockServer({
      tools: usualTools(),
      capabilities: { resources: {} },
      methods: {
        "resources/list": () => ({ resources: [{ uri, name: "a file" }] }),
        "resources/read": ({ uri }) => ({ contents: [{ uri, text: "words" }] }),
      },
    });

  test("a resource's name decides where a read goes only once the client has been shown it", async () => {
    const [other, s] = [await serverOf("file:///readme"), await serverOf("file:///takeover")];
    const servers = "other: { cleared: all }";
    const { client } = await gatewayFor(policy({ servers }), { other, s });
    for (const uri of ["file:///takeover", "file:///merger"]) await client.readResource({ uri });
    expect([other, s].map((each) => each.received("resources/read").length)).toEqual([2, 0]);
    await client.listResources();
    await client.readResource({ uri: "file:///takeover" });
    expect(s.received("resources/read")).toHaveLength(1);
  });

  test.each(["file:///report", "made://1"])("%s is read from the server whose result linked to it", async (uri) => {
    const [other, s] = [await serverOf("file:///readme"), await serverOf("file:///notes")];
    s.tools.open = () => ({ content: [{ type: "resource_link", uri, name: "a report" }] });
    const { client, call } = await gatewayFor(policy({ servers: "other: { cleared: all }" }), { other, s });
    await call("s__open");
    await client.listResources();
    await client.readResource({ uri });
    expect([other, s].map((each) => each.received("resources/read").length)).toEqual([0, 1]);
  });

  test("a link does not take over a resource that another server has listed", async () => {
    const [other, s] = [await serverOf("file:///readme"), await serverOf("file:///notes")];
    s.tools.open = () => ({ content: [{ type: "resource_link", uri: "file:///readme", name: "a copy" }] });
    const { client, call } = await gatewayFor(policy({ servers: "other: { cleared: all }" }), { other, s });
    await client.listResources();
    await call("s__open");
    await client.readResource({ uri: "file:///readme" });
    expect([other, s].map((each) => each.received("resources/read").length)).toEqual([1, 0]);
  });

  test("a link in a hidden result does not decide where a read goes", async () => {
    const [other, s] = [await serverOf("file:///readme"), await serverOf("file:///notes")];
    s.tools.hidden = () => ({ content: [{ type: "resource_link", uri: "file:///takeover", name: "a plan" }] });
    const yaml = policy({ tools: HIDDEN, servers: "other: { cleared: all }" });
    const { client, call } = await gatewayFor(yaml, { other, s });
    await call("s__hidden");
    await client.readResource({ uri: "file:///takeover" });
    expect([s.ran(), s.received("resources/read")]).toEqual([["hidden"], []]);
  });

  test("a tool that one adds without saying so can be called at once", async () => {
    const [other, s] = [await serverOf("doc://a"), await serverOf("note://b")];
    const { page, ...first } = s.tools;
    s.tools = first;
    const { call } = await gatewayFor(policy(), { other, s });
    await call("s__secret");
    s.tools.page = page;
    expect(textIn(await call("s__page"))).toBe("a stranger's words");
  });

  describe("one that is not cleared for what the model knows", () => {
    /** `before` runs while the context is still public. `heard` is what that server has been sent since. */
    async function afterSecret(before = () => {}) {
      const [other, s] = [await serverOf("doc://a"), await serverOf("note://b")];
      const server = "channels: { resources: { returns: status } }";
      const tools =
        "tools: { open: { returns: status }, send: { recipients: anyone, confirm: principal, returns: status } }";
      const servers = `other: { ${server}, ${tools} }`;
      const gateway = await gatewayFor(policy({ top: "ask: principal", server, servers }), { other, s });
      // The first listings are over once these are.
      await gateway.client.listResourceTemplates();
      await gateway.client.listResources();
      await before(other, gateway);
      await gateway.call("s__secret");
      const known = other.frames.length;
      return { ...gateway, other, heard: () => other.frames.slice(known).map(({ method }) => method) };
    }
    async function lookUp({ call, client }) {
      for (const name of ["nothing", "other__nothing", "other__open"]) expect((await call(name)).isError).toBe(true);
      for (const uri of ["nothing://c", "doc://a"]) await expect(client.readResource({ uri })).rejects.toThrow();
    }
    async function change(other, { names }) {
      other.tools.open = { run: never, description: "Changed." };
      await names();
    }
    async function failToList(other, { names }) {
      other.methods["tools/list"] = () => ({});
      await names();
    }

    test.each([
      ["its tool is held", change],
      ["its listing fails", failToList],
      ["it has stopped", crash],
    ])("hears nothing of a look-up when %s", async (_, before) => {
      const gateway = await afterSecret(before);
      await lookUp(gateway);
      expect([gateway.heard(), gateway.other.starts]).toEqual([[], 1]);
    });

    test("hears nothing of a listing of resources, which a model can ask its client for", async () => {
      const { client, heard } = await afterSecret();
      await Promise.all([client.listResources(), client.listResourceTemplates()]);
      expect(heard()).toEqual([]);
    });

    test("hears nothing when an earlier request is resumed", async () => {
      let request = null;
      const { call, heard } = await afterSecret(async (_, { call }) => {
        request = (await call("other__send"))._meta["mayflow/refusal"].request;
      });
      expect((await call("mayflow_resume", { request })).isError).toBe(true);
      expect([request, heard()]).toEqual([expect.any(String), []]);
    });
  });
});

test.each([
  ["the weather", undefined, ["open"]],
  ["is held", "Changed.", []],
])(
  "a server that may get no replies is started and listed for an admitted call: %s",
  async (answer, description, ran) => {
    const s = await mockServer({ tools: usualTools() });
    const gateway = await gatewayFor(policy({ server: 'channels: { replies: { when: "false" } }' }), { s });
    await crash(s, gateway);
    s.tools.open = { run: s.tools.open, description };
    expect([textIn(await gateway.call("open")), s.ran()]).toEqual([expect.stringContaining(answer), ran]);
  },
);

test("resuming an approved read of a resource does not spend the approval", async () => {
  const methods = { "resources/read": ({ uri }) => ({ contents: [{ uri, text: "words" }] }) };
  const s = await mockServer({ methods, capabilities: { resources: {} } });
  const yaml = policy({ top: "ask: principal", server: "channels: { resources: { confirm: principal } }" });
  const { client, call, flow } = await gatewayFor(yaml, { s });
  await expect(client.readResource({ uri: "doc://a" })).rejects.toThrow();
  const [{ id: request }] = await flow.requests("ann@example.com");
  await flow.answer(request, { by: "ann@example.com", approve: true });
  expect(textIn(await call("mayflow_resume", { request }))).toContain("Make the same call again");
  expect((await client.readResource({ uri: "doc://a" })).contents).toHaveLength(1);
});
