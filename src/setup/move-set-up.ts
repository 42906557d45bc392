/** Moves a set-up of version 0.1 out of the state folder, and points the clients at its new place. */
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { join, sep } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { configFolder } from "../data/config-folder.ts";
import { isFields } from "../hosts/mcp/protocol.ts";
import { mapStrings } from "../hosts/mcp/servers/dialects.ts";
import { changedFiles, makeChanges, type Step } from "./changes.ts";
import { type Edit, type Path, same, set } from "./edit.ts";
import { installedHooks, shellCommand } from "./hook-settings.ts";
import { readSettings, settingsFault } from "./settings-file.ts";
import { liesInState, policyFile, SET_UP } from "./state-folder.ts";

export const needsMoving = (state: string): boolean => SET_UP.some((name) => liesInState(state, name));

/** A policy names its resolvers' modules relative to itself, so they go along, as do its tests. */
function namesToMove(state: string): string[] {
  const policy = existsSync(policyFile(state)) ? readFileSync(policyFile(state), "utf8") : "";
  const folders = [...policy.matchAll(/\bmodule:\s*["']?(?:\.\/)?([^\s/]+)\//g)].map(([, folder]) => folder);
  const isPersons = (name: string) => [...SET_UP, ...folders].includes(name) || /\.(ya?ml|[cm]?[jt]s)$/.test(name);
  return readdirSync(state).filter((name) => isPersons(name) && liesInState(state, name));
}

/** It is copied, since the two folders may be on different volumes, and the original goes only once the copy is whole. */
function move(from: string, to: string): void {
  const draft = `${to}.${process.pid}.tmp`;
  cpSync(from, draft, { recursive: true, verbatimSymlinks: true });
  renameSync(draft, to);
  rmSync(from, { recursive: true });
  // Clients that are running still use the old path. On Windows only an administrator may make a link.
  if (process.platform !== "win32") symlinkSync(to, from);
}

/** The steps that change each old path in a file's settings: in a gateway's arguments, or in a hook's command. */
function repointingSteps(file: string, state: string, value: unknown, path: Path = []): Step[] {
  if (isFields(value))
    return Object.entries(value).flatMap(([key, each]) => repointingSteps(file, state, each, [...path, key]));
  const [oldPolicy, policy] = [join(state, "mayflow.yaml"), policyFile(state)];
  const now = mapStrings(value, (text) => {
    if (text === oldPolicy || text.startsWith(join(state, "servers", sep)))
      return configFolder(state) + text.slice(state.length);
    return text.replaceAll(shellCommand(["--policy", oldPolicy]), () => shellCommand(["--policy", policy]));
  });
  if (same(now, value)) return [];
  const step = { file, about: "use the moved configuration" };
  if (path.at(-1) === "args") return [{ ...step, edits: [set(path, now)], gateway: path.slice(0, -1) }];
  if (!Array.isArray(value) || !Array.isArray(now)) return [{ ...step, edits: [set(path, now)] }];
  const only = (kind: "add" | "drop", items: unknown[], others: unknown[]): Edit[] =>
    items.filter((item, i) => !same(item, others[i])).map((item) => ({ kind, path, item }));
  return [{ ...step, edits: [...only("drop", value, now), ...only("add", now, value)] }];
}

/** Gives what the person should know. The store is not opened, since a damaged one is the usual reason to remove it. */
export function moveSetUp(state: string): string[] {
  const [names, folder] = [namesToMove(state), configFolder(state)];
  const twice = names.find((name) => existsSync(join(folder, name)));
  if (twice) {
    const cure = "Keep one of them, and run this again. Nothing was changed.";
    throw settingsFault(`"${twice}" is in both ${state} and ${folder}. ${cure}`);
  }
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    for (const name of names) move(join(state, name), join(folder, name));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    throw new MayflowError("unwritable_file", `${folder}: cannot write there (${code}). Nothing was lost.`, { cause });
  }
  const notes = [`Moved ${names.join(", ")} from ${state} to ${folder}.`];
  for (const file of new Set(changedFiles(state))) {
    try {
      const steps = repointingSteps(file, state, readSettings(file));
      makeChanges(state, steps);
      if (steps.length > 0 && installedHooks("codex", process.cwd()).some((hook) => hook.file === file))
        notes.push("Codex runs its changed hook only once you have trusted it again: open /hooks in Codex.");
    } catch (error) {
      if (!(error instanceof MayflowError)) throw error;
      notes.push(`${error.message} Until then it uses links in ${state}.`);
    }
  }
  return notes;
}
