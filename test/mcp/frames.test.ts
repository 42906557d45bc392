// Frames that no well-behaved library writes, from the client and from a server.
import fc from "fast-check";
import { expect, test } from "vitest";
import { CANARY, records } from "../support/world.ts";
import { mockServer, never, text } from "./mock-server.ts";
import {
  ERAS,
  eventually,
  gatewayFor,
  INSIDER,
  listening,
  OUTSIDER,
  policy,
  rawGateway,
  textIn,
  usualTools,
} from "./support.ts";

const request = (id, params, method = "tools/call") => JSON.stringify({ jsonrpc: "2.0", id, method, params });

/** A server whose tool `open` answers with the text in `line`, after filling in the request's id. */
async function verbatimServer(options = {}) {
  const open = ({ line }, { id }) => {
    s.write(line.replaceAll("ID", id));
    return never();
  };
  const s = await mockServer({ tools: { open, rows: open }, ...options });
  return s;
}

test("no mangled frame gets a forbidden call through, is quoted, or stops the gateway", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { input, received, warnings } = await rawGateway(policy(), { s });
  const answered = (id) => eventually(() => expect(received.join()).toContain(`"id":"${id}"`));
  input.write(`${request("first", { name: "secret" })}\n`);
  await answered("first");

  const or = (...usual) => fc.oneof({ arbitrary: fc.constantFrom(...usual), weight: 5 }, fc.jsonValue({ maxDepth: 2 }));
  const args = { ...OUTSIDER, body: CANARY };
  const params = fc.record(
    { name: or("send"), arguments: fc.constantFrom(args, [args], CANARY), _meta: or({}), requestState: or(undefined) },
    { requiredKeys: ["name", "arguments"] },
  );
  const method = or("tools/call", "tools/call", "initialize", "prompts/get", "notifications/cancelled", "constructor");
  const id = fc.oneof(fc.uuid(), or(1, 2.5, "", "__proto__", undefined));
  const frame = fc.record({ jsonrpc: or("2.0"), id, method, params });
  const whole = fc.oneof(frame, fc.array(frame, { maxLength: 3 })).map((value) => JSON.stringify(value));
  const cut = fc.tuple(whole, fc.nat(150)).map(([line, at]) => line.slice(0, at));
  const doubled = whole.map((line) => line.replace('"params":{', '"params":{"name":"open","arguments":{},'));
  const lines = fc.sample(fc.oneof(whole, whole, cut, doubled), { seed: 1, numRuns: 600 });
  input.write(`${lines.join("\n")}\n${request("last", { name: "send", arguments: INSIDER })}\n`);
  await answered("last");

  expect(s.calls.map((call) => call.arguments)).toEqual([{}, INSIDER]);
  const answers = received.flatMap((line) => JSON.parse(line));
  expect(answers.filter(({ result }) => result?._meta?.["mayflow/refusal"]).length).toBeGreaterThan(5);
  expect(received.join()).not.toContain(CANARY);
  expect(warnings).toEqual([]);
});

test("a server gets no parameter that could stand in for a checked one", async () => {
  const methods = {
    "resources/list": () => ({ resources: [{ name: "a", uri: "x://a" }] }),
    "resources/templates/list": () => ({ resourceTemplates: [] }),
    "resources/read": () => ({ contents: [] }),
  };
  const s = await mockServer({ tools: usualTools(), methods, capabilities: { resources: {} } });
  const { input, received } = await rawGateway(policy(), { s });
  const _meta = { trace: "1" };
  input.write(`${request(1, { name: "open", Name: "drop", arguments: {}, ARGUMENTS: OUTSIDER, _meta })}\n`);
  input.write(`${request(2, { uri: "x://a", URI: "x://b" }, "resources/read")}\n`);
  await eventually(() => expect(received).toHaveLength(2));
  expect(s.calls).toEqual([{ name: "open", arguments: {}, _meta }]);
  expect(s.received("resources/read")[0].params).toEqual({ uri: "x://a" });
});

test("a request whose id would be rounded is not answered under another's", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { input, received } = await rawGateway(policy(), { s });
  input.write(`${request(7, { name: "open" }).replace("7", "9007199254740993")}\n`);
  await eventually(() => expect(JSON.parse(received[0])).toMatchObject({ id: null, error: { code: -32602 } }));
  expect(s.ran()).toEqual([]);
});

test("a call that outlasts the input is cancelled, and its client is told", async () => {
  const s = await mockServer({ tools: { open: never } });
  const { input, received } = await rawGateway(policy(), { s });
  input.write(`${request(1, { name: "open" })}\n`);
  await eventually(() => expect(s.ran()).toEqual(["open"]));
  input.end();
  await eventually(() => expect(s.received("notifications/cancelled")).toHaveLength(1));
  expect(received.map((line) => JSON.parse(line))).toMatchObject([
    { id: 1, error: { message: expect.stringContaining("the input ended") } },
  ]);
});

test.each(ERAS)("a %s client gets long integers digit for digit, however the server spaces its line", async (era) => {
  const { call, received } = await gatewayFor(policy(), { s: await verbatimServer() }, { era });
  const ids = '{"ids":[1234567890123456789,1234567890123456790,-9007199254740993],"as":"[1234567890123456789]"}';
  const result = `{"content":[],"structuredContent":${ids}}`;
  for (const line of [
    `{"jsonrpc":"2.0","id":ID,"result":${result}}`,
    `{"jsonrpc":"2.0","id":ID,"result":${result}}\r`,
    `{"jsonrpc": "2.0", "id": ID, "result": ${result}}`,
  ]) {
    await call("open", { line });
    expect(received.at(-1)).toContain(ids);
  }
});

test("long integers survive when structured content becomes text for a legacy client", async () => {
  const { call } = await gatewayFor(policy(), { s: await verbatimServer({ modern: true }) });
  const result = '{"resultType":"complete","content":[],"structuredContent":[1234567890123456789]}';
  const line = `{"jsonrpc":"2.0","id":ID,"result":${result}}`;
  expect(textIn(await call("open", { line }))).toBe("[1234567890123456789]");
});

test("an answer arrives in a batch or after other output, and a broken one fails its call", async () => {
  const { call } = await gatewayFor(policy(), { s: await verbatimServer() });
  const answer = `{"jsonrpc":"2.0","id":ID,"result":${JSON.stringify(text("fine"))}}`;
  for (const line of [`[${answer}]`, `{"id":ID,"debug":"a row"}\n${answer}`, `${"noise\n".repeat(200)} ${answer}`]) {
    expect(textIn(await call("open", { line }))).toBe("fine");
  }
  const broken = await call("open", { line: `{"jsonrpc": "2.0", "id": ID, "result": {"${CANARY}": NaN}}` });
  expect(textIn(broken)).toContain("its answer was not valid JSON-RPC");
  expect(textIn(broken)).not.toContain(CANARY);
});

test("an answer whose id comes back as text reaches its caller", async () => {
  const open = (_, { id }) => never(s.write(JSON.stringify({ jsonrpc: "2.0", result: text("fine"), id: String(id) })));
  const s = await mockServer({ tools: { open } });
  expect(textIn(await (await gatewayFor(policy(), { s })).call("open"))).toBe("fine");
});

test("a server that closes its output and lives on is ended, and not waited for", async () => {
  const s = { command: process.execPath, args: ["-e", "fs.closeSync(1); setInterval(() => {}, 1000)"] };
  const { names, warnings } = await gatewayFor(policy(), { s });
  expect(await names()).toEqual([]);
  // On a loaded machine it may not get to handle the first signal before the second.
  expect(warnings.join()).toMatch(/^Server "s" is not running: it was ended by SIG(TERM|KILL)\.$/);
});

test.each([
  ["structured content", (json) => `{"content":[],"structuredContent":${json}}`],
  ["text", (json) => JSON.stringify(text(json))],
])("a long integer in %s keeps its digits, as text, where it is labelled or rebuilt", async (_, resultOf) => {
  const tools = 'rows: { returns: { readers: anyone, each: { readers: "tenant:${item.tenant}" } } }';
  const yaml = policy({ tools }).replace("groups: {", 'groups: { "tenant:9007199254740993": [ann@example.com],');
  const { call } = await gatewayFor(yaml, { s: await verbatimServer() });
  const rows = `{"a":{"tenant":9007199254740993,"id":1234567890123456789},"b":{"tenant":9007199254740992,"id":"${CANARY}"}}`;
  const shown = await call("rows", { line: `{"jsonrpc":"2.0","id":ID,"result":${resultOf(rows)}}` });
  expect(shown.content[0].text).toBe('{"a":{"tenant":"9007199254740993","id":"1234567890123456789"}}');
});

test.each([
  ["application/json", (json) => json.replace(",", ",\n")],
  ["text/event-stream", (json) => `event: message\r\ndata: ${json}\r\n\r\n`],
])("a remote server's long integers arrive digit for digit, as %s", async (type, framed) => {
  const results = {
    initialize: '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}',
    "tools/list": '{"tools":[{"name":"open","inputSchema":{"type":"object"}}]}',
    "tools/call": '{"content":[],"structuredContent":{"id":1234567890123456789}}',
  };
  const url = await listening(async (request) => {
    const { id, method } = request.method === "POST" ? await request.json() : {};
    if (!id) return new Response(null, { status: method ? 202 : 405 });
    return new Response(framed(`{"jsonrpc":"2.0","id":${id},"result":${results[method]}}`), {
      headers: { "content-type": type },
    });
  });
  const { call, received } = await gatewayFor(policy(), { s: { url } });
  await call("open");
  expect(received.at(-1)).toContain('{"id":1234567890123456789}');
});

test("a message of too many values is refused unparsed: a request under its own id, and an answer with its call", async () => {
  const { call, input, received } = await gatewayFor(policy(), { s: await verbatimServer() });
  const params = `"params":{"name":"open","arguments":{"x":[${"0,".repeat(1e6)}0]}}`;
  input.write(`{"jsonrpc":"2.0","id":"first","method":"tools/call",${params}}\n`);
  input.write(`{"method":"tools/call",${params},"jsonrpc":"2.0","id":77}\n`);
  await eventually(() => expect(received.slice(-2).map((line) => JSON.parse(line).id)).toEqual(["first", 77]));
  expect(received.at(-1)).toContain("more than 1,000,000 values");
  const answer = await call("open", { line: `{"jsonrpc":"2.0","id":ID,"result":{"x":${"[".repeat(2e6)}` });
  expect(textIn(answer)).toContain("it sent a message that is nested more than 1000 levels deep");
});

const FINE = JSON.stringify(text("fine"));

test("an answer with a byte order mark is read, and one that a server first logs is waited for", async () => {
  const { call } = await gatewayFor(policy(), { s: await verbatimServer() });
  const answer = `{"jsonrpc":"2.0","id":ID,"result":${FINE}}`;
  for (const line of [`\ufeff${answer}`, `sending ${answer}\n${answer}`])
    expect(textIn(await call("open", { line }))).toBe("fine");
});

test("an unreadable answer fails its own call, wherever its id stands", async () => {
  const s = await verbatimServer();
  const { call } = await gatewayFor(policy(), { s });
  const lines = [
    `Loading...{"jsonrpc":"2.0","id":ID,"result":${FINE}}`,
    `{"jsonrpc":"2.0","id":"ID","result":${FINE}} done`,
    '{"result":{"id":1,"x":NaN},"jsonrpc":"2.0","id":ID}',
    '{"jsonrpc": "2.0", "result": {"x": -Infinity}, "id": ID}\r',
    '{"result":{"x":NaN},"id":ID,"jsonrpc":"2.0"}',
    '\u001b[0m{"id":ID,"error":{"code":1,"message":"cut off',
  ];
  for (const answer of await Promise.all(lines.map((line) => call("open", { line }))))
    expect(textIn(answer)).toContain("its answer was not valid JSON-RPC");
  expect(s.starts).toBe(1);
});

test("a remote server's unreadable answer fails its call, though the stream stays open", async () => {
  const results = {
    initialize: '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}',
    "tools/list": '{"tools":[{"name":"open","inputSchema":{"type":"object"}}]}',
    "tools/call": '{"content":[],"structuredContent":{"x":NaN}}',
  };
  const url = await listening(async (request) => {
    const { id, method } = request.method === "POST" ? await request.json() : {};
    if (!id) return new Response(null, { status: method ? 202 : 405 });
    const event = Buffer.from(`data: {"jsonrpc":"2.0","id":${id},"result":${results[method]}}\n\n`);
    const events = new ReadableStream({ start: (stream) => stream.enqueue(event) });
    return new Response(events, { headers: { "content-type": "text/event-stream" } });
  });
  const { call } = await gatewayFor(policy(), { s: { url } });
  expect(textIn(await call("open"))).toContain("its answer was not valid JSON-RPC");
});

test("a small answer is held to the nesting limit too, and fails its call alone", async () => {
  const s = await verbatimServer();
  const { call } = await gatewayFor(policy(), { s });
  const nested = (depth) =>
    `{"jsonrpc":"2.0","id":ID,"result":{"content":[],"x":${"[".repeat(depth)}${"]".repeat(depth)}}}`;
  expect(textIn(await call("open", { line: nested(999) }))).toContain("nested more than 1000 levels deep");
  expect((await call("open", { line: nested(998) })).isError).toBeUndefined();
  expect(s.starts).toBe(1);
});

test("progress and log lines are dropped while the client does not read, and the answer is not", async () => {
  const chatter = "x".repeat(50_000);
  const open = async (_, { progress }) => {
    for (let i = 0; i < 200; i++) {
      progress({ progress: i, message: chatter });
      s.notify("notifications/message", { level: "info", data: chatter });
    }
    return text("fine");
  };
  const s = await mockServer({ tools: { open } });
  const { input, output, received, flow } = await rawGateway(policy(), { s });
  output.pause();
  input.write(`${request(1, { name: "open", _meta: { progressToken: 1 } })}\n`);
  await eventually(async () => expect(JSON.stringify(await records(flow))).toContain('"outcome"'));
  output.resume();
  await eventually(() => expect(received.at(-1)).toContain("fine"));
  expect(received.join().length).toBeLessThan(5 * 2 ** 20);
});
