/** Where each MCP client lists its servers, and what it lists there. */
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { MayflowError } from "../core/errors.ts";
import type { HostName } from "../hosts/hooks/agents/index.ts";
import { INSTALLATIONS } from "../hosts/hooks/install.ts";
import { type Fields, fieldsOf, isFields } from "../hosts/mcp/protocol.ts";
import { CLIENTS, type Client } from "../hosts/mcp/servers/dialects.ts";
import { listAt, type Path, valueAt } from "./edit.ts";
import { readSettings } from "./settings-file.ts";

export { CLIENTS, type Client };
export type Scope = "user" | "project";

/** One list of servers. A project's file may have come with somebody else's repository. */
export interface List {
  readonly client: Client;
  readonly scope: Scope;
  readonly file: string;
  readonly path: Path;
}

export interface Entry extends List {
  readonly name: string;
  readonly fields: Fields;
}

export const placeOf = ({ name, file }: Entry): string => `"${name}" in ${file}`;

export const hasHooks = (client: Client): client is HostName => client in INSTALLATIONS;

function applicationData(): string {
  if (process.platform === "darwin") return join(homedir(), "Library/Application Support");
  if (process.platform === "win32") return process.env.APPDATA ?? join(homedir(), "AppData/Roaming");
  return process.env.XDG_CONFIG_HOME || join(homedir(), ".config");
}

/** A file of the home folder, such as `.codex/config.toml`, wherever its client has been told to keep it. */
export function userFile(path: string): string {
  const { CLAUDE_CONFIG_DIR: claude, CODEX_HOME: codex, GEMINI_CLI_HOME: gemini } = process.env;
  const [folder = "", ...rest] = path.split("/");
  const moved = folder.startsWith(".claude") ? claude : folder === ".codex" ? codex : undefined;
  if (moved) return join(moved, ...(rest.length > 0 ? rest : [folder]));
  // Gemini CLI's variable stands for the home folder, not for its own folder.
  return join((folder === ".gemini" && gemini) || homedir(), path);
}

function listsOf(project: string): List[] {
  const usual = ["mcpServers"];
  const both = (client: Client, file: string, path = usual): List[] => [
    { client, scope: "user", file: userFile(file), path },
    { client, scope: "project", file: join(project, file), path },
  ];
  const desktop = join(applicationData(), "Claude/claude_desktop_config.json");
  const lists: List[] = [
    { client: "claude-desktop", scope: "user", file: desktop, path: usual },
    { client: "claude-code", scope: "user", file: userFile(".claude.json"), path: usual },
    { client: "claude-code", scope: "user", file: userFile(".claude.json"), path: ["projects", project, ...usual] },
    { client: "claude-code", scope: "project", file: join(project, ".mcp.json"), path: usual },
    ...both("cursor", ".cursor/mcp.json"),
    { client: "vscode", scope: "user", file: join(applicationData(), "Code/User/mcp.json"), path: ["servers"] },
    { client: "vscode", scope: "project", file: join(project, ".vscode/mcp.json"), path: ["servers"] },
    ...both("codex", ".codex/config.toml", ["mcp_servers"]),
    ...both("gemini-cli", ".gemini/settings.json"),
  ];
  // In the home folder, a project's file is the user's own.
  return lists.filter(
    (list) => list.scope === "user" || !lists.some(({ scope, file }) => scope === "user" && file === list.file),
  );
}

/** Claude Code's settings for a project. A later file outranks an earlier one. */
export const claudeSettings = (project: string): string[] => [
  userFile(".claude/settings.json"),
  join(project, ".claude/settings.json"),
  join(project, ".claude/settings.local.json"),
];

/** The servers of a project's `.mcp.json` that the person has refused in Claude Code. They are never started. */
function refusedIn(project: string, read: (file: string) => unknown): unknown[] {
  const settings = [
    valueAt(read(userFile(".claude.json")), ["projects", project]),
    ...claudeSettings(project).map(read),
  ];
  return settings.flatMap((each) => listAt(each, ["disabledMcpjsonServers"]));
}

export interface Found {
  /** Those that are installed, whether or not they list a server. */
  readonly clients: readonly Client[];
  readonly entries: readonly Entry[];
  /** One unreadable file hides no other. */
  readonly problems: readonly string[];
}

export function findClients(project: string, only: readonly Client[] = CLIENTS): Found {
  // Claude Code's file holds several lists, and may be megabytes.
  const parsed = new Map<string, unknown>();
  const read = (file: string) => parsed.get(file) ?? parsed.set(file, readSettings(file)).get(file);
  const homes = { "claude-code": ".claude", cursor: ".cursor", codex: ".codex", "gemini-cli": ".gemini" };
  const lists = listsOf(project).filter(({ client, file }) => only.includes(client) && existsSync(file));
  const entries: Entry[] = [];
  const problems = new Set<string>();
  for (const list of lists) {
    try {
      const refused = list.client === "claude-code" && list.scope === "project" ? refusedIn(project, read) : [];
      for (const [name, fields] of Object.entries(fieldsOf(valueAt(read(list.file), list.path)))) {
        if (isFields(fields) && fields.disabled !== true && fields.enabled !== false && !refused.includes(name))
          entries.push({ ...list, name, fields });
      }
    } catch (error) {
      if (!(error instanceof MayflowError)) throw error;
      problems.add(error.message);
    }
  }
  const installed = (client: Client) =>
    lists.some((list) => list.client === client) || (hasHooks(client) && existsSync(userFile(`${homes[client]}/`)));
  return { clients: only.filter(installed), entries, problems: [...problems] };
}
