/** The `mayflow` command. Each file in `commands/` exports one subcommand, and only the one asked for is loaded. */
import { Command } from "commander";
import { MayflowError } from "../core/errors.ts";
import { packageVersion } from "../policy/package.ts";
import { clearProgress } from "./progress.ts";

/** The file names in `commands/`, filled in by the build. */
declare const COMMANDS: readonly string[];

const asked = process.argv[2] ?? "";
const program = new Command("mayflow")
  .description("Information-flow control for AI agents.")
  .version(packageVersion())
  .enablePositionalOptions();
for (const name of COMMANDS.includes(asked) ? [asked] : COMMANDS) {
  const module: { command: Command } = await import(`./commands/${name}.ts`);
  program.addCommand(module.command);
}

// A reader such as `head` may leave early; that is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  if (process.stdout.listenerCount("error") === 1) process.exit();
});

try {
  await program.parseAsync().finally(clearProgress);
} catch (error) {
  if (!(error instanceof MayflowError)) throw error;
  process.stderr.write(`${error.message}\n`);
  process.exitCode = 1;
}
