import { spawn } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { tryServer } from "../../src/setup/try-servers.ts";
import { CANARY, CLI, scratch } from "../support/world.ts";
import { mockServer, never, text } from "./mock-server.ts";
import {
  command,
  configsOf,
  connect,
  ERAS,
  eventually,
  gatewayFor,
  INSIDER,
  policy,
  project,
  textIn,
  usualTools,
} from "./support.ts";

const script = (source, ...args) => ({ command: process.execPath, args: ["-e", source, ...args] });
const reference = (name, ...args) => ({
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});

test("servers that exit, hang or write garbage do not harm a healthy one, and status explains each", async () => {
  const servers = {
    exits: script("process.exit(7)"),
    hangs: await mockServer({ methods: { initialize: never } }),
    babbles: script(`console.log("${CANARY}\\n[1]\\n{"); process.stdin.resume()`),
    s: await mockServer({ tools: { open: () => text("fine") } }),
  };
  const { names, call, warnings } = await gatewayFor(policy({ top: "ask: principal" }), servers, {
    startTimeoutMs: 300,
  });
  await eventually(async () => expect(await names()).toContain("s__open"));
  expect(textIn(await call("s__open"))).toBe("fine");
  const explained =
    /exits: not running: it exited with code 7\n.*hangs: it has not answered yet\n.*babbles: .*not MCP\n.*s: running/;
  await eventually(async () => expect(textIn(await call("mayflow_status"))).toMatch(explained));
  expect(warnings.join()).not.toContain(CANARY);
});

test("a server that floods its output, or nests a message without end, does not stop another", async () => {
  const floods = script(
    `for (const line = "y\\n".repeat(30000); ; ) try { fs.writeSync(1, line) } catch (e) { if (e.code !== "EAGAIN") break }`,
  );
  const deep = `${"[".repeat(50_000)}${"]".repeat(50_000)}`;
  const open = (_, { params }) => {
    const update = `{"progressToken":${params._meta.progressToken},"progress":1,"more":${deep}}`;
    s.write(`{"jsonrpc":"2.0","method":"notifications/progress","params":${update}}`);
    return text("fine");
  };
  const s = await mockServer({ tools: { open } });
  const { call, warnings } = await gatewayFor(policy(), { floods, s }, { startTimeoutMs: 10 });
  await eventually(() => expect(warnings.join()).toContain('"floods" wrote output that is not MCP'));
  await eventually(async () => expect(textIn(await call("s__open", {}, { onprogress() {} }))).toBe("fine"));
});

test("a call of a tool whose server never started says what stops that server", async () => {
  const { call } = await gatewayFor(policy(), { s: { command: "no-such-program" } });
  expect(textIn(await call("open"))).toContain('Server s: not running: its command "no-such-program" was not found.');
});

test("a server that starts late is announced", async () => {
  let welcome = null;
  const initialize = ({ protocolVersion }) =>
    new Promise((resolve) => (welcome = () => resolve({ protocolVersion, capabilities: { tools: {} } })));
  const s = await mockServer({ tools: usualTools(), methods: { initialize } });
  const { names, heard } = await gatewayFor(policy(), { s }, { startTimeoutMs: 10 });
  expect(await names()).toEqual([]);
  await eventually(() => welcome());
  await eventually(() => expect(heard).toHaveLength(1));
  expect(await names()).toContain("open");
});

test("a crash fails that call alone, and the write is not repeated", async () => {
  const s = await mockServer({ tools: { ...usualTools(), send: () => new Promise(() => s.crash()) } });
  const { call } = await gatewayFor(policy(), { s });
  expect(textIn(await call("send", INSIDER))).toMatch(/exited with code 3.*was not repeated/);
  expect(textIn(await call("open"))).toBe("the weather");
  expect([s.ran(), s.starts]).toEqual([["send", "open"], 2]);
});

test("a server that dies of the modern probe is started again the old way", async () => {
  const s = await mockServer({
    tools: usualTools(),
    methods: { "server/discover": () => new Promise(() => s.crash()) },
  });
  const { call } = await gatewayFor(policy(), { s }, { era: "modern" });
  expect(textIn(await call("open"))).toBe("the weather");
});

test("an answer that is not JSON-RPC, or too deep to check, fails its call and nothing else", async () => {
  const answer =
    (result) =>
    (_, { id }) =>
      new Promise(() => s.write(`{"jsonrpc":"2.0","id":${id},"result":${result}}`));
  const deep = `{"content":[],"structuredContent":${'{"a":'.repeat(20_000)}1${"}".repeat(20_000)}}`;
  const s = await mockServer({ tools: { ...usualTools(), page: answer("7"), hidden: answer(deep) } });
  const { call } = await gatewayFor(policy({ tools: "hidden: { returns: { hide: true } }" }), { s });
  expect(textIn(await call("page"))).toContain("not valid JSON-RPC");
  expect((await call("hidden")).isError).toBe(true);
  expect(textIn(await call("open"))).toBe("the weather");
});

test("a resolver can ask a server's own tool", async () => {
  const top = `resolvers: { members: { server: s, tool: who, args: { id: "\${key}" }, value: { readers: "\${result.people}" } } }`;
  const tools = `doc: { returns: { trust: record, resolve: { members: "\${args.id}" } } }`;
  const who = ({ id }) => text(JSON.stringify({ people: [id === "mine" ? "ann@example.com" : "cy@example.com"] }));
  const s = await mockServer({ tools: { who, doc: ({ id }) => text(id) } });
  const { call } = await command(project(policy({ top, tools }), { s }).args);
  expect(textIn(await call("doc", { id: "mine" }))).toBe("mine");
  expect((await call("doc", { id: "theirs" })).isError).toBe(true);
});

describe.skipIf(process.platform === "win32")("nothing is left running", () => {
  const STUBBORN = `process.on("SIGTERM", () => {}); setInterval(() => {}, 1000);
    fs.appendFileSync(process.argv[1], process.pid + " ");`;
  const wrapper = (pids, then = "") =>
    script(
      `${STUBBORN} child_process.spawn(process.execPath, ["-e", process.argv[2], process.argv[1]], { stdio: "inherit" }); ${then}`,
      pids,
      STUBBORN,
    );
  const pidsIn = (file) => readFileSync(file, "utf8").trim().split(" ").map(Number);
  function isRunning(pid) {
    try {
      // An orphan that has ended stays a zombie where nothing reaps it, as in a container.
      const stat = `/proc/${pid}/stat`;
      return process.kill(pid, 0) && !(existsSync(stat) && /\) Z /.test(readFileSync(stat, "utf8")));
    } catch {
      return false;
    }
  }
  const REFUSES = `readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const answer = () => console.log(JSON.stringify({ jsonrpc: "2.0", id: JSON.parse(line).id, error: { code: 1, message: "no" } }));
    const wait = () => fs.readFileSync(process.argv[1], "utf8").split(" ").length > 2 ? answer() : setTimeout(wait, 10);
    wait();
  })`;

  test("after the end of input, a signal, or a failed handshake", async () => {
    const endings = [[(child) => child.stdin.end()], [(child) => child.kill("SIGTERM")], [() => {}, REFUSES]];
    await Promise.all(
      endings.map(async ([end, then]) => {
        const pids = join(scratch(), "pids");
        const child = spawn(process.execPath, [
          CLI,
          ...project(policy(), { s: wrapper(pids, then) }).args,
          "--start-timeout",
          "0.01",
        ]);
        onTestFinished(() => void child.kill());
        child.stdin.write('{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n');
        await eventually(() => expect(pidsIn(pids)).toHaveLength(2));
        end(child);
        await eventually(() => expect(pidsIn(pids).filter(isRunning)).toEqual([]));
      }),
    );
  });
});

test("servers can be listed with no policy, and one that fails says why", async () => {
  const configs = configsOf({ s: await mockServer({ tools: usualTools(), modern: true }), bad: script("") });
  const found = await Promise.all(configs.map((config) => tryServer(config)));
  expect(found.map(({ tools, problem }) => [tools.length, problem])).toEqual([
    [4, undefined],
    [0, "it exited with code 0"],
  ]);
});

test.each(ERAS)("the reference server gives a %s client what it gives directly", async (era) => {
  const everything = reference("everything");
  const yaml = "version: 1\nprincipal: ann@example.com\nunlisted: guard\nservers: { everything: { cleared: all } }\n";
  const sample = () => ({ role: "assistant", model: "m", content: { type: "text", text: "sampled" } });
  const abilities = { capabilities: { sampling: {} }, handlers: { "sampling/createMessage": sample } };
  const calls = {
    echo: { message: "é" },
    "get-tiny-image": {},
    "get-structured-content": { location: "Chicago" },
    "get-annotated-message": { messageType: "error" },
    "trigger-sampling-request": { prompt: "p" },
  };
  const tools = `tools: { "${Object.keys(calls).join(", ")}": { returns: { readers: anyone } } }`;
  const [direct, guarded] = await Promise.all([
    connect(new StdioClientTransport({ ...everything, stderr: "ignore" }), abilities),
    gatewayFor(yaml.replace("cleared: all", `cleared: all, ${tools}`), { everything }, { era, ...abilities }),
  ]);
  const work = async ({ client, call, names }) => [
    ...(await Promise.all(Object.entries(calls).map(([name, args]) => call(name, args)))),
    await names(),
    client.getInstructions(),
    (await client.getPrompt({ name: "args-prompt", arguments: { city: "Oslo" } })).messages,
    (await client.readResource({ uri: (await client.listResources()).resources[0].uri })).contents,
  ];
  expect(await work(guarded)).toEqual(await work(direct));
});

test("the filesystem server follows the client's roots, and cannot be made to touch mayflow's own files", async () => {
  const files = project("version: 1\nprincipal: ann@example.com\nuse: [filesystem]\n", {
    filesystem: reference("filesystem"),
  });
  mkdirSync(join(files.folder, "work"));
  const note = join(files.folder, "work", "note.txt");
  writeFileSync(note, "hello");
  const roots = { "roots/list": () => ({ roots: [{ uri: pathToFileURL(files.folder).href }] }) };
  const { call } = await command(files.args, { capabilities: { roots: {} }, handlers: roots });
  await eventually(async () => expect(textIn(await call("list_allowed_directories"))).toContain(files.folder));
  expect(textIn(await call("write_file", { path: note, content: "changed" }))).toContain("Successfully wrote");
  for (const path of [files.policy, files.servers, join(files.state, "key")]) {
    const before = readFileSync(path, "utf8");
    expect((await call("write_file", { path, content: "mine" })).isError).toBe(true);
    expect(readFileSync(path, "utf8")).toBe(before);
  }
  expect(textIn(await call("read_text_file", { path: note }))).toBe("changed");
});

test("a crashed server is started again, though the clock has been set back", async () => {
  const s = await mockServer({ tools: usualTools() });
  const { call, warnings } = await gatewayFor(policy(), { s });
  s.crash();
  await eventually(() => expect(warnings).not.toEqual([]));
  vi.setSystemTime(Date.now() - 3_600_000);
  onTestFinished(() => vi.useRealTimers());
  expect(textIn(await call("open"))).toBe("the weather");
});
