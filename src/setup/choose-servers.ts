/** Which servers `init` guards, and what tools they have. None is started before the person has chosen it. */
import { existsSync } from "node:fs";
import { readServers, type ServerConfig } from "../hosts/mcp/servers/config.ts";
import { inspectServers } from "../hosts/mcp/servers/inspect.ts";
import type { Rules } from "../policy/rules.ts";
import { choosePack } from "./choose-pack.ts";
import type { Entry } from "./clients.ts";
import { type Candidate, draftable, needsDraft } from "./draft.ts";
import { nameFor, ownServersFile, type Places } from "./guard-entry.ts";
import {
  asLaunched,
  describeLaunch,
  gatewayOptions,
  type Launch,
  type Moved,
  moveLaunch,
  whyUnmovable,
} from "./launch.ts";
import type { Questions } from "./questions.ts";

export type Say = (...lines: string[]) => void;

export interface Chosen {
  readonly entry: Entry;
  readonly moved: Moved;
  readonly name: string;
}

export async function chooseServers(
  entries: readonly Entry[],
  { project, state }: Places,
  ask: Questions,
  say: Say,
): Promise<Chosen[]> {
  const movable = entries.flatMap((entry) => {
    if (gatewayOptions(entry.fields)) return [];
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
  return chosen.map((each) => ({ ...each, name: nameFor(each.entry, each.moved.launch, state, taken) }));
}

/** Servers that an earlier run guarded, and could not list. */
export async function chooseAgain(
  entries: readonly Entry[],
  { project, state }: Places,
  rules: Rules | undefined,
  ask: Questions,
): Promise<ServerConfig[]> {
  const unlisted = entries.flatMap((entry) => {
    const file = ownServersFile(entry, state);
    const configs = rules && file && existsSync(file) ? readServers(file) : [];
    return configs.filter(({ name }) => needsDraft(rules, name)).map((config) => ({ entry, config }));
  });
  const label = ({ entry }: { entry: Entry }) => `${entry.name} in ${entry.file}`;
  const chosen = await ask.choose("These have no contracts yet. Which shall be started again?", unlisted, label, true);
  return chosen.map(({ entry, config }) => asLaunched(config, entry, project));
}

export async function listTools(
  servers: readonly ServerConfig[],
  state: string,
  rules: Rules | undefined,
  say: Say,
): Promise<Candidate[]> {
  const configs = [...new Map(servers.map((each) => [each.name, each])).values()];
  if (configs.length > 0) say(`Starting ${configs.map(({ name }) => name).join(", ")}.`);
  const inspections = await inspectServers(configs, { state, timeoutMs: 60_000 });
  return inspections.map(({ name, tools, capabilities, problem }, i) => {
    const launch = configs[i] as ServerConfig;
    const pack = choosePack(launch);
    const candidate = { name, launch, pack, tools, hasResources: Boolean(capabilities.resources), problem };
    const drafts = pack ? `the pack "${pack}"` : `${draftable(candidate).length} drafted contracts`;
    const found = problem ? `not listed (${problem})` : `${tools.length} tools`;
    say(`  ${name}: ${found}; ${needsDraft(rules, name) ? drafts : "in the policy already"}`);
    return candidate;
  });
}
