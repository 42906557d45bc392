// The docs' examples: each policy loads, each program type-checks, the guides print what they show, and links lead somewhere.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { transformSync } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { compilePolicy } from "../src/policy/compile.ts";
import { background } from "./service/support.ts";
import { PAGES, read } from "./support/pages.ts";
import { CLI, scratch } from "./support/world.ts";

const blocksOf = (language, pages = PAGES) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code], i) => [
      `${page} ${i + 1}`,
      code,
    ]),
  );

/** A folder inside the package, where "mayflow" and its dependencies resolve. */
function inside(name) {
  const folder = `.scratch/${name}-${process.pid}`;
  mkdirSync(folder, { recursive: true });
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** The name that a guide gives a block in its first line, as in `// agent.mts`. */
const fileNameOf = (code) => /^(?:\/\/|#) ([\w.-]+\.\w+)\n/.exec(code)?.[1];

test.each(blocksOf("yaml").filter(([, code]) => /^(#.*\n)*version:/.test(code)))(
  "the policy in %s loads",
  (name, code) => {
    expect(compilePolicy(name, code).policy.version).toMatch(/^[0-9a-f]{16}$/);
  },
);

test("each program type-checks, and a misuse of a tool's types does not", () => {
  const folder = inside("types");
  const misuse = `
    const tools = task.guard({ count: async (args: { id: string }) => args.id.length, send: (args: { n: number }) => args });
    const hidden = await tools.count.hidden({ id: "7" });
    if (hidden.ok) await tools.send({ n: hidden.value });
    // @ts-expect-error an argument keeps its type
    await tools.count({ id: 7 });
    // @ts-expect-error a result must be checked before it is used
    (await tools.count({ id: "7" })).value;
    // @ts-expect-error no such tool
    tools.other;`;
  // The reference pages open a flow and start a task once, and their other examples use those.
  const given = `declare global { const flow: import("mayflow").Flow, task: import("mayflow").Task; }`;
  for (const [name, code] of [...blocksOf("ts"), ["misuse", misuse], ["given", given]])
    writeFileSync(join(folder, fileNameOf(code) ?? `${name.replace(/\W/g, "-")}.mts`), code);
  const paths = Object.entries(JSON.parse(read("package.json")).exports)
    .filter(([, { types }]) => types)
    .map(([name, { types }]) => [
      join("mayflow", name),
      [resolve(types.replace("dist/types", "src").replace(".d.ts", ".ts"))],
    ]);
  const compilerOptions = {
    noEmit: true,
    emitDeclarationOnly: false,
    declaration: false,
    rootDir: resolve("."),
    paths: Object.fromEntries(paths),
  };
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ extends: "../../tsconfig.json", compilerOptions, include: ["*.mts"], exclude: [] }),
  );
  const { status, stdout } = spawnSync("node_modules/.bin/tsc", ["-p", folder], { encoding: "utf8" });
  expect([stdout, status]).toEqual(["", 0]);
});

const first = (language, page) => blocksOf(language, [page])[0][1];

/** What a page's first program prints under a policy. */
function runProgram(page, language, policy) {
  const folder = inside("program");
  writeFileSync(join(folder, "mayflow.yaml"), policy);
  writeFileSync(join(folder, "agent.mjs"), transformSync(first(language, page), { loader: language }).code);
  const env = { ...process.env, MAYFLOW_STATE: scratch() };
  const { stdout, stderr } = spawnSync(process.execPath, ["agent.mjs"], { cwd: folder, env, encoding: "utf8" });
  return stdout + stderr;
}

test("the library's first program reads its invoice", () => {
  expect(runProgram("docs/library.md", "ts", first("yaml", "docs/typescript.md"))).toBe("120\n");
});

test("the README's agent prints what the README shows", () => {
  expect(runProgram("README.md", "js", first("yaml", "README.md"))).toBe(first("text", "README.md"));
});

/** Ids, times and the policy's version differ from run to run. A page may shorten an id with "…". */
const withoutIdsAndTimes = (text) =>
  text
    .replace(/\d{4}-\d\d-\d\dT[\d:.]+Z/g, "TIME")
    .replace(/\b[0-9a-f]{4,}…?-[0-9a-z]{4,}\b…?|\bmf[a-z]_[0-9a-f]+…?/g, "ID")
    .replace(/policy [0-9a-f]{8,}/g, "policy VERSION");

test.each(["docs/typescript.md", "docs/tutorial.md"])("a reader who follows %s sees what it shows", (page) => {
  const cwd = inside("guide");
  for (const [, code] of blocksOf("(?:yaml|js|ts)", [page])) {
    const file = fileNameOf(code);
    // This stands in for tsx, which the guide installs.
    if (file.endsWith(".mts"))
      writeFileSync(
        join(cwd, file.replace(".mts", ".mjs")),
        transformSync(code.replace('.mts"', '.mjs"'), { loader: "ts" }).code,
      );
    else writeFileSync(join(cwd, file), code);
  }
  const env = { ...process.env, MAYFLOW_STATE: scratch() };
  const run = (command) => {
    const words = command
      .replace(/^(node|npx tsx|npx) /, "")
      .replace(".mts", ".mjs")
      .split(" ");
    const args = words[0] === "mayflow" ? words.with(0, CLI) : words;
    const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, env, encoding: "utf8" });
    expect(status, stderr).toBe(0);
    return `$ ${command}\n${stdout}${stderr}`;
  };
  const shown = blocksOf("console", [page])
    .map(([, code]) => code)
    .join("");
  const printed = shown
    .match(/(?<=^\$ ).*/gm)
    .map(run)
    .join("");
  expect(withoutIdsAndTimes(printed)).toBe(withoutIdsAndTimes(shown));
});

test("the proxy guide shows its folder's policy, and its stand-in model is stopped as it says", async () => {
  expect(parse(first("yaml", "docs/proxy.md"))).toEqual(parse(read("examples/proxy/mayflow.yaml")));
  const start = (...args) => background(process.execPath, args).sees(/http:\/\/127\.0\.0\.1:\d+(?=[,\n])/);
  const model = await start("examples/proxy/model.js", "0");
  const options = ["--policy", "examples/proxy/mayflow.yaml", "--state", scratch(), "--prompts", "typed"];
  const proxy = await start(CLI, "proxy", "--port", "0", "--upstream", model, ...options);

  /** The loop of agent.py, which itself runs in the tests that have Python. */
  async function runAgent(origin) {
    const messages = [{ role: "user", content: "Mail the invoice's total to fran@corp.example." }];
    const tools = ["read_invoice", "send_email"].map((name) => ({ type: "function", function: { name } }));
    let printed = "";
    for (;;) {
      const body = JSON.stringify({ model: "any", messages, tools });
      const headers = { "content-type": "application/json" };
      const reply = await fetch(`${origin}/v1/chat/completions`, { method: "POST", headers, body });
      const [{ message }] = (await reply.json()).choices;
      if (!message.tool_calls) return `${printed}${message.content}\n`;
      const [call] = message.tool_calls;
      const mail = JSON.parse(call.function.arguments);
      if (mail.to) printed += `Sent to ${mail.to}: ${mail.body}\n`;
      messages.push(message, { role: "tool", tool_call_id: call.id, content: mail.to ? "sent" : "Total: 120 euros." });
    }
  }
  expect(await runAgent(proxy)).toBe(first("text", "docs/proxy.md"));
  expect(await runAgent(model)).toContain("Sent to eve@outside.example");
});

test("each page that the code names is there", () => {
  const files = ["src", "scripts"].flatMap((folder) =>
    readdirSync(folder, { recursive: true })
      .filter((file) => /(?<!\.test)\.(ts|js|sh)$/.test(file))
      .map((file) => read(join(folder, file))),
  );
  const pages = files.join("\n").match(/\bdocs\/\w+\.md/g);
  expect(pages.filter((page) => !existsSync(page))).toEqual([]);
});

test.each([...PAGES, "examples/agentdyn/README.md"])("the links in %s lead somewhere", (page) => {
  const anchorsOf = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const prose = read(page).replace(/^```.*?^```|`[^`\n]*`/gms, "");
  const broken = [...prose.matchAll(/\]\(([^):]+)\)/g)]
    .map(([, link]) => link)
    .filter((link) => {
      const [path, anchor] = link.split("#");
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
    });
  expect(broken).toEqual([]);
});

test("every error code is documented, and every documented one is used", () => {
  const sources = readdirSync("src", { recursive: true })
    .filter((file) => /(?<!\.test)\.ts$/.test(file))
    .map((file) => read(join("src", file)));
  const used = new Set([...sources.join("\n").matchAll(/MayflowError\(\s*"(\w+)"/g)].map(([, code]) => code));
  const documented = [
    ...read("docs/errors.md")
      .split("## Errors")[1]
      .matchAll(/^\| (`.*?`) \|/gm),
  ].flatMap(([, codes]) => codes.match(/\w+/g));
  expect(documented.toSorted()).toEqual([...used].sort());
});
