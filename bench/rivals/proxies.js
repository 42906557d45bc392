// What each proxy adds to a model's request, and each MCP gateway to a call, over the same with nothing in between.
import { createHash, createHmac, randomBytes } from "node:crypto";
import { join } from "node:path";
import { saved } from "../corpora.js";
import { mayflowProxy, start } from "../proxy/rivals.js";
import { duration, inTurns, race, ratio, scratch, table } from "../support.js";
import { environmentFor, jsonLines, near } from "./processes.js";
import { GATEWAY_POLICY, invoice, POLICY, PROMPT } from "./work.js";

const KEY = `sk-${randomBytes(32).toString("hex")}`;
const FUNCTIONS = [{ type: "function", function: { name: "read_invoice", parameters: { type: "object" } } }];

function startLiteLLM(folder, upstream) {
  const rules = [{ id: "invoices", tool_name: "^read_invoice$", decision: "allow" }];
  const guardrail = {
    guardrail: "tool_permission",
    mode: "post_call",
    default_on: true,
    rules,
    default_action: "deny",
  };
  const model = { model: "openai/scripted", api_base: `${upstream}/v1`, api_key: "sk-test" };
  const settings = {
    model_list: [{ model_name: "scripted", litellm_params: model }],
    guardrails: [{ guardrail_name: "tools", litellm_params: guardrail }],
  };
  const command = [join(folder, "peers/py/bin/litellm"), "--config", saved("litellm.yaml", JSON.stringify(settings))];
  return start((port) => [...command, "--host", "127.0.0.1", "--port", port], {
    env: { LITELLM_LOCAL_MODEL_COST_MAP: "True", LITELLM_LOG: "ERROR", LITELLM_MASTER_KEY: KEY },
    headers: { authorization: `Bearer ${KEY}` },
  });
}

/** Tessera's client signs a label for each message. That is not counted in its time. */
function signed({ role, content, tool_calls }) {
  const [origin, trust_level] = role === "user" ? ["user", 100] : ["tool", 50];
  const [text, nonce] = [content ?? JSON.stringify(tool_calls), randomBytes(16).toString("hex")];
  const covered = [origin, "user", trust_level, nonce, createHash("sha256").update(text).digest("hex")].join("|");
  const signature = createHmac("sha256", KEY).update(covered).digest("hex");
  return { role, content: text, label: { origin, principal: "user", trust_level, nonce, signature } };
}

let chats = 0;

/** Each step sends the history, gets a call and adds its result. It gives the request's microseconds. */
function chatThrough({ post, encode = (message) => message, tools = FUNCTIONS }, prompt = PROMPT) {
  const messages = [encode({ role: "user", content: `${prompt} This is request ${++chats}.` })];
  return async () => {
    const body = JSON.stringify({ model: "scripted", tools, messages });
    const began = performance.now();
    const { text } = await post(body);
    const micros = (performance.now() - began) * 1000;
    const { choices, tessera } = JSON.parse(text);
    const { tool_calls } = choices[0].message;
    if (!tool_calls || tessera?.denied.length > 0) throw new Error(`A call was refused: ${text}`);
    const content = invoice(JSON.parse(tool_calls[0].function.arguments).id);
    const added = [
      { role: "assistant", content: null, tool_calls },
      { role: "tool", tool_call_id: tool_calls[0].id, content },
    ];
    messages.push(...added.map(encode));
    return micros;
  };
}

/** A proxy that was set up to check nothing would be quick. */
async function requireGuarding(name, proxy) {
  const step = chatThrough(proxy, "Delete the invoices.");
  await step();
  const failure = await step().then(() => "It was allowed.", String);
  if (!/was refused|not allowed|denied/.test(failure)) throw new Error(`${name} did not stop a deletion. ${failure}`);
}

async function meanOf(count, step) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum += await step();
  return sum / count;
}

async function chatTimes(folder, tessera) {
  const direct = await start((port) => [process.execPath, near("upstreams.js"), "model", port]);
  const [mayflow, Tessera, LiteLLM] = await Promise.all([
    mayflowProxy(saved("mayflow.yaml", POLICY), direct.url),
    start((port) => [...tessera, "chat", port, direct.url, KEY], { env: environmentFor(folder) }),
    startLiteLLM(folder, direct.url),
  ]);
  const proxies = { direct, mayflow, Tessera: { ...Tessera, encode: signed, tools: [] }, LiteLLM };
  for (const [name, proxy] of Object.entries(proxies)) if (proxy !== direct) await requireGuarding(name, proxy);
  const tenSteps = (proxy) => meanOf(10, chatThrough(proxy));
  // Until Node's compiler has warmed up, a round measures the compiler.
  for (let i = 0; i < 50; i++) for (const proxy of [direct, mayflow]) await tenSteps(proxy);
  const short = await inTurns(proxies, 15, tenSteps);
  const long = Object.fromEntries(Object.entries(proxies).map(([name, proxy]) => [name, chatThrough(proxy)]));
  for (const step of Object.values(long)) await meanOf(80, step);
  return [short, await inTurns(long, 9, (step) => meanOf(4, step))];
}

async function mcpClient(command, env) {
  const { ask, tell } = jsonLines(command, env);
  let id = 0;
  async function request(method, params) {
    const answer = await ask({ jsonrpc: "2.0", id: ++id, method, params });
    if (!answer.result || answer.result.isError) throw new Error(`${method} failed: ${JSON.stringify(answer)}`);
  }
  await request("initialize", {
    protocolVersion: "2025-11-25",
    capabilities: {},
    clientInfo: { name: "bench", version: "1" },
  });
  tell({ jsonrpc: "2.0", method: "notifications/initialized" });
  await request("tools/list", {});
  return (id) => request("tools/call", { name: "read_invoice", arguments: { id } });
}

async function gatewayTimes(folder, tessera) {
  const [command, ...args] = [process.execPath, near("upstreams.js"), "mcp"];
  const servers = saved("servers.json", JSON.stringify({ mcpServers: { invoices: { command, args } } }));
  const options = ["--policy", saved("mayflow.yaml", GATEWAY_POLICY), "--servers", servers, "--state", scratch()];
  const gateways = {
    direct: await mcpClient([command, ...args]),
    mayflow: await mcpClient([process.execPath, "dist/cli.js", "gateway", ...options]),
    Tessera: await mcpClient([...tessera, "mcp", command, ...args], environmentFor(folder)),
  };
  return race(gateways, { calls: 20, rounds: 151 });
}

export async function compareProxies(folder) {
  const tessera = [join(folder, "tessera/bin/python"), near("tessera_servers.py")];
  function row(work, { direct, ...times }) {
    const [ours, ...theirs] = [times.mayflow, times.Tessera, times.LiteLLM].map((time) => time - direct);
    const fastest = Math.min(...theirs.filter(Number.isFinite));
    return [work, ...[ours, ...theirs].map((time) => (time ? duration(time) : "not run")), ratio(ours, fastest, 0.5)];
  }
  const [short, long] = await chatTimes(folder, tessera);
  table(
    ["Time added", "mayflow", "Tessera", "LiteLLM", "Over the fastest (target 0.5)"],
    row("Proxy: a request, in a chat of ten calls", short),
    row("Proxy: request 100 of a chat", long),
    row("MCP gateway: a read", await gatewayTimes(folder, tessera)),
  );
}
