/** A client's other settings name its servers. A renamed one must stay as allowed, or as turned off, as it was. */
import { join } from "node:path";
import { fieldsOf } from "../mcp/protocol.ts";
import type { Step } from "./changes.ts";
import { type Client, userFile } from "./clients.ts";
import { type Edit, listAt, type Path } from "./edit.ts";
import type { Reader } from "./settings-file.ts";

const SWITCHES = ["disabledMcpServers", "disabledMcpjsonServers", "enabledMcpjsonServers"];

function filesOf(client: Client, project: string): string[] {
  const both = (file: string) => [userFile(file), join(project, file)];
  if (client === "gemini-cli") return both(".gemini/settings.json");
  if (client !== "claude-code") return [];
  return [userFile(".claude.json"), ...both(".claude/settings.json"), join(project, ".claude/settings.local.json")];
}

/** Every list that can hold a server's name, or a permission rule that starts with it. */
function listsIn({ projects }: Record<string, unknown>): Path[] {
  const holders = [[], ...Object.keys(fieldsOf(projects)).map((folder) => ["projects", folder])];
  return [
    ...holders.flatMap((holder) => SWITCHES.map((key) => [...holder, key])),
    ...["allow", "ask", "deny"].map((verdict) => ["permissions", verdict]),
    ...["allowed", "excluded"].map((key) => ["mcp", key]),
  ];
}

export function renamingSteps(client: Client, from: string, to: string, project: string, read: Reader): Step[] {
  const [old, now] = [from, to].map((name) => `mcp__${name.replace(/[^\w-]/g, "_")}`) as [string, string];
  const renamed = (path: Path, item: string): string[] => {
    if (path[0] !== "permissions") return item === from ? [to] : [];
    return `${item}__`.startsWith(`${old}__`) ? [now + item.slice(old.length)] : [];
  };
  return [...new Set(filesOf(client, project))].map((file) => {
    const data = read(file);
    const edits = listsIn(data).flatMap((path) => {
      const present = listAt(data, path).map(String);
      const wanted = present.flatMap((item) => renamed(path, item)).filter((item) => !present.includes(item));
      return wanted.map((item): Edit => ({ kind: "add", path, item }));
    });
    return { file, about: `repeat the rules that name "${from}" for "${to}"`, edits };
  });
}
