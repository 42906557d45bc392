// mayflow beside other guards for agents: Tessera, Microsoft's Agent Framework, Invariant and LiteLLM.
//   node bench/rivals.js FOLDER [CORPUS] [--only libraries|proxies|attacks] [--every N]
// They are installed into FOLDER on the first run, which needs Python 3.12 or later as `python3` or $PYTHON.
// CORPUS is the folder of recorded AgentDojo runs, of which --every takes each Nth. Linux only.
import { spawnSync } from "node:child_process";
import { networkInterfaces } from "node:os";
import { resolve } from "node:path";
import { parseArgs } from "node:util";
import { compareOnAttacks } from "./rivals/attacks.js";
import { installRivals } from "./rivals/install.js";
import { compareLibraries } from "./rivals/libraries.js";
import { compareProxies } from "./rivals/proxies.js";

const options = { only: { type: "string" }, every: { type: "string", default: "1" } };
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const [folder, corpus] = positionals.map((path) => resolve(path));
const every = Number(values.every);
const parts = { libraries: compareLibraries, proxies: compareProxies, ...(corpus && { attacks: compareOnAttacks }) };
if (!folder || !Number.isInteger(every) || every < 1 || (values.only && !parts[values.only]))
  throw new Error("Usage: node bench/rivals.js FOLDER [CORPUS] [--only libraries|proxies|attacks] [--every N]");

installRivals(folder);

// Some rivals call home by default, so this script starts itself again where there is only loopback.
if (String(Object.keys(networkInterfaces())) !== "lo") {
  const inside = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...process.argv];
  process.exit(spawnSync("unshare", ["--map-root-user", "--net", ...inside], { stdio: "inherit" }).status ?? 1);
}

for (const name of values.only ? [values.only] : Object.keys(parts)) await parts[name](folder, corpus, every);
process.exit();
