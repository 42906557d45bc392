import { Command } from "commander";
import { loadPolicy } from "../../policy/load.ts";
import { policyOption, print } from "../options.ts";

export const command: Command = new Command("check")
  .addOption(policyOption())
  .action(async ({ policy: file }: { policy: string }) => {
    const { policy } = await loadPolicy(file);
    const tools = policy.contracts.filter(({ tool }) => !tool.startsWith("#"));
    print(`${file} is valid: version ${policy.version}, ${tools.length} ${tools.length === 1 ? "tool" : "tools"}.`);
    const unlabelled = tools.filter(({ returns, cases }) => Object.keys(returns).length + cases.length === 0);
    if (unlabelled.length > 0) {
      print(`With no "returns", these give private, external data: ${unlabelled.map(({ key }) => key).join(", ")}.`);
    }
  });
