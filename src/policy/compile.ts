/** Turns a policy's YAML, and the packs that it uses, into a checked `Policy`. */

import { hash } from "node:crypto";
import { DEFAULT_CHANNELS, DEFAULT_SERVER_CHANNELS, OWN_CHANNELS } from "./channels.ts";
import { compileContract } from "./compile-contract.ts";
import { compileContacts, compileGroups, compilePeople, compileResolver, compileTask } from "./compile-parts.ts";
import { compileRelease, releaseContract } from "./compile-release.ts";
import type { Entry, Link } from "./contract-entry.ts";
import { kindOfContract } from "./contracts.ts";
import { canonical } from "./names.ts";
import { PACK_TEXTS } from "./pack-texts.ts";
import { packagePath } from "./package.ts";
import { branchesOf } from "./rule-shape.ts";
import { type PackFile, type PolicyFile, packFile, policyFile, type RawContract } from "./schema.ts";
import { Faults, parseSource, type Source, type Spot } from "./source.ts";
import { hint } from "./spelling.ts";
import type { LoadedPolicy, Policy } from "./types.ts";
import { eachName, keyFor, listed, modelName, namesInKey, Vocabulary } from "./vocabulary.ts";

interface Server {
  readonly name: string;
  readonly raw: NonNullable<PolicyFile["servers"]>[string];
  readonly spot: Spot;
  readonly pack?: Source<PackFile> & { readonly name: string; readonly text: string };
}

export const packNames = (): string[] => Object.keys(PACK_TEXTS);

function readServers(file: PolicyFile, root: Spot, faults: Faults): Server[] {
  const servers = new Map<string, Server & { usedAt: Spot }>();
  for (const [name, raw] of Object.entries(file.servers ?? {})) {
    const spot = root.at("servers", name);
    if (/[/#]/.test(name)) spot.fault('a server\'s name cannot hold "/" or "#".');
    servers.set(name, { name, raw, spot, usedAt: spot.at("use") });
  }
  for (const [name, usedAt] of listed(file.use, root.at("use"))) {
    const known = servers.get(name);
    servers.set(name, { name, raw: { use: name, ...known?.raw }, spot: known?.spot ?? usedAt, usedAt });
  }
  return [...servers.values()].map(({ usedAt, ...server }) => {
    const { use: name, with: given = {} } = server.raw;
    if (name === undefined) return server;
    const packs = packNames();
    if (!packs.includes(name)) {
      usedAt.fault(`there is no pack "${name}".${hint(name, packs) || ` The packs are: ${packs.join(", ")}.`}`);
      return server;
    }
    const text = PACK_TEXTS[name] as string;
    const pack = { name, text, ...parseSource(packagePath(`packs/${name}.yaml`), text, packFile, faults) };
    const settings = Object.keys(pack.value.with ?? {});
    for (const key of Object.keys(given).filter((key) => !settings.includes(key)))
      server.spot.at("with", key).fault(`the pack "${name}" has no setting "${key}".${hint(key, settings)}`);
    return { ...server, pack };
  });
}

const configOf = ({ raw, pack }: Server): Record<string, unknown> => ({ ...pack?.value.with, ...raw.with });

/** Gathers every contract as written. A later layer overrides single keys of an earlier one. */
function gatherEntries(file: PolicyFile, root: Spot, servers: readonly Server[]): Entry[] {
  const entries = new Map<string, Entry>();
  const layer = (
    server: Server | undefined,
    contracts: Partial<Record<string, RawContract>> | undefined,
    at: Spot,
    prefix = "",
  ): void => {
    const seen = new Set<string>();
    for (const [names, raw = {}] of Object.entries(contracts ?? {})) {
      const spot = at.at(names);
      for (const name of namesInKey(names)) {
        if (seen.has(name)) spot.fault(`"${name}" has two contracts. Merge them into one.`);
        if (!prefix && /^$|^#|\*/.test(name))
          spot.fault("name each tool in full: a pattern would cover tools that nobody has reviewed.");
        seen.add(name);
        const key = keyFor(server?.name, prefix + name);
        const under = entries.get(key);
        if (under && under.server !== server?.name)
          root.at("tools", key).fault(`the server "${server?.name}" has this tool too. Put its rules under "servers".`);
        // Who must confirm every call also confirms those of each case. No other key is sure to be meant for them all.
        const confirms = raw.confirm && raw.confirm !== "nobody";
        const cases = confirms ? under?.raw.cases?.map(({ confirm: _, ...rest }) => rest) : under?.raw.cases;
        const hidden = !raw.cases && Object.keys(raw).find((each) => cases?.some((it) => each in it));
        if (hidden)
          spot
            .at(hidden)
            .fault(`the pack's "cases" would override this. Copy them here, and edit "${hidden}" in each.`);
        entries.set(key, {
          server: server?.name,
          tool: prefix + name,
          raw: { ...under?.raw, ...(cases && { cases }), ...raw },
          spotOf: (each) => (each in raw || !under ? spot.at(each) : under.spotOf(each)),
          settings: server ? Object.keys(configOf(server)) : [],
        });
      }
    }
  };
  layer(undefined, { ...OWN_CHANNELS, ...DEFAULT_CHANNELS, ...DEFAULT_SERVER_CHANNELS }, root, "#");
  layer(undefined, file.channels, root.at("channels"), "#");
  layer(undefined, file.tools, root.at("tools"));
  const releases = Object.entries(file.releases ?? {}).map(([name, raw]) => [name, releaseContract(raw)]);
  layer(undefined, Object.fromEntries(releases), root.at("releases"), "#release:");
  for (const server of servers) {
    const { pack, raw, spot } = server;
    layer(server, DEFAULT_SERVER_CHANNELS, spot, "#");
    if (pack) layer(server, pack.value.channels, pack.spot.at("channels"), "#");
    if (pack) layer(server, pack.value.tools, pack.spot.at("tools"));
    layer(server, raw.channels, spot.at("channels"), "#");
    layer(server, raw.tools, spot.at("tools"));
  }
  return [...entries.values()];
}

/** Whole names, and then the longest patterns. By their order in the file, a wide pattern could hide a stricter entry. */
function mostExactFirst<T>(entries: Record<string, T> | undefined, spot: Spot): [string, T, Spot][] {
  const rank = (name: string): number => (name.includes("*") ? name.length : Number.MAX_SAFE_INTEGER);
  return eachName(entries, spot).sort(([a], [b]) => rank(b) - rank(a));
}

/** Throws `policy_invalid`, with `FILE:LINE:COLUMN` for each fault. Adds its notes to `notes`. */
export function compilePolicy(fileName: string, text: string, notes?: Set<string>): LoadedPolicy {
  const faults = Object.assign(new Faults(), { notes });
  const source = parseSource(fileName, text, policyFile, faults);
  const { value: file, spot: root } = source;
  const servers = readServers(file, root, faults);
  const packs = servers.flatMap(({ name, pack }) => (pack ? [{ server: name, ...pack }] : []));
  const sources = [...packs, { server: undefined, ...source }];
  const entries = gatherEntries(file, root, servers);

  const vocabulary = new Vocabulary();
  for (const { server, value } of sources) {
    for (const name of Object.keys(value.groups ?? {})) vocabulary.groups.add(canonical(name, () => true));
    for (const name of Object.keys(value.resolvers ?? {})) vocabulary.resolvers.add(keyFor(server, name));
  }
  for (const { server, tool } of entries) if (kindOfContract(tool) === "tool") vocabulary.declareTool(server, tool);

  const links: Link[] = [];
  const contracts = entries.map((entry) => compileContract(entry, vocabulary, links));
  const groups = sources.map(({ server, value, spot }) =>
    compileGroups(value.groups, spot.at("groups"), vocabulary, server),
  );
  const tasks = Object.keys(file.tasks ?? { default: {} });
  if (file.task && !tasks.includes(file.task))
    root.at("task").fault(`there is no task "${file.task}".${hint(file.task, tasks)}`);
  // A bare word may be a login.
  if (file.principal && /[@:{]/.test(file.principal)) vocabulary.fixed(file.principal, root.at("principal"));
  const { url, model, "key-from": keyFrom, bits = 0 } = file.extraction ?? {};
  if (url && !model) root.at("extraction").fault('"url" needs a "model" to ask for there.');
  if (file.observe) root.at("observe").note("these calls are only recorded: NONE OF THEM IS STOPPED.");
  const owners = mostExactFirst(file.owners, root.at("owners"));
  const models = mostExactFirst(file.models, root.at("models"));

  const policy: Policy = {
    version: hash("sha256", JSON.stringify([file, packs.map(({ value }) => value)])).slice(0, 16),
    principal: file.principal,
    purpose: file.purpose,
    task: file.task ?? (tasks.length === 1 ? tasks[0] : undefined),
    observe: file.observe && {
      tools: vocabulary.tools(file.observe.tools, root.at("observe", "tools")),
      tenants: (file.observe.tenants ?? []).map((tenant) => tenant.replace(/^tenant:/, "")),
    },
    candidate: file.candidate,
    unlisted: file.unlisted ?? "deny",
    ask: vocabulary.ask(file.ask, root.at("ask")),
    people: compilePeople(file, root.at("people"), vocabulary),
    contacts: compileContacts(file.contacts, root.at("contacts"), vocabulary),
    sharedHosts: file["shared-hosts"]?.map((host, i) =>
      vocabulary.fixed(`host:${host}`, root.at("shared-hosts", i)).replace(/^host:(?:\*\.|www\.)?/, ""),
    ),
    groups: groups.flatMap((each) => each.groups),
    directories: groups.flatMap((each) => each.directories),
    owners: owners.map(([owner, raw, at]) => [vocabulary.owner(owner, at), vocabulary.ask(raw, at) ?? "nobody"]),
    servers: servers.map((server) => ({
      name: server.name,
      pack: server.pack?.name,
      cleared: vocabulary.clearance(server.raw.cleared ?? server.pack?.value.cleared, server.spot.at("cleared")),
      config: configOf(server),
    })),
    models: file.models && models.map(([name, raw, at]) => [modelName(name, at), vocabulary.clearance(raw, at)]),
    envelopes: file.envelopes && {
      name: file.envelopes.name,
      peers: (["callers", "callees"] as const).flatMap((role) =>
        Object.entries(file.envelopes?.[role] ?? {}).map(([name, { keys, cleared, trust = "verified" }]) => ({
          ...{ name, role, keys, trust },
          cleared: vocabulary.clearance(cleared, root.at("envelopes", role, name, "cleared")),
        })),
      ),
    },
    tasks: tasks.map((name) => compileTask(name, source, vocabulary, contracts)),
    contracts,
    resolvers: sources.flatMap(({ server, value, spot }) =>
      Object.entries(value.resolvers ?? {}).map(([name, raw]) =>
        compileResolver(name, raw, spot.at("resolvers", name), server),
      ),
    ),
    releases: Object.entries(file.releases ?? {}).map(([name, raw]) =>
      compileRelease(name, raw, root.at("releases", name), vocabulary),
    ),
    extraction: file.extraction && { url, model, keyFrom, bits },
  };
  const branches = new Map(contracts.map((contract) => [contract.key, branchesOf(contract)]));
  for (const link of links) link((key) => branches.get(key) ?? [], policy);
  faults.throwAny();
  return { policy, text, packs: [...new Map(packs.map(({ name, text }) => [name, text]))] };
}
