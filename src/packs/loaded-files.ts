/** A project's files that are loaded or run outside any sandbox, although their own names do not say so. */
import { dirname, join } from "node:path";
import { foldersAbove, isInside, realPath, smallText } from "./paths.ts";

const INSTRUCTIONS = ["CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", "AGENTS.md", "GEMINI.md"];
const MAX_FILES = 200;

/** The real paths of a project's instruction files, and of the prose that they import with `@`. */
export function importedInstructions(root: string): string[] {
  const found = new Set(
    INSTRUCTIONS.map((name) => realPath(name, root)).filter((file) => smallText(file) !== undefined),
  );
  for (const file of found) {
    for (const [, name = ""] of smallText(file)?.matchAll(/(?<!\S)@([\w./-]+\.(?:md|txt))\b/g) ?? [])
      if (found.size < MAX_FILES) found.add(realPath(name, dirname(file)));
  }
  return [...found];
}

/** A host loads the instruction files of the folders between a project and any file that it opens there. */
export const instructionsAbove = (file: string, root: string): string[] =>
  foldersAbove(file)
    .filter((folder) => folder !== root && isInside(folder, root))
    .flatMap(importedInstructions);

/** The folder in which git looks for a work tree's hooks, if its settings name one. */
export function namedHooksFolder(root: string, gitFolder: string): string | undefined {
  const named = [
    ...(smallText(join(gitFolder, "config"))?.matchAll(/^\s*hookspath\s*=\s*"?([^"\r\n]*?)"?\s*$/gim) ?? []),
  ].at(-1)?.[1];
  return named ? realPath(named, root) : undefined;
}
