/** Where a coding agent works, and so whose each path is. Every path here is a real one. */
import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, sep } from "node:path";
import { configFolder } from "../../data/config-folder.ts";
import { importedInstructions, namedHooksFolder } from "../loaded-files.ts";
import { isInside, realPath } from "../paths.ts";
import { isDependencyName, isLogName } from "../well-known.ts";
import { nameFilter } from "./glob.ts";
import { historyOf } from "./repository.ts";

export interface Setting {
  /** The folder in which the person started the agent. */
  readonly project: string;
  readonly state?: string | undefined;
  /** The policy, the store and mayflow's own code. */
  readonly own: readonly string[];
  /** Patterns for the names of secret files, and files that are known to hold a secret. */
  readonly secrets: readonly string[];
  readonly secretFiles?: readonly string[] | undefined;
  /** The host's id for the conversation. */
  readonly conversation?: string | undefined;
  /** Commands run in mayflow's sandbox, but for the programs in `unconfined`. */
  readonly confined?: boolean | undefined;
  readonly unconfined?: readonly string[];
}

export function workspaceOf(setting: Setting) {
  const { project, state, own, conversation } = setting;
  const home = realPath("~", "/");
  const secrets = setting.secrets.map(nameFilter);
  const history = historyOf(project);
  const scratch = [tmpdir(), "/tmp"].map((folder) => realPath(folder, "/"));
  const closed = state === undefined ? [] : [state, configFolder(state)];
  let imported: string[] | undefined;
  const hosts = realPath("~/.claude", "/");

  /** The project, and every other work tree of its repository. The home folder is no project, though one may start there. */
  const holds = (path: string): boolean =>
    !isInside(home, project) && (isInside(path, project) || (history !== undefined && historyOf(path) === history));
  const isTemporary = (path: string): boolean =>
    isInside(path, `${hosts}${sep}plans`) ||
    (scratch.some((folder) => isInside(path, folder)) && !isInside(path, home) && !holds(path));
  const inState = (path: string): boolean =>
    /[\\/]\.mayflow(-config)?([\\/]|$)/i.test(path) || closed.some((folder) => isInside(path, folder));
  /** The folders above the project may be called anything. */
  const within = (path: string): string => (isInside(path, project) ? path.slice(project.length) : path);
  return {
    ...setting,
    hooksFolder: (): string | undefined => history && namedHooksFolder(project, history),
    /** What the project's instruction files lead to, under names that do not say so. */
    imported: (): string[] => {
      imported ??= importedInstructions(project);
      return imported;
    },
    isLog: (path: string): boolean => isLogName(within(path)),
    isDependency: (path: string): boolean =>
      isDependencyName(within(path)) || (holds(path) && /[\\/](vendor|\.?venv)([\\/]|$)/.test(within(path))),
    home,
    holds,
    isTemporary,
    inState,
    isListedSecret: (path: string): boolean =>
      setting.secretFiles?.includes(path) || secrets.some((passes) => passes(basename(path))),
    /** Where the host saves this conversation's own long results. */
    isConversations: (path: string): boolean =>
      path.split(sep).some((step) => step === conversation && step.length >= 32) &&
      (isInside(path, hosts) || isTemporary(path)),
    /** A new temporary file from which neither this project nor the person's hosts take settings, whatever its name. */
    isSpare: (path: string): boolean =>
      isTemporary(path) &&
      !existsSync(path) &&
      !inState(path) &&
      [project, home, ...own].every((other) => !isInside(path, other) && !isInside(other, dirname(dirname(path)))),
  };
}

export type Workspace = Readonly<ReturnType<typeof workspaceOf>>;
