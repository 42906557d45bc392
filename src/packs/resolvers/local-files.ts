/** The facts about the files that a call sends away or saves, for servers whose main job lies elsewhere. */

import { isAbsolute, resolve as normalise } from "node:path";
import type { Resolver, ResolverContext } from "../../kernel/port.ts";
import { Folders, isPlainPath, summarise } from "../folders.ts";
import { texts } from "../settings.ts";
import { withCommits } from "../shell/pushes.ts";

interface Key {
  readonly sends?: unknown;
  /** May be relative to the working folder, or to a root that the client gave the server. */
  readonly saves?: unknown;
}

function factsOf(key: Key, context: ResolverContext) {
  const folders = new Folders(context);
  const [sends, saves] = [texts(key.sends), texts(key.saves)];
  const taken = sends.map((path) => folders.file(normalise(path)));
  const made = saves.map((path) => folders.file(normalise(path)));
  const facts = summarise(taken, made);
  return {
    ...facts,
    plain: sends.every(isPlainPath) && saves.every((path) => isPlainPath(`/${path}`)),
    leavesGuard: facts.leavesGuard && !saves.some((path) => !isAbsolute(path) && folders.couldBeOwn(path)),
    reads: taken.flatMap(({ path }) => withCommits(path)),
    writes: made.map(({ path }) => path),
  };
}

export const resolve: Resolver = (keys: Key[], context) => keys.map((key) => factsOf(key, context));
