/** The facts about one call of a coding agent, in the shape that `packs/coding.yaml` reads without computing. */
import { dirname, relative } from "node:path";
import type { Args, Resolver, ResolverContext } from "../../kernel/port.ts";
import { holdsStrangersText } from "../open-pages.ts";
import { codeInUse, filesInUse } from "../own-files.ts";
import { isInside, realPath } from "../paths.ts";
import { texts } from "../settings.ts";
import { type Builtin, type Confined, effectsOf } from "../shell/builtin.ts";
import { Effects, isLoopback } from "../shell/effects.ts";
import { leftAfterPush, unpushedWork } from "../shell/repository.ts";
import { isProse } from "../well-known.ts";

type Call = Builtin | Confined;

/** What the hook knows of a call besides its arguments. */
export type CodingEnv = {
  readonly tool: Call["tool"];
  readonly cwd: string;
  readonly project: string;
  /** The host's id for the conversation. */
  readonly conversation?: string;
  /** `mayflow exec` runs the command. */
  readonly confined?: boolean;
  /** The host's own sandbox runs the command, and lets it reach only `hosts`. */
  readonly offline: boolean;
  readonly hosts?: readonly string[];
  /** The conversation has read untrusted data. */
  readonly untrusted: boolean;
  /** The project holds code that was written after an untrusted or restricted read, and that no person has since agreed to run. */
  readonly unreviewed: boolean;
  /** Files into which a command has copied a secret. */
  readonly secretFiles?: readonly string[];
};

const only = <T>(condition: boolean, ...items: T[]): T[] => (condition ? items : []);

const MAX_READS = 1000;

/** Each place is a look-up in the store. A folder's label joins all below it, so it can stand for a crowd of files. */
function coarsened(paths: ReadonlySet<string>): string[] {
  let places = [...paths];
  while (places.length > MAX_READS) places = [...new Set(places.map((path) => dirname(path)))];
  return places;
}

/** For a person to read in a question, so it is short and cannot steer a terminal. */
const shown = (text: string): string => text.replace(/[^ -~\u00a1-\u1fff]/g, "?").slice(0, 120);

const sitesOf = (config: Args): string[] => [...texts(config.sites), ...texts(config["more-sites"])];

/** A temporary file is the agent's own if one of its calls made it, or a folder above it. Its label was kept then. */
async function claimTemporary(effects: Effects, { isKept }: ResolverContext): Promise<void> {
  const upFrom = (path: string): string[] =>
    effects.workspace.isTemporary(dirname(path)) ? [`file:${path}`, ...upFrom(dirname(path))] : [];
  for (const path of effects.temporary) if (!(await isKept(upFrom(path))).includes(true)) effects.take("private", path);
}

/** What a sandbox does for a command, as opposed to what the command says. */
function actual(call: Call, said: Effects, config: Args): Effects {
  // A confined command can open any of the project's files.
  if (call.tool === "shell" && said.workspace.confined) said.reads.add(said.workspace.project);
  if (call.tool !== "files" && call.tool !== "connect") return said;
  const effects = new Effects(said.workspace);
  const { project } = said.workspace;
  if (call.tool === "files") {
    for (const path of call.args.reads ?? []) effects.read(path, project);
    for (const path of call.args.loads ?? []) effects.reads.add(path);
    for (const path of call.args.writes ?? []) effects.writes.add(realPath(path, project));
    return effects;
  }
  const { port } = call.args;
  const host = call.args.host.toLowerCase();
  effects.reads.add(project);
  if (isLoopback(host)) effects.unconfined.add(`the server at localhost:${port}`);
  else if (!texts(config.registries).includes(host))
    effects.fetch(`https://${host}${port === 443 || port === 80 ? "" : `:${port}`}/`);
  else {
    effects.places.add("package registry");
    if (!said.installs || said.unknown.size > 0) effects.receives.set("unvetted", `a package from ${host}`);
  }
  return effects;
}

/** Who gets the call's words, or what it reads. */
function recipientsOf(effects: Effects, env: CodingEnv, config: Args) {
  const { tool, confined = false } = env;
  const { takes, receives, workspace } = effects;
  const sites = sitesOf(config);
  const offline = tool === "shell" && !confined && (env.offline || config.offline === true);
  // A server on this machine is the project's when a command asks it, but a fetch tool may be reading a proxy.
  const local = effects.pages.filter(({ host }) => tool === "shell" && host === "localhost");
  const remote = effects.pages.filter((page) => !local.includes(page));
  const pages = remote.filter(({ host }) => !sites.includes(host));
  const isOpen = ({ url }: { url: string }) => holdsStrangersText(url, texts(config.forums), [env.cwd, env.project]);
  const open = pages[0] ?? remote.find(isOpen);
  if (open) receives.set("stranger", `a page of ${open.host}, written by a stranger`);

  const wary = env.untrusted || receives.has("stranger") || takes.has("unvetted");
  const writesCode = effects.bringsCode || [...effects.writes].some((path) => workspace.holds(path) && !isProse(path));
  const runs = effects.runs || effects.unknown.size > 0;
  const unreviewed =
    env.unreviewed ||
    (writesCode && (wary || takes.has("secret"))) ||
    (effects.unknown.size > 0 && effects.brokered.length > 0 && receives.has("stranger"));
  const loose = !confined && !offline;
  // A local port may be a tunnel. Only a plain request that no stranger chose is taken to carry nothing.
  const tunnel = !confined && local.some(({ url }) => wary || takes.has("secret") || effects.targets.has(url));
  const targets = [...effects.targets].filter((target) => !confined || !local.some(({ url }) => url === target));
  const allowed = offline && runs ? (env.hosts ?? []).filter((host) => !sites.includes(host)) : [];
  return {
    pages: pages.map(({ url }) => url),
    allowedHosts: allowed.map((host) => `https://${host}/`),
    programs: [...(loose ? effects.unknown : confined ? effects.unconfined : [])],
    // Each has its own name, so that a yes to one does not cover the next.
    others: effects.places.has("web")
      ? [...(targets.length > 0 ? targets.map((each) => URL.parse(each)?.host || each) : ["web"])].map(shown)
      : [],
    places: [
      // The public may read these places. What is only perhaps a secret may go there unless a stranger could want it to.
      ...[...effects.places].filter((place) => place !== "web").map((place) => (wary ? `${place}'s readers` : place)),
      ...only(remote.length > pages.length, "docs"),
      ...only(tunnel, "server on this machine"),
      ...only(tool === "web_search", "search engine"),
      ...only(loose && effects.runs && (unreviewed || writesCode), "project's code"),
    ],
    targets,
    writesCode,
    runsDownload: loose && effects.downloads && runs,
    runsUnreviewed: loose && runs && unreviewed,
  };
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
  const unpushed = sharesProject ? leftAfterPush(env.project) : undefined;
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
    reads: coarsened(effects.reads),
    writes: [...effects.writes],
    commits: [...effects.commits],
    pushes: [...effects.pushes],
    sharesProject,
    // A person who lets all of the project's work go to its remote may end the labels that earlier writes left on it.
    pushedPlaces: only(unpushed !== undefined, `file:${env.project}`, `commits:${unpushedWork(env.project)}`),
    sparedPlaces: unpushed?.map((path) => `file:${path}`),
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
        call.tool === "connect" ? `connects to ${name}` : `runs ${name}, which mayflow cannot follow`,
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
  const effects = actual(call, said, config);
  await claimTemporary(effects, context);
  const facts = describe(call, said, effects, env, config);
  // To ask for the same page again tells its host nothing new, so that needs no trust.
  const visits = facts.pages.map((url) => encodeURIComponent(`${env.conversation} ${url}`));
  const visited = visits.length > 0 ? await context.isKept(visits.map((visit) => `page:${visit}`)) : [];
  return { ...facts, visits, newPages: facts.pages.filter((_, i) => !visited[i] || !env.conversation) };
}

export const resolve: Resolver = (calls: { args: Args; env: CodingEnv }[], context) =>
  Promise.all(calls.map(({ args, env }) => factsOf(args, env, context)));
