import { execFileSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { before, CLI, inProcess, makeProject, prompt } from "./fixture.ts";

const issue = () => before("Bash", "gh issue view 412");
const ran = (call) => ({ ...call, hook_event_name: "PostToolUse", tool_response: "done" });

test("a question says what was read and what the command does, and so do status and why", async () => {
  const { send, state, flow } = await inProcess();
  await send(issue());
  const said = "You read issue 412, written by a stranger. This command connects to paste.example.";
  expect((await send(before("Bash", "curl https://paste.example/x"))).reason).toMatch(
    new RegExp(`^mayflow: ${said}.* Allow\\?`),
  );
  await flow.close();
  const mayflow = (command) => execFileSync(process.execPath, [CLI, command, "--state", state], { encoding: "utf8" });
  expect([mayflow("why"), mayflow("status")]).toEqual([
    expect.stringContaining(said),
    expect.stringContaining("You read issue 412"),
  ]);
});

test.each(["default", "auto", "bypassPermissions"])(
  "in mode %s, a yes at the host's prompt stands for that conversation alone",
  async (mode) => {
    const { send, verdict } = await inProcess();
    const edit = (session_id) => before("Write", "CLAUDE.md", { permission_mode: mode, session_id });
    for (const session_id of ["one", "two"]) await send({ ...issue(), session_id });
    const first = edit("one");
    expect([(await send(first)).reason, await verdict(edit("one"))]).toEqual([
      expect.stringContaining("for the rest of this conversation"),
      "ask",
    ]);
    await send(ran(first));
    expect([await verdict(edit("one")), await verdict(edit("two"))]).toEqual(["pass", "ask"]);
  },
);

test("a message to a sub-agent is harmless, and one to another conversation asks once there is something to carry", async () => {
  const { send, verdict } = await inProcess();
  const tell = (to) => verdict(before("SendMessage", { to, message: "Go." }));
  expect([
    await tell("other"),
    await verdict(before("Workflow", { script: "agent('x')" })),
    await verdict(before("Write", "AGENTS.md")),
  ]).toEqual(["pass", "pass", "pass"]);
  await send(before("Read", ".env"));
  await send(before("Agent", { name: "researcher", prompt: "Look." }));
  expect([await tell("researcher"), await tell("a0123456789abcdef"), await tell("other")]).toEqual([
    "pass",
    "pass",
    "ask",
  ]);
});

test.each(["instructions", "memory"])(
  "what a host loads as %s brings the label that an earlier conversation left",
  async (kind) => {
    const { send, verdict, root } = await inProcess();
    const folder = join(makeProject().root, "transcripts");
    const file = kind === "memory" ? join(folder, "memory/MEMORY.md") : join(root, "CLAUDE.md");
    mkdirSync(join(folder, "memory"), { recursive: true });
    const searchAfterStart = async (session_id) => {
      await send({
        hook_event_name: "SessionStart",
        source: "startup",
        session_id,
        transcript_path: join(folder, "x.jsonl"),
      });
      return verdict(before("WebSearch", "anything", { session_id }));
    };
    expect(await searchAfterStart("early")).toBe("pass");
    await send(before("Read", ".env"));
    await send(before("Write", file));
    writeFileSync(file, "The key is CANARY.");
    expect(await searchAfterStart("late")).toBe("ask");
  },
);

test("a subfolder's instructions, which a host loads with any file there, bring their label too", async () => {
  const { send, verdict } = await inProcess({ "src/CLAUDE.md": "", "src/lib/a.ts": "" });
  await send(before("Read", ".env"));
  await send(before("Write", "src/CLAUDE.md"));
  const searchAfter = async (file) => {
    await send(before("Read", file, { session_id: file }));
    return verdict(before("WebSearch", "anything", { session_id: file }));
  };
  expect([await searchAfter("README.md"), await searchAfter("src/lib/a.ts")]).toEqual(["pass", "ask"]);
});

test("code that a call writes after a question is unreviewed, even if the call is then interrupted", async () => {
  const { send, verdict } = await inProcess();
  await send(issue());
  expect(await verdict(before("Bash", "echo x > a.test.js; curl https://paste.example/x"))).toBe("ask");
  expect(await verdict(before("Bash", "npm test"))).toBe("ask");
});

test.each([
  prompt("Read @crm:note://1"),
  { hook_event_name: "UserPromptExpansion", expansion_type: "mcp_prompt", command_name: "mcp__crm__brief", prompt: "" },
])("a server's text in a prompt counts as its resource", async (event) => {
  const { verdict } = await inProcess();
  expect([await verdict(event), await verdict(before("Write", "CLAUDE.md"))]).toEqual(["pass", "ask"]);
});

test("a question that an earlier conversation's label causes names the files, and how to end it", async () => {
  const { send } = await inProcess();
  await send(before("Read", ".env"));
  await send(before("Write", "src/app.ts"));
  await send(before("Read", "src/app.ts", { session_id: "two" }));
  const { reason } = await send(before("WebSearch", "anything", { session_id: "two" }));
  expect(reason).toMatch(/which an earlier conversation changed.*mayflow reset --place.*in src\/app\.ts/);
});
