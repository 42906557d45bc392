/** The `mayflow` command. Each file in `commands/` exports one subcommand, and only the one asked for is loaded. */
import { Command } from "commander";
import { MayflowError } from "../core/errors.ts";
import { visibleText } from "../evidence/visible.ts";
import { packagePath, packageVersion } from "../policy/package.ts";
import { COMMAND_GROUPS } from "./command-list.ts";
import { clearProgress } from "./progress.ts";

// "mayflow help X" means "mayflow X --help".
const given = process.argv.slice(2);
const words = given[0] === "help" ? [...given.slice(1), "--help"] : given;
const asked = words.find((word) => !word.startsWith("-"));
const program = new Command("mayflow")
  .description("Controls where an AI agent may send the data that it has read, and keeps the proof.")
  .version(packageVersion())
  .enablePositionalOptions()
  .helpCommand(false)
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .addHelpText("after", `\nEach command has its own --help. The manual starts at\n${packagePath("README.md")}`);
for (const [group, commands] of Object.entries(COMMAND_GROUPS)) {
  for (const [name, description] of Object.entries(commands)) {
    const command: Command = name === asked ? (await import(`./commands/${name}.ts`)).command : new Command(name);
    program.addCommand(command.description(description).helpGroup(`${group}:`));
  }
}

// A reader such as `head` may leave early; that is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  if (process.stdout.listenerCount("error") === 1) process.exit();
});

try {
  await program.parseAsync(words, { from: "user" }).finally(clearProgress);
} catch (error) {
  if (!(error instanceof MayflowError)) throw error;
  process.stderr.write(`${visibleText(error.message)}\n`);
  process.exitCode = 1;
}
