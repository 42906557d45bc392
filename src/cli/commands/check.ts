/** `mayflow check`: compiles a policy, and exits 1 with the line of each fault. */
import { existsSync } from "node:fs";
import { Command } from "commander";
import { checkTools } from "../../policy/check-tools.ts";
import { compilePolicy } from "../../policy/compile.ts";
import { Rules } from "../../policy/rules.ts";
import { readText } from "../../policy/text.ts";
import { readTools } from "../../policy/tool-definitions.ts";
import { policyFile } from "../../setup/state-folder.ts";
import { stateFolder } from "../../store/location.ts";
import { printVisible } from "../options.ts";

const HERE = "mayflow.yaml";

async function check({ policy: given, tools: definitions, server }: Record<string, string | undefined>): Promise<void> {
  const file = given ?? [HERE, policyFile(stateFolder())].find((each) => existsSync(each)) ?? HERE;
  const notes = new Set<string>();
  const text = readText(file, "the policy");
  const { policy } = compilePolicy(file, text, notes);
  if (definitions) checkTools(file, text, new Rules(policy), await readTools(definitions), server);
  const tools = policy.contracts.filter(({ kind }) => kind === "tool");
  printVisible(`${file} is valid: version ${policy.version}, ${tools.length} tool${tools.length === 1 ? "" : "s"}.`);
  const served = new Set(tools.flatMap(({ server, tool }) => (server === undefined ? [] : [tool])));
  for (const { key } of tools.filter(({ server, tool }) => server === undefined && served.has(tool)))
    printVisible(
      `"${key}" under "tools" does not apply to the MCP server's tool of that name. Put it under "servers".`,
    );
  const unlabelled = tools.filter(({ returns, cases }) => Object.keys(returns).length + cases.length === 0);
  const names = unlabelled.map(({ key }) => key).join(", ");
  if (names) printVisible(`These have no "returns", so their results count as private and untrusted: ${names}.`);
  // A pack's notes are no matter for the policy's author.
  printVisible(...[...notes].filter((note) => note.startsWith(`${file}:`)));
}

export const command: Command = new Command("check")
  .option("--policy <file>", `the policy file (default: ${HERE} here, or else the one that init wrote)`)
  .option("--tools <file>", "also compare it with these tool definitions, in any form that mayflow draft reads")
  .option("--server <name>", "the MCP server that those tools belong to")
  .action(check);
