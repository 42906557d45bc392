/** Turns confinement on for Claude Code, and proves that it holds. */

import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readlinkSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { folderOf, quoted } from "../hosts/exec/channel.ts";
import { PROBE, prefixFile } from "../hosts/hooks/install.ts";
import { packagePath } from "../policy/package.ts";
import type { Step } from "./changes.ts";
import { claudeSettings } from "./clients.ts";
import { set, valueAt } from "./edit.ts";
import { ownCommand, type Places } from "./guard-entry.ts";
import { readSettings, replaceFile } from "./settings-file.ts";

const PREFIX = ["env", "CLAUDE_CODE_SHELL_PREFIX"];

/** The value that Claude Code uses in this project. */
function settingAt(project: string, path: readonly string[]): unknown {
  const files = claudeSettings(project);
  return files.map((file) => valueAt(readSettings(file), path)).findLast((value) => value !== undefined);
}

/** Why commands cannot be confined here, if they cannot. It tries the namespaces and the filter that they would need. */
export function obstacleToConfining(project: string, state: string): string | undefined {
  if (process.platform !== "linux") return "that needs Linux";
  if (settingAt(project, ["sandbox", "enabled"]) === true)
    return "Claude Code's own sandbox is on, and the two do not nest";
  if ((settingAt(project, PREFIX) ?? process.env[PREFIX[1] as string] ?? prefixFile(state)) !== prefixFile(state))
    return `${PREFIX[1]} is taken`;
  if (prefixFile(state).includes(" -")) return 'Claude Code cannot run a prefix whose path holds " -"';
  const namespaces = ["--unshare-user", "--unshare-net", "--unshare-pid", "--dev-bind", "/", "/", "--proc", "/proc"];
  const filter = packagePath(`dist/vendor/seccomp/${process.arch}/apply-seccomp`);
  const { status, error, stderr } = spawnSync("bwrap", [...namespaces, filter, "nsenter", "--version"]);
  if (error) return "bubblewrap (bwrap) is not installed";
  return status === 0 ? undefined : `the sandbox cannot start (${stderr.toString().trim()})`;
}

/**
 * Claude Code also starts hooks, servers and its status line through the prefix. They come from its settings, which no
 * command can change, and it marks them in a variable that the model cannot set. All else is confined.
 */
export function writePrefix(places: Places): void {
  const exec = ownCommand(["exec", "--claude-code"], places).map(quoted).join(" ");
  const script = `#!/bin/sh
# Written by "mayflow init". Claude Code runs each command through this.
case $1 in
*' && pwd -P >| '*) ;;
*) case $AI_AGENT in claude-code_*_harness) exec /bin/sh -c "$1" ;; esac ;;
esac
exec ${exec} --session "$CLAUDE_CODE_SESSION_ID" -- "$1"
`;
  replaceFile(prefixFile(places.state), script);
  chmodSync(prefixFile(places.state), 0o700);
}

/** With no edits if it is as wanted already. `file` is the one that holds the hook. */
export function confineStep(file: string, state: string, isWanted: boolean): Step {
  const isOn = valueAt(readSettings(file), PREFIX) === prefixFile(state);
  const edits = isOn === isWanted ? [] : [set(PREFIX, isWanted ? prefixFile(state) : undefined)];
  return { file, about: `${isWanted ? "confine" : "stop confining"} claude-code's commands`, edits };
}

export const isConfined = (project: string, state: string): boolean => settingAt(project, PREFIX) === prefixFile(state);

/** Runs the configured prefix as Claude Code does, in a scratch project. Gives what is wrong, if anything is. */
export function checkConfinement(project: string, state: string): string | undefined {
  if (!existsSync(prefixFile(state)))
    return `${prefixFile(state)} is missing, so no command can run. Run \`mayflow init\` again`;
  const obstacle = obstacleToConfining(project, state);
  if (obstacle) return `no command can run, since ${obstacle}. Mend that, or run \`mayflow init\` again`;
  const [folder, session] = [`${state}-probe`, `${PROBE}-confined`];
  const cwd = join(folder, "project");
  mkdirSync(join(cwd, ".git"), { recursive: true });
  for (const file of ["outside", "project/mayflow.yaml"]) writeFileSync(join(folder, file), "");
  const tries = {
    "reads outside the project": "test -e ../outside",
    "reads mayflow's store": `test -e ${quoted(join(state, "mayflow.db"))}`,
    "changes a policy": "echo >> mayflow.yaml",
    "has this machine's network": `test "$(readlink /proc/self/ns/net)" = '${readlinkSync("/proc/self/ns/net")}'`,
    "sees a secret variable": 'test -n "$PROBE_TOKEN"',
  };
  const command = [
    ...Object.entries(tries).map(([fault, test]) => `{ ${test}; } 2>/dev/null && echo "${fault}"`),
    "echo ran",
  ].join("; ");
  const env = { ...process.env, AI_AGENT: "", CLAUDE_CODE_SESSION_ID: session, PROBE_TOKEN: "not-for-commands" };
  const { stdout, stderr } = spawnSync(prefixFile(state), [command], { cwd, env, encoding: "utf8", timeout: 60_000 });
  // Its supervisor ends once its folder has gone.
  for (const made of [folder, folderOf(state, session)]) rmSync(made, { recursive: true, force: true });
  if (stdout === "ran\n") return undefined;
  return stdout?.endsWith("ran\n")
    ? `a command ${stdout.split("\n").slice(0, -2).join(", and ")}`
    : `no command can run: ${stderr?.trim()}`;
}
