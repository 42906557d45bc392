// A scratch home folder with a project in it. The command sees no other.
import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished, vi } from "vitest";
import { MayflowError } from "../../src/core/errors.ts";
import { readSettings } from "../../src/setup/settings-file.ts";
import { reference, writeFiles } from "../packs/support.ts";
import { scratch } from "../support/world.ts";

const data = process.platform === "darwin" ? "Library/Application Support" : ".config";
export const DESKTOP = `${data}/Claude/claude_desktop_config.json`;
export const NOTES = { command: process.execPath, args: [resolve("test/setup/notes-server.js")] };

export function real(name, args, env) {
  const { command, args: all } = reference(name, args);
  return { command, args: all, env };
}

/** Runs a command in this process, with no variable but those given: starting Node for each would cost more than the rest. */
async function runHere([name, ...args], cwd, env) {
  const { command } = await import(`../../src/cli/commands/${name}.ts`);
  const [before, folder] = [{ ...process.env }, process.cwd()];
  const setEnvironment = (variables) => {
    for (const key of Object.keys(process.env)) delete process.env[key];
    for (const [key, value] of Object.entries(variables)) if (value !== undefined) process.env[key] = value;
  };
  const written = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  const outcome = (status, stderr) => ({ status, stderr, stdout: written.mock.calls.map(([text]) => text).join("") });
  setEnvironment(env);
  process.chdir(cwd);
  try {
    await command.parseAsync(args, { from: "user" });
    return outcome(process.exitCode ?? 0, "");
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    return outcome(1, `${error.message}\n`);
  } finally {
    written.mockRestore();
    process.exitCode = undefined;
    process.chdir(folder);
    setEnvironment(before);
  }
}

export function scratchHome() {
  const home = join(scratch(), "mia's home");
  const project = join(home, "project");
  mkdirSync(project, { recursive: true });
  // No real client is on this path, unless a test puts one in `bin`.
  const bin = scratch();
  symlinkSync(process.execPath, join(bin, "node"));
  // With the prefix taken, `init` does the same whether or not this machine has bubblewrap. `test/exec` tries confinement.
  const env = { HOME: home, USERPROFILE: home, PATH: `${bin}:/usr/bin:/bin`, CLAUDE_CODE_SHELL_PREFIX: "taken" };
  const extra = {};
  const text = (file) => readFileSync(join(home, file), "utf8");
  return {
    home,
    project,
    bin,
    text,
    read: (file) => readSettings(join(home, file)),
    write(files) {
      const asText = (content) => (typeof content === "string" ? content : JSON.stringify(content, null, 2));
      writeFiles(home, Object.fromEntries(Object.entries(files).map(([file, content]) => [file, asText(content)])));
    },
    run: (...args) => runHere(args, project, { ...env, ...extra }),
    start: (program, ...args) =>
      spawnSync(program, args, { cwd: project, env: { ...env, ...extra }, encoding: "utf8" }),
    /** More variables for the commands that are run. */
    extra,
    /** Every file outside mayflow's own folder. */
    snapshot() {
      const files = readdirSync(home, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
      const names = files.map(({ parentPath, name }) => join(parentPath, name).slice(home.length + 1));
      return Object.fromEntries(names.filter((name) => !name.startsWith(".mayflow")).map((name) => [name, text(name)]));
    },
    /** Starts an entry as its client would. */
    async connect(entry, cwd = project) {
      const client = new Client({ name: "test", version: "1" });
      await client.connect(new StdioClientTransport({ ...entry, cwd, env: { ...env, ...entry.env } }));
      onTestFinished(() => client.close());
      return Object.assign((name, args = {}) => client.callTool({ name, arguments: args }), { client });
    },
  };
}
