/**
 * Keeps tools away from mayflow's own files, whatever the policy says: a model that could edit the policy or read the
 * key could grant itself anything. This knows only paths that are spelt in an argument. Packs also follow links.
 */
import { homedir } from "node:os";
import { basename, isAbsolute, normalize, sep } from "node:path";
import { configFolder } from "../../data/config-folder.ts";
import type { Contract } from "../../policy/types.ts";
import type { Engine } from "../state/engine.ts";
import type { Args } from "../types.ts";

const MAX_PATH = 4096;

/** A relative path could start anywhere, so it counts if it could be the file. */
function reaches(text: string, file: string): boolean {
  const target = file.toLowerCase();
  if (text.length > MAX_PATH || !text.toLowerCase().includes(basename(target))) return false;
  const path = normalize(text.replace(/^file:\/\//i, "").replace(/^~(?=[/\\])/, homedir())).toLowerCase();
  if (isAbsolute(path)) return `${path}${sep}`.startsWith(`${target}${sep}`);
  const steps = path.split(sep).filter((step) => step !== ".." && step !== "");
  // A folder's name alone, such as `state`, is far more likely a word than a path.
  const least = steps.length === 1 && !basename(target).includes(".") ? 2 : 1;
  return steps.some((_, i) => steps.length >= least && target.endsWith(sep + steps.slice(0, i + 1).join(sep)));
}

/** The argument that points at a protected file, if one does. The policy may be read, and the state not even that. */
export function touchesOwnFiles(
  { files }: Engine,
  { effect, payload, tool }: Contract,
  args: Args,
): string | undefined {
  if (tool.startsWith("#") && tool !== "#resources") return undefined;
  const closed = files.state === undefined ? [] : [files.state, configFolder(files.state)];
  const guarded = effect ? [...closed, files.policy, ...(files.protect ?? [])] : closed;
  for (const name in args) {
    if (payload === "all" || payload.includes(name)) continue;
    const value = args[name];
    for (const text of Array.isArray(value) ? value : [value]) {
      if (typeof text === "string" && guarded.some((file) => file !== undefined && reaches(text, file))) return name;
    }
  }
  return undefined;
}
