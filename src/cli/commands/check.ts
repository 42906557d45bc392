/** `mayflow check`: compiles a policy, and exits 1 with the line of each fault. */
import { existsSync } from "node:fs";
import { Command } from "commander";
import { visibleLine } from "../../evidence/visible.ts";
import { compilePolicy } from "../../policy/compile.ts";
import { readText } from "../../policy/text.ts";
import { policyFile } from "../../setup/state-folder.ts";
import { stateFolder } from "../../store/open.ts";
import { print } from "../options.ts";

const HERE = "mayflow.yaml";

const say = (line: string): void => print(visibleLine(line));

export const command: Command = new Command("check")
  .option("--policy <file>", `the policy (default: ${HERE} here, or else the one that init wrote)`)
  .action(async ({ policy: given }: { policy?: string }) => {
    const file = given ?? [HERE, policyFile(stateFolder())].find((each) => existsSync(each)) ?? HERE;
    const notes = new Set<string>();
    const { policy } = compilePolicy(file, readText(file, "the policy"), notes);
    const tools = policy.contracts.filter(({ tool }) => !tool.startsWith("#"));
    say(`${file} is valid: version ${policy.version}, ${tools.length} ${tools.length === 1 ? "tool" : "tools"}.`);
    const served = new Set(tools.flatMap(({ server, tool }) => (server === undefined ? [] : [tool])));
    for (const { key } of tools.filter(({ server, tool }) => server === undefined && served.has(tool)))
      say(
        `"${key}" under "tools" is an in-process tool. To change a server's tool of that name, put it under "servers".`,
      );
    const unlabelled = tools.filter(({ returns, cases }) => Object.keys(returns).length + cases.length === 0);
    if (unlabelled.length > 0) {
      say(`With no "returns", these give private, external data: ${unlabelled.map(({ key }) => key).join(", ")}.`);
    }
    // A pack's notes are no matter for the policy's author.
    for (const note of notes) if (note.startsWith(`${file}:`)) say(note);
  });
