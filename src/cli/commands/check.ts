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

export const command: Command = new Command("check")
  .option("--policy <file>", `the policy (default: ${HERE} here, or else the one that init wrote)`)
  .option("--tools <file>", "tool definitions, as mayflow draft reads them: find what the policy misses or misspells")
  .option("--server <name>", "the server that those tools belong to")
  .action(
    async ({ policy: given, tools: definitions, server }: { policy?: string; tools?: string; server?: string }) => {
      const file = given ?? [HERE, policyFile(stateFolder())].find((each) => existsSync(each)) ?? HERE;
      const notes = new Set<string>();
      const text = readText(file, "the policy");
      const { policy } = compilePolicy(file, text, notes);
      if (definitions) checkTools(file, text, new Rules(policy), await readTools(definitions), server);
      const tools = policy.contracts.filter(({ kind }) => kind === "tool");
      printVisible(
        `${file} is valid: version ${policy.version}, ${tools.length} ${tools.length === 1 ? "tool" : "tools"}.`,
      );
      const served = new Set(tools.flatMap(({ server, tool }) => (server === undefined ? [] : [tool])));
      for (const { key } of tools.filter(({ server, tool }) => server === undefined && served.has(tool)))
        printVisible(
          `"${key}" under "tools" is an in-process tool. To change a server's tool of that name, put it under "servers".`,
        );
      const unlabelled = tools.filter(({ returns, cases }) => Object.keys(returns).length + cases.length === 0);
      if (unlabelled.length > 0) {
        printVisible(
          `With no "returns", these give private, external data: ${unlabelled.map(({ key }) => key).join(", ")}.`,
        );
      }
      // A pack's notes are no matter for the policy's author.
      for (const note of notes) if (note.startsWith(`${file}:`)) printVisible(note);
    },
  );
