// What the gateway adds to a call, with checks and audit on, beside proxies that check nothing; and its memory.
// Give any of stdio, http and memory to run only those parts.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { overHttp, overStdio } from "./gateway/clients.js";
import { duration, race, report, scratch } from "./support.js";

const near = (path) => fileURLToPath(new URL(path, import.meta.url));
const peer = (...args) => [near("gateway/peers.js"), ...args];
const SMALL = 200;
const POLICY = `
version: 1
principal: mia@corp.example
groups: { staff: ["*@corp.example"] }
servers:
  docs:
    cleared: all
    tools:
      read: { returns: { readers: staff, trust: record } }
      read_own: { returns: { readers: [staff, "tenant:\${args.id}"], trust: record } }
      write: { recipients: principal, payload: all, returns: status }
`;

function gateway(...more) {
  const [policy, servers, state] = ["mayflow.yaml", "servers.json", "state"].map((name) => join(scratch(), name));
  writeFileSync(policy, POLICY);
  writeFileSync(servers, JSON.stringify({ mcpServers: { docs: { command: process.execPath, args: peer("server") } } }));
  return [near("../dist/cli.js"), "gateway", "--policy", policy, "--servers", servers, "--state", state, ...more];
}

/** Each rival's time less that of a direct call. One that cannot carry the result is left out. */
async function added(rivals, work, options) {
  const able = [];
  for (const [name, rival] of Object.entries(rivals)) {
    await work(rival, 0).then(
      () => able.push([name, (i) => work(rival, i)]),
      () => console.log(`  ${name} failed at this size`),
    );
  }
  const { direct, ...times } = await race(Object.fromEntries(able), options);
  return { direct, ...Object.fromEntries(Object.entries(times).map(([name, time]) => [name, time - direct])) };
}

async function compare(transport, rivals, peers) {
  const sizes = [
    ["a small read", SMALL, { calls: transport === "stdio" ? 500 : 200, rounds: 21 }, 0.5],
    ["a 1 MB result", 1e6, { calls: 10, rounds: 7 }, 1],
    ["a 20 MB result", 2e7, { calls: 1, rounds: 3 }, 1],
  ];
  for (const [what, bytes, options, target] of sizes) {
    const times = await added(rivals, ({ call }) => call("read", bytes), options);
    const work = `Added to ${what} over ${transport} (direct ${duration(times.direct)})`;
    for (const name of peers) if (times[name]) report(work, times.mayflow, name, times[name], target);
    if (bytes === SMALL && times.relay) report(work, times.mayflow, "a bare JSON relay", times.relay);
  }
}

const megabytes = (pid) => Number(execFileSync("ps", ["-o", "rss=", "-p", String(pid)])) / 1024;

const parts = {
  async stdio(direct) {
    const rivals = {
      direct,
      mayflow: await overStdio(gateway()),
      "an SDK proxy": await overStdio(peer("sdk")),
      relay: await overStdio(peer("relay")),
    };
    await compare("stdio", rivals, ["an SDK proxy"]);
    const synced = [
      ["an effect", ({ call }) => call("write", SMALL)],
      ["a read that raises the label", ({ call }, i) => call("read_own", SMALL, `t${i}`)],
    ];
    for (const [what, work] of synced) {
      const times = await added(rivals, work, { calls: 50, rounds: 7 });
      report(`Added to ${what}, which waits for the disk`, times.mayflow, "an SDK proxy", times["an SDK proxy"]);
    }
  },
  async http(direct) {
    const proxy = near("../node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs");
    const rivals = {
      direct,
      mayflow: await overHttp((port) => gateway("--port", port)),
      "an SDK proxy": await overHttp((port) => peer("sdk-http", port)),
      "mcp-proxy": await overHttp((port) => [
        proxy,
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "--",
        process.execPath,
        ...peer("server"),
      ]),
    };
    await compare("HTTP", rivals, ["an SDK proxy", "mcp-proxy"]);
  },
  async memory() {
    const { call, pid } = await overStdio(gateway());
    const idle = megabytes(pid);
    const sizes = [];
    for (let calls = 1; calls <= 100_000; calls++) {
      await call("read", SMALL);
      if (calls % 20_000 === 0) sizes.push(megabytes(pid).toFixed(0));
    }
    console.log(`Memory when idle: ${idle.toFixed(0)} MB, target 100: ${idle < 100 ? "met" : "MISSED"}`);
    console.log(`Memory after each 20,000 of 100,000 calls: ${sizes.join(", ")} MB`);
  },
};

const direct = await overStdio(peer("server"));
for (const name of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(parts)) await parts[name](direct);
process.exit();
