/**
 * The process that runs one conversation's commands. `mayflow exec` starts it, in the conversation's folder, and it ends
 * when it has been idle. Every sandbox dies with it, so any failure here simply ends it.
 */
import { once } from "node:events";
import { existsSync, rmSync, statSync, write } from "node:fs";
import { createServer, type Server, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { MayflowError } from "../../core/errors.ts";
import { Kernel } from "../../kernel/port.ts";
import { list } from "../../packs/paths.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { isTrusted } from "../hooks/calls.ts";
import { joinConversation } from "../hooks/conversations.ts";
import { broker } from "./broker.ts";
import { finishEarlier } from "./changes.ts";
import * as channel from "./channel.ts";
import { Command, type Shared } from "./command.ts";
import { Confinement } from "./confinement.ts";
import { personsGitSettings } from "./environment.ts";
import { openNetwork } from "./network.ts";
import { openNamespace } from "./open-namespace.ts";
import { pathOutside } from "./rights.ts";
import { isAlive } from "./running.ts";
import { loadSandbox } from "./sandbox.ts";
import { discard } from "./temporary.ts";

const TICK = 500;
const IDLE = 10 * 60_000;
const KEPT_FOR = 30 * 24 * 3_600_000;
const MAX_COMMANDS = 200;
const MAX_COMMAND = 100_000;
const NOT_CONFINED = "This command could not be confined, so it did not run.";

const [given = "", cwd = "", job] = process.argv.slice(2);
const options: channel.Options = JSON.parse(given);
const folder = process.cwd();
const commands = new Set<Command>();
let lastUsed = Date.now();

/** Another error's message may quote what a command has read. */
const causeOf = (error: unknown): string => {
  const { name = "an error", message, code } = Object(error) as Partial<NodeJS.ErrnoException>;
  return name === "MayflowError" ? `${message}` : `It failed with ${code ?? name}. Run "mayflow doctor".`;
};

/** Several may start at once, and take turns. The system frees this name with its process, however long that took. */
async function takeTurn(kernel: Kernel): Promise<Server> {
  const lock = createServer().listen(`\0mayflow-${kernel.digest(folder)}`);
  return once(lock, "listening").then(
    () => lock,
    (error) => (error.code === "EADDRINUSE" ? setTimeout(50).then(() => takeTurn(kernel)) : Promise.reject(error)),
  );
}

/** Ends the commands from before a reset, and those that lack a protection. Gives once what they changed has its label. */
async function endUnsafe({ conversation }: Confinement, request?: channel.RecheckRequest): Promise<void> {
  if (commands.size === 0) return;
  const { scope, label } = await conversation.port.turn();
  for (const command of commands) {
    if (command.followed && command.scope !== scope) command.stop();
    command.checkMounts();
    if (request) command.checkInstructions(request, isTrusted(label));
  }
  await Promise.all([...commands].map(({ isStopped, followed }) => isStopped && followed));
}

async function run(
  shared: Shared,
  request: channel.RunRequest,
  client: Socket,
  input: AsyncGenerator<channel.Input | undefined>,
): Promise<void> {
  const { confinement } = shared;
  if (!isDeepStrictEqual(request.options, options))
    return channel.refuse(
      client,
      `${NOT_CONFINED} This conversation's commands already run with another policy or other options.`,
    );
  if (commands.size >= MAX_COMMANDS || Buffer.byteLength(request.command) > MAX_COMMAND)
    return channel.refuse(
      client,
      `${NOT_CONFINED} A conversation may run 200 commands at once, each of up to 100,000 bytes.`,
    );
  await endUnsafe(confinement);
  const command = new Command(shared, request, client);
  commands.add(command);
  try {
    // Its sandbox waits for `follow`.
    await confinement.raising(() => confinement.conversation.port.kernel.reload().then(() => command.start()));
  } catch (error) {
    command.stop();
    command.tell(`${NOT_CONFINED} ${causeOf(error)}`);
  }
  const relay = async () => {
    for await (const message of input) {
      if (message?.kind !== "input") command.input?.end();
      else await new Promise((written) => command.input?.write(Buffer.from(message.bytes, "base64"), written));
    }
  };
  // A client that leaves before its answer was interrupted.
  const leave = () => command.isInForeground && command.stop();
  client.on("close", leave);
  relay().then(leave, leave);
  command.followed = command.follow();
  await command.followed;
  commands.delete(command);
  lastUsed = Date.now();
}

function isWellFormed({ command, cwd, env, host }: channel.RunRequest): boolean {
  const script = host === undefined ? [] : [host?.shell, host?.before, host?.script];
  return isRecord(env) && channel.areTexts([command, cwd, ...script, ...Object.entries(env).flat()]);
}

async function serve(shared: Shared, client: Socket): Promise<void> {
  const { confinement } = shared;
  lastUsed = Date.now();
  const received = channel.messages<channel.RunRequest | channel.Question>(client.on("error", () => {}));
  const { value: request } = await received.next().catch(() => ({ value: undefined }));
  if (request?.kind === "run" && isWellFormed(request))
    return run(shared, request, client, received as AsyncGenerator<never>);
  if (request?.kind === "ping") return void client.end("[]\n");
  if (request?.kind !== "recheck" || !channel.areTexts(request.instructions))
    return channel.refuse(client, "This is not a request of mayflow exec, or it is larger than 64 MB.");
  await endUnsafe(confinement, request);
  await confinement.inOrder(async () => {
    // A build that runs on may have copied a secret into a file that is about to be read.
    for (const command of commands)
      if (confinement.live.has(command) && command.holds.length > 0) await command.account(true);
    await confinement.joinWritten();
    await confinement.recheck(true);
  });
  // That may have ended a command.
  await endUnsafe(confinement);
  client.end(`${JSON.stringify(confinement.holds)}\n`);
}

function removeOldFolders(): void {
  for (const parent of [dirname(folder), join(folder, "../../caches")]) {
    for (const old of list(parent).map(({ name }) => join(parent, name)))
      if (Date.now() - (statSync(old, { throwIfNoEntry: false })?.mtimeMs ?? Date.now()) > KEPT_FOR && old !== folder)
        discard(old);
  }
}

async function start(): Promise<void> {
  if (process.platform !== "linux") throw new MayflowError("not_confined", "Commands can be confined only on Linux.");
  const { policy, state, session, ...who } = options;
  const kernel = await Kernel.open(policy, { state });
  const turn = await takeTurn(kernel);
  const leave = () => write(1, "ready", () => process.exit());
  if (await channel.ask(folder, { kind: "ping" })) return leave();
  const event = { kind: "start", hasHistory: false, conversation: session, cwd } as const;
  const conversation = await joinConversation(kernel, event, who);
  process.env.PATH = pathOutside(process.env, conversation.project);
  // Once this one listens, nobody could tell that an earlier supervisor died with changes still to deal with.
  await finishEarlier(conversation, folder);
  if (job === "finish") return kernel.close().then(leave);
  const confinement = new Confinement(conversation);
  // The namespace takes another start of Node. Meanwhile, load what the first command will need.
  const [namespace] = await Promise.all([openNamespace(), import("../../packs/shell/script.ts"), loadSandbox()]);
  const git = personsGitSettings(conversation.project);
  const network = await openNetwork(namespace, state, confinement, (socket) => broker(confinement, commands, socket));
  const shared = { confinement, network, folder, git };
  for (const name of [channel.SOCKET, "commands"]) rmSync(name, { recursive: true, force: true });
  await once(createServer((client) => serve(shared, client)).listen(channel.SOCKET), "listening");
  turn.close();
  // The client that started us may have been killed, and another may be connected already. A failed write ends nothing.
  write(1, "ready", () => {});

  for (;;) {
    await setTimeout(TICK);
    if (!existsSync(join(folder, channel.SOCKET))) process.exit();
    await endUnsafe(confinement);
    for (const command of commands) {
      const host = Number(command.request.env.CLAUDE_PID);
      if (command.request.host && host > 0 && !isAlive(host)) command.stop();
    }
    if (commands.size === 0 && Date.now() - lastUsed > IDLE) {
      rmSync(channel.SOCKET);
      await kernel.close();
      removeOldFolders();
      process.exit();
    }
    if (commands.size > 0 || network.isForwarding()) await network.poll();
  }
}

start().catch((error) => write(1, causeOf(error), () => process.exit(1)));
