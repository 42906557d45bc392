/** `mayflow login`: a person's OAuth login to a remote MCP server. */
import { existsSync } from "node:fs";
import { Command } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { readServers } from "../../hosts/mcp/servers/config.ts";
import { logIn } from "../../hosts/mcp/servers/login.ts";
import { Credentials } from "../../hosts/mcp/servers/oauth.ts";
import { hint } from "../../policy/spelling.ts";
import { forLogin } from "../../setup/login-config.ts";
import { localState, serversFile } from "../../setup/state-folder.ts";
import { print, stateOption } from "../options.ts";

export const command: Command = new Command("login")
  .argument("<server>", "its name in the servers file")
  .option("--servers <file>", "the servers file (default: the one that init wrote for it)")
  .addOption(stateOption())
  .option("--forget", "delete the saved login instead")
  .action(async (name: string, options: { servers?: string; state?: string; forget?: boolean }) => {
    const state = localState(options.state);
    const file = options.servers ?? serversFile(state, name);
    if (!options.servers && !existsSync(file))
      throw new MayflowError("misuse", `init has guarded no server "${name}". Name its servers file with --servers.`);
    const remote = readServers(file).filter((config) => "url" in config);
    const written = remote.find((each) => each.name === name);
    if (!written) {
      const names = remote.map((each) => each.name);
      throw new MayflowError("misuse", `${file} has no server "${name}" with a "url".${hint(name, names)}`);
    }
    const config = forLogin(written, state, process.cwd());
    if (options.forget) {
      new Credentials(state, config).forget();
      return print(`The login to "${name}" is deleted.`);
    }
    await logIn(config, state, (url) => print("Open this address in a browser:", url.href));
    print(`Logged in to "${name}". A running gateway picks this up by itself.`);
  });
