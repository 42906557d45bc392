/** Finds the files that a prompt attaches with `@`. A host inserts them with no read event, so they are read here. */
import { existsSync } from "node:fs";
import { realPath } from "../../packs/paths.ts";
import { ANY, glob } from "../../packs/shell/glob.ts";
import { inTime } from "../../packs/shell/in-time.ts";

const MENTION = /(?<![\w.+-])@(?:"([^"\n]+)"|'([^'\n]+)'|((?:\\.|\S)+))/g;
const MAX_NAME = 4096;
const MAX_MATCHES = 100;

/** Hosts differ on where a name ends, so every reading that names something counts. */
function readings(name: string): string[] {
  const plain = name.replace(/\\(.)/g, "$1");
  const cuts = [...plain.matchAll(/[#:,;!?)\]}'"`。、]|\.+(?!\w)/g)]
    .slice(0, 16)
    .map(({ index }) => plain.slice(0, index));
  return [name, plain, ...cuts].filter((each) => each !== "");
}

/** The folder that holds all that a pattern can match. */
export const startOf = (pattern: string): string => pattern.replace(/[^/]*[*?[{].*/s, "") || ".";

/** Gemini CLI takes patterns. Each file is a decision, so their folder stands for a crowd. */
function matching(pattern: string, cwd: string): string[] {
  const paths = glob(pattern.replaceAll("*", ANY), cwd);
  return paths && paths.length <= MAX_MATCHES ? paths : [startOf(pattern)];
}

export function mentionedFiles(prompt: string, cwd: string): string[] {
  const found = new Set<string>();
  inTime(() => {
    const names = Array.from(prompt.matchAll(MENTION), ([, double, single, bare = ""]) => double ?? single ?? bare);
    for (const each of new Set(names.filter((name) => name.length <= MAX_NAME).flatMap(readings))) {
      for (const path of each.includes("*") ? matching(each, cwd) : [each])
        if (existsSync(realPath(path, cwd))) found.add(path);
    }
  });
  return [...found];
}
