// What most tests start from: a flow on a fresh store, and mock tools that record their calls.
import { spawnSync } from "node:child_process";
import { mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { kernelOf } from "../../src/api/flow.ts";
import { open } from "../../src/index.ts";

import { UNSAFE_openArchive } from "../../src/kernel/unsafe.ts";

/** The store, the keys and the journal behind a flow. */
export const engineOf = (flow) => UNSAFE_openArchive(kernelOf(flow));

export const CLI = resolve("dist/cli.js");
export const CANARY = "zq7Kcanary41Xw9";

/** A folder that is removed when the test ends. */
export function scratch() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), "mayflow-")));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** Opens a policy, given as YAML or as a path, and closes it when the test ends. */
export async function openFlow(policy, options = {}) {
  const state = options.state ?? scratch();
  const flow = await open(policy.includes("\n") ? { yaml: policy } : policy, { ...options, state });
  onTestFinished(() => flow.close());
  return Object.assign(flow, { state });
}

/** Tools that give fixed results, or a function's, and note each call in `calls` as `[name, args]`. */
export function mocks(results) {
  const calls = [];
  const tools = Object.fromEntries(
    Object.entries(results).map(([name, result]) => [
      name,
      (args) => {
        calls.push([name, args]);
        return typeof result === "function" ? result(args) : structuredClone(result);
      },
    ]),
  );
  return { tools, calls, callsOf: (name) => calls.filter(([each]) => each === name).map(([, args]) => args) };
}

/** A flow, mock tools, and a way to start tasks that have them guarded. */
export async function world(policy, results, options = {}) {
  const flow = await openFlow(policy, options);
  const { tools, calls, callsOf } = mocks(results);
  let chats = 0;
  const start = async ({ task: name, ...rest } = {}) => {
    const task = await flow.task(name, { conversation: `chat-${++chats}`, ...rest });
    return { task, ...task.guard(tools) };
  };
  return { flow, tools, calls, callsOf, start };
}

/** Every record in the log, each tenant's in order. */
export async function records(flow) {
  const { store, journal } = engineOf(flow);
  await journal.drain(true);
  const all = await Promise.all((await store.heads()).map(({ tenant }) => store.entries({ tenant, limit: 1e6 })));
  return all.flat().map(({ body }) => JSON.parse(body));
}

/** All that the store holds, in lower case, to search for what must not be there. */
export async function storedText(flow) {
  const log = JSON.stringify(await records(flow));
  return `${log}\n${JSON.stringify(await engineOf(flow).store.list(""))}`.toLowerCase();
}

/** Runs the built command. */
export function mayflow(args, options = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], { encoding: "utf8", ...options });
  return { status, stdout, stderr };
}
