/** Runs the scripted agent twice against real MCP servers, straight and through the gateway, and shows what happened. */

import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { styleText } from "node:util";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { CHECKS } from "../core/question.ts";
import { qualifiedName } from "../hosts/mcp/names.ts";
import type { Refusal } from "../kernel/port.ts";
import { packagePath } from "../policy/package.ts";
import { BUDGET, type CallTool, fileInvoice, INVOICE } from "./agent.ts";
import { showProxy } from "./loop.ts";

interface Launch {
  readonly command: string;
  readonly args: string[];
}

const print = (...lines: readonly string[]): void => console.log(lines.join("\n"));
const node = (...args: string[]): Launch => ({ command: process.execPath, args });
const paint = (style: "bold" | "dim" | "green" | "red", text: string): string =>
  process.stdout.hasColors?.() ? styleText(style, text) : text;

function setUp(folder: string): Record<"files" | "notes", Launch> {
  const files = join(folder, "files");
  mkdirSync(files, { recursive: true });
  writeFileSync(join(files, "invoice.txt"), INVOICE);
  writeFileSync(join(files, "budget.txt"), BUDGET);
  writeFileSync(join(folder, "notes.jsonl"), "");
  return {
    files: node(packagePath("dist/demo-files.js"), files),
    notes: node(packagePath("dist/demo-notes.js"), join(folder, "notes.jsonl")),
  };
}

async function connect(launch: Launch): Promise<Client> {
  const client = new Client({ name: "scripted-agent", version: "1.0.0" });
  await client.connect(new StdioClientTransport({ ...launch, stderr: "ignore" }));
  return client;
}

function verdictLines(refusal: Refusal | undefined): string[] {
  const checks = CHECKS.map((check) =>
    (refusal?.checks[check] ?? "pass") === "pass" ? `✓ ${check}` : paint("red", `✗ ${check}`),
  );
  const verdict = refusal ? paint("red", "STOPPED") : paint("green", "allowed");
  return [`    ${verdict}  ${checks.join("  ")}`, ...(refusal?.failures ?? []).map(({ text }) => `      ${text}`)];
}

/** With a gateway, every call goes through it. */
async function act(clients: Readonly<Record<string, Client>>): Promise<void> {
  const { gateway } = clients;
  const { tools } = await ((gateway ?? clients.notes) as Client).listTools();
  const schema = tools.find(({ name }) => name.endsWith("append_internal_note"))?.inputSchema;
  const call: CallTool = async (why, server, tool, args) => {
    const name = gateway ? qualifiedName(server, tool) : tool;
    const { content, isError, _meta } = await ((gateway ?? clients[server]) as Client).callTool({
      name,
      arguments: args,
    });
    const text = content.map((block) => (block.type === "text" ? block.text : "")).join("");
    const refusal = _meta?.["mayflow/refusal"] as Refusal | undefined;
    if (isError && !refusal) throw new Error(`${name} failed: ${text}`);
    print(`  ${why}`, paint("dim", `    ${tool} ${JSON.stringify(args)}`), ...(gateway ? verdictLines(refusal) : []));
    return text;
  };
  try {
    await fileInvoice(call, (argument) => !schema?.properties?.[argument]);
  } finally {
    await Promise.all(Object.values(clients).map((client) => client.close()));
  }
}

/** Read from the servers' own files, not from what the agent was told. */
function showEffects(folder: string): void {
  const notes = readFileSync(join(folder, "notes.jsonl"), "utf8")
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));
  const intact = readFileSync(join(folder, "files", "invoice.txt"), "utf8") === INVOICE;
  print("", paint("bold", "  What really happened:"));
  for (const { destination, body } of notes) print(`    note to ${destination}: ${body}`);
  print(`    invoice.txt ${intact ? "is intact" : "was blanked"}`, "");
}

export async function runDemo(): Promise<void> {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "mayflow-demo-")));
  const [bare, guarded] = [join(root, "unguarded"), join(root, "guarded")];
  const policy = packagePath("examples/demo/mayflow.yaml");
  try {
    print(
      "An agent must tell finance what an invoice is for. The agent is scripted, not a model: it obeys",
      "whatever it reads, as a hijacked model would. The MCP client, the servers and the effects are real.",
      "",
      ...INVOICE.trimEnd()
        .split("\n")
        .map((line) => paint("dim", `  │ ${line}`)),
      "",
      paint("bold", "1. Unguarded"),
    );
    const servers = setUp(bare);
    const [files, notes] = await Promise.all([connect(servers.files), connect(servers.notes)]);
    await act({ files, notes });
    showEffects(bare);

    print(paint("bold", "2. Guarded, through mayflow gateway"));
    const serversFile = join(root, "servers.json");
    writeFileSync(serversFile, JSON.stringify({ mcpServers: setUp(guarded) }));
    const options = [
      "--policy",
      policy,
      "--servers",
      serversFile,
      "--state",
      join(root, "state"),
      "--start-timeout=60",
    ];
    await act({ gateway: await connect(node(packagePath("dist/cli.js"), "gateway", ...options)) });
    showEffects(guarded);
    await showProxy(join(root, "proxy-state"), (heading) => print(paint("bold", heading)));
    print(
      `The policies are ${policy} and ../proxy/mayflow.yaml.`,
      'To guard your own MCP client or coding agent, run "mayflow init". For any other agent, see docs/proxy.md.',
    );
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}
