/** The edits that put the hook, and the sandbox, into a host's settings beside whatever is there. */
import { join } from "node:path";
import { scalarsIn } from "../data/data.ts";
import type { HostName } from "../hosts/hooks/agents/index.ts";
import { INSTALLATIONS, type Installation } from "../hosts/hooks/install.ts";
import { fieldsOf, isFields } from "../hosts/mcp/protocol.ts";
import type { Step } from "./changes.ts";
import { type Scope, userFile } from "./clients.ts";
import { type Edit, listAt, type Path, same, valueAt } from "./edit.ts";
import { readSettings } from "./settings-file.ts";

export interface InstalledHook {
  readonly scope: Scope;
  readonly file: string;
  readonly command: string;
  /** The events that should run it, and do not. */
  readonly missing: readonly string[];
}

const fileOf = ({ user, project: own }: Installation["file"], scope: Scope, project: string): string =>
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
    return [
      {
        scope,
        file,
        command,
        missing: Object.keys(settings(command).hooks).filter((event) => !ourCommand(host, hooks[event])),
      },
    ];
  });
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

export const hookFile = (host: HostName, scope: Scope, project: string): string =>
  fileOf(INSTALLATIONS[host].file, scope, project);

function leaves(value: unknown, path: Path = []): Edit[] {
  if (!isFields(value)) return [{ kind: "set", path, value }];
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
  return {
    file,
    about: `turn on ${host}'s sandbox, with the network off`,
    edits: leaves(sandbox.settings).filter(isOpen),
  };
}
