/** Tells mayflow's gateway from a server that is merely named like it, by how the host's own settings start it. */
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { realPath } from "../../packs/paths.ts";
import { itemsOf } from "../../policy/evaluate.ts";
import { packagePath } from "../../policy/package.ts";
import type { Conversation } from "./conversations.ts";
import type { HostCall, Json } from "./event.ts";
import { folded } from "./relay.ts";

const RUNNERS = /^(node|npx|bunx|pnpm|dlx|exec|-y|--yes)(\.exe|\.cmd)?$/;
/** Where Claude Code says that a server comes from, if that is a file that we read. */
const IN_SETTINGS = ["user", "project", "local"];

/** Whether an entry starts our gateway on this very store. On another, it would know nothing of the conversation. */
export function startsGateway({ command, args, env, url }: Json, state: string | undefined, project: string): boolean {
  const words = [command, ...itemsOf(args ?? [])]
    .map(String)
    .flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : word));
  const [program = "", action] = words.slice(words.findIndex((word) => !RUNNERS.test(basename(word))));
  const isOurs =
    /^mayflow(@[\w.^~-]+)?$/.test(program) || realPath(program, project) === realPath(packagePath("dist/cli.js"), "/");
  const given = words.includes("--state")
    ? words[words.lastIndexOf("--state") + 1]
    : (env as Json | undefined)?.MAYFLOW_STATE;
  const store = String(given ?? (process.env.MAYFLOW_STATE || join(homedir(), ".mayflow")));
  const isSameStore = state === undefined ? store.includes("://") : realPath(store, project) === realPath(state, "/");
  return url === undefined && isOurs && action === "gateway" && isSameStore;
}

/** Several entries may share a name, as the host spells it. We do not guess which one wins: all must be the gateway. */
export async function goesToGateway(
  { port, host, project, gateways, findServers }: Conversation,
  { server, source }: HostCall,
  cwd: string,
): Promise<boolean> {
  if (server === undefined) return false;
  const isNamed = (name: string) => folded(name) === folded(server);
  if (gateways?.some(isNamed)) return true;
  if (!host || !findServers || (source !== undefined && !IN_SETTINGS.includes(source))) return false;
  const found = await Promise.all([...new Set([project, cwd])].map((folder) => findServers(folder, [host])));
  const entries = found.flatMap((each) => each.entries).filter(({ name }) => isNamed(name));
  const isKnown = entries.length > 0 && found.every(({ problems }) => problems.length === 0);
  return isKnown && entries.every(({ fields }) => startsGateway(fields, port.kernel.files.state, project));
}
