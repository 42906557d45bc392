/** Who may read a local file, by the folders that the policy lists. Every pack that touches files asks here. */
import { dirname } from "node:path";
import { packagePath } from "../policy/package.ts";
import type { ResolvedLabel, ResolverContext } from "../runtime/types.ts";
import { classifyPath, isInside, type PathFacts, realPath } from "./paths.ts";
import { texts } from "./settings.ts";

/** From most to least guarded. A folder that is listed twice gets the earlier. */
const AUDIENCES = ["secret", "private", "shared", "public"] as const;
export type Audience = (typeof AUDIENCES)[number];

const READERS: Readonly<Record<Audience, ResolvedLabel>> = {
  secret: { readers: ["principal"], sealed: true },
  private: { readers: ["principal"] },
  shared: { readers: ["principal", "colleagues"] },
  public: { readers: ["anyone"] },
};

export interface LocalFile extends PathFacts {
  readonly audience: Audience;
  readonly label: ResolvedLabel;
}

export class Folders {
  readonly #listed: readonly { readonly folder: string; readonly audience: Audience }[];
  readonly #trusted: readonly string[];
  readonly #own: readonly string[];

  constructor({ config, files }: ResolverContext) {
    const real = (setting: string) =>
      texts(config[setting]).map((path) => realPath(path, dirname(files.policy ?? ".")));
    this.#listed = AUDIENCES.flatMap((audience) => real(audience).map((folder) => ({ folder, audience }))).sort(
      (a, b) => b.folder.length - a.folder.length,
    );
    this.#trusted = real("trusted");
    const own = [...Object.values(files), packagePath("dist"), packagePath("packs")];
    this.#own = own.flatMap((path) => (path ? [realPath(path, process.cwd())] : []));
  }

  /** The innermost listed folder decides, but a well-known secret is one wherever it lies. */
  file(absolute: string): LocalFile {
    const facts = classifyPath(absolute, { cwd: "/", own: this.#own });
    const listed = this.#listed.find(({ folder }) => isInside(facts.path, folder));
    const audience = facts.secret ? "secret" : (listed?.audience ?? "private");
    const trust = this.#trusted.some((folder) => isInside(facts.path, folder)) ? "verified" : "untrusted";
    return { ...facts, audience, label: { ...READERS[audience], trust } };
  }

  /** The listed folders below a real path, which a call that takes it whole takes too. */
  listedBelow(path: string): LocalFile[] {
    return this.#listed.filter(({ folder }) => isInside(folder, path)).map(({ folder }) => this.file(folder));
  }

  holdsOwn(path: string): boolean {
    return this.#own.some((own) => isInside(own, path));
  }
}

/** What a pack reads of the files that one call takes and makes. */
export function summarise(taken: readonly LocalFile[], made: readonly LocalFile[] = []) {
  const goes = (audience: Audience) => made.some((file) => file.audience === audience);
  return {
    leavesGuard: ![...taken, ...made].some(({ guard }) => guard),
    labels: [...new Map(taken.map(({ label }) => [JSON.stringify(label), label])).values()],
    toPublic: goes("public"),
    toColleagues: goes("shared"),
    sensitive: made.filter((file) => file.instructions || file.audience === "secret").map(({ path }) => path),
  };
}
