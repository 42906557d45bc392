/** `mayflow doctor`: starts what is configured, and reports what is broken, uncovered or open. */

import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { kernelOf, open } from "../api/flow.ts";
import { MayflowError } from "../core/errors.ts";
import { Definitions } from "../hosts/mcp/definitions.ts";
import type { Tool } from "../hosts/mcp/protocol.ts";
import { readServers, type ServerConfig } from "../hosts/mcp/servers/config.ts";
import { readText } from "../policy/text.ts";
import { isDatabaseUrl } from "../store/location.ts";
import { changedFiles } from "./changes.ts";
import { checkHook } from "./check-hook.ts";
import { type Entry, type Found, findClients, hasHooks, type List } from "./clients.ts";
import { checkConfinement, isConfined } from "./confine.ts";
import { idleRules, uncoveredTools } from "./coverage.ts";
import { listAt } from "./edit.ts";
import { waysOut, waysToSteer } from "./exposure.ts";
import { installedHooks, sandboxStep } from "./hook-settings.ts";
import { gatewayOptions } from "./launch.ts";
import { needsMoving } from "./move-set-up.ts";
import { serversFile } from "./state-folder.ts";
import { type Trial, trialOf, tryServers } from "./try-servers.ts";

export interface DoctorOptions {
  readonly state: string;
  /** With `servers`: check this one gateway, whichever client has it. */
  readonly policy: string;
  readonly servers?: string;
  readonly trustProject?: boolean;
}

export const FAULTS = [
  "Broken",
  "Routes that bypass mayflow",
  "Tools with no contract",
  "Rules that match nothing",
] as const;
const NOTES = [
  "Working",
  "Beyond mayflow's sight",
  "How private data could reach the public",
  "How an outsider could steer",
] as const;
export type Report = Record<(typeof FAULTS)[number] | (typeof NOTES)[number], string[]>;

interface Gateway {
  readonly policy: string;
  readonly servers: string;
  readonly state: string;
  readonly entry?: Entry;
}

/** A fault in one part of the set-up is a finding, and hides no other. */
async function reportingFaults(report: Report, check: () => unknown): Promise<void> {
  try {
    await check();
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    report.Broken.push(...error.message.split("\n"));
  }
}

async function checkPolicy(report: Report, gateways: readonly Gateway[], project: string): Promise<void> {
  const [{ policy, state }] = gateways as [Gateway];
  const flow = await open(policy, { state });
  try {
    const kernel = kernelOf(flow);
    const definitions = new Definitions(kernel);
    const configs = new Map<string, readonly [written: ServerConfig, launched: Trial]>();
    let unread = gateways.length;
    for (const { servers, entry } of gateways) {
      await reportingFaults(report, () => {
        for (const config of readServers(servers))
          configs.set(config.name, [config, entry ? trialOf(config, entry, project) : config]);
        unread--;
      });
    }
    // A launch that has changed is no more run here than by the gateway.
    const beforeLaunch = ({ name }: ServerConfig) => definitions.vetLaunch(configs.get(name)?.[0] as ServerConfig);
    const launches = [...configs.values()].map(([, launched]) => launched);
    const listing = new Map<string, readonly Tool[]>();
    const options = { state: kernel.files.state, beforeLaunch };
    for (const { name, tools, problem, needsItsClient } of await tryServers(launches, options, definitions)) {
      if (needsItsClient)
        report["Beyond mayflow's sight"].push(
          `"${name}" has values that only its client fills in. Use it once, and run \`mayflow init\` again.`,
        );
      else if (problem) report.Broken.push(`The server "${name}" could not be listed: ${problem}.`);
      else listing.set(name, tools);
    }
    const { rules } = kernel;
    report.Working.push(
      `The policy ${policy}.`,
      ...[...listing].map(([name, tools]) => `The server "${name}", with ${tools.length} tools.`),
    );
    const held = new Set((await definitions.held()).map(({ server }) => server));
    report.Broken.push(
      ...[...held].map((server) => `"${server}" has changes that are held: review them with \`mayflow approvals\`.`),
    );
    report["Tools with no contract"].push(...uncoveredTools(rules, listing));
    // A file that could not be read may hold any of the policy's servers. One that `init` moved may be another project's.
    const elsewhere = [...rules.servers.keys()].filter((name) => unread > 0 || existsSync(serversFile(state, name)));
    const configured = [...configs.keys(), ...elsewhere];
    report["Rules that match nothing"].push(
      ...idleRules(policy, readText(policy, "the policy"), rules, listing, configured),
    );
    report["How private data could reach the public"].push(...waysOut(rules, listing));
    report["How an outsider could steer"].push(...waysToSteer(rules, listing));
  } finally {
    await flow.close();
  }
}

/** The entry's own command, as far as the word `gateway`, must be a mayflow that runs. */
function starts({ fields }: Entry, cwd: string): boolean {
  const args = listAt(fields, ["args"]).map(String);
  const version = [...args.slice(0, args.indexOf("gateway")), "--version"];
  return spawnSync(String(fields.command), version, { cwd, timeout: 60_000 }).status === 0;
}

type MayRun = (source: Pick<List, "scope" | "file">) => boolean;

function gatewaysIn(
  report: Report,
  { entries }: Found,
  { state }: DoctorOptions,
  project: string,
  mayRun: MayRun,
): Gateway[] {
  const runs = new Map<string, boolean>();
  return entries.flatMap((entry) => {
    const where = `"${entry.name}" in ${entry.file}`;
    const option = gatewayOptions(entry.fields);
    if (!option)
      report["Routes that bypass mayflow"].push(
        `${entry.client} starts ${where} without the gateway. Run \`mayflow init\`.`,
      );
    if (!option || !mayRun(entry)) return [];
    const program = JSON.stringify([entry.fields.command, listAt(entry.fields, ["args"])[0]]);
    runs.set(program, runs.get(program) ?? starts(entry, project));
    if (!runs.get(program)) report.Broken.push(`The command of ${where} does not run. Run \`mayflow init\` again.`);
    if (option("--observe") !== undefined)
      report["Routes that bypass mayflow"].push(`${where} only observes, and STOPS NOTHING.`);
    const policy = resolve(option("--policy") ?? "mayflow.yaml");
    return [{ policy, servers: resolve(option("--servers") ?? ""), state: option("--state") ?? state, entry }];
  });
}

async function checkClients(
  report: Report,
  { clients }: Found,
  project: string,
  state: string,
  mayRun: MayRun,
): Promise<void> {
  for (const client of clients) {
    if (!hasHooks(client)) {
      report["Beyond mayflow's sight"].push(
        `${client} has no hook: its own tools, connectors, extensions and attachments are not checked.`,
      );
      continue;
    }
    await reportingFaults(report, () => {
      const hooks = installedHooks(client, project);
      if (hooks.length === 0)
        report["Routes that bypass mayflow"].push(
          `${client}'s own tools (files, shell, web) have no hook. Run \`mayflow init\`.`,
        );
      for (const hook of hooks.filter(mayRun)) {
        const problem = checkHook(client, hook, project);
        if (problem) report.Broken.push(`The hook in ${hook.file}: ${problem}.`);
        else report.Working.push(`The hook in ${hook.file}.`);
      }
      if (client === "claude-code" && isConfined(project, state)) {
        const problem = checkConfinement(project, state);
        if (problem) report.Broken.push(`The confinement of ${client}'s commands: ${problem}.`);
        else report.Working.push(`The confinement of ${client}'s commands.`);
      } else if ((["user", "project"] as const).every((scope) => sandboxStep(client, scope, project)?.edits.length))
        report["Beyond mayflow's sight"].push(
          `${client}'s sandbox is off, so a program can do more than its command shows. \`mayflow init --sandbox\` turns it on.`,
        );
    });
  }
}

export async function doctor(options: DoctorOptions): Promise<Report> {
  const project = process.cwd();
  const report = Object.fromEntries([NOTES[0], ...FAULTS, ...NOTES].map((title) => [title, [] as string[]])) as Report;
  let gateways: Gateway[] = options.servers
    ? [{ policy: options.policy, servers: options.servers, state: options.state }]
    : [];
  if (!options.servers) {
    const found = findClients(project);
    if (found.clients.length === 0)
      throw new MayflowError(
        "no_client",
        "No MCP client's settings were found. To check one gateway, give --policy and --servers.",
      );
    const agreed = isDatabaseUrl(options.state) ? [] : changedFiles(options.state);
    const mayRun: MayRun = ({ scope, file }) => {
      const allowed = scope === "user" || agreed.includes(file) || options.trustProject === true;
      if (!allowed)
        report.Broken.push(
          `${file} came with the project, so its commands were not run. If you trust it, add --trust-project.`,
        );
      return allowed;
    };
    report.Broken.push(...found.problems);
    if (needsMoving(options.state))
      report.Broken.push(
        `Your configuration would be lost with the state in ${options.state}. Run \`mayflow init\` to move it.`,
      );
    gateways = gatewaysIn(report, found, options, project, mayRun);
    await checkClients(report, found, project, options.state, mayRun);
  }
  const setUpOf = ({ policy, state }: Gateway) => JSON.stringify([policy, state]);
  for (const setUp of new Set(gateways.map(setUpOf))) {
    const sharing = gateways.filter((each) => setUpOf(each) === setUp);
    await reportingFaults(report, () => checkPolicy(report, sharing, project));
  }
  return report;
}
