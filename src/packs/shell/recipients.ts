/** Who gets what a coding agent's call sends, given the sandbox that it runs in, if any. */
import type { Args } from "../../kernel/port.ts";
import { holdsStrangersText } from "../open-pages.ts";
import { realPath } from "../paths.ts";
import { texts } from "../settings.ts";
import { isProse } from "../well-known.ts";
import type { Builtin, Confined } from "./builtin.ts";
import { Effects, isLoopback } from "./effects.ts";
import type { Setting } from "./workspace.ts";

export type Call = Builtin | Confined;

/** What the hook knows of a call besides its arguments. */
export type CodingEnv = Pick<Setting, "project" | "conversation" | "confined" | "secretFiles"> & {
  readonly tool: Call["tool"];
  readonly cwd: string;
  /** The host's own sandbox runs the command, and lets it reach only `hosts`. */
  readonly offline: boolean;
  readonly hosts?: readonly string[];
  /** The conversation has read untrusted data. */
  readonly untrusted: boolean;
  /** The project holds code that was written after an untrusted or restricted read, and that no person has since agreed to run. */
  readonly unreviewed: boolean;
};

export const only = <T>(condition: boolean, ...items: T[]): T[] => (condition ? items : []);

/** For a person to read in a question, so it is short and cannot steer a terminal. */
export const shown = (text: string): string => text.replace(/[^ -~\u00a1-\u1fff]/g, "?").slice(0, 120);

const sitesOf = (config: Args): string[] => [...texts(config.sites), ...texts(config["more-sites"])];

/** What a sandbox does for a command, as opposed to what the command says. */
export function actualEffects(call: Call, said: Effects, config: Args): Effects {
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
  // A request puts the word "program" before this name.
  if (isLoopback(host)) effects.unconfined.add(`at localhost:${port}`);
  else if (!texts(config.registries).includes(host))
    effects.fetch(`https://${host}${port === 443 || port === 80 ? "" : `:${port}`}/`);
  else {
    effects.places.add("package registry");
    if (!said.installs || said.unknown.size > 0) effects.receives.set("unvetted", `a package from ${host}`);
  }
  return effects;
}

/** Who gets the call's words, or what it reads. */
export function recipientsOf(effects: Effects, env: CodingEnv, config: Args) {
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
