/** How the processes of confinement find each other and talk: one JSON value a line. */
import { mkdirSync } from "node:fs";
import type { Socket } from "node:net";
import { join } from "node:path";
import { MayflowError } from "../../core/errors.ts";
import { unlessRefused } from "../../data/follow-links.ts";
import { packagePath } from "../../policy/package.ts";

/** What `mayflow exec` and the hook must agree on to mean one conversation. */
export interface Options {
  readonly policy: string;
  readonly state: string;
  readonly session: string;
  readonly principal?: string | undefined;
  readonly purpose?: string | undefined;
  readonly task?: string | undefined;
}

export interface RunRequest {
  readonly kind: "run";
  readonly options: Options;
  /** The command line as the model wrote it. */
  readonly command: string;
  /** Present if Claude Code runs it, which it does only once the hook, or the person, has let it. */
  readonly host?: { readonly shell: string; readonly before: string; readonly script: string } | undefined;
  readonly cwd: string;
  readonly env: NodeJS.ProcessEnv;
  /** Output and errors go to one file, so their order matters. */
  readonly oneStream: boolean;
}

/** From a hook: labels may have risen, and these instruction files may be about to change with the policy's leave. */
export interface RecheckRequest {
  readonly kind: "recheck";
  readonly instructions: readonly string[];
  /** All that such a file will hold, if that is known and nobody has yet to be asked. */
  readonly text?: string | undefined;
}

export type Question = RecheckRequest | { readonly kind: "ping" };

/** Bytes are in base64. */
export type Input = { readonly kind: "input"; readonly bytes: string } | { readonly kind: "end of input" };
type Output = { readonly kind: "output"; readonly fd: 1 | 2; readonly bytes: string };
/** The last reply. The broker may also hand a call back, if it needs no credential. */
export type Ending =
  | { readonly kind: "exit"; readonly status: number; readonly cwd?: string | undefined }
  | { readonly kind: "run inside" };

/** The status of a command that mayflow did not run, as a shell gives for one that it cannot. */
export const NOT_RUN = 126;
export const SOCKET = "socket";
const MAX_LINE = 64_000_000;

/** A usual id is a name as it stands, which spares `mayflow exec` the loading of `node:crypto`. */
export function folderOf(state: string, session: string): string {
  const name = /^[a-z\d-]{1,64}$/.test(session)
    ? session
    : `_${process.getBuiltinModule("node:crypto").hash("sha256", session)}`;
  return join(state, "exec", "conversations", name);
}

/** False if the reader has fallen behind. */
export const send = <T extends object>(socket: Socket, message: T): boolean =>
  socket.write(`${JSON.stringify(message)}\n`);

export const sendOutput = (socket: Socket, fd: 1 | 2, bytes: Buffer): boolean =>
  bytes.length === 0 || send<Output>(socket, { kind: "output", fd, bytes: bytes.toString("base64") });

export const noteOf = (text: string): Buffer => Buffer.from(`mayflow: ${text.replace(/^mayflow: /, "")}\n`);

export function refuse(socket: Socket, cause: string): void {
  sendOutput(socket, 2, noteOf(cause));
  send<Ending>(socket, { kind: "exit", status: NOT_RUN });
  // What is still to come is read and dropped, or the socket would never close.
  socket.end().removeAllListeners("readable").resume();
}

/** No argument, path or variable can hold a NUL. */
export const isText = (value: unknown): value is string => typeof value === "string" && !value.includes("\0");
export const areTexts = (value: unknown): value is string[] => Array.isArray(value) && value.every(isText);

/** A line that is not JSON gives nothing. So does one past 64 MB, which is then the last. */
export async function* messages<T>(socket: Socket): AsyncGenerator<T | undefined> {
  let start = "";
  for await (const chunk of socket.setEncoding("utf8")) {
    const lines = (chunk as string).split("\n");
    lines[0] = start + lines[0];
    start = lines.pop() as string;
    yield* lines.map((line) => unlessRefused<T>(() => JSON.parse(line)));
    if (start.length > MAX_LINE) return yield undefined;
  }
}

/** Prints what a command writes, and gives how it ended. Nothing if the other side has gone. */
export async function printOutput(socket: Socket): Promise<Ending | undefined> {
  for await (const reply of messages<Output | Ending>(socket)) {
    if (reply?.kind !== "output") return reply;
    const stream = reply.fd === 1 ? process.stdout : process.stderr;
    await new Promise((written) => stream.write(Buffer.from(reply.bytes, "base64"), written));
  }
  return undefined;
}

/** Nothing if no supervisor listens there. A socket's path may be only 100 bytes long, so it is named from its folder. */
export function reachSupervisor(folder: string): Promise<Socket | undefined> {
  // Few of a hook's events need this module, and it is slow to load.
  const { connect } = process.getBuiltinModule("node:net");
  const cwd = process.cwd();
  return new Promise<Socket | undefined>((resolve) => {
    process.chdir(folder);
    const socket = connect(SOCKET, () => resolve(socket)).on("error", () => resolve(undefined));
    process.chdir(cwd);
  }).catch(() => undefined);
}

/** A recheck gives the secret files that running commands can read. Only an answer shows that a supervisor lives. */
export async function ask(folder: string, question: Question): Promise<string[] | undefined> {
  const socket = await reachSupervisor(folder);
  if (!socket) return undefined;
  send(socket, question);
  const answers = messages(socket);
  const { value } = await answers.next().catch(() => ({ value: undefined }));
  socket.destroy();
  return areTexts(value) ? value : undefined;
}

/** Gives once it has dealt with what a killed one left. Unless it is only to `finish` that, it or another then listens. */
export async function startSupervisor(options: Options, cwd: string, job: "serve" | "finish"): Promise<void> {
  const folder = folderOf(options.state, options.session);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const { spawn } = process.getBuiltinModule("node:child_process");
  const words = [packagePath("dist/exec-supervisor.cjs"), JSON.stringify(options), cwd, job];
  const child = spawn(process.execPath, words, { cwd: folder, detached: true, stdio: ["ignore", "pipe", "ignore"] });
  child.unref();
  const { value = "The supervisor ended as it started. Try again." } =
    await child.stdout[Symbol.asyncIterator]().next();
  child.stdout.destroy();
  if (String(value) !== "ready") throw new MayflowError("not_confined", String(value));
}

/** The words of a line in which only quotes and backslashes are special, as programs write for a shell. */
export const wordsOf = (line: string): string[] =>
  (line.match(/(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+/gs) ?? []).map((word) =>
    word.replace(/'([^']*)'|"([^"]*)"|\\(.)/gs, (_, single, double, escaped) => single ?? double ?? escaped),
  );

export const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
