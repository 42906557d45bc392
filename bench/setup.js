// Times the set-up of a client with three real servers, in a scratch home folder, up to the first guarded call of each.
import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { report, scratch } from "./support.js";

const home = scratch();
const env = { HOME: home, PATH: process.env.PATH };
const settings = join(home, ".cursor/mcp.json");
const server = (name, ...args) => ({
  command: process.execPath,
  args: [resolve(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`), ...args],
});
const mcpServers = {
  everything: server("everything"),
  memory: { ...server("memory"), env: { MEMORY_FILE_PATH: join(home, "graph.jsonl") } },
  filesystem: server("filesystem", home),
};
const CALLS = [
  { name: "echo", arguments: { message: "hello" } },
  { name: "read_graph", arguments: {} },
  { name: "read_text_file", arguments: { path: "note.txt" } },
];
mkdirSync(join(home, ".cursor"));
writeFileSync(settings, JSON.stringify({ mcpServers }));
writeFileSync(join(home, "note.txt"), "a note");

async function useEach() {
  for (const [i, entry] of Object.values(JSON.parse(readFileSync(settings, "utf8")).mcpServers).entries()) {
    const client = new Client({ name: "bench", version: "1" });
    await client.connect(new StdioClientTransport({ ...entry, env: { ...env, ...entry.env }, stderr: "ignore" }));
    const result = await client.callTool(CALLS[i]);
    if (result.isError) throw new Error(result.content[0].text);
    await client.close();
  }
}

async function micros(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) * 1000;
}

const mayflow = (...args) => execFileSync(process.execPath, [resolve("dist/cli.js"), ...args], { cwd: home, env });
const direct = await micros(useEach);
const steps = {
  init: await micros(() => mayflow("init", "--yes")),
  doctor: await micros(() => mayflow("doctor")),
  "starting and calling each through its gateway": await micros(useEach),
};
for (const [step, time] of Object.entries(steps)) report(step, time, "starting and calling each directly", direct);
const total = Object.values(steps).reduce((sum, time) => sum + time);
report("The whole set-up, less the person's answers", total, "two minutes", 120e6, 1);
