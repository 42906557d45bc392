/** `mayflow init`: finds the clients, asks, shows the change, and only then makes it. */
import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { INSTALLATIONS } from "../hooks/install.ts";
import { inspectServers } from "../mcp/servers/inspect.ts";
import { isInside } from "../packs/paths.ts";
import { loadPolicy } from "../policy/load.ts";
import { packagePath } from "../policy/package.ts";
import { Rules } from "../policy/rules.ts";
import { hint } from "../policy/spelling.ts";
import { open } from "../runtime/flow.ts";
import { backUp, byFile, makeChanges, rehearse, type Step } from "./changes.ts";
import { choosePack } from "./choose-pack.ts";
import { type Client, type Entry, type Found, findClients, hasHooks, type Scope } from "./clients.ts";
import { type Answers, type Candidate, draftable, draftPolicy, listRestricts } from "./draft.ts";
import { guardSteps, nameFor, ownCommand, type Places } from "./guard-entry.ts";
import { hookFile, hookStep, installedHooks, sandboxStep, shellCommand } from "./hook-settings.ts";
import {
  asLaunched,
  describeLaunch,
  gatewayOptions,
  type Launch,
  type Moved,
  moveLaunch,
  whyUnmovable,
} from "./launch.ts";
import { askAbout, Questions } from "./questions.ts";
import { replaceFile, settingsReader } from "./settings-file.ts";
import { policyFile, serversFile } from "./state-folder.ts";

export interface InitOptions extends Partial<Answers> {
  readonly state: string;
  readonly policy?: string;
  readonly client?: readonly Client[];
  readonly skip?: readonly string[];
  readonly hooks: Scope | "none";
  readonly sandbox?: boolean;
  readonly observe?: boolean;
  readonly yes?: boolean;
  readonly dryRun?: boolean;
}

type Say = (...lines: string[]) => void;
type Chosen = { readonly entry: Entry; readonly moved: Moved; readonly name: string };

const CODING: Candidate = { name: "coding", pack: "coding", launch: { command: "" }, tools: [] };

async function chooseServers(
  { entries }: Found,
  { project, state }: Places,
  skip: readonly string[],
  ask: Questions,
  say: Say,
) {
  const movable = entries.flatMap((entry) => {
    if (gatewayOptions(entry.fields) || skip.includes(entry.name)) return [];
    const moved = moveLaunch(entry, project);
    if (!moved) say(`"${entry.name}" in ${entry.file} is left unguarded: ${whyUnmovable(entry)}.`);
    return moved ? [{ entry, moved }] : [];
  });
  const label = ({ entry }: { entry: Entry }) => `${entry.client}: ${entry.name} (${describeLaunch(entry.fields)})`;
  const chosen = await ask.choose(
    "Which servers shall be guarded? Each is started now, to list its tools.",
    movable,
    label,
    true,
  );
  const taken = new Map<string, Launch>();
  return chosen.map((each): Chosen => ({ ...each, name: nameFor(each.entry, each.moved.launch, state, taken) }));
}

async function listTools(chosen: readonly Chosen[], { project, state }: Places, rules: Rules | undefined, say: Say) {
  const distinct = [...new Map(chosen.map((each) => [each.name, each])).values()];
  const configs = distinct.map(({ name, entry, moved }) => ({
    ...asLaunched(moved.launch, entry, project, moved.env),
    name,
  }));
  if (configs.length > 0) say(`Starting ${configs.map(({ name }) => name).join(", ")}.`);
  const inspections = await inspectServers(configs, { state, timeoutMs: 60_000 });
  return configs.map((launch, i): Candidate => {
    const { name } = launch;
    const candidate = {
      name,
      launch,
      pack: choosePack(launch),
      tools: inspections[i]?.tools ?? [],
      hasResources: Boolean(inspections[i]?.capabilities.resources),
      problem: inspections[i]?.problem,
    };
    const drafts = candidate.pack ? `the pack "${candidate.pack}"` : `${draftable(candidate).length} drafted contracts`;
    const found = candidate.problem ? `not listed (${candidate.problem})` : `${candidate.tools.length} tools`;
    say(`  ${name}: ${found}; ${rules?.servers.has(name) ? "in the policy already" : drafts}`);
    return candidate;
  });
}

/** A hook that is there is brought up to date where it is. */
async function chooseHooks({ clients }: Found, places: Places, { hooks, sandbox }: InitOptions, ask: Questions) {
  const installed = new Map(clients.filter(hasHooks).map((host) => [host, installedHooks(host, places.project)[0]]));
  const open = hooks === "none" ? [] : [...installed.keys()].filter((host) => !installed.get(host));
  const added = await ask.choose("Whose own tools (files, shell, web) shall a hook check?", open, String, true);
  const hosts = [...installed.keys()].filter((host) => installed.get(host) || added.includes(host));
  const steps: Step[] = [];
  for (const host of hooks === "none" ? [] : hosts) {
    const { scope, file } = installed.get(host) ?? {
      scope: hooks as Scope,
      file: hookFile(host, hooks as Scope, places.project),
    };
    steps.push(hookStep(host, file, shellCommand(ownCommand(["hook", host], places))));
    const box = sandboxStep(host, scope, places.project);
    const offer = `mayflow is no sandbox. Turn on ${host}'s, with the network off?`;
    if (box?.edits.length && (sandbox ?? (added.includes(host) && (await ask.confirm(offer, true, false)))))
      steps.push(box);
  }
  return { hosts: hosts as Client[], steps, notes: added.flatMap((host) => INSTALLATIONS[host].note ?? []) };
}

function checkNames(
  options: InitOptions,
  { entries }: Found,
  chosen: readonly Chosen[],
  rules: Rules | undefined,
): void {
  const known = [...entries, ...chosen].map(({ name }) => name).concat([...(rules?.servers.keys() ?? [])]);
  const stray = [options.skip, options.cleared, options.trustHints]
    .flat()
    .find((name) => name && !known.includes(name));
  if (stray) throw new MayflowError("misuse", `No client lists a server "${stray}".${hint(stray, known)}`);
}

function lastWords(chosen: readonly Chosen[], candidates: readonly Candidate[], { state, observe }: Places): string[] {
  const shared = new Set(chosen.filter(({ entry }) => entry.scope === "project").map(({ entry }) => entry.file));
  const logins = candidates.filter(({ launch, problem }) => "url" in launch && problem);
  return [
    ...[...shared].map((file) => `${file} now holds this machine's paths: do not commit it as it is.`),
    ...logins.map(
      ({ name }) => `If "${name}" needs a login: mayflow ${shellCommand(["login", name, "--state", state])}`,
    ),
    ...(packagePath("").includes("_npx")
      ? ["This mayflow lies in npx's cache, which gets emptied. Install it, and run init again."]
      : []),
    ...(observe
      ? ["OBSERVING ONLY: NOTHING WILL BE STOPPED. Run init again without --observe to enforce the policy."]
      : []),
    "Restart the clients. `mayflow doctor` checks the set-up, and `mayflow init --undo` takes it back.",
  ];
}

/** Gives the faults of the settings that could not be read, whose clients are therefore not guarded. */
export async function init(options: InitOptions, say: Say): Promise<readonly string[]> {
  const { state, observe } = options;
  const places = {
    project: process.cwd(),
    state,
    policy: resolve(options.policy ?? policyFile(state)),
    observe,
    read: settingsReader(),
  };
  const ask = new Questions(!options.yes);
  const existing = existsSync(places.policy) ? await loadPolicy(places.policy) : undefined;
  const rules = existing && new Rules(existing.policy);
  const found = findClients(places.project, options.client, places.read);
  if (found.clients.length === 0)
    throw new MayflowError(
      "no_client",
      `No MCP client's settings were found. To set one up by hand, see ${packagePath("docs/gateway.md")}.`,
    );

  const chosen = await chooseServers(found, places, options.skip ?? [], ask, say);
  checkNames(options, found, chosen, rules);
  const candidates = await listTools(chosen, places, rules, say);
  for (const name of options.trustHints?.filter((each) => rules?.servers.has(each)) ?? [])
    say(`"${name}" has its contracts already, which --trust-hints does not change: edit them in ${places.policy}.`);
  const given = { ...options, principal: options.principal ?? rules?.policy.principal };
  const drafted = candidates.filter(({ name }) => !rules?.servers.has(name));
  const answers = await askAbout(drafted, given, ask);
  const hooks = await chooseHooks(found, places, options, ask);
  const coding = hooks.hosts.length > 0 && !rules?.policy.servers.some(({ pack }) => pack === "coding") ? [CODING] : [];
  const policy = draftPolicy({ file: places.policy, text: existing?.text, rules }, [...candidates, ...coding], answers);

  const steps = found.entries.flatMap((entry) => {
    const { name, moved } = chosen.find((each) => each.entry === entry) ?? {};
    const servers = name ? serversFile(state, name) : gatewayOptions(entry.fields)?.("--servers");
    const ours = servers !== undefined && isInside(servers, join(state, "servers"));
    return ours ? guardSteps(entry, servers, places, hooks.hosts.includes(entry.client), moved) : [];
  });
  // Two entries of one name may ask for the same step.
  const distinct = new Map([...steps, ...hooks.steps].map((step) => [JSON.stringify(step), step]));
  const changes = [...distinct.values()].filter(({ edits }) => edits.length > 0);
  if (changes.length === 0 && (policy === existing?.text || !existing)) {
    say("There is nothing to change.");
    return found.problems;
  }
  rehearse(changes);

  const before = new Set(existing?.text.split("\n"));
  const added = policy.split("\n").filter((line) => line !== "" && !before.has(line));
  if (policy !== existing?.text) say("", places.policy, ...added.map((line) => `  + ${line}`));
  for (const [file, own] of byFile(changes)) say("", file, ...own.map(({ about }) => `  ~ ${about}`));
  if (options.dryRun || !(await ask.confirm("Make these changes?", true))) {
    say("", "Nothing was changed.");
    return found.problems;
  }

  // What the gateway needs is made first, its store too, so that no client ever points at one that cannot start.
  for (const { name, moved } of chosen)
    replaceFile(serversFile(state, name), `${JSON.stringify({ mcpServers: { [name]: moved.launch } }, null, 2)}\n`);
  if (policy !== existing?.text) {
    backUp(state, places.policy);
    replaceFile(places.policy, policy);
  }
  await (await open(places.policy, { state })).close();
  makeChanges(state, changes);
  say(
    "",
    `Done. The backups are in ${join(state, "setup/backups")}.`,
    ...hooks.notes,
    ...drafted
      .filter(listRestricts)
      .map(
        ({ name }) =>
          `Listing the resources of "${name}" restricts each chat. Its draft in the policy says how to allow it.`,
      ),
    ...lastWords(chosen, candidates, places),
  );
  return found.problems;
}
