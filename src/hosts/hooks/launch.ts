/**
 * Starts the hook's bundle from V8's compiled form of it, which is kept in the state folder. Node's own compile cache
 * holds only a file's top level, and importing a built-in module loads all of its parts, so neither is used here.
 */
import type { runHook } from "./process.ts";

const fs = process.getBuiltinModule("node:fs");
const path = process.getBuiltinModule("node:path");

/** The first line of a cache: what it was made from, and the kinds of event whose code it holds. */
interface Header {
  readonly build: string;
  readonly kinds: readonly string[];
}

function stateFolder(words: readonly string[]): string {
  const given = words.findLast((word, i) => words[i - 1] === "--state" || word.startsWith("--state="));
  return (
    given?.replace(/^--state=/, "") ??
    (process.env.MAYFLOW_STATE || path.join(process.getBuiltinModule("node:os").homedir(), ".mayflow"))
  );
}

function readCache(file: string, build: string): { kinds: readonly string[]; data?: Buffer } {
  try {
    const bytes = fs.readFileSync(file);
    const end = bytes.indexOf(10);
    const header: Header = JSON.parse(bytes.toString("utf8", 0, end));
    if (header.build === build) return { kinds: header.kinds, data: bytes.subarray(end + 1) };
  } catch {
    // There is none yet, or it is damaged, and the source will do.
  }
  return { kinds: [] };
}

function writeCache(file: string, header: Header, data: Buffer): void {
  const draft = `${file}.${process.pid}`;
  try {
    fs.writeFileSync(draft, Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), data]), {
      mode: 0o600,
      flush: true,
    });
    fs.renameSync(draft, file);
  } catch {
    // The next start is only slower.
  }
}

const createRequire = (url: string) => process.getBuiltinModule("node:module").createRequire(url);

/** The bundle's `require`. Few events need a package, and so the module that loads them. */
const load = (name: string): unknown =>
  name === "node:module" ? { createRequire } : (process.getBuiltinModule(name) ?? createRequire(import.meta.url)(name));

export function launchHook(words: readonly string[]): void {
  const bundle = path.join(
    path.dirname(process.getBuiltinModule("node:url").fileURLToPath(import.meta.url)),
    "hook.cjs",
  );
  const state = stateFolder(words);
  // A database's address is no folder. Taken as one, it would lie where the agent can write.
  const file = state.includes("://") ? undefined : path.join(state, `hook-${process.version}.cache`);
  const build = `${bundle} ${fs.statSync(bundle).ctimeMs}`;
  const cache = file === undefined ? { kinds: [] } : readCache(file, build);
  const { Script } = process.getBuiltinModule("node:vm");
  const script = new Script(fs.readFileSync(bundle, "latin1"), { filename: bundle, cachedData: cache.data });
  const kinds = script.cachedDataRejected ? [] : cache.kinds;
  const hook: { runHook: typeof runHook } = script.runInThisContext()(
    load,
    import.meta.url,
    (name: string) => import(name),
  );
  void hook.runHook(words, (kind) => {
    if (file !== undefined && !kinds.includes(kind))
      writeCache(file, { build, kinds: [...kinds, kind] }, script.createCachedData());
  });
}
