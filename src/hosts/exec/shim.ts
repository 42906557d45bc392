/**
 * Stands in for `gh`, git's network subcommands and Docker inside the sandbox. It hands its arguments to the broker.
 * It is as little trusted as the command that runs it, so all that it does itself is a convenience.
 */
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import type { BrokerRequest } from "./broker.ts";
import { NOT_RUN, printOutput, send } from "./channel.ts";

const [port, token = "", real = "", name = "", ...args] = process.argv.slice(2);

const inside = (program: string, words: string[]): number =>
  spawnSync(program, words, { stdio: "inherit" }).status ?? 1;
const askGit = (...words: string[]): string => spawnSync(real, words, { encoding: "utf8" }).stdout.trim();

/** Outside, a path could lead to a file that is hidden in here. So the one file that `gh` sends is read here. */
function withFileAsInput(words: string[]): [string[], Buffer | undefined] {
  const option =
    words[0] === "api"
      ? /^(--input[= ]|(?:-F|--field)[= ][^=]+=@)(.+)$/s
      : /^((?:-F|--body-file|--notes-file)[= ])(.+)$/s;
  for (const [i, word] of name === "gh" ? words.entries() : []) {
    const file = (option.exec(word) ??
      (/^--?[\w-]+$/.test(words[i - 1] ?? "") ? option.exec(`${words[i - 1]} ${word}`) : null))?.[2];
    if (file && file !== "-" && existsSync(file))
      return [words.with(i, `${word.slice(0, -file.length)}-`), readFileSync(file)];
  }
  return [words, undefined];
}

async function outside(given: string[]): Promise<number> {
  const [words, file] = withFileAsInput(given);
  const takesInput = words.some(
    (word) => /(^|=@?)-$/.test(word) || (name !== "gh" && name !== "git" && /^-(i|T)$/.test(word)),
  );
  const input = (file ?? (takesInput ? await buffer(process.stdin) : Buffer.alloc(0))).toString("base64");
  const socket = connect(Number(port), "127.0.0.1");
  send(socket, { token, argv: [name, ...words], cwd: process.cwd(), input } satisfies BrokerRequest);
  const ending = await printOutput(socket);
  return ending?.kind === "run inside" ? inside(real, given) : (ending?.status ?? NOT_RUN);
}

/** The broker runs no hook, so this one runs in here, and is told of the current branch. */
function prePush(remote = "origin"): number {
  const hook = askGit("rev-parse", "--path-format=absolute", "--git-path", "hooks/pre-push");
  if (!existsSync(hook)) return 0;
  const [branch, old] = [askGit("symbolic-ref", "HEAD"), askGit("rev-parse", "--verify", "--quiet", "@{upstream}")];
  const input = `${branch} ${askGit("rev-parse", "HEAD")} ${branch} ${old || "0".repeat(40)}\n`;
  const options = { input, cwd: askGit("rev-parse", "--show-toplevel"), stdio: ["pipe", 2, 2] as ["pipe", 2, 2] };
  return spawnSync(hook, [remote, askGit("remote", "get-url", remote)], options).status ?? 0;
}

async function git(): Promise<number> {
  while (args[0] === "-C") process.chdir(args.splice(0, 2)[1] ?? ".");
  const [action, ...rest] = args[0] === "--no-pager" ? args.slice(1) : args;
  const options = rest.filter((word) => word.startsWith("-"));
  const [remote, ...branches] = rest.filter((word) => !word.startsWith("-"));
  if (action === "fetch" || action === "ls-remote") return outside([action, ...rest]);
  if (action === "push") return (options.includes("--no-verify") ? 0 : prePush(remote)) || outside([action, ...rest]);
  if (action !== "pull" || (remote && !askGit("remote").split("\n").includes(remote))) return inside(real, args);
  // Merging runs the project's hooks and changes its files, so only the fetch goes outside.
  const fetched =
    branches.length > 0
      ? branches.map((branch) => `refs/remotes/${remote}/${branch}`)
      : [askGit("rev-parse", "--symbolic-full-name", "@{upstream}")];
  if (!fetched[0]) return inside(real, args);
  return (
    (await outside(["fetch", ...(remote ? [remote, ...branches] : [])])) ||
    inside(real, ["pull", ...options, ".", ...fetched])
  );
}

if (name === "gh" && (process.env.GH_REPO || process.env.GH_HOST)) {
  process.stderr.write("mayflow runs gh without this command's variables. Name the repository with --repo.\n");
  process.exit(NOT_RUN);
}
void (name === "git" ? git() : outside(args)).then((status) => process.exit(status));
