/** `mayflow test`: runs example flows, and exits 1 if one fails. */
import { Command } from "commander";
import { runExamples } from "../../audit/examples.ts";
import { visibleText } from "../../evidence/visible.ts";
import { print } from "../options.ts";

export const command: Command = new Command("test")
  .argument("[files...]", "the test files", ["mayflow.test.yaml"])
  .option("--policy <file>", "the policy file (default: NAME.yaml beside NAME.test.yaml)")
  .action(async (files: string[], { policy }: { policy?: string }) => {
    let [passed, failed] = [0, 0];
    for (const file of files) {
      for (const { name, failure } of await runExamples(file, policy)) {
        print(visibleText(failure ? `FAIL ${name}\n  ${failure}` : `ok   ${name}`));
        if (failure) failed++;
        else passed++;
      }
    }
    print(`${passed} passed, ${failed} failed.`);
    if (failed > 0) process.exitCode = 1;
  });
