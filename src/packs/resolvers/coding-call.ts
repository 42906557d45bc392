/** The facts about one call of a coding agent, in the shape that `packs/coding.yaml` reads without computing. */
import { dirname, relative } from "node:path";
import type { Args, Resolver, ResolverContext } from "../../kernel/port.ts";
import { codeInUse, filesInUse } from "../own-files.ts";
import { isInside, realPath } from "../paths.ts";
import { texts } from "../settings.ts";
import { effectsOf } from "../shell/builtin.ts";
import type { Effects } from "../shell/effects.ts";
import { withCommits } from "../shell/pushes.ts";
import { actualEffects, type Call, type CodingEnv, only, recipientsOf, shown } from "../shell/recipients.ts";

export type { CodingEnv };

const MAX_READS = 1000;

/** Each place is a look-up in the store. A folder's label joins all below it, so it can stand for a crowd of files. */
function coarsened(paths: ReadonlySet<string>): string[] {
  let places = [...paths];
  while (places.length > MAX_READS) places = [...new Set(places.map((path) => dirname(path)))];
  return places;
}

/** A temporary file is the agent's own if one of its calls made it, or a folder above it. Its label was kept then. */
async function claimTemporary(effects: Effects, { isKept }: ResolverContext): Promise<void> {
  const upFrom = (path: string): string[] =>
    effects.workspace.isTemporary(dirname(path)) ? [`file:${path}`, ...upFrom(dirname(path))] : [];
  for (const path of effects.temporary) if (!(await isKept(upFrom(path))).includes(true)) effects.take("private", path);
}

function describe(call: Call, said: Effects, effects: Effects, env: CodingEnv, config: Args) {
  const { targets, ...to } = recipientsOf(effects, env, config);
  const { takes, receives } = effects;
  const unknown = [...effects.unknown].filter(
    (name) => !env.confined || effects.unconfined.has(name.replace(/ .*/s, "")),
  );
  const brings = new Map([
    ...only(unknown.length > 0, ["unsure", `the output of ${unknown[0]}`] as const),
    ...receives,
    ...takes,
  ]);
  const pushes = effects.brokered.some(([program, action]) => program === "git" && action === "push");
  const sharesProject = pushes && effects.places.has("project's remote") && !effects.places.has("web");
  const holdsSecret = call.tool === "connect" && (call.args.holds?.length ?? 0) > 0;
  const hosts = [...new Set([...to.pages, ...targets].flatMap((url) => URL.parse(url)?.hostname || []))];
  const named = (path: string) => (isInside(path, env.project) ? relative(env.project, path) : path);
  return {
    ...to,
    leavesGuard: !effects.guard,
    understood: said.unknown.size === 0 && !said.runs,
    brokerable: said.unknown.size === 0 && said.brokered.length === 1 && said.unconfined.size === 0,
    installs: said.installs,
    brokered: said.brokered,
    hosts,
    fetches: [...effects.pages.map(({ url }) => url), ...effects.targets],
    reads: coarsened(effects.reads).flatMap(withCommits),
    writes: [...effects.writes],
    commits: [...effects.commits],
    pushes: [...effects.pushes],
    sharesProject,
    takes: [
      "project",
      ...takes.keys(),
      ...only(receives.has("stranger"), "stranger"),
      ...only(holdsSecret, "secret"),
      // What is not understood may hand whatever it has read to the part that sends.
      ...only(unknown.length > 0 && (effects.places.has("web") || to.pages.length > 0), "unsure"),
    ],
    prints: ["project", ...brings.keys()],
    // That a person named an address is no leave to upload to it.
    names: targets.filter((target) => !target.includes(":")),
    destinations: targets.filter((target) => target.includes(":")),
    outside: [...effects.outside],
    chosenInstructions: [...effects.instructions],
    instructions: [...said.instructions, ...said.touches],
    irreversible: [...effects.irreversible],
    brings: Object.fromEntries([...brings].map(([kind, words]) => [kind, shown(words)])),
    does: [
      ...hosts.map((host) => `connects to ${host}`),
      ...targets.filter((target) => !target.includes(":")).map((name) => `deals with ${name}`),
      ...only(to.others.includes("web"), "sends to the web"),
      ...to.places.map((place) => PLACES[place] ?? `sends to the ${place.replace(/'s readers$/, "")}`),
      ...to.programs.map((name) =>
        call.tool === "connect" ? `connects to the server ${name}` : `runs ${name}, which mayflow cannot follow`,
      ),
      ...[...effects.instructions, ...effects.outside].map((path) =>
        call.tool === "schedule" ? "schedules a prompt" : `changes ${named(path)}`,
      ),
      ...[...effects.irreversible].map((command) => `cannot be undone (${command})`),
      ...only(to.runsDownload, "runs what it downloads"),
    ].map(shown),
  };
}

const PLACES: Readonly<Record<string, string>> = {
  "project's code": "runs code that was written since",
  docs: "connects to a documentation site",
};

export type CodingFacts = Awaited<ReturnType<typeof factsOf>>;

async function factsOf(args: Args, given: CodingEnv, context: ResolverContext) {
  const { files, config } = context;
  const call = { tool: given.tool, args } as Call;
  // What runs outside the sandbox has none of its protection.
  const confined = call.tool === "shell" ? given.confined === true : /^(connect|files|unconfined)$/.test(call.tool);
  const env = { ...given, confined, project: realPath(given.project, given.cwd) };
  const said = await effectsOf(call, env.cwd, {
    ...env,
    state: files.state && realPath(files.state, env.cwd),
    own: [...filesInUse(context), ...codeInUse],
    secrets: texts(config.secrets),
    unconfined: call.tool === "unconfined" ? call.args.argv.slice(0, 1) : only(confined, ...texts(config.unconfined)),
  });
  const effects = actualEffects(call, said, config);
  await claimTemporary(effects, context);
  const facts = describe(call, said, effects, env, config);
  // To ask for the same page again tells its host nothing new, so that needs no trust.
  const visits = facts.pages.map((url) => encodeURIComponent(`${env.conversation} ${url}`));
  const visited = visits.length > 0 ? await context.isKept(visits.map((visit) => `page:${visit}`)) : [];
  return { ...facts, visits, newPages: facts.pages.filter((_, i) => !visited[i] || !env.conversation) };
}

export const resolve: Resolver = (calls: { args: Args; env: CodingEnv }[], context) =>
  Promise.all(calls.map(({ args, env }) => factsOf(args, env, context)));
