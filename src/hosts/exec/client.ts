/**
 * `mayflow exec`: hands one command line to its conversation's supervisor, and relays its input, output and status.
 * Nothing here can run a command, so whatever fails, none runs unconfined.
 */
import { once } from "node:events";
import { fstatSync, writeFileSync } from "node:fs";
import type { Socket } from "node:net";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import * as channel from "./channel.ts";

const USAGE = "mayflow exec [--policy FILE] [--state DIR] --session ID -- COMMAND";
const TEXT = { type: "string" } as const;
const FLAG = { type: "boolean" } as const;
const OPTIONS = { policy: TEXT, state: TEXT, session: TEXT, principal: TEXT, purpose: TEXT, task: TEXT };

/** Claude Code sets up its shell, evaluates the model's command, and writes the working folder to a file. */
function readClaudeScript(text: string) {
  const [, before, script, word, cwdFile] =
    /^(?:(.*?) && )??(eval (.*?)(?: < \/dev\/null)?) && pwd -P >\| (\S+|'[^']*')$/s.exec(text) ?? [];
  const shell = /\/snapshot-zsh-/.test(before ?? "") ? "zsh" : "bash";
  return {
    command: word === undefined ? text : channel.wordsOf(word).join(" "),
    host: { shell, before: before ?? ":", script: script ?? text },
    cwdFile: cwdFile && channel.wordsOf(cwdFile)[0],
  };
}

async function relayInput(socket: Socket): Promise<void> {
  for await (const chunk of process.stdin) {
    if (!channel.send(socket, { kind: "input", bytes: chunk.toString("base64") })) await once(socket, "drain");
  }
  channel.send(socket, { kind: "end of input" });
}

async function run(words: string[]): Promise<number> {
  const parsed = parseArgs({ args: words, options: { ...OPTIONS, "claude-code": FLAG }, allowPositionals: true });
  const { "claude-code": fromClaude, policy = "mayflow.yaml", session, ...given } = parsed.values;
  const state = given.state ?? (process.env.MAYFLOW_STATE || join(homedir(), ".mayflow"));
  if (!session || parsed.positionals.length === 0) throw new Error(`Use: ${USAGE}`);
  if (state.includes("://")) throw new Error("Confinement needs a state folder, not a database: give --state DIR.");
  const [line, ...more] = parsed.positionals as [string, ...string[]];
  const text = more.length > 0 ? parsed.positionals.map(channel.quoted).join(" ") : line;
  const { command, host, cwdFile } = { command: text, ...(fromClaude && readClaudeScript(text)) };
  const options = { ...given, policy: resolve(policy), state: resolve(state), session };
  const [out, err] = [fstatSync(1), fstatSync(2)];
  const oneStream = out.dev === err.dev && out.ino === err.ino;

  const [cwd, env] = [process.cwd(), process.env];
  const reach = () => channel.reachSupervisor(channel.folderOf(options.state, session));
  const socket = (await reach()) ?? (await channel.startSupervisor(options, cwd, "serve").then(reach));
  if (!socket) throw new Error("Its supervisor cannot be reached. Try again.");
  channel.send(socket, { kind: "run", options, command, host, cwd, env, oneStream } satisfies channel.RunRequest);
  relayInput(socket).catch(() => {});
  const ending = await channel.printOutput(socket);
  if (ending?.kind !== "exit")
    throw new Error("Its supervisor ended, and the command with it. The command may have done part of its work.");
  if (cwdFile && ending.cwd) writeFileSync(cwdFile, `${ending.cwd}\n`);
  return ending.status;
}

export async function runExec(words: string[]): Promise<never> {
  // A reader such as `head` may leave early. The supervisor then ends the command, as a broken pipe would.
  process.stdout.on("error", () => process.exit(141));
  const status = await run(words).catch((error: Error) => {
    process.stderr.write(`mayflow could not run this command confined. ${error.message}\n`);
    return channel.NOT_RUN;
  });
  process.exit(status);
}
