/** Tries a host's hook as the host would run it: the exact configured command, through a shell. */
import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { HostName } from "../hosts/hooks/agents/index.ts";
import { INSTALLATIONS, probeOutcome } from "../hosts/hooks/install.ts";
import type { InstalledHook } from "./hook-settings.ts";
import { readSettings } from "./settings-file.ts";

/** What is wrong with it, if anything is. */
export function checkHook(
  host: HostName,
  { command, file, missing }: InstalledHook,
  project: string,
): string | undefined {
  if (readSettings(file).disableAllHooks === true) return `"disableAllHooks" is set, so it never runs`;
  // Every policy guards a file of this name.
  const input = JSON.stringify(INSTALLATIONS[host].probe(project, join(project, "mayflow.yaml")));
  const { status, stdout, stderr } = spawnSync(command, {
    shell: true,
    cwd: project,
    input,
    encoding: "utf8",
    timeout: 30_000,
  });
  const outcome = probeOutcome(status, stdout ?? "");
  if (outcome === "blocking everything") return `it blocks every call: ${stderr.trim()}`;
  if (status === 0 && / --observe\b/.test(command)) return "it only observes, and STOPS NOTHING";
  if (outcome === "not running")
    return `it does not run (exit code ${status}), so it guards nothing. Run \`mayflow init\` again`;
  return missing.length > 0 ? `it is not run on ${missing.join(", ")}. Run \`mayflow init\` again` : undefined;
}
