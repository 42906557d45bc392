// Decisions a second over HTTP, on one and two nodes that share a PostgreSQL, beside as many bare servers that commit
// one row a request. Every answer waits for a synchronous commit. Usage: node bench/service.js [SECONDS_A_ROUND]
import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import pg from "pg";
import { median, postgres, scratch } from "./support.js";

const SECONDS = Number(process.argv[2] ?? 0.6);
const ROUNDS = 3;
const AGENTS = 64;
const TENANTS = 8;
const WARM_UP = 12_000;

const POLICY = `
version: 1
groups:
  staff: ["*@corp.example"]
tools:
  read_pricing:
    returns: { readers: staff, trust: record }
  send_email:
    recipients: "\${args.to}"
    payload: [body]
    returns: status
`;
const CALLS = {
  reads: { tool: "read_pricing", args: { product: "anvil" } },
  effects: { tool: "send_email", args: { to: "fran@corp.example", body: "The floor price is 40 euros." } },
};

const children = [];
process.on("exit", () => {
  for (const child of children) child.kill("SIGKILL");
});
const env = { ...process.env, MAYFLOW_STATE: postgres(), MAYFLOW_KEY: randomBytes(32).toString("base64") };

async function start(...args) {
  const child = spawn(process.execPath, args, { env, stdio: ["ignore", "pipe", "inherit"] });
  children.push(child);
  return Number(/:(\d+),/.exec((await once(child.stdout, "data")).toString())[1]);
}

/** A client on a bare socket: a heavier one would take its share of the cores from both rivals, and flatter the slower. */
function client(port) {
  const socket = connect(port, "127.0.0.1").setEncoding("latin1").setNoDelay();
  let [text, answered] = ["", undefined];
  socket.on("data", (chunk) => {
    text += chunk;
    const body = text.indexOf("\r\n\r\n") + 4;
    if (body < 4 || text.length < body + Number(/content-length: (\d+)/i.exec(text)[1])) return;
    if (!text.startsWith("HTTP/1.1 200") || text.includes('"ok":false')) throw new Error(text);
    answered(text.slice(body));
    text = "";
  });
  function post(path, token, body) {
    const json = JSON.stringify(body);
    const headers = `host: bench\r\nauthorization: Bearer ${token}\r\ncontent-type: application/json`;
    socket.write(`POST ${path} HTTP/1.1\r\n${headers}\r\ncontent-length: ${json.length}\r\n\r\n${json}`);
    return new Promise((resolve) => {
      answered = resolve;
    });
  }
  return { post, close: () => socket.destroy() };
}

/** Each agent has a conversation and a connection, and makes its next call as soon as it is answered. */
async function round(ports, tokens, call, least = 0) {
  const times = [];
  const began = performance.now();
  await Promise.all(
    tokens.map(async (token, i) => {
      const { post, close } = client(ports[i % ports.length]);
      for (let now = performance.now(); now - began < SECONDS * 1000 || times.length < least; ) {
        const sent = now;
        await post("/v1/admit", token, call);
        now = performance.now();
        times.push(now - sent);
      }
      close();
    }),
  );
  const rate = (times.length * 1000) / (performance.now() - began);
  return { rate, p99: times.sort((a, b) => a - b)[Math.floor(times.length * 0.99)] };
}

const policy = join(scratch(), "mayflow.yaml");
writeFileSync(policy, POLICY);
const database = new pg.Client(env.MAYFLOW_STATE);
await database.connect();
await database.query("CREATE TABLE bare (id bigserial PRIMARY KEY, body text NOT NULL)");
await database.end();
const twice = async (...args) => [await start(...args), await start(...args)];
const rivals = {
  ours: await twice("dist/cli.js", "serve", "--policy", policy, "--port", "0", "--rate", "1000000"),
  bare: await twice("bench/service-bare.js"),
};

const hosts = Array.from({ length: TENANTS }, (_, i) => {
  const args = ["dist/cli.js", "keys", "create", "mia@corp.example", "--role", "host", "--tenant", `tenant-${i}`];
  return execFileSync(process.execPath, args, { env, encoding: "utf8" }).trim();
});

/** Neighbours share a tenant, so that with two nodes every tenant's log is written from both. */
async function startTasks(agents, tenants) {
  const { post, close } = client(rivals.ours[0]);
  const tokens = [];
  for (let i = 0; i < agents; i++) {
    const { token } = JSON.parse(await post("/v1/tasks", hosts[(i >> 1) % tenants], { conversation: `chat-${i}` }));
    await post("/v1/admit", token, CALLS.reads);
    tokens.push(token);
  }
  close();
  return tokens;
}

async function compare(title, nodes, tokens, call) {
  const results = { ours: [], bare: [] };
  for (let i = 0; i <= ROUNDS; i++) {
    for (const [name, ports] of Object.entries(rivals)) {
      const result = await round(ports.slice(0, nodes), tokens, call);
      if (i > 0) results[name].push(result);
    }
  }
  const [ours, bare] = Object.values(results).map((all) => ({
    rate: median(all.map(({ rate }) => rate)),
    p99: median(all.map(({ p99 }) => p99)),
  }));
  const words = ({ rate, p99 }) => `${Math.round(rate)}/s, p99 ${p99.toFixed(1)} ms`;
  const ratio = ours.rate / bare.rate;
  console.log(
    `${title}: ${words(ours)}; bare ${words(bare)}; ${ratio.toFixed(2)}x, target 0.5x: ${ratio >= 0.5 ? "met" : "MISSED"}`,
  );
}

// Until the compiler has warmed up, a round measures the compiler.
for (const ports of Object.values(rivals)) {
  for (const call of Object.values(CALLS)) await round(ports, await startTasks(AGENTS, TENANTS), call, WARM_UP);
}
const tokens = await startTasks(AGENTS, TENANTS);
for (const nodes of [1, 2]) {
  for (const [kind, call] of Object.entries(CALLS))
    await compare(`${kind}, ${AGENTS} agents, tenants ${TENANTS}, nodes ${nodes}`, nodes, tokens, call);
}
await compare("effects, 1 agent, tenants 1, nodes 1", 1, await startTasks(1, 1), CALLS.effects);
process.exit();
