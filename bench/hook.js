// A whole hook process beside a bare Node start, early and late in one conversation, and then on large inputs.
// Run it with Node 24. `node bench/hook.js 1000` makes the long conversation shorter.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { open } from "../dist/index.js";
import { manyTools, median, report, scratch } from "./support.js";

const LATE = Number(process.argv[2] ?? 10_000);
const ROUNDS = 11;
const POLICY = "version: 1\nprincipal: ann\nuse: [coding]\n";
const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));

const project = scratch();
const policy = join(project, "mayflow.yaml");
mkdirSync(join(project, "src"));
writeFileSync(policy, POLICY);
writeFileSync(join(project, "bare.js"), "");

const EVENTS = {
  "a read": { tool_name: "Read", tool_input: { file_path: "src/app.ts" } },
  "an edit": { tool_name: "Edit", tool_input: { file_path: "src/app.ts", old_string: "a", new_string: "b" } },
  "a shell command": { tool_name: "Bash", tool_input: { command: "npm test 2>&1 | tail -20 && git status" } },
  "an after-call event": { hook_event_name: "PostToolUse", tool_name: "Read", tool_response: "text" },
};

function timed([program, ...args], input) {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { input, encoding: "utf8" });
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

const inputOf = (event) =>
  JSON.stringify({ hook_event_name: "PreToolUse", session_id: "one", cwd: project, tool_use_id: "1", ...event });
const hook = (file, state) => [process.execPath, CLI, "hook", "claude-code", "--policy", file, "--state", state];

/** Each command's median time, as they take turns. */
function compare(commands, event, rounds = ROUNDS) {
  const times = commands.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [i, command] of commands.entries()) times[i].push(timed(command, inputOf(event)));
  return times.map(median);
}

const BARE = [process.execPath, join(project, "bare.js")];
const bareName = `bare Node ${process.version}`;
const [early, late] = [await storeAfter(10), await storeAfter(LATE)];
for (const [work, event] of Object.entries(EVENTS)) {
  const [bare, first, last] = compare([BARE, hook(policy, early), hook(policy, late)], event);
  report(`hook, ${work}, at call 10`, first, bareName, bare, 2);
  report(`hook, ${work}, at call ${LATE}`, last, bareName, bare, 2);
}

const large = join(project, "large.yaml");
writeFileSync(large, `${POLICY}groups: { staff: [] }\ntools:${manyTools(1000)}\n`);
const [small, big] = compare([hook(policy, early), hook(large, scratch())], EVENTS["an edit"]);
report("hook, an edit, under a policy of 1,000 tools and 10,000 lines", big, "under one of 3 lines", small);

for (let folder = 0; folder < 5000; folder++) {
  mkdirSync(join(project, "src", `${folder}`));
  for (let file = 0; file < 20; file++) writeFileSync(join(project, "src", `${folder}`, `${file}.ts`), "");
}
const search = { tool_name: "Grep", tool_input: { pattern: "nowhere" } };
const [grep, checked] = compare([["sh", "-c", '! grep -r nowhere "$0"', project], hook(policy, early)], search, 3);
report("hook, a search of 100,000 files", checked, "grep itself", grep);
