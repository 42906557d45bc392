/** `mayflow doctor`: checks a set-up, and exits 1 if it finds a fault. */
import { Command } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { visibleLine } from "../../evidence/visible.ts";
import { type DoctorOptions, doctor, FAULTS, HEADINGS } from "../../setup/doctor.ts";
import { stateFolder } from "../../store/location.ts";
import { policyOption, print, stateOption } from "../options.ts";

export const command: Command = new Command("doctor")
  .option("--servers <file>", "check this servers file against --policy, instead of this machine's clients")
  .addOption(policyOption())
  .addOption(stateOption())
  .option("--trust-project", "also run the commands in the project's own settings")
  .action(async (options: Omit<DoctorOptions, "state"> & { state?: string }) => {
    if (!options.servers && command.getOptionValueSource("policy") === "cli")
      throw new MayflowError("misuse", "Each client names its own policy. Leave --policy out, or add --servers.");
    const report = await doctor({ ...options, state: stateFolder(options.state) });
    for (const [key, title] of Object.entries(HEADINGS)) {
      const lines = report[key as keyof typeof HEADINGS];
      if (lines.length > 0) print(title, ...[...new Set(lines)].map((line) => `  ${visibleLine(line)}`), "");
    }
    const faults = new Set(FAULTS.flatMap((key) => report[key])).size;
    print(faults === 0 ? "No faults." : `${faults} ${faults === 1 ? "fault" : "faults"}.`);
    if (faults > 0) process.exitCode = 1;
  });
