// Starts the provider and all that may stand before it, and sends each a request.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { Agent, createServer, request } from "node:http";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { scratch } from "../support.js";

const agent = new Agent({ keepAlive: true, timeout: 4000 });

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** `command` takes a port. `post` gives the reply's text, and the microseconds until its first word. */
export async function start(command, { env = {}, headers = {} } = {}) {
  const port = await freePort();
  const [program, ...args] = command(String(port));
  const child = spawn(program, args, { env: { PATH: process.env.PATH, HOME: scratch(), ...env }, stdio: "ignore" });
  process.on("exit", () => child.kill("SIGKILL"));
  const url = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${url}/healthz`).catch(() => false))) {
    if (child.exitCode !== null) throw new Error(`${program} ${args.join(" ")} did not start.`);
    await sleep(200);
  }
  async function post(body, more) {
    const all = { "content-type": "application/json", authorization: "Bearer sk-test", ...headers, ...more };
    const began = performance.now();
    const [reply] = await once(
      request(`${url}/v1/chat/completions`, { method: "POST", agent, headers: all }).end(body),
      "response",
    );
    let [text, firstWord] = ["", undefined];
    for await (const piece of reply) {
      text += piece;
      firstWord ??= /"content": ?"\w/.test(text) ? (performance.now() - began) * 1000 : undefined;
    }
    if (reply.statusCode !== 200)
      throw new Error(`${args.join(" ")} answered ${reply.statusCode}: ${text.slice(0, 300)}`);
    return { text, firstWord };
  }
  return { url, post, pid: child.pid };
}

export const mayflowProxy = (policy, upstream) =>
  start((port) => [
    ...[process.execPath, "dist/cli.js", "proxy", "--policy", policy, "--state", scratch()],
    ...["--port", port, "--upstream", upstream, "--prompts", "typed"],
  ]);

/** `peers` is the folder in which Portkey's gateway and LiteLLM are installed, if they are. */
export async function startRivals(policy, peers) {
  const peer = (role, upstream = "") =>
    start((port) => [process.execPath, "bench/proxy/peers.js", role, port, upstream]);
  const direct = await peer("provider");
  const rivals = { direct, relay: await peer("relay", direct.url), mayflow: await mayflowProxy(policy, direct.url) };
  if (!peers) return rivals;
  const base = `${direct.url}/v1`;
  const portkey = join(peers, "node_modules/@portkey-ai/gateway/build/start-server.js");
  rivals.Portkey = await start((port) => [process.execPath, portkey, "--headless", `--port=${port}`], {
    env: { NODE_ENV: "production" },
    headers: { "x-portkey-provider": "openai", "x-portkey-custom-host": base },
  });
  const key = `sk-${randomBytes(32).toString("hex")}`;
  const model = ["--model", "openai/scripted", "--api_base", base];
  rivals.LiteLLM = await start(
    (port) => [join(peers, "py/bin/litellm"), ...model, "--host", "127.0.0.1", "--port", port],
    {
      env: {
        LITELLM_LOCAL_MODEL_COST_MAP: "True",
        LITELLM_LOG: "ERROR",
        LITELLM_MASTER_KEY: key,
        OPENAI_API_KEY: "sk-test",
      },
      headers: { authorization: `Bearer ${key}` },
    },
  );
  return rivals;
}
