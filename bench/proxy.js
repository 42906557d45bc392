// What the proxy adds to a request of Chat Completions, beside a relay, Portkey's gateway and LiteLLM, which check nothing.
//   node bench/proxy.js [PEERS] [--quick]
// PEERS is a folder made with:
//   npm install --ignore-scripts --prefix PEERS @portkey-ai/gateway@1.15.2 @hono/node-server@1.14.1
//   python3 -m venv PEERS/py && PEERS/py/bin/pip install "litellm[proxy]==1.108.22"
// With a later @hono/node-server, every stream of Portkey fails.
import { execFileSync, spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";
import { parseArgs } from "node:util";
import { startRivals } from "./proxy/rivals.js";
import { duration, median, race, report } from "./support.js";

const { values, positionals } = parseArgs({ options: { quick: { type: "boolean" } }, allowPositionals: true });
const [peers] = positionals;

// The peers listen on every address, and may call home, so they run where there is only loopback.
if (peers && Object.keys(networkInterfaces()).some((name) => name !== "lo")) {
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...process.argv];
  process.exit(spawnSync("unshare", ["--map-root-user", "--net", ...inside], { stdio: "inherit" }).status ?? 1);
}

const rivals = await startRivals("examples/proxy/mayflow.yaml", peers);
const rounds = values.quick ? 3 : 5;
const scaled = (calls) => Math.ceil(values.quick ? calls / 5 : calls);
const megabytes = ({ pid }) => Math.round(execFileSync("ps", ["-o", "rss=", "-p", String(pid)]) / 1024);
const forEach = (make) => Object.fromEntries(Object.entries(rivals).map(([name, rival]) => [name, make(rival)]));

let seed = 1;
const next = () => {
  seed = (seed * 48271) % 2147483647;
  return seed;
};
const WORDS = Array.from({ length: 5000 }, () =>
  Array.from({ length: 2 + (next() % 7) }, () => String.fromCharCode(97 + (next() % 26))).join(""),
);
const prose = (size) => Array.from({ length: size / 6 }, () => WORDS[next() % WORDS.length]).join(" ");

const system = { role: "system", content: "You are a helpful assistant." };
const tools = [{ type: "function", function: { name: "read_invoice", parameters: { type: "object" } } }];

/** Gives a function that writes a request of this history and one more question. */
function asking(history, more) {
  const start = Buffer.from(JSON.stringify({ model: "openai/scripted", ...more, messages: history }).slice(0, -2));
  return (question = `What about item ${next()}?`) =>
    Buffer.concat([start, Buffer.from(`,{"role":"user","content":"${question}"}]}`)]);
}

function show(work, times, targets = {}) {
  const { direct, mayflow, ...others } = times;
  for (const [name, time] of Object.entries(others)) report(work, mayflow - direct, name, time - direct, targets[name]);
}

async function compare(work, body, calls, targets) {
  const times = await race(
    forEach(
      ({ post }) =>
        () =>
          post(body()),
    ),
    { calls: scaled(calls), rounds },
  );
  show(`Added to ${work}`, times, targets);
}

/** One turn of a chat that really goes through the proxy. */
async function turn(history, reply) {
  const body = JSON.stringify({ model: "openai/scripted", tools, messages: history });
  const { message } = JSON.parse((await rivals.mayflow.post(body, { "x-turn": JSON.stringify(reply) })).text)
    .choices[0];
  history.push(message);
  return message;
}

/** A chat in which the model reads `reads` results of this size, and answers each. Gives the time to take each in, too. */
async function chatOf(reads, size, answer) {
  const [history, times] = [[system], []];
  for (let i = 0; i < reads; i++) {
    history.push({ role: "user", content: prose(300) });
    const { tool_calls } = await turn(history, { calls: [{ name: "read_invoice" }] });
    history.push({ role: "tool", tool_call_id: tool_calls[0].id, content: prose(size) });
    const began = performance.now();
    await turn(history, { text: prose(answer) });
    times.push((performance.now() - began) * 1000);
  }
  return { history, takingIn: median(times) };
}

console.log(`Idle, in MB: ${JSON.stringify(forEach(megabytes))}; target for mayflow, 100`);
await compare("a request of 2 messages, each a new chat", asking([system]), 60, { Portkey: 0.75, LiteLLM: 0.2 });

const streamed = asking([system], { stream: true });
const firstWords = forEach(() => []);
for (let i = 0; i < scaled(100); i++)
  for (const [name, { post }] of Object.entries(rivals)) firstWords[name].push((await post(streamed())).firstWord);
show(
  "Added to the time to the first word",
  Object.fromEntries(Object.entries(firstWords).map(([name, times]) => [name, median(times)])),
);

const hundred =
  ({ post }) =>
  () =>
    Promise.all(Array.from({ length: 100 }, () => post(streamed(`Answer ${next()} slowly.`))));
show(
  "Added to 100 streams at once, of 50 chunks in a second",
  await race(forEach(hundred), { calls: 1, rounds: scaled(1) }),
);

const long = await chatOf(50, 3000, 900);
console.log(`A request that brings a new private result of 3 KB: ${duration(long.takingIn)}`);
await compare("a request of 200 messages (230 KB)", asking(long.history, { tools }), 20, { Portkey: 0.5 });

const largest = await chatOf(scaled(100), 100_000, 300);
console.log(`A request that brings a new private result of 100 KB: ${duration(largest.takingIn)}`);
const huge = asking(largest.history, { tools });
await compare(`a history of ${Math.round(huge().length / 1e6)} MB`, huge, 1);
console.log(`Afterwards, in MB: ${JSON.stringify(forEach(megabytes))}`);
process.exit();
