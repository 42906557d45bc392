/** Who may read a local file, by the folders that the policy lists. Every pack that touches files asks here. */

import { dirname, isAbsolute, join, resolve } from "node:path";
import type { ResolvedLabel, ResolverContext } from "../kernel/port.ts";
import { codeInUse, filesInUse } from "./own-files.ts";
import { absolute, classifyPath, foldersAbove, isInside, type PathFacts, realPath } from "./paths.ts";
import { texts } from "./settings.ts";

/** The packs that list folders. A file has one label, whichever of them named it. */
const LISTING = ["filesystem", "git", "gmail", "playwright"];

/** From most to least guarded. A folder that is listed twice gets the earlier. */
const AUDIENCES = ["secret", "private", "shared", "public"] as const;
type Audience = (typeof AUDIENCES)[number];

const READERS: Readonly<Record<Audience, ResolvedLabel>> = {
  secret: { readers: ["principal"], sealed: true },
  private: { readers: ["principal"] },
  shared: { readers: ["principal", "colleagues"] },
  public: { readers: ["anyone"] },
};

/** A remote's address or a header there may hold a password. */
const GIT_SETTINGS = /\.git[/\\]((modules|worktrees)[/\\].*[/\\])?config(\.worktree)?$/i;

export interface LocalFile extends PathFacts {
  readonly audience: Audience;
  readonly label: ResolvedLabel;
}

/** Servers differ on where a relative path starts, and on whether `..` comes before a link is followed or after. */
export const isPlainPath = (path: string): boolean => isAbsolute(path) && !path.split(/[/\\]/).includes("..");

interface Listed {
  readonly folder: string;
  readonly audience: Audience;
}

/** What the settings list, as absolute paths. Their links are not followed here, since one may be swapped at any time. */
function readSettings({ servers, files }: ResolverContext): { listed: Listed[]; trusted: string[] } {
  const configs = servers.filter(({ pack = "" }) => LISTING.includes(pack)).map(({ config }) => config);
  const base = resolve(dirname(files.policy ?? "."));
  const paths = (key: string) => configs.flatMap((config) => texts(config[key])).map((path) => absolute(path, base));
  const listed = AUDIENCES.flatMap((audience) => paths(audience).map((folder) => ({ folder, audience })));
  return { listed, trusted: paths("trusted") };
}

/** By the servers of one loaded policy. */
const settings = new WeakMap<object, ReturnType<typeof readSettings>>();

export class Folders {
  readonly #listed: readonly Listed[];
  readonly #trusted: readonly string[];
  readonly #inUse: readonly string[];
  readonly #own: readonly string[];

  constructor(context: ResolverContext) {
    const known = settings.get(context.servers) ?? readSettings(context);
    settings.set(context.servers, known);
    this.#listed = known.listed
      .map(({ folder, audience }) => ({ folder: realPath(folder, "/"), audience }))
      .sort((a, b) => b.folder.length - a.folder.length);
    this.#trusted = known.trusted.map((folder) => realPath(folder, "/"));
    this.#inUse = filesInUse(context);
    this.#own = [...this.#inUse, ...codeInUse];
  }

  /** The innermost listed folder decides, but a well-known secret is one wherever it lies. */
  file(path: string): LocalFile {
    const facts = classifyPath(path, "/", this.#own);
    const listed = this.#listed.find(({ folder }) => isInside(facts.path, folder));
    const audience = facts.secret ? "secret" : (listed?.audience ?? "private");
    const trust = this.#trusted.some((folder) => isInside(facts.path, folder)) ? "verified" : "untrusted";
    // Only its label is narrowed: what is written there still lies in the folder.
    const readers = audience !== "secret" && GIT_SETTINGS.test(facts.path) ? READERS.private : READERS[audience];
    return { ...facts, audience, label: { ...readers, trust } };
  }

  /** The listed folders below a real path, which a call that takes it whole takes too. */
  listedBelow(path: string): LocalFile[] {
    return this.#listed.filter(({ folder }) => isInside(folder, path)).map(({ folder }) => this.file(folder));
  }

  holdsOwn(path: string): boolean {
    return this.#own.some((own) => isInside(own, path));
  }

  /** Whether a name, relative to a folder that is not known, could be the policy or lie in the store. */
  couldBeOwn(name: string): boolean {
    const reaches = (own: string) =>
      foldersAbove(own).some((folder) => isInside(join(folder, name.toLowerCase()), own));
    return this.#inUse.some((own) => reaches(own.toLowerCase()));
  }

  /** Whether such a name is that of a well-known secret, or of a client's settings, which hold its servers' tokens. */
  holdsCredentials(name: string): boolean {
    const { secret, guard } = classifyPath(join("/repository", name), "/");
    return secret || guard;
  }
}

export const isSensitive = (file: LocalFile): boolean => file.instructions || file.audience === "secret";

/** What a pack reads of the files that one call takes and makes. */
export function summarise(taken: readonly LocalFile[], made: readonly LocalFile[] = []) {
  const goes = (audience: Audience) => made.some((file) => file.audience === audience);
  return {
    leavesGuard: ![...taken, ...made].some(({ guard }) => guard),
    labels: [...new Map(taken.map(({ label }) => [JSON.stringify(label), label])).values()],
    toPublic: goes("public"),
    toColleagues: goes("shared"),
    sensitive: made.filter(isSensitive).map(({ path }) => path),
  };
}
