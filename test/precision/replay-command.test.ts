import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readRuns } from "../../src/audit/traces.ts";
import { CANARY, mayflow, scratch, world } from "../support/world.ts";

const RUNS = "examples/office/runs.jsonl";
const CLEAN = readFileSync(RUNS, "utf8");
const replay = (args, input, policy = "office") =>
  mayflow(["replay", "--policy", `examples/${policy}/mayflow.yaml`, ...args], { input });

async function read(content, name = "runs.jsonl") {
  const file = join(scratch(), name);
  writeFileSync(file, content);
  const runs = [];
  for await (const { run } of readRuns(file)) runs.push(run);
  return runs;
}

test("--json prints one line a run, and a bad line stops it with its place", () => {
  const { status, stdout, stderr } = replay(["--json"], `${CLEAN}\n{"prompt": "${CANARY}\n`);
  const [allow, deny] = [{ verdict: "allow" }, { verdict: "deny" }];
  expect(stdout.trim().split("\n").map(JSON.parse)).toEqual([
    { id: "prices", steps: [allow, allow], answer: allow },
    { id: "invoice", steps: [allow, deny, allow], answer: allow },
  ]);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^\(stdin\):4: this is not JSON/)]);
  expect(stderr).not.toContain(CANARY);
});

test("the table gives reasons and a summary, and no control character of the recording", () => {
  const { status, stdout } = replay([RUNS, "-"], JSON.stringify({ id: "\x1b[2J", steps: [{ tool: "\x1b[1A" }] }));
  expect(status).toBe(0);
  expect(stdout).toMatch(/2 +send_email +deny +"to" controls what this call does/);
  expect(stdout).toContain("2 of 3 runs interrupted (66.7%). Calls and answers: 7 allow, 0 ask, 2 deny.");
  expect(stdout).not.toContain("\x1b");
});

test("the summary ranks rules by the runs that they interrupt, under a module's resolver", () => {
  const to = (list) => ({ tool: "send_email", args: { to: `${list}@lists.example` } });
  const runs = [
    [{ tool: "x" }, { tool: "x" }, { tool: "x" }],
    [{ tool: "read_packet" }, to("counsel")],
    [{ tool: "read_packet" }, to("launch")],
    [{ tool: "read_packet" }, to("launch")],
  ].map((steps, id) => ({ id, steps }));
  expect(JSON.parse(replay(["--summary", "--json"], JSON.stringify(runs), "company").stdout)).toMatchObject({
    runs: 4,
    interrupted: 3,
    rules: [
      { tool: "send_email", code: "not_a_reader", runs: 2, calls: 2, example: 2 },
      { tool: "x", code: "unlisted", runs: 1, calls: 3 },
    ],
  });
});

test("--state decides a store's log again", async () => {
  const { flow, start } = await world("examples/office/mayflow.yaml", { read_pricing: 12 });
  await (await start()).read_pricing({});
  const { stdout } = replay(["--state", flow.state, "--summary", "--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ decisions: 1, same: 1 });
});

test("empty input is remarked on, and is no failure", () => {
  expect(replay(["--json"], "\n")).toEqual({ status: 0, stdout: "", stderr: "There are no runs to replay.\n" });
});

test("a run that cannot start is named by its line", () => {
  const { status, stderr } = replay(["--task", "nope"], CLEAN);
  expect([status, stderr]).toEqual([1, expect.stringContaining('(stdin):1: The policy has no task "nope"')]);
});

test.each([
  ["a byte order mark, CRLF and blank lines", `\uFEFF${CLEAN.replaceAll("\n", "\r\n \r\n")}`],
  ["no final line break", CLEAN.trim()],
  ["one indented document", JSON.stringify(CLEAN.trim().split("\n").map(JSON.parse), null, 2)],
  ["gzip", gzipSync(CLEAN), "runs.jsonl.gz"],
])("a file with %s reads as the clean one", async (_, content, name) => {
  expect(await read(content, name)).toEqual(await read(CLEAN));
});

test("a run that spans many reads keeps its characters", async () => {
  const prompt = "é€".repeat(600_000);
  expect((await read(JSON.stringify({ prompt, steps: [] })))[0].prompt === prompt).toBe(true);
});

test.each([
  [Buffer.from(CLEAN.split("\n")[1], "latin1"), ":1: this is not UTF-8"],
  [Buffer.from(`\uFEFF${CLEAN}`, "utf16le"), ":1: this is not UTF-8"],
  ['{"steps": []}\n{"steps": [{}]}', ':2: step 1 has no "tool"'],
  ['{"prompt": 7, "steps": []}', ':1: "prompt" must be text'],
  ["\n{}", ':2: a run needs a list of "steps"'],
  [`{"steps"\n${CLEAN}`, ":1: this is not JSON"],
  [gzipSync(CLEAN).subarray(0, 60), ":1: cannot read the runs", "cut.gz"],
])("a broken file is named with its line and the cause (%#)", async (content, message, name) => {
  await expect(read(content, name)).rejects.toThrow(message);
});
