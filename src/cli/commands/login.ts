/** `mayflow login`: a person's OAuth login to a remote MCP server. */
import { Command } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { hint } from "../../policy/spelling.ts";
import { print, stateOption } from "../options.ts";

export const command: Command = new Command("login")
  .argument("<server>", "its name in the servers file")
  .requiredOption("--servers <file>", 'the servers, as { "mcpServers": { ... } }')
  .addOption(stateOption())
  .option("--forget", "delete the saved login instead")
  .action(async (name: string, options: { servers: string; state?: string; forget?: boolean }) => {
    const [{ readServers }, { logIn }, { Credentials }, { isDatabaseUrl, stateFolder }] = await Promise.all([
      import("../../mcp/servers/config.ts"),
      import("../../mcp/servers/login.ts"),
      import("../../mcp/servers/oauth.ts"),
      import("../../store/open.ts"),
    ]);
    const remote = readServers(options.servers).filter((config) => "url" in config);
    const config = remote.find((each) => each.name === name);
    if (!config) {
      const names = remote.map((each) => each.name);
      throw new MayflowError("misuse", `${options.servers} has no server "${name}" with a "url".${hint(name, names)}`);
    }
    const state = stateFolder(options.state);
    if (isDatabaseUrl(state))
      throw new MayflowError("misuse", "A login is kept in a state folder, not a database: give --state DIR.");
    if (options.forget) new Credentials(state, config).forget();
    else await logIn(config, state, (url) => print("Open this address in a browser:", url.href));
    print(
      options.forget
        ? `The login to "${name}" is deleted.`
        : `Logged in to "${name}". A running gateway picks this up by itself.`,
    );
  });
