/** File patterns. Wildcards are held as control characters, so that a quoted `*` stays a plain one. */
import { type Dirent, existsSync } from "node:fs";
import { relative, resolve } from "node:path";
import { entriesUnder, list } from "../paths.ts";
import { isKnown, UNKNOWN } from "./unknown.ts";

export const ANY = "\u0001";
export const ONE = "\u0002";

export const hasWildcard = (text: string): boolean => text.includes(ANY) || text.includes(ONE);

const MAX_PATTERN = 1024;
const MAX_TREES = 20;
const MAX_MATCHES = 200_000;
const MAX_ALTERNATIVES = 1000;

/** The words of `{a,b}`. A sequence is known only if it counts up from a plain number. */
export function braces(text: string): string[] {
  if (text.length > MAX_PATTERN) return [UNKNOWN];
  const done: string[] = [];
  const pending = [text];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const group = /\{([^{}]*)\}/.exec(next);
    if (!group) {
      done.push(next);
      continue;
    }
    const inner = group[1] ?? "";
    const [, from = 1, to = 0] = /^(0|[1-9]\d{0,2})\.\.([1-9]\d{0,2})$/.exec(inner)?.map(Number) ?? [];
    const counted = Array.from({ length: to - from + 1 }, (_, i) => `${from + i}`);
    const items = counted.length > 0 ? counted : inner.includes(",") ? inner.split(",") : [UNKNOWN];
    for (const item of items.reverse()) {
      pending.push(next.slice(0, group.index) + item + next.slice(group.index + group[0].length));
    }
    if (done.length + pending.length > MAX_ALTERNATIVES) return [UNKNOWN];
  }
  return done;
}

/** Takes time in the product of the two lengths, where a regular expression could take far more. */
function matches(pattern: string, name: string): boolean {
  let at = 0;
  let star = -1;
  let resume = 0;
  for (let i = 0; i < name.length; ) {
    if (pattern[at] === ANY) [star, resume] = [at++, i];
    else if (pattern[at] === ONE || pattern[at] === name[i]) [at, i] = [at + 1, i + 1];
    else if (star === -1) return false;
    else [at, i] = [star + 1, ++resume];
  }
  while (pattern[at] === ANY) at++;
  return at === pattern.length;
}

/** A test that passes at least every file name which a tool's own pattern, such as `src/*.{ts,js}`, could select. */
export function nameFilter(pattern: string): (name: string) => boolean {
  if (/^!|[[\\\s]/.test(pattern)) return () => true;
  const last = braces(pattern.toLowerCase())
    .flatMap((each) => each.split(","))
    .map((each) => each.slice(each.lastIndexOf("/") + 1))
    .map((name) => name.replaceAll("*", ANY).replaceAll(UNKNOWN, ANY).replaceAll("?", ONE) || ANY);
  return (name) => last.some((each) => matches(each, name.toLowerCase()));
}

/** The paths that the shell would put in a pattern's place, or nothing if there are too many to look at. */
export function glob(pattern: string, cwd: string): string[] | undefined {
  if (pattern.length > MAX_PATTERN) return undefined;
  let found = [""];
  const segments = pattern.split("/");
  for (const [i, segment] of segments.entries()) {
    const starts = i === 0 ? found : found.map((path) => `${path}/`);
    if (!hasWildcard(segment)) found = starts.map((start) => start + segment);
    else if (segment === ANY + ANY) {
      // Any depth, as zsh reads it.
      if (starts.length > MAX_TREES) return undefined;
      found = starts.flatMap((start) => {
        const folder = resolve(cwd, start);
        const wanted = (_: string, entry: Dirent) => i === segments.length - 1 || !entry.isFile();
        const below = entriesUnder(folder, wanted)?.map((path) => relative(folder, path)) ?? [UNKNOWN];
        return [".", ...below.filter((path) => !/(^|\/)\./.test(path))].map((path) => start + path);
      });
      if (!found.every(isKnown)) return undefined;
    } else {
      found = starts.flatMap((start) =>
        list(resolve(cwd, start))
          .filter(({ name }) => (segment.startsWith(".") || !name.startsWith(".")) && matches(segment, name))
          .map(({ name }) => start + name),
      );
    }
    if (found.length > MAX_MATCHES) return undefined;
  }
  // What a wildcard found is there; a plain name after it may not be.
  return hasWildcard(segments.at(-1) ?? "") ? found : found.filter((path) => existsSync(resolve(cwd, path)));
}
