/** `mayflow doctor`: starts what is configured, and reports what is broken, uncovered or open. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { MayflowError } from "../core/errors.ts";
import type { HostName } from "../hosts/hooks/agents/index.ts";
import { Definitions } from "../hosts/mcp/definitions.ts";
import { readServers, type ServerConfig } from "../hosts/mcp/servers/config.ts";
import { strings } from "../hosts/mcp/servers/dialects.ts";
import { Kernel } from "../kernel/port.ts";
import { idleRules } from "../policy/check-tools.ts";
import { readText } from "../policy/text.ts";
import { isDatabaseUrl } from "../store/location.ts";
import { changedFiles } from "./changes.ts";
import { type Entry, findClients, hasHooks, type List, placeOf } from "./clients.ts";
import { checkConfinement, isConfined } from "./confine.ts";
import { uncoveredTools, waysOut, waysToSteer } from "./exposure.ts";
import { checkHook, installedHooks, sandboxStep } from "./hook-settings.ts";
import { asLaunched, gatewayOptions } from "./launch.ts";
import { needsMoving } from "./move-set-up.ts";
import { serversFile } from "./state-folder.ts";
import { tryServer } from "./try-servers.ts";

export interface DoctorOptions {
  readonly state: string;
  /** With `servers`: check this one gateway, whichever client has it. */
  readonly policy: string;
  readonly servers?: string;
  readonly trustProject?: boolean;
}

export const HEADINGS = {
  working: "Working",
  broken: "Broken",
  bypasses: "Routes that bypass mayflow",
  uncovered: "Tools with no contract",
  idle: "Rules that match nothing",
  unseen: "Beyond mayflow's sight",
  waysOut: "How private data could reach the public",
  waysToSteer: "How an outsider could steer",
} as const;
export const FAULTS = ["broken", "bypasses", "uncovered", "idle"] as const;
type Report = Record<keyof typeof HEADINGS, string[]>;

type Gateway = Required<Pick<DoctorOptions, "policy" | "servers" | "state">> & { readonly entry?: Entry };
type MayRun = (source: Pick<List, "scope" | "file">) => boolean;

/** A fault in one part of the set-up is a finding, and hides no other. False if there was one. */
async function reportingFaults({ broken }: Report, check: () => unknown): Promise<boolean> {
  try {
    await check();
    return true;
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    broken.push(...error.message.split("\n"));
    return false;
  }
}

/** The gateways all have this kernel's policy and state. */
async function checkPolicy(report: Report, kernel: Kernel, gateways: readonly Gateway[]): Promise<void> {
  const { working, broken, unseen } = report;
  const [{ policy, state }] = gateways as [Gateway];
  const definitions = new Definitions(kernel);
  const configs = new Map<string, { written: ServerConfig; entry?: Entry }>();
  let areAllRead = true;
  for (const { servers, entry } of gateways) {
    const read = () => readServers(servers).map((written) => configs.set(written.name, { written, entry }));
    if (!(await reportingFaults(report, read))) areAllRead = false;
  }
  const trials = [...configs.values()].map(({ written, entry }) => {
    // A launch that has changed is no more run here than by the gateway.
    const options = { state: kernel.files.state, beforeLaunch: () => definitions.vetLaunch(written) };
    return tryServer(entry ? asLaunched(written, entry, process.cwd()) : written, options, definitions);
  });
  const tried = await Promise.all(trials);
  working.push(`The policy ${policy}.`);
  for (const { name, tools, problem, needsItsClient } of tried) {
    if (needsItsClient)
      unseen.push(`"${name}" has values that only its client fills in. Use it once, and run \`mayflow init\` again.`);
    else if (problem) broken.push(`The server "${name}" could not be listed: ${problem}.`);
    else working.push(`The server "${name}", with ${tools.length} tools.`);
  }
  for (const { server } of await definitions.held())
    broken.push(`"${server}" has changes that are held: review them with \`mayflow approvals\`.`);
  const { rules } = kernel;
  const listing = new Map(tried.filter(({ problem }) => !problem).map(({ name, tools }) => [name, tools]));
  // A file that could not be read may hold any of the policy's servers. One that `init` moved may be another project's.
  const elsewhere = [...rules.servers.keys()].filter((name) => !areAllRead || existsSync(serversFile(state, name)));
  const configured = [...configs.keys(), ...elsewhere];
  report.uncovered.push(...uncoveredTools(rules, listing));
  report.idle.push(...idleRules(policy, readText(policy, "the policy"), rules, listing, configured));
  report.waysOut.push(...waysOut(rules, listing));
  report.waysToSteer.push(...waysToSteer(rules, listing));
}

function gatewaysIn({ broken, bypasses }: Report, entries: readonly Entry[], state: string, mayRun: MayRun): Gateway[] {
  const runs = new Map<string, boolean>();
  return entries.flatMap((entry) => {
    const option = gatewayOptions(entry.fields);
    if (!option) bypasses.push(`${entry.client} starts ${placeOf(entry)} without the gateway. Run \`mayflow init\`.`);
    if (!option || !mayRun(entry)) return [];
    // The entry's own command, as far as the word `gateway`, must be a mayflow that runs.
    const [command, args] = [String(entry.fields.command), strings(entry.fields.args)];
    const version = [...args.slice(0, args.indexOf("gateway")), "--version"];
    const program = JSON.stringify([command, version]);
    runs.set(program, runs.get(program) ?? spawnSync(command, version, { timeout: 60_000 }).status === 0);
    if (!runs.get(program)) broken.push(`The command of ${placeOf(entry)} does not run. Run \`mayflow init\` again.`);
    if (option("--observe") !== undefined) bypasses.push(`${placeOf(entry)} only observes, and STOPS NOTHING.`);
    const policy = resolve(option("--policy") ?? "mayflow.yaml");
    return [{ policy, servers: resolve(option("--servers") ?? ""), state: option("--state") ?? state, entry }];
  });
}

function checkHost({ working, broken, bypasses, unseen }: Report, host: HostName, state: string, mayRun: MayRun): void {
  const project = process.cwd();
  const note = (what: string, problem?: string) =>
    problem ? broken.push(`${what}: ${problem}.`) : working.push(`${what}.`);
  const hooks = installedHooks(host, project);
  if (hooks.length === 0) bypasses.push(`${host}'s own tools (files, shell, web) have no hook. Run \`mayflow init\`.`);
  for (const hook of hooks.filter(mayRun)) note(`The hook in ${hook.file}`, checkHook(host, hook, project));
  if (host === "claude-code" && isConfined(project, state))
    note(`The confinement of ${host}'s commands`, checkConfinement(project, state));
  else if ((["user", "project"] as const).every((scope) => sandboxStep(host, scope, project)?.edits.length)) {
    const canBeConfined = host === "claude-code" && process.platform === "linux";
    const cure = canBeConfined ? "`mayflow init` sets up mayflow's own." : "`mayflow init --sandbox` turns it on.";
    unseen.push(`${host}'s sandbox is off, so a program can do more than its command shows. ${cure}`);
  }
}

/** Gives the gateways that they start. */
async function checkClients(report: Report, { state, trustProject }: DoctorOptions): Promise<Gateway[]> {
  const { broken, unseen } = report;
  const { clients, entries, problems } = findClients(process.cwd());
  if (clients.length === 0) {
    const cure = "Start your agent once, and run `mayflow init`. To check one gateway, give --policy and --servers.";
    throw new MayflowError("no_client", `No MCP client's or coding agent's settings were found. ${cure}`);
  }
  const agreed = isDatabaseUrl(state) ? [] : changedFiles(state);
  const mayRun: MayRun = ({ scope, file }) => {
    if (scope === "user" || agreed.includes(file) || trustProject) return true;
    broken.push(`${file} came with the project, so its commands were not run. If you trust it, add --trust-project.`);
    return false;
  };
  broken.push(...problems);
  if (needsMoving(state))
    broken.push(`Your configuration would be lost with the state in ${state}. Run \`mayflow init\` to move it.`);
  const gateways = gatewaysIn(report, entries, state, mayRun);
  for (const client of clients) {
    if (hasHooks(client)) await reportingFaults(report, () => checkHost(report, client, state, mayRun));
    else unseen.push(`${client} has no hook: its own tools, connectors, extensions and attachments are not checked.`);
  }
  return gateways;
}

/** A finding may come more than once. */
export async function doctor(options: DoctorOptions): Promise<Report> {
  const report = Object.fromEntries(Object.keys(HEADINGS).map((key) => [key, [] as string[]])) as Report;
  const gateways = options.servers ? [{ ...options, servers: options.servers }] : await checkClients(report, options);
  const setUps = new Map(gateways.map(({ policy, state }) => [JSON.stringify([policy, state]), { policy, state }]));
  for (const { policy, state } of setUps.values()) {
    const sharing = gateways.filter((each) => each.policy === policy && each.state === state);
    await reportingFaults(report, async () => {
      const kernel = await Kernel.open(policy, { state });
      await checkPolicy(report, kernel, sharing).finally(() => kernel.close());
    });
  }
  return report;
}
