/**
 * Puts a gateway in front of one server, in that server's own entry. So it keeps its name, as do its tools, and the
 * person's rules, hooks and other settings for it stay in force. A client's gateways share one context.
 */
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { configFolder } from "../data/config-folder.ts";
import { isInside } from "../packs/paths.ts";
import { packagePath } from "../policy/package.ts";
import type { Step } from "./changes.ts";
import type { Client, Entry } from "./clients.ts";
import { type Edit, listAt, same, set, valueAt } from "./edit.ts";
import { gatewayOptions, LAUNCH_KEYS, type Launch, type Moved } from "./launch.ts";
import { readSettings } from "./settings-file.ts";
import { serversFile } from "./state-folder.ts";

export interface Places {
  readonly project: string;
  readonly state: string;
  readonly policy: string;
  readonly observe?: boolean;
}

/** These start every server in the project. The others choose a folder for each entry, which would split the context. */
const IN_PROJECT: readonly Client[] = ["claude-code", "codex", "gemini-cli"];

/** By absolute paths, since a client that is started from a desktop has little on its PATH. */
export function ownCommand(words: readonly string[], { policy, state, observe }: Places): string[] {
  const options = ["--policy", policy, "--state", state, ...(observe ? ["--observe"] : [])];
  return [process.execPath, packagePath("dist/cli.js"), ...words, ...options];
}

/** The servers file of an entry that `init` has written. */
export function ownServersFile({ fields }: Entry, state: string): string | undefined {
  const file = gatewayOptions(fields)?.("--servers");
  const isOwn = file !== undefined && [state, configFolder(state)].some((own) => isInside(file, join(own, "servers")));
  return isOwn ? serversFile(state, basename(file, ".json")) : undefined;
}

/** Contracts and accepted definitions belong to a name, so two different launches never share one. */
export function nameFor(entry: Entry, launch: Launch, state: string, taken: Map<string, Launch>): string {
  const plain = entry.name.replace(/[^\w-]+/g, "-").replace(/^(coding|mayflow|-|__proto__)/i, "server-$1") || "server";
  for (let n = 1; ; n++) {
    const name = n === 1 ? plain : `${plain}-${n}`;
    const file = serversFile(state, name);
    const held = taken.get(name) ?? (existsSync(file) ? valueAt(readSettings(file), ["mcpServers", name]) : undefined);
    // On some volumes, names that differ in case alone are one file.
    const clashes = [...taken.keys()].some((other) => other.toLowerCase() === name.toLowerCase()) || existsSync(file);
    if (held ? !same(held, launch) : clashes) continue;
    taken.set(name, launch);
    return name;
  }
}

/** Without `moved`, the entry is a gateway's already, and is only brought up to date. */
export function guardStep(entry: Entry, servers: string, places: Places, moved?: Moved): Step {
  const { client, file, name, fields } = entry;
  const at = [...entry.path, name];
  const project = IN_PROJECT.includes(client) ? ["--project", "."] : [];
  const [command, ...ours] = ownCommand(["gateway", "--client", client, ...project, "--servers", servers], places);
  // Options that a person has added come after ours.
  const old = listAt(fields, ["args"]).map(String);
  const added = moved ? [] : old.slice(old.indexOf("--state") + 2).filter((word) => word !== "--observe");
  const edits: Edit[] = [];
  const want = (value: unknown, ...path: string[]) => {
    if (!same(valueAt(fields, path), value)) edits.push(set([...at, ...path], value));
  };
  want(command, "command");
  want([...ours, ...added], "args");
  if (moved) {
    const variables = Object.entries(moved.env);
    // Codex refuses a remote server that has an `env`, so undoing must not leave an empty one.
    if ("url" in moved.launch && !fields.env && variables.length > 0) want(moved.env, "env");
    else for (const [key, value] of variables) want(value, "env", key);
    if (moved.forwarded.length > 0) want([...listAt(fields, ["env_vars"]), ...moved.forwarded], "env_vars");
    if (fields.type !== undefined) want("stdio", "type");
    for (const key of LAUNCH_KEYS) want(undefined, key);
  }
  return { file, about: `${moved ? "start" : "update"} "${name}" through the gateway`, edits, gateway: at };
}
