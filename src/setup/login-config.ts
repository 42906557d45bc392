/** A guarded server's headers, and some addresses, are variables that only its client's entry sets. A login needs them. */
import type { RemoteConfig, ServerConfig } from "../hosts/mcp/servers/config.ts";
import { changedFiles } from "./changes.ts";
import { findClients } from "./clients.ts";
import { ownServersFile } from "./guard-entry.ts";
import { asLaunched } from "./launch.ts";

/** A project's file counts only if a person has let `init` change it. */
export function forLogin(config: ServerConfig & RemoteConfig, state: string, project: string): RemoteConfig {
  const agreed = changedFiles(state);
  const entry = findClients(project).entries.find(
    (each) => agreed.includes(each.file) && ownServersFile(each, state) === config.file,
  );
  return entry ? asLaunched(config, entry, project) : config;
}
