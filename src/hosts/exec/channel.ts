/** How the processes of confinement find each other and talk: one JSON value a line. */
import type { Socket } from "node:net";
import { join } from "node:path";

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
export type RecheckRequest = { readonly kind: "recheck"; readonly instructions: readonly string[] };

/** Bytes are in base64. */
export type Input = { readonly kind: "input"; readonly bytes: string } | { readonly kind: "end of input" };
export type Reply =
  | { readonly kind: "output"; readonly fd: 1 | 2; readonly bytes: string }
  | { readonly kind: "exit"; readonly status: number; readonly cwd?: string | undefined };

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

export const send = (socket: Socket, message: object): boolean => socket.write(`${JSON.stringify(message)}\n`);

/** Throws on a line that is too long or is not JSON, and closes the socket when its reader stops. */
export async function* messages<T>(socket: Socket): AsyncGenerator<T> {
  let start = "";
  for await (const chunk of socket.setEncoding("utf8")) {
    const lines = (chunk as string).split("\n");
    lines[0] = start + lines[0];
    start = lines.pop() as string;
    if (start.length > MAX_LINE) throw new RangeError("A message is longer than 64 MB.");
    for (const line of lines) yield JSON.parse(line);
  }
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

/** The words of a line in which only quotes and backslashes are special, as programs write for a shell. */
export const wordsOf = (line: string): string[] =>
  (line.match(/(?:'[^']*'|"[^"]*"|\\.|[^\s'"\\])+/gs) ?? []).map((word) =>
    word.replace(/'([^']*)'|"([^"]*)"|\\(.)/gs, (_, single, double, escaped) => single ?? double ?? escaped),
  );

export const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;
