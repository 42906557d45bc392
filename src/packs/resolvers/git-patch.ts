/** Tightens the label of a patch by the files that it shows. A line of content that poses as a header only adds one. */

import { stripVTControlCharacters } from "node:util";
import type { ResolvedLabel, Resolver } from "../../kernel/port.ts";
import { Folders } from "../folders.ts";

const WITHHELD: ResolvedLabel = { readers: [], sealed: true };
const SECRET: ResolvedLabel = { readers: ["principal"], sealed: true };

/** Git quotes an unusual name as C does, with each byte past ASCII in octal. */
function unquoted(name: string): string {
  if (!name.startsWith('"')) return name;
  const asBytes = Buffer.from(name.slice(1, -1)).toString("latin1");
  const byte = (_: string, code: string) => (code.length > 1 ? String.fromCharCode(Number.parseInt(code, 8)) : code);
  return Buffer.from(asBytes.replace(/\\([0-7]{3}|["\\])/g, byte), "latin1").toString();
}

/** Each name with and without its first step, since settings choose whether that is a prefix such as `a/`. */
function namesIn(patch: string): string[] {
  const headers = patch.split("\n").filter((line) => line.startsWith("--- ") || line.startsWith("+++ "));
  const names = headers.map((line) => unquoted(line.slice("--- ".length).trim()));
  return [...new Set(names.flatMap((name) => [name, name.slice(name.indexOf("/") + 1)]))].filter(Boolean);
}

/** Between two blobs git shows their hashes in place of names, so they could be any file. */
const comparesBlobs = (patch: string): boolean => /^Diff with [^\n]*\ndiff --git (\w\/)?[0-9a-f]{4,64} /i.test(patch);

export const resolve: Resolver = (patches: string[], context) => {
  const folders = new Folders(context);
  // Git's settings may colour a patch wherever it goes.
  return patches.map(stripVTControlCharacters).map((patch) => {
    const names = namesIn(patch);
    if (comparesBlobs(patch) || names.some((name) => folders.couldBeOwn(name))) return WITHHELD;
    return names.some((name) => folders.holdsCredentials(name)) ? SECRET : null;
  });
};
