/** Which servers `init` guards, and what tools they have. None is started before the person has chosen it. */

import { existsSync } from "node:fs";
import { attach, kernelOf } from "../api/flow.ts";
import { Definitions } from "../hosts/mcp/definitions.ts";
import { readServers } from "../hosts/mcp/servers/config.ts";
import type { Rules } from "../policy/rules.ts";
import { isConnected, type Listing } from "./ask-client.ts";
import { type Client, type Entry, placeOf } from "./clients.ts";
import { draftable, needsDraft } from "./draft.ts";
import { nameFor, ownServersFile, type Places } from "./guard-entry.ts";
import type { Launch, Moved, Trial } from "./launch.ts";
import { asLaunched, describeLaunch, gatewayOptions, moveLaunch, whyUnmovable } from "./launch.ts";
import type { Questions } from "./questions.ts";
import { type Candidate, startsWithEveryVariable, tryServer } from "./try-servers.ts";

export type Say = (...lines: string[]) => void;

export interface Chosen {
  readonly entry: Entry;
  readonly moved: Moved;
  readonly name: string;
}

export async function chooseServers(entries: readonly Entry[], { project, state }: Places, ask: Questions, say: Say) {
  const movable = entries.flatMap((entry) => {
    if (gatewayOptions(entry.fields)) return [];
    const moved = moveLaunch(entry, project);
    if (!moved) say(`${placeOf(entry)} is left unguarded: ${whyUnmovable(entry)}.`);
    return moved ? [{ entry, moved }] : [];
  });
  const label = ({ entry }: { entry: Entry }) => `${entry.client}: ${entry.name} (${describeLaunch(entry.fields)})`;
  const question = "Which servers shall be guarded? Each is started now, to list its tools.";
  const chosen = await ask.choose(question, movable, label, true);
  const taken = new Map<string, Launch>();
  return chosen.map((each): Chosen => ({ ...each, name: nameFor(each.entry, each.moved.launch, state, taken) }));
}

/** Servers that an earlier run guarded, and could not list. */
export async function chooseAgain(
  entries: readonly Entry[],
  { project, state }: Places,
  ask: Questions,
  rules?: Rules,
) {
  const unlisted = entries.flatMap((entry) => {
    const file = ownServersFile(entry, state);
    const configs = rules && file && existsSync(file) ? readServers(file) : [];
    return configs.filter(({ name }) => needsDraft(rules, name)).map((config) => ({ entry, config }));
  });
  const label = ({ entry }: { entry: Entry }) => `${entry.name} in ${entry.file}`;
  const chosen = await ask.choose("These have no contracts yet. Which shall be started again?", unlisted, label, true);
  return chosen.map(({ entry, config }) => asLaunched(config, entry, project));
}

export async function listTools(servers: readonly Trial[], state: string, rules: Rules | undefined, say: Say) {
  const configs = [...new Map(servers.map((each) => [each.name, each])).values()];
  if (configs.length > 0) say(`Starting ${configs.map(({ name }) => name).join(", ")}.`);
  const wantsStore = configs.some(({ needsItsClient }) => needsItsClient);
  const flow = wantsStore ? await attach({ state }).catch(() => undefined) : undefined;
  const trials = configs.map((config) => tryServer(config, { state }, flow && new Definitions(kernelOf(flow))));
  const candidates = await Promise.all(trials).finally(() => flow?.close());
  for (const candidate of candidates) {
    const { name, pack, tools, problem } = candidate;
    const drafts = pack ? `the pack "${pack}"` : `${draftable(candidate).length} drafted contracts`;
    const found = problem ? `not listed (${problem})` : `${tools.length} tools`;
    say(`  ${name}: ${found}; ${needsDraft(rules, name) ? drafts : "in the policy already"}`);
  }
  return candidates;
}

/**
 * The chosen servers that work today and would not behind the gateway, each with what to do about it. They are left as
 * they are. One that only needs `mayflow login` is not among them.
 */
export async function wouldBreak(
  chosen: readonly Chosen[],
  candidates: readonly Candidate[],
  listings: ReadonlyMap<Client, Listing | undefined>,
): Promise<Map<string, string>> {
  const reasons = new Map<string, string>();
  const check = async ({ name, launch, problem, needsLogin, needsItsClient }: Candidate) => {
    const entries = chosen.filter((each) => each.name === name).map(({ entry }) => entry);
    if (!problem || needsLogin || needsItsClient || !entries[0]) return;
    const where = placeOf(entries[0]);
    const inherits = entries.some(({ client }) => client !== "codex" && client !== "claude-desktop");
    if (inherits && (await startsWithEveryVariable(launch))) {
      const cure = 'Name that variable under "env" in its entry, and run init again.';
      reasons.set(name, `${where} needs a variable of your shell, which the gateway keeps from servers. ${cure}`);
    } else if (entries.some((entry) => isConnected(listings.get(entry.client), entry)))
      reasons.set(name, `${where} works in its client, but not through the gateway: ${problem}.`);
  };
  await Promise.all(candidates.map(check));
  return reasons;
}
