/** `mayflow init`: guards the MCP clients and coding agents on this machine. */
import { existsSync } from "node:fs";
import { Command, Option } from "commander";
import { MayflowError } from "../../core/errors.ts";
import { visibleLine } from "../../evidence/visible.ts";
import { undoChanges } from "../../setup/changes.ts";
import { CLIENTS } from "../../setup/clients.ts";
import type { InitOptions } from "../../setup/init.ts";
import { localState } from "../../setup/state-folder.ts";
import { printVisible, stateOption } from "../options.ts";

export const command: Command = new Command("init")
  .option(
    "--policy <file>",
    "the policy to write or add to (default: ~/.mayflow-config/mayflow.yaml, beside the state folder)",
  )
  .addOption(stateOption())
  .addOption(new Option("--client <name...>", "only these clients").choices(CLIENTS))
  .option("--skip <server...>", "leave these servers alone")
  .option("--principal <name>", "your address (default: git's user.email, or your login)")
  .option("--github-login <login>", "who you are on GitHub")
  .option("--mail-address <address>", "who you are on Gmail")
  .option("--cleared <server...>", "servers that may hold your private data")
  .option("--trust-hints <server...>", "take these servers' word on which tools only read")
  .option("--colleagues <address...>", "your colleagues, such as '*@corp.example'")
  .option("--shared-folders <folder...>", "folders that they may read")
  .option("--shared-orgs <name...>", "GitHub organisations whose private repositories are for them")
  .option("--shared-workspace", "everybody in the Slack workspace is a colleague")
  .addOption(
    new Option("--hooks <scope>", "where to install hooks").choices(["user", "project", "none"]).default("user"),
  )
  .option("--no-confine", "do not run Claude Code's commands in mayflow's sandbox")
  .option("--sandbox", "turn on each coding agent's own sandbox instead, with the network off")
  .option("--observe", "record what would have been stopped, and STOP NOTHING")
  .option("-y, --yes", "ask nothing: start every listed server, and take the safe answers")
  .option("--dry-run", "show the change, and do not make it")
  .addOption(new Option("--undo", "take back all that init has changed in clients' settings").conflicts("dryRun"))
  .action(async (options: Omit<InitOptions, "state"> & { state?: string; undo?: boolean }) => {
    const state = localState(options.state);
    if (options.undo) {
      const files = undoChanges(state);
      if (files.length === 0) return printVisible("There is nothing to undo.");
      return printVisible(
        ...files.map((file) => `${existsSync(file) ? "Restored" : "Removed"} ${file}.`),
        "The policy and the log stay. Restart the clients.",
      );
    }
    if (!options.yes && !process.stdin.isTTY)
      throw new MayflowError("misuse", "There is no terminal to ask in. Add --yes.");
    const problems = await (await import("../../setup/init.ts")).init({ ...options, state }, printVisible);
    if (problems.length > 0)
      throw new MayflowError("invalid_settings", ["NOT GUARDED:", ...problems.map(visibleLine)].join("\n"));
  });
