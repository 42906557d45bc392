/**
 * Keeps tools away from mayflow's own files, whatever the policy says: a model that could edit the policy or read the
 * key could grant itself anything. This knows only paths that are spelt in an argument. Packs also follow links.
 */

import { homedir } from "node:os";
import { basename, isAbsolute, normalize, sep } from "node:path";
import querystring from "node:querystring";
import { configFolder } from "../../data/config-folder.ts";
import { isPlain } from "../../data/data.ts";
import type { Contract } from "../../policy/types.ts";
import type { Engine } from "../state/engine.ts";
import type { Args } from "../types.ts";

/** A URL can spell any letter as an escape, and name this machine as its host. */
const pathOfUrl = (url: string): string => querystring.unescape(URL.parse(url)?.pathname ?? url);

/** A relative path could start anywhere, so it counts if it could be the file. */
function reaches(written: string, file: string): boolean {
  const target = file.toLowerCase();
  const text = /^\s*file:/i.test(written) ? pathOfUrl(written) : written.trim();
  if (!text.toLowerCase().includes(basename(target))) return false;
  const path = normalize(text.replace(/^~(?=[/\\])/, homedir())).toLowerCase();
  if (isAbsolute(path)) return `${path}${sep}`.startsWith(`${target}${sep}`);
  const steps = path.split(sep).filter((step) => step !== ".." && step !== "");
  // A folder's name alone, such as `state`, is far more likely a word than a path.
  const least = steps.length === 1 && !basename(target).includes(".") ? 2 : 1;
  const start = steps.length >= least ? steps.slice(0, target.split(sep).length) : [];
  return start.some((_, i) => target.endsWith(sep + start.slice(0, i + 1).join(sep)));
}

/** Whether any text in a value passes the test, at any depth, its keys included. */
function holdsText(value: unknown, test: (text: string) => boolean): boolean {
  if (typeof value === "string") return test(value);
  if (Array.isArray(value)) return value.some((item) => holdsText(item, test));
  return isPlain(value) && Object.entries(value).some(([key, item]) => test(key) || holdsText(item, test));
}

/** The arguments that point at a protected file. The policy may be read, and the state not even that. */
export function touchesOwnFiles({ files }: Engine, { kind, effect, payload, tool }: Contract, args: Args): string[] {
  if (kind !== "tool" && tool !== "#resources") return [];
  const closed = files.state === undefined ? [] : [files.state, configFolder(files.state)];
  const guarded = effect ? [...closed, files.policy, ...(files.protect ?? [])] : closed;
  const isGuarded = (text: string): boolean => guarded.some((file) => file !== undefined && reaches(text, file));
  // Only a text that the policy names as payload is known to be no path. Anything inside a list or an object may be one.
  const isText = (name: string): boolean =>
    typeof args[name] === "string" && payload !== "all" && payload.includes(name);
  return Object.keys(args).filter((name) => !isText(name) && holdsText(args[name], isGuarded));
}
