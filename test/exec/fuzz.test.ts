/** Seeded bad input for the broker and for the supervisor's socket. Each gets a clear refusal or a judged call. */
import { execFileSync } from "node:child_process";
import { statSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import fc from "fast-check";
import { expect } from "vitest";
import { folderOf, SOCKET } from "../../src/hosts/exec/channel.ts";
import { CLI } from "../hooks/fixture.ts";
import { setUp, test } from "./fixture.ts";

const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 11, numRuns });
const oneOf = (list) => fc.constantFrom(...list.split(" "));
const oddValue = fc.oneof(
  fc.constantFrom(undefined, null, "", "a\0b", [], [null], {}, 0),
  fc.jsonValue({ maxDepth: 2 }),
);

/** Lines that are no request: other text, a request cut short, and one with a field of the wrong kind. */
function damaged(request) {
  const line = JSON.stringify(request);
  const withOddField = fc.tuple(fc.constantFrom(...Object.keys(request)), oddValue);
  return fc.oneof(
    fc.string({ unit: "grapheme" }),
    fc.json({ maxDepth: 2 }),
    fc.nat(line.length - 1).map((length) => line.slice(0, length)),
    { weight: 4, arbitrary: withOddField.map(([key, value]) => JSON.stringify({ ...request, [key]: value })) },
  );
}

/** What the replies to one request amount to. */
function outcomeOf(answer) {
  const replies = answer.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
  const output = replies.map(({ bytes = "" }) => Buffer.from(bytes, "base64")).join("");
  const { kind, status } = replies.at(-1) ?? {};
  if (kind === "run inside") return "handed back";
  if (output.includes("RAN") && status === 0) return "ran";
  const isClear = /^mayflow\b.{20}/.test(output) && !/could not be checked|failed with/.test(output);
  return status === 126 && isClear ? "refused" : `unclear: ${status} ${output}`;
}

const allowed = (state, tool) =>
  execFileSync(process.execPath, [CLI, "log", "--state", state, "--json", "-n", "1000", "--verdict", "allow"])
    .toString()
    .split("\n")
    .filter((line) => line.includes(`"coding/${tool}"`)).length;

/** It runs confined, and sends each line to its own conversation's broker, as a shim would. */
const CALLER = `const [, port, token] = fs.readFileSync(process.argv[1], "utf8").match(/'(\\d+)' '([\\w-]+)'/);
(async () => {
  const answers = [];
  for (const line of JSON.parse(fs.readFileSync(0))) {
    const socket = net.connect(port, "127.0.0.1");
    socket.write(line.replaceAll("TOKEN", token) + "\\n");
    answers.push(await require("stream/consumers").text(socket));
  }
  console.log(JSON.stringify(answers));
})();`;

/** Git's own work for mayflow passes. What would reach a remote only says that it ran. */
const GIT = `#!/bin/sh
case $1 in remote | log | ls-files | config | rev-parse) exec /usr/bin/git "$@" ;; esac
echo RAN`;

const CALLS = [
  "gh issue view 412",
  "gh issue comment 412 --body Fixed",
  "gh pr create --title A --body-file -",
  "gh api repos/{owner}/{repo}/issues -f title=A",
  "git push -u origin main",
  "git fetch --depth 1 origin main",
  "git ls-remote origin",
];

/** A usual call, with some words put in, dropped or replaced. */
const word = fc.oneof(
  oneOf(
    "- -- -C -c -F -R -X --input --jq --upload-pack=x --repo= origin push pull clone auth token @README.md ../x +a:b",
  ),
  fc.string({ unit: "grapheme", maxLength: 4 }),
);
const edit = fc.tuple(fc.nat(6), fc.nat(1), fc.array(word, { maxLength: 2 }));
const argv = fc
  .tuple(fc.constantFrom(...CALLS), fc.array(edit, { maxLength: 2 }))
  .map(([call, edits]) => edits.reduce((all, [at, drop, more]) => all.toSpliced(at, drop, ...more), call.split(" ")));

async function brokerSetUp() {
  const project = await setUp({ ".env": undefined, "origin/a": "", "../bin/gh": "#!/bin/sh\necho RAN" });
  project.write("../bin/git", GIT);
  const request = { token: "TOKEN", argv: CALLS[0].split(" "), cwd: project.root, input: "" };
  const call = async (lines) => {
    const more = { input: JSON.stringify(lines) };
    const { stdout, stderr } = await project.exec(`node -e "$(cat caller)" "$(command -v gh)"`, more);
    expect(stdout, stderr).not.toBe("");
    return JSON.parse(stdout).map(outcomeOf);
  };
  project.write("caller", CALLER);
  return { ...project, request, call };
}

test("the broker refuses, hands back or judges whatever it is sent", async () => {
  const { request, call, state } = await brokerSetUp();
  const calls = sample(argv, 100).map((words) => JSON.stringify({ ...request, argv: words }));
  const lines = [...calls, ...sample(damaged(request), 100)];
  const outcomes = await call(lines);
  expect(outcomes.flatMap((each, i) => (each.startsWith("unclear") ? `${lines[i]} ${each}` : []))).toEqual([]);
  expect(new Set(outcomes)).toEqual(new Set(["ran", "refused", "handed back"]));
  expect(allowed(state, "brokered")).toBe(outcomes.filter((each) => each === "ran").length);
});

test("of git, only a plain push, fetch or ls-remote runs outside", async () => {
  const { request, call } = await brokerSetUp();
  const calls = ["git push origin main", "git -C origin push origin main", "git pull origin", "git clone origin copy"];
  const outcomes = await call(calls.map((each) => JSON.stringify({ ...request, argv: each.split(" ") })));
  expect(outcomes).toEqual(["ran", "handed back", "handed back", "handed back"]);
});

test("the supervisor refuses or confines whatever it is sent, and lives on", async () => {
  const { exec, state, policy, root, env } = await setUp();
  await exec("true");
  const path = join(folderOf(state, "one"), SOCKET);
  const { birthtimeMs } = statSync(path);
  const ask = (...lines) => {
    const socket = connect(path);
    socket.write(`${lines.join("\n")}\n`);
    return text(socket);
  };
  const command = "test -e ~/notes.txt || echo RAN";
  const options = { policy, state, session: "one" };
  const request = { kind: "run", options, command, host: undefined, cwd: root, env, oneStream: false };
  // Any other text would be run as a command line.
  const keepsCommand = (line) => !line.includes('"command":"') || line.includes(command) || line.includes("\\u0000");
  const outcomes = [];
  for (const line of sample(damaged(request).filter(keepsCommand), 150)) outcomes.push(outcomeOf(await ask(line)));
  expect(new Set(outcomes)).toEqual(new Set(["ran", "refused"]));
  // What a command could read is judged as it starts, and again as it ends.
  expect(allowed(state, "files")).toBe(2 * (1 + outcomes.filter((each) => each === "ran").length));

  for (const line of sample(damaged({ kind: "recheck", instructions: [] }), 50)) {
    const answer = await ask(line);
    expect(answer === "[]\n" ? "checked" : outcomeOf(answer), line).toMatch(/^(checked|refused)$/);
  }
  for (const line of sample(damaged({ kind: "input", bytes: "YQ==" }), 10))
    await ask(JSON.stringify({ ...request, command: "cat" }), line, '{"kind":"end of input"}');
  expect(outcomeOf(await ask("x".repeat(65_000_000)))).toBe("refused");
  expect([(await exec("echo again")).stdout, statSync(path).birthtimeMs]).toEqual(["again\n", birthtimeMs]);
});
