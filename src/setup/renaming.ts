/** A client's other settings name its servers. A renamed one must stay as allowed, as watched, or as turned off, as it was. */
import { join } from "node:path";
import { fieldsOf } from "../hosts/mcp/protocol.ts";
import type { Step } from "./changes.ts";
import { type Client, userFile } from "./clients.ts";
import { type Edit, listAt, type Path, same } from "./edit.ts";
import type { Reader } from "./settings-file.ts";

const SWITCHES = ["disabledMcpServers", "disabledMcpjsonServers", "enabledMcpjsonServers"];

function filesOf(client: Client, project: string): string[] {
  const both = (file: string) => [userFile(file), join(project, file)];
  if (client === "gemini-cli") return both(".gemini/settings.json");
  if (client !== "claude-code") return [];
  return [userFile(".claude.json"), ...both(".claude/settings.json"), join(project, ".claude/settings.local.json")];
}

/** Every list that can hold a server's name, or a permission rule or a hook that matches its tools. */
function listsIn({ projects, hooks }: Record<string, unknown>): Path[] {
  const holders = [[], ...Object.keys(fieldsOf(projects)).map((folder) => ["projects", folder])];
  return [
    ...holders.flatMap((holder) => SWITCHES.map((key) => [...holder, key])),
    ...["allow", "ask", "deny"].map((verdict) => ["permissions", verdict]),
    ...["allowed", "excluded"].map((key) => ["mcp", key]),
    ...Object.keys(fieldsOf(hooks)).map((event) => ["hooks", event]),
  ];
}

/** How Claude Code spells a server in the names of its tools. */
const spelt = (name: string): string => name.replace(/[^\w-]/g, "_");

function renamedRule(rule: string, from: string, to: string): string[] {
  const [old, now] = [`mcp__${from}__`, `mcp__${to}__`];
  if (`${rule}__`.startsWith(old)) return [`mcp__${to}${rule.slice(old.length - 2)}`];
  const start = rule.endsWith("*") ? rule.slice(0, -1) : undefined;
  return start !== undefined && old.startsWith(start) && !now.startsWith(start) ? [`${now}*`] : [];
}

/** A matcher is a pattern. Its other alternatives are left out where they plainly stand apart, or the hook would run twice. */
function renamedHook(hook: unknown, from: string, to: string): unknown[] {
  const { matcher } = fieldsOf(hook);
  if (typeof matcher !== "string" || !matcher.includes("mcp__")) return [];
  const name = new RegExp(`(?<=mcp__|mcp__\\((?:\\?:)?(?:[\\w-]+\\|)*)${from}(?=__|[^\\w-]|$)`, "g");
  const parts = (matcher.includes("(") ? [matcher] : matcher.split("|")).filter((part) => part.search(name) >= 0);
  return parts.length > 0 ? [{ ...fieldsOf(hook), matcher: parts.join("|").replace(name, to) }] : [];
}

export function renamingSteps(client: Client, from: string, to: string, project: string, read: Reader): Step[] {
  const renamed = ([kind]: Path, item: unknown): unknown[] => {
    if (kind === "hooks") return renamedHook(item, spelt(from), spelt(to));
    if (kind === "permissions") return renamedRule(String(item), spelt(from), spelt(to));
    return item === from ? [to] : [];
  };
  return [...new Set(filesOf(client, project))].map((file) => {
    const data = read(file);
    const edits = listsIn(data).flatMap((path) => {
      const present = listAt(data, path);
      const wanted = present.flatMap((item) => renamed(path, item));
      const absent = wanted.filter((item) => !present.some((each) => same(each, item)));
      return absent.map((item): Edit => ({ kind: "add", path, item }));
    });
    return { file, about: `repeat the rules that name "${from}" for "${to}"`, edits };
  });
}
