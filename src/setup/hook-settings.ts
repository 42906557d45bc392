/** The hook and the sandbox in a host's settings: what is there, whether it works, and the edits that put it there. */
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { scalarsIn } from "../data/data.ts";
import type { HostName } from "../hosts/hooks/agents/index.ts";
import { INSTALLATIONS, type Installation, probeOutcome } from "../hosts/hooks/install.ts";
import { fieldsOf, isFields } from "../hosts/mcp/protocol.ts";
import type { Step } from "./changes.ts";
import { type Scope, userFile } from "./clients.ts";
import { type Edit, listAt, type Path, same, set, valueAt } from "./edit.ts";
import { readSettings } from "./settings-file.ts";

interface InstalledHook {
  readonly scope: Scope;
  readonly file: string;
  readonly command: string;
  /** The events that should run it, and do not. */
  readonly missing: readonly string[];
}

export const fileOf = ({ user, project: own }: Installation["file"], scope: Scope, project: string): string =>
  scope === "user" ? userFile(user) : join(project, own);

/** Hosts give the command to a shell. */
export function shellCommand(words: readonly string[]): string {
  const quote = (word: string) => (process.platform === "win32" ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`);
  return words.map((word) => (/^[\w./:@-]+$/.test(word) ? word : quote(word))).join(" ");
}

const ourCommand = (host: HostName, item: unknown): string | undefined =>
  scalarsIn(item).find((text) => new RegExp(`(mayflow|cli\\.js)['"]? hook ${host}( |$)`).test(text));

export function installedHooks(host: HostName, project: string): InstalledHook[] {
  const { file: where, settings } = INSTALLATIONS[host];
  const files = new Map<string, Scope>([[fileOf(where, "project", project), "project"]]);
  // A project may also share its hooks, in a file named as the user's is.
  files.set(join(project, where.user), "project").set(fileOf(where, "user", project), "user");
  return [...files].flatMap(([file, scope]) => {
    const hooks = fieldsOf(readSettings(file).hooks);
    const command = ourCommand(host, hooks);
    if (!command) return [];
    const missing = Object.keys(settings(command).hooks).filter((event) => !ourCommand(host, hooks[event]));
    return { scope, file, command, missing };
  });
}

/** Runs the exact configured command through a shell, as the host would. Gives what is wrong, if anything is. */
export function checkHook(host: HostName, { command, file, missing }: InstalledHook, cwd: string): string | undefined {
  if (readSettings(file).disableAllHooks === true) return `"disableAllHooks" is set, so it never runs`;
  // Every policy guards a file of this name.
  const input = JSON.stringify(INSTALLATIONS[host].probe(cwd, join(cwd, "mayflow.yaml")));
  const { status, stdout, stderr } = spawnSync(command, { shell: true, cwd, input, encoding: "utf8", timeout: 30_000 });
  const outcome = probeOutcome(status, stdout ?? "");
  if (outcome === "blocking everything") return `it blocks every call: ${stderr.trim()}`;
  if (status === 0 && / --observe\b/.test(command)) return "it only observes, and STOPS NOTHING";
  if (outcome === "not running")
    return `it does not run (exit code ${status}), so it guards nothing. Run \`mayflow init\` again`;
  return missing.length > 0 ? `it is not run on ${missing.join(", ")}. Run \`mayflow init\` again` : undefined;
}

export function hookStep(host: HostName, file: string, command: string): Step {
  const data = readSettings(file);
  const { hooks, ...rest } = INSTALLATIONS[host].settings(command);
  const edits = leaves(rest).filter(({ path }) => valueAt(data, path) === undefined);
  for (const [event, items] of Object.entries(hooks)) {
    const path = ["hooks", event];
    const present = listAt(data, path).filter((item) => ourCommand(host, item));
    // A group in which the user has put hooks of their own beside ours is theirs to keep up.
    if (same(present, items) || present.some((item) => listAt(item, ["hooks"]).length > 1)) continue;
    edits.push(...present.map((item): Edit => ({ kind: "drop", path, item })));
    edits.push(...items.map((item): Edit => ({ kind: "add", path, item })));
  }
  return { file, about: `check ${host}'s own tools with the hook`, edits };
}

function leaves(value: unknown, path: Path = []): Edit[] {
  if (!isFields(value)) return [set(path, value)];
  return Object.entries(value).flatMap(([key, each]) => leaves(each, [...path, key]));
}

/** With no edits if it is on already, and nothing if the host has no such setting. */
export function sandboxStep(host: HostName, scope: Scope, project: string): Step | undefined {
  const { sandbox } = INSTALLATIONS[host];
  if (!sandbox) return undefined;
  const file = fileOf(sandbox.file, scope, project);
  const data = readSettings(file);
  const isOpen = ({ path }: Edit) =>
    !same(valueAt(data, path), valueAt(sandbox.settings, path)) && valueAt(data, path) !== "read-only";
  const edits = leaves(sandbox.settings).filter(isOpen);
  return { file, about: `turn on ${host}'s sandbox, with the network off`, edits };
}
