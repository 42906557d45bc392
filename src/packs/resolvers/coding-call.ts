/** The facts about one call of a coding agent, in the shape that `packs/coding.yaml` reads without computing. */

import { dirname } from "node:path";
import type { Args, Resolver, ResolverContext } from "../../kernel/port.ts";
import { holdsStrangersText } from "../open-pages.ts";
import { codeInUse, filesInUse } from "../own-files.ts";
import { isInside, realPath } from "../paths.ts";
import { texts } from "../settings.ts";
import { type Builtin, effectsOf } from "../shell/builtin.ts";
import { type Effects, HIDDEN_ADDRESS, PROSE } from "../shell/effects.ts";

/** What the hook knows of a call besides its arguments. */
export type CodingEnv = {
  readonly tool: Builtin["tool"];
  readonly cwd: string;
  readonly project: string;
  /** The host's sandbox runs the command with no network. */
  readonly offline: boolean;
  /** The conversation has read untrusted data. */
  readonly untrusted: boolean;
  /** The project holds code that was written after such a read, and that no person has since agreed to run. */
  readonly unreviewed: boolean;
};

const only = <T>(condition: boolean, ...items: T[]): T[] => (condition ? items : []);

const MAX_READS = 1000;

/** Each place is a look-up in the store. A folder's label joins all below it, so it can stand for a crowd of files. */
function coarsened(paths: ReadonlySet<string>): string[] {
  let places = [...paths];
  while (places.length > MAX_READS) places = [...new Set(places.map((path) => dirname(path)))];
  return places;
}

function describe(effects: Effects, args: Args, env: CodingEnv, config: Args) {
  const { tool, project } = env;
  const offline = tool === "shell" && (env.offline || config.offline === true);
  const sites = [...texts(config.sites), ...texts(config["more-sites"])];
  // A server on this machine is the project's when a command asks it, but a fetch tool may be reading a proxy.
  const isFamiliar = (host: string) => sites.includes(host) || (tool === "shell" && host === "localhost");
  const pages = effects.pages.filter(({ host }) => !isFamiliar(host)).map(({ url }) => url);
  const local = tool === "shell" ? effects.pages.filter(({ host }) => host === "localhost") : [];
  const uploadsLocally = local.some(({ url }) => effects.targets.has(url));
  const targets = [...effects.targets];
  const isOpen = ({ url }: { url: string }) => holdsStrangersText(url, texts(config.forums), [env.cwd, project]);
  const strangers =
    effects.strangers || pages.length > 0 || effects.pages.some(isOpen) || tool === "web_search" || tool === "other";
  const hidden = effects.targets.has(HIDDEN_ADDRESS);
  const unknown = effects.opaque && !offline;
  const writesCode =
    effects.bringsCode || [...effects.writes].some((path) => isInside(path, project) && !PROSE.test(path));
  const labels = ["project", ...only(effects.secret, "secret"), ...only(strangers, "stranger")];
  // The whole call, so that a standing permission covers this one and no other.
  const whole = () => JSON.stringify(args);
  return {
    leavesGuard: !effects.guard,
    reads: coarsened(effects.reads),
    writes: [...effects.writes],
    commits: [...effects.commits],
    pushes: [...effects.pushes],
    // What was not understood may hand whatever it has read to the part that sends.
    takes: [...labels, ...only(unknown && (effects.sends || pages.length > 0), "unsure")],
    prints: [...labels, ...only(effects.opaque, "unsure")],
    places: [
      ...only(
        effects.pages.some(({ host }) => sites.includes(host)),
        "docs",
      ),
      // A local port may be a tunnel. Only a plain request that no stranger chose is taken to carry nothing.
      ...only(
        local.length > 0 && (env.untrusted || strangers || effects.secret || uploadsLocally),
        "server on this machine",
      ),
      ...only(tool === "web_search", "search engine"),
      ...only(effects.shares, "project's remote"),
      ...only(unknown, "unknown program"),
      ...only(effects.sends || tool === "other", hidden ? "address that its code may be hiding" : "web"),
    ],
    pages,
    // That a person named an address is no leave to upload to it.
    names: targets.filter((target) => !target.includes(":")),
    destinations: targets.filter((target) => target.includes(":")),
    outside: [...effects.outside],
    instructions: tool === "schedule" ? [whole()] : [...effects.instructions],
    unknown: unknown || tool === "other" ? [whole()] : [],
    irreversible: effects.irreversible ? [whole()] : [],
    writesCode,
    fromStrangers: strangers,
    runsDownload: effects.installer,
    runsUnreviewed: effects.runs && !offline && (env.unreviewed || (writesCode && (env.untrusted || strangers))),
  };
}

export type CodingFacts = ReturnType<typeof describe>;

async function factsOf(args: Args, env: CodingEnv, context: ResolverContext): Promise<CodingFacts> {
  const { files, config } = context;
  const state = files.state && realPath(files.state, env.cwd);
  const own = [...filesInUse(context), ...codeInUse];
  const setting = { project: realPath(env.project, env.cwd), state, own, secrets: texts(config.secrets) };
  return describe(await effectsOf({ tool: env.tool, args } as Builtin, env.cwd, setting), args, env, config);
}

export const resolve: Resolver = (calls: { args: Args; env: CodingEnv }[], context) =>
  Promise.all(calls.map(({ args, env }) => factsOf(args, env, context)));
