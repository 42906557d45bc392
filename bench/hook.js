// A whole hook process beside a bare Node start, early and late in one conversation. Run it with Node 24.
// `node bench/hook.js 1000` makes the long conversation shorter.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { open } from "../dist/index.js";
import { median, report, scratch } from "./support.js";

const LATE = Number(process.argv[2] ?? 10_000);
const ROUNDS = 31;
const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));

const project = scratch();
const policy = join(project, "mayflow.yaml");
mkdirSync(join(project, "src"));
writeFileSync(policy, "version: 1\nprincipal: ann\nuse: [coding]\n");
writeFileSync(join(project, "bare.js"), "");

const EVENTS = {
  "a read": { tool_name: "Read", tool_input: { file_path: "src/app.ts" } },
  "an edit": { tool_name: "Edit", tool_input: { file_path: "src/app.ts", old_string: "a", new_string: "b" } },
  "a shell command": { tool_name: "Bash", tool_input: { command: "npm test 2>&1 | tail -20 && git status" } },
  "an after-call event": { hook_event_name: "PostToolUse", tool_name: "Read", tool_response: "text" },
};

function timed(args, input) {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { input, encoding: "utf8" });
  if (status !== 0 || stdout !== "") throw new Error(`The hook objected: ${stdout}${stderr}`);
  return (performance.now() - start) * 1000;
}

/** A store whose one conversation has made this many calls, each on another file. */
async function storeAfter(calls) {
  const state = scratch();
  const flow = await open(policy, { state });
  const task = await flow.task({ conversation: "one" });
  for (let i = 0; i < calls; i++) {
    const tool = i % 10 === 0 ? "write" : "read";
    const env = { tool, cwd: project, project };
    const admission = await task.admit({ server: "coding", tool, args: { paths: [`src/${i}.ts`] }, env, blind: true });
    if (!admission.ok) throw new Error(admission.refusal.message);
  }
  await flow.close();
  return state;
}

const stores = { 10: await storeAfter(10), [LATE]: await storeAfter(LATE) };
for (const [work, event] of Object.entries(EVENTS)) {
  const input = JSON.stringify({
    hook_event_name: "PreToolUse",
    session_id: "one",
    cwd: project,
    tool_use_id: "1",
    ...event,
  });
  const times = { bare: [] };
  for (let round = 0; round < ROUNDS; round++) {
    times.bare.push(timed([join(project, "bare.js")], input));
    for (const [calls, state] of Object.entries(stores)) {
      times[calls] ??= [];
      times[calls].push(timed([CLI, "hook", "claude-code", "--policy", policy, "--state", state], input));
    }
  }
  for (const calls of Object.keys(stores)) {
    report(
      `hook, ${work}, at call ${calls}`,
      median(times[calls]),
      `bare Node ${process.version}`,
      median(times.bare),
      1.5,
    );
  }
}
