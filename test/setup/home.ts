// A scratch home folder with a project in it. The command sees no other.
import { mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { onTestFinished } from "vitest";
import { readSettings } from "../../src/setup/settings-file.ts";
import { reference, writeFiles } from "../packs/support.ts";
import { mayflow, scratch } from "../support/world.ts";

const data = process.platform === "darwin" ? "Library/Application Support" : ".config";
export const DESKTOP = `${data}/Claude/claude_desktop_config.json`;
export const NOTES = { command: process.execPath, args: [resolve("test/setup/notes-server.js")] };

export function real(name, args, env) {
  const { command, args: all } = reference(name, args);
  return { command, args: all, env };
}

export function scratchHome() {
  const home = join(scratch(), "mia's home");
  const project = join(home, "project");
  mkdirSync(project, { recursive: true });
  const env = { HOME: home, USERPROFILE: home, PATH: process.env.PATH };
  const text = (file) => readFileSync(join(home, file), "utf8");
  return {
    home,
    project,
    text,
    read: (file) => readSettings(join(home, file)),
    write(files) {
      const asText = (content) => (typeof content === "string" ? content : JSON.stringify(content, null, 2));
      writeFiles(home, Object.fromEntries(Object.entries(files).map(([file, content]) => [file, asText(content)])));
    },
    run: (...args) => mayflow(args, { cwd: project, env }),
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
