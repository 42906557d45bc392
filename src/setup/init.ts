/** `mayflow init`: finds the clients, asks, shows the change, and only then makes it. */

import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { configFolder } from "../data/config-folder.ts";
import { INSTALLATIONS } from "../hosts/hooks/install.ts";
import { Kernel } from "../kernel/port.ts";
import { loadPolicy } from "../policy/load.ts";
import { packagePath } from "../policy/package.ts";
import { Rules } from "../policy/rules.ts";
import { hint } from "../policy/spelling.ts";
import { askClient, putBackWhatBroke } from "./ask-client.ts";
import { backUp, byFile, changedFiles, editsOf, makeChanges, type Step } from "./changes.ts";
import { type Chosen, chooseAgain, chooseServers, listTools, type Say, wouldBreak } from "./choose-servers.ts";
import { type Client, type Found, findClients, hasHooks, placeOf, type Scope } from "./clients.ts";
import { confineStep, obstacleToConfining, writePrefix } from "./confine.ts";
import { type Answers, draftPolicy, listRestricts, needsDraft } from "./draft.ts";
import { guardStep, ownCommand, ownServersFile, type Places } from "./guard-entry.ts";
import { fileOf, hookStep, installedHooks, sandboxStep, shellCommand } from "./hook-settings.ts";
import { asLaunched, gatewayOptions } from "./launch.ts";
import { moveSetUp, needsMoving } from "./move-set-up.ts";
import { askAbout, Questions } from "./questions.ts";
import { editedText, replaceFile } from "./settings-file.ts";
import { backupsFolder, policyFile, serversFile } from "./state-folder.ts";
import type { Candidate } from "./try-servers.ts";

export interface InitOptions extends Partial<Answers> {
  readonly state: string;
  readonly policy?: string;
  readonly client?: readonly Client[];
  readonly skip?: readonly string[];
  readonly hooks: Scope | "none";
  readonly sandbox?: boolean;
  readonly confine?: boolean;
  readonly observe?: boolean;
  readonly yes?: boolean;
  readonly dryRun?: boolean;
}

const CODING: Candidate = { name: "coding", pack: "coding", launch: { name: "coding", command: "" }, tools: [] };

/** A coding agent's hook and servers change together. If one of its files is broken, the others go on without it. */
function withoutUnreadable(found: Found, project: string): Found {
  const problems = new Set(found.problems);
  const clients = found.clients.filter((client) => {
    if (!hasHooks(client)) return true;
    try {
      installedHooks(client, project);
      for (const scope of ["user", "project"] as const) sandboxStep(client, scope, project);
      return true;
    } catch (error) {
      if (!(error instanceof MayflowError)) throw error;
      problems.add(error.message);
      return false;
    }
  });
  return { clients, entries: found.entries.filter(({ client }) => clients.includes(client)), problems: [...problems] };
}

/** A hook that is there is brought up to date where it is. */
async function chooseHooks({ clients }: Found, places: Places, options: InitOptions, ask: Questions) {
  const { hooks, sandbox, confine } = options;
  const installed = new Map(clients.filter(hasHooks).map((host) => [host, installedHooks(host, places.project)[0]]));
  const open = hooks === "none" ? [] : [...installed.keys()].filter((host) => !installed.get(host));
  const added = await ask.choose("Whose own tools (files, shell, web) shall a hook check?", open, String, true);
  const hosts = [...installed.keys()].filter((host) => installed.get(host) || added.includes(host));
  const steps: Step[] = [];
  const notes = added.flatMap((host) => INSTALLATIONS[host].note ?? []);
  let confines = false;
  for (const host of hooks === "none" ? [] : hosts) {
    const scope = installed.get(host)?.scope ?? (hooks as Scope);
    const file = installed.get(host)?.file ?? fileOf(INSTALLATIONS[host].file, scope, places.project);
    steps.push(hookStep(host, file, shellCommand(ownCommand(["hook", host], places))));
    if (host === "claude-code") {
      const isDeclined = confine === false || sandbox || places.observe;
      const obstacle = isDeclined ? undefined : obstacleToConfining(places.project, places.state);
      confines = !isDeclined && !obstacle;
      steps.push(confineStep(file, places.state, confines));
      if (obstacle)
        notes.push(`Claude Code's commands are NOT CONFINED, since ${obstacle}. The hook asks more instead.`);
      if (confines) continue;
    }
    const box = sandboxStep(host, scope, places.project);
    const offer = `mayflow does not confine ${host}'s commands. Turn on its own sandbox, with the network off?`;
    if (box?.edits.length && (sandbox ?? (added.includes(host) && (await ask.confirm(offer, true, false)))))
      steps.push(box);
  }
  return { hosts, steps, notes, confines };
}

function checkNames({ skip, cleared, trustHints }: InitOptions, known: readonly string[]): void {
  const stray = [skip, cleared, trustHints].flat().find((name) => name && !known.includes(name));
  if (stray) throw new MayflowError("misuse", `No client lists a server "${stray}".${hint(stray, known)}`);
}

/** A later run keeps to the policy that an earlier one was given, so that it does not replace it with a fresh draft. */
function policyInUse({ entries }: Found, state: string): string {
  const agreed = changedFiles(state);
  const named = entries
    .filter((entry) => agreed.includes(entry.file) && ownServersFile(entry, state))
    .map(({ fields }) => gatewayOptions(fields)?.("--policy"));
  return named.find((file) => file && existsSync(file) && dirname(file) !== state) ?? policyFile(state);
}

function* lastWords(chosen: readonly Chosen[], candidates: readonly Candidate[], { state, observe }: Places) {
  for (const file of new Set(chosen.filter(({ entry }) => entry.scope === "project").map(({ entry }) => entry.file)))
    yield `${file} now holds this machine's paths: do not commit it as it is.`;
  for (const { name, launch, pack, needsItsClient } of candidates.filter(({ problem }) => problem)) {
    if ("url" in launch && !needsItsClient)
      yield `If "${name}" needs a login: mayflow ${shellCommand(["login", name, "--state", state])}`;
    if (!pack) yield `Once "${name}" starts, run init again to draft its contracts.`;
  }
  if (packagePath("").includes("_npx"))
    yield "This mayflow lies in npx's cache, which gets emptied. Install it, and run init again.";
  if (observe) yield "OBSERVING ONLY: NOTHING WILL BE STOPPED. Run init again without --observe to enforce the policy.";
  yield "Restart the clients. `mayflow doctor` checks the set-up, and `mayflow init --undo` takes it back.";
}

/** Gives what is left unguarded, and why: settings that cannot be read, and servers that the gateway would break. */
export async function init(options: InitOptions, say: Say): Promise<readonly string[]> {
  const { state, observe } = options;
  const ask = new Questions(!options.yes);
  if (needsMoving(state)) {
    say(`Your configuration lies in ${state}, and would be lost with the state. Its place is ${configFolder(state)}.`);
    if (!options.dryRun && (await ask.confirm("Move it, and point your clients there?", true)))
      say(...moveSetUp(state));
  }
  const project = process.cwd();
  const policyPath = resolve(options.policy ?? policyInUse(findClients(project), state));
  const places = { project, state, policy: policyPath, observe };
  const existing = existsSync(places.policy) ? await loadPolicy(places.policy) : undefined;
  const rules = existing && new Rules(existing.policy);
  const listed = findClients(project, options.client);
  const byHand = `Start yours once, and try again. To set one up by hand, see ${packagePath("docs/gateway.md")}.`;
  if (listed.clients.length === 0)
    throw new MayflowError("no_client", `No MCP client's or coding agent's settings were found. ${byHand}`);

  const found = withoutUnreadable(listed, project);
  const entries = found.entries.filter(({ name }) => !options.skip?.includes(name));
  const wanted = await chooseServers(entries, places, ask, say);
  const names = [...listed.entries, ...wanted, ...(rules?.policy.servers ?? [])].map(({ name }) => name);
  checkNames(options, names);
  const trials = [
    ...wanted.map(({ name, entry, moved }) => asLaunched({ ...moved.launch, name }, entry, project, moved.env)),
    ...(await chooseAgain(entries, places, ask, rules)),
  ];
  const tried = await listTools(trials, state, rules, say);
  const asked = new Set((options.dryRun ? [] : wanted).map(({ entry }) => entry.client));
  const listings = new Map([...asked].map((client) => [client, askClient(client, project)]));
  const leftAlone = await wouldBreak(wanted, tried, listings);
  const chosen = wanted.filter(({ name }) => !leftAlone.has(name));
  const candidates = tried.filter(({ name }) => !leftAlone.has(name));
  const problems = [...found.problems, ...leftAlone.values()];
  for (const name of options.trustHints?.filter((each) => !needsDraft(rules, each)) ?? [])
    say(`"${name}" has its contracts already, which --trust-hints does not change: edit them in ${places.policy}.`);
  const given = { ...options, principal: options.principal ?? rules?.policy.principal };
  const drafted = candidates.filter(({ name }) => needsDraft(rules, name));
  const answers = await askAbout(drafted, given, ask);
  const hooks = await chooseHooks(found, places, options, ask);
  const coding = hooks.hosts.length > 0 && !rules?.policy.servers.some(({ pack }) => pack === "coding") ? [CODING] : [];
  const policy = draftPolicy({ file: places.policy, text: existing?.text, rules }, [...candidates, ...coding], answers);

  const steps = found.entries.flatMap((entry) => {
    const { name, moved } = chosen.find((each) => each.entry === entry) ?? {};
    const servers = name ? serversFile(state, name) : ownServersFile(entry, state);
    return servers ? guardStep(entry, servers, places, moved) : [];
  });
  const changes = [...steps, ...hooks.steps].filter(({ edits }) => edits.length > 0);
  if (changes.length === 0 && (policy === existing?.text || !existing)) {
    if (hooks.confines && !options.dryRun) writePrefix(places);
    say("There is nothing to change.");
    return problems;
  }
  // This throws, before anything is shown or made, if some file could not take its edits.
  for (const [file, own] of byFile(changes)) editedText(file, editsOf(own));

  const before = new Set(existing?.text.split("\n"));
  const added = policy.split("\n").filter((line) => line !== "" && !before.has(line));
  if (policy !== existing?.text) say("", places.policy, ...added.map((line) => `  + ${line}`));
  for (const [file, own] of byFile(changes)) say("", file, ...own.map(({ about }) => `  ~ ${about}`));
  if (options.dryRun || !(await ask.confirm("Make these changes?", true))) {
    say("", "Nothing was changed.");
    return problems;
  }

  // What the gateway needs is made first, its store too, so that no client ever points at one that cannot start.
  for (const { name, moved } of chosen)
    replaceFile(serversFile(state, name), `${JSON.stringify({ mcpServers: { [name]: moved.launch } }, null, 2)}\n`);
  if (policy !== existing?.text) {
    backUp(state, places.policy);
    replaceFile(places.policy, policy);
  }
  await (await Kernel.open(places.policy, { state })).close();
  if (hooks.confines) writePrefix(places);
  const undoing = makeChanges(state, changes);
  for (const [client, before] of listings) {
    const own = chosen.map(({ entry }) => entry).filter((entry) => entry.client === client);
    for (const entry of before ? putBackWhatBroke(places, client, before, own, undoing) : [])
      problems.push(`${placeOf(entry)} is as it was again, since ${client} could not use it through the gateway.`);
  }
  say("", `Done. The backups are in ${backupsFolder(state)}.`, ...hooks.notes);
  for (const { name } of drafted.filter(listRestricts))
    say(`Listing the resources of "${name}" restricts each chat. Its draft in the policy says how to allow it.`);
  say(...lastWords(chosen, candidates, places));
  return problems;
}
