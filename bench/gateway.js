// What the gateway adds to a call of the reference filesystem server, with checks and audit on, beside proxies that
// check nothing; its memory; and how it grows. The parts are stdio, http and memory, which run by default, and large
// and large-http. Name any of them, or `all`.
import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { overHttp, overStdio } from "./gateway/clients.js";
import { large } from "./gateway/large.js";
import { duration, race, report, scratch } from "./support.js";

const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const root = realpathSync(scratch());
const files = join(root, "files");
mkdirSync(files);
const SERVER = [near("../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js"), files];
const peer = (role, port = "0") => [near("gateway/peers.js"), role, port, ...SERVER];

const HEAD = "version: 1\nprincipal: mia@corp.example\n";
const WRITTEN = `${HEAD}
groups: { staff: ["*@corp.example"] }
servers:
  filesystem:
    cleared: all
    tools:
      read_text_file: { returns: { readers: staff, trust: record } }
      read_file: { returns: { readers: [staff, "tenant:\${string(int(args.head))}"], trust: record } }
      write_file: { recipients: principal, payload: all, returns: status }
`;

let gateways = 0;
function gatewayOf(yaml, mcpServers, more) {
  const [policy, servers, state] = ["policy.yaml", "servers.json", "state"].map((name) =>
    join(root, `${gateways}-${name}`),
  );
  gateways++;
  writeFileSync(policy, yaml);
  writeFileSync(servers, JSON.stringify({ mcpServers }));
  return [near("../dist/cli.js"), "gateway", "--policy", policy, "--servers", servers, "--state", state, ...more];
}

const gateway = (yaml, ...more) => gatewayOf(yaml, { filesystem: { command: process.execPath, args: SERVER } }, more);

/** The work of reading a result of this size. The server sends a file twice, as text and as structured content. */
function reading(bytes) {
  const path = join(files, `${bytes}.txt`);
  writeFileSync(path, "word ".repeat(bytes / 10));
  return ({ call }) => call("read_text_file", { path });
}

/** Each rival's time less that of a direct call. One that cannot carry the result is left out. */
async function added(rivals, work, options) {
  const able = [];
  for (const [name, rival] of Object.entries(rivals)) {
    await work(rival, 0).then(
      () => able.push([name, (i) => work(rival, i)]),
      () => console.log(`  ${name} failed at the next size`),
    );
  }
  const { direct, ...times } = await race(Object.fromEntries(able), options);
  return { direct, ...Object.fromEntries(Object.entries(times).map(([name, time]) => [name, time - direct])) };
}

/** `onlySmall` holds more rivals for the small read, each with its target. */
async function compare(transport, rivals, peers, rounds, onlySmall = []) {
  const sizes = [
    ["a small read", 400, { calls: 20, rounds }, 0.9, onlySmall],
    ["a 1 MB result", 1e6, { calls: 3, rounds: 9 }, 1, []],
    ["a 20 MB result", 2e7, { calls: 1, rounds: 3 }, 1, []],
  ];
  for (const [what, bytes, options, target, more] of sizes) {
    const times = await added({ ...rivals, ...Object.fromEntries(more) }, reading(bytes), options);
    const work = `Added to ${what} over ${transport} (direct ${duration(times.direct)})`;
    for (const name of peers) if (times[name]) report(work, times.mayflow, name, times[name], target);
    for (const [name, , aim] of more) report(`  The same, ${name}`, times[name], peers[0], times[peers[0]], aim);
  }
}

const megabytes = (pid) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;

const parts = {
  async stdio(direct) {
    const rivals = { direct, mayflow: await overStdio(gateway(WRITTEN)), "an SDK proxy": await overStdio(peer("sdk")) };
    await compare("stdio", rivals, ["an SDK proxy"], 301, [
      ["by a bare JSON relay", await overStdio(peer("relay"))],
      ["with the filesystem pack", await overStdio(gateway(`${HEAD}use: [filesystem]\n`)), 1.2],
    ]);
    const path = join(files, "note.txt");
    const synced = [
      ["an effect", ({ call }) => call("write_file", { path, content: "a line\n" })],
      ["a read that raises the label", ({ call }, i) => call("read_file", { path, head: i + 1 })],
    ];
    for (const [what, work] of synced) {
      const times = await added(rivals, work, { calls: 20, rounds: 9 });
      report(`Added to ${what}, which waits for the disk`, times.mayflow, "an SDK proxy", times["an SDK proxy"]);
    }
  },
  async http(direct) {
    const proxy = near("../node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs");
    const rivals = {
      direct,
      mayflow: await overHttp((port) => gateway(WRITTEN, "--port", port)),
      "an SDK proxy": await overHttp((port) => peer("sdk-http", port)),
      "mcp-proxy": await overHttp((port) => [
        proxy,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--",
        process.execPath,
        ...SERVER,
      ]),
    };
    await compare("HTTP", rivals, ["an SDK proxy", "mcp-proxy"], 151);
  },
  large: () => large("stdio", (...given) => overStdio(gatewayOf(...given))),
  "large-http": () =>
    large("HTTP", (yaml, servers, more) => overHttp((port) => gatewayOf(yaml, servers, [...more, "--port", port]))),
  async memory() {
    // A server that does no work, so that the time goes to the gateway's calls.
    const quick = { command: process.execPath, args: [near("gateway/large-server.js"), "1"] };
    const yaml = `${HEAD}servers: { s: { cleared: all, tools: { read_0: { returns: { readers: principal } } } } }`;
    const client = await overStdio(gatewayOf(yaml, { s: quick }, []));
    const [idle, sizes] = [megabytes(client.pid), []];
    for (let calls = 1; calls <= 40_000; calls++) {
      await client.call("read_0", { id: String(calls) });
      if (calls % 10_000 === 0) sizes.push(megabytes(client.pid).toFixed(0));
    }
    console.log(`Memory when idle: ${idle.toFixed(0)} MB, target 100: ${idle < 100 ? "met" : "MISSED"}`);
    console.log(`Memory after each 10,000 of 40,000 calls: ${sizes.join(", ")} MB`);
  },
};

const direct = await overStdio(SERVER);
const asked = process.argv.length > 2 ? process.argv.slice(2) : ["stdio", "http", "memory"];
for (const name of asked.includes("all") ? Object.keys(parts) : asked) await parts[name](direct);
process.exit();
