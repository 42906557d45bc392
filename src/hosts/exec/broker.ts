/**
 * Runs what needs the person's credentials, or cannot be confined, for a confined command. Any process inside can call
 * it, so it trusts nothing that it is sent: each call is judged by its real arguments.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { isInside, list, realPath } from "../../packs/paths.ts";
import type { CodingFacts } from "../../packs/resolvers/coding-call.ts";
import { repositoryOf } from "../../packs/shell/repository.ts";
import { isKnown } from "../../packs/shell/unknown.ts";
import { factsAbout, packCall } from "../hooks/calls.ts";
import { areTexts, type Ending, isText, messages, refuse, send } from "./channel.ts";
import type { Command } from "./command.ts";
import type { Confinement } from "./confinement.ts";
import { forward } from "./output.ts";
import { gitEnvironment, repositoryAt, withoutUpstream } from "./repository.ts";
import { home, ownFiles, pathOutside, programOutside, settingOf } from "./rights.ts";
import { bounded, type Rights } from "./sandbox.ts";
import type { View } from "./view.ts";
import { isAmong } from "./worktrees.ts";

export interface BrokerRequest {
  readonly token: string;
  readonly argv: readonly string[];
  readonly cwd: string;
  /** In base64. */
  readonly input: string;
}

const refusal = (text: string): MayflowError => new MayflowError("not_confined", text);

/** Whether the hook saw this call in the command line. It may not have known a text, and the shim replaces a file's name. */
function isForeseen(said: readonly string[], argv: readonly string[]): boolean {
  if (argv[0] === "git" && argv[1] === "fetch" && said[0] === "git" && said[1] === "pull") return true;
  const fits = (word: string, i: number) =>
    word === argv[i] ||
    (/^(-[bt]|--body|--title)$/.test(said[i - 1] ?? "") && !isKnown(word)) ||
    (/^(-F|--body-file)$/.test(said[i - 1] ?? "") && argv[i] === "-");
  return said.length === argv.length && said.every(fits);
}

/** What the same words may come to mean otherwise than the hook thought: the remote, and a text's orders to a bot. */
const choicesIn = ({ names, destinations, irreversible }: CodingFacts): string[] => [
  ...names,
  ...destinations,
  ...irreversible.filter((each) => !/^(gh|git) /.test(each)),
];

/** Throws the words of a refusal. */
async function judge(
  confinement: Confinement,
  command: Command,
  { argv, cwd }: BrokerRequest,
  sent: Buffer[],
  input: string,
): Promise<void> {
  const { conversation } = confinement;
  if ((await conversation.port.turn()).scope !== command.scope)
    throw refusal("The conversation was reset while this command ran. Start it again.");
  const [name = ""] = argv;
  const tool = name === "git" || name === "gh" ? "brokered" : "unconfined";
  const { installs, brokered } = command.view as View;
  const isNamed = command.line.split(/[^\w.-]+/).includes(name) && !installs;
  if (tool === "unconfined" && !(isNamed && settingOf(conversation.port.kernel, "unconfined").includes(name)))
    throw refusal(`${name} runs outside the sandbox, so a script cannot start it. Run it as a command of its own.`);
  const args = tool === "brokered" && input !== "" ? { argv, input } : { argv };
  const facts =
    tool === "brokered" && (await factsAbout(conversation, await packCall(conversation, tool, args, { cwd })));
  if (name === "gh" && facts && facts.reads.length > 0)
    throw refusal("gh runs outside the sandbox, where it may open no file. Give it the text on standard input, as -.");
  await command.account(true);
  // A script that holds a secret could send it in any spelling. Otherwise the danger is accident.
  const isAsWritten = name === "gh" ? brokered.some((said) => said.every(isKnown) && isForeseen(said, argv)) : isNamed;
  const carried = isAsWritten ? [] : command.holds;
  const found = sent.flatMap((bytes) => confinement.values.foundIn(bytes) ?? []);
  await confinement.takeSecrets([...new Set([...carried, ...found])]);
  const { earned } = command;
  const isUnchanged = earned?.restrictions === (await confinement.label()).restrictions.length;
  const foreseen = isUnchanged ? earned.brokered.findIndex((said) => isForeseen(said, argv)) : -1;
  if (foreseen >= 0) earned?.brokered.splice(foreseen, 1);
  const isAgreed =
    foreseen >= 0 && (!facts || choicesIn(facts).every((each) => earned && choicesIn(earned).includes(each)));
  const judged = await confinement.admit(tool, args, { cwd }, isAgreed);
  if (typeof judged === "string") throw refusal(judged);
  await confinement.recheck();
}

/** The person's dot files hold the credentials. The rest of the home folder is of no use to git, and links could lead there. */
function boundsFor({ conversation: { port } }: Confinement, { rights }: View, remotes: readonly string[]): Rights {
  const atHome = list(home()).map(({ name }) => join(home(), name));
  const hidden = atHome.filter((path) => !basename(path).startsWith("."));
  const temporary = realPath(tmpdir(), "/");
  const dotFiles = isInside(home(), temporary) ? atHome.filter((path) => !hidden.includes(path)) : [];
  const writable = [temporary, ...rights.writable, ...remotes];
  const guarded = [rights.readOnly, ownFiles(port.kernel), dotFiles, port.kernel.files.state ?? []].flat();
  const readOnly = guarded.filter((path) => !writable.some((each) => isInside(each, path)));
  return { readable: rights.readable, writable, readOnly, hidden, standIns: [], hasSockets: true };
}

async function run(
  confinement: Confinement,
  command: Command,
  request: BrokerRequest,
  socket: Socket,
): Promise<Ending> {
  const { project } = confinement.conversation;
  const view = command.view as View;
  const [name = "", ...args] = request.argv;
  const cwd = realPath(request.cwd, "/");
  const root = repositoryOf(cwd) ?? project;
  // Another repository's settings are the command's own, and can name any program.
  const isOurs = view.baseline.roots.includes(root) && isAmong(cwd, view.baseline.roots);
  const env = { ...command.request.env, PATH: pathOutside(command.request.env, project), PWD: cwd };
  const program = /^[\w.-]+$/.test(name) && programOutside(name, env, project);
  const repository = isOurs && (name === "git" || name === "gh") ? repositoryAt(root, env) : undefined;
  const remotes = name === "git" ? repository?.localRemotesFor(args, view.rights.writable) : [];
  if (!remotes) return { kind: "run inside" };
  if (!isOurs || !program)
    throw refusal(`${name} runs outside the sandbox, so it works only in the project's own folders.`);
  if (repository?.hasLinks())
    throw refusal("The .git folder holds a symbolic link, which could lead anywhere. Remove it.");

  const input = Buffer.from(request.input, "base64");
  const isPush = name === "git" && args[0] === "push";
  const sent = [
    Buffer.from(request.argv.join(" ")),
    input,
    ...(isPush && repository ? [repository.unpushed(args)] : []),
  ];
  await confinement.raising(() => judge(confinement, command, { ...request, cwd }, sent, input.toString()));
  if (command.isStopped) throw refusal("The command that made this call was ended.");
  const kept = isPush ? withoutUpstream(args) : args;
  const [argv, setsUpstream] = [[program, ...kept], kept.join() !== args.join()];
  const [first = "", ...rest] = repository ? await bounded(argv, boundsFor(confinement, view, remotes), cwd) : argv;
  const GIT_ALLOW_PROTOCOL = `https:http:ssh:git${remotes.length > 0 ? ":file" : ""}`;
  const child = spawn(repository ? (programOutside(first, process.env, project) ?? first) : first, rest, {
    cwd,
    env: repository ? { ...gitEnvironment(root, env, args[1] === "clone"), GIT_ALLOW_PROTOCOL } : env,
  });
  socket.on("end", () => child.kill()).on("close", () => child.kill());
  child.stdin.on("error", () => {}).end(input);
  child.stdout.on("end", forward(child.stdout, 1, socket, confinement.values));
  child.stderr.on("end", forward(child.stderr, 2, socket, confinement.values));
  const [status] = await once(child, "close");
  if (setsUpstream && status === 0) repository?.setUpstream(args, join(command.folder, "config"));
  return { kind: "exit", status: status ?? 137 };
}

/** Answers one call of a shim. */
export async function broker(confinement: Confinement, commands: ReadonlySet<Command>, socket: Socket): Promise<void> {
  try {
    const { value } = await messages<Partial<BrokerRequest>>(socket).next();
    const { token, argv, cwd, input } = value ?? {};
    const command = [...commands].find((each) => each.token === token && each.view);
    if (!command || !areTexts(argv) || !isText(cwd) || !isText(input))
      throw refusal("This is not a call of a running command, or it is larger than 64 MB.");
    send(socket, await run(confinement, command, { token, argv, cwd, input }, socket));
    socket.end();
  } catch (error) {
    refuse(socket, error instanceof MayflowError ? error.message : "This could not be checked, so it did not run.");
  }
}
