// A service in this process or in one of its own, and callers of it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { onTestFinished } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { createKey } from "../../src/hosts/http/api-keys.ts";
import { startService } from "../../src/hosts/http/service.ts";
import { CLI, openFlow } from "../support/world.ts";

export const POLICY = "test/service/mayflow.yaml";
export const MIA = "mia@corp.example";

/** A GET, or with a body a POST. Gives the answer's fields beside its status as `http`. */
export async function ask(url, token, path, body?, headers = {}) {
  const response = await fetch(url + path, {
    method: body === undefined ? "GET" : "POST",
    headers: { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }), ...headers },
    body: typeof body === "object" ? JSON.stringify(body) : body,
  });
  const text = await response.text();
  return { http: response.status, ...(text.startsWith("{") ? JSON.parse(text) : { text }) };
}

/** One credential at one node. */
export function caller(url, token) {
  const send = (path, body?, headers?) => ask(url, token, path, body, headers);
  const admit = (tool, args = {}) => send("/v1/admit", { tool, args });
  async function call(tool, args = {}, value = "ok") {
    const admission = await admit(tool, args);
    if (!admission.ok) return admission;
    return { ...(await send("/v1/settle", { ticket: admission.ticket, value })), decision: admission.decision };
  }
  return { token, send, admit, call, at: (other) => caller(other, token) };
}

/** Ways to get credentials for the service at `url`, whose store `flow` has open. */
export function callers(flow, url) {
  const principalOf = (who) => (typeof who === "string" ? { id: who } : who);
  const as = async (who, ...roles) =>
    caller(url, await createKey(kernelOf(flow), { principal: principalOf(who), roles }));
  let chats = 0;
  async function task(who = MIA, options = {}) {
    const host = await as(who, "host");
    const started = await host.send("/v1/tasks", { conversation: `chat-${++chats}`, ...options });
    return { ...started, ...caller(url, started.token), host };
  }
  return { as, task };
}

export async function service(options = {}, flow?) {
  const opened = flow ?? (await openFlow(POLICY));
  const { url, close } = await startService(opened, { port: 0, ...options });
  onTestFinished(close);
  return { flow: opened, url, close, ...callers(opened, url) };
}

/** A task that has read its principal's notes, and waits for approval to mail them out. */
export async function waiting(task, body = "the notes") {
  await task.call("read_notes");
  const { refusal } = await task.admit("send_email", { to: "out@other.example", body });
  return refusal.request;
}

/** Runs a program until the test ends. `sees` waits for its output to match. */
export function background(program, args, env = {}) {
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  const exited = once(child, "close").then(([code]) => code);
  onTestFinished(() => child.kill("SIGKILL") && exited);
  let output = "";
  for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (output += chunk));
  async function sees(pattern) {
    for (let ended = false; !pattern.test(output); ) {
      if (ended) throw new Error(`It ended without printing ${pattern}:\n${output}`);
      ended = await Promise.race([exited.then(() => true), new Promise((resolve) => setTimeout(resolve, 20))]);
    }
    return pattern.exec(output)[0];
  }
  return { child, exited, sees, output: () => output };
}

/** `mayflow serve`, as a process. */
export async function node(state, { args = [], env = {}, policy = POLICY } = {}) {
  const running = background(
    process.execPath,
    [CLI, "serve", "--policy", policy, "--state", state, "--port", "0", ...args],
    env,
  );
  return { ...running, url: await running.sees(/http:\/\/127\.0\.0\.1:\d+(?=,)/) };
}
