import { Command } from "commander";
import { envelopeKeys, rotateEnvelopeKeys } from "../../boundaries/envelope-keys.ts";
import { open } from "../../runtime/flow.ts";
import { policyOption, print, stateOption } from "../options.ts";

export const command: Command = new Command("envelope-keys")
  .description("print the public keys that other services list for this one")
  .addOption(policyOption())
  .addOption(stateOption())
  .option("--rotate", "start signing with the next key, and make a new next one")
  .action(async ({ policy, state, rotate }: { policy: string; state?: string; rotate?: boolean }) => {
    const flow = await open(policy, { state });
    try {
      print(`keys: ${JSON.stringify(await (rotate ? rotateEnvelopeKeys(flow) : envelopeKeys(flow)))}`);
    } finally {
      await flow.close();
    }
  });
