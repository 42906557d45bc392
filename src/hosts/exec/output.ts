/** Carries a command's output to `mayflow exec`, with secrets masked. */
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import { type Reply, send } from "./channel.ts";

const BLOCKED = /Read-only file system|EROFS|resource busy|EBUSY/;

const spare: string[] = [];

/** Starting a program takes longer than most commands do, so they are made in batches. */
function newPipe(folder: string): string {
  if (spare.length === 0) {
    spare.push(...Array.from({ length: 64 }, (_, i) => join(folder, `pipe-${i}`)));
    execFileSync("mkfifo", spare);
  }
  return spare.pop() as string;
}

export class Output {
  /** For the command. They are named pipes, since a program cannot open `/dev/stderr` if it is a socket. */
  readonly ends: readonly [number, number];
  /** The sandbox seems to have refused a write. */
  wasBlocked = false;
  readonly #pipes: { fd: number; socket: Socket; pass: (chunk?: Buffer) => void }[];
  #client: Socket | undefined;

  constructor(client: Socket, folder: string, oneStream: boolean, masker: () => (chunk?: Buffer) => Buffer) {
    const paths = Array.from({ length: oneStream ? 1 : 2 }, () => newPipe(folder));
    this.#client = client;
    this.#pipes = paths.map((path, i) => {
      const [fd, mask] = [openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), masker()];
      const socket = new Socket({ fd, writable: false });
      const pass = (chunk?: Buffer) => {
        this.wasBlocked ||= BLOCKED.test(chunk?.toString("latin1") ?? "");
        if (!this.write(i === 0 ? 1 : 2, mask(chunk))) socket.pause();
      };
      return { fd, socket: socket.on("data", pass), pass };
    });
    client.on("drain", () => this.#resume()).on("close", () => this.detach());
    const ends = paths.map((path) => openSync(path, "w"));
    for (const path of paths) rmSync(path);
    this.ends = [ends[0], ends.at(-1)] as [number, number];
  }

  #resume(): void {
    for (const { socket } of this.#pipes) socket.resume();
  }

  /** Call this once the command has its own copies. */
  closeEnds(): void {
    for (const fd of new Set(this.ends)) closeSync(fd);
  }

  get isAttached(): boolean {
    return this.#client !== undefined;
  }

  /** False if the reader has fallen behind. */
  write(fd: 1 | 2, bytes: Buffer): boolean {
    return (
      !this.#client ||
      bytes.length === 0 ||
      send(this.#client, { kind: "output", fd, bytes: bytes.toString("base64") } satisfies Reply)
    );
  }

  /** Passes on all that has been written so far. A process in the background may keep a pipe open, so its end will not tell. */
  drain(): void {
    for (const { fd, socket, pass } of this.#pipes) {
      while (socket.read() !== null);
      try {
        const rest = Buffer.alloc(1 << 20);
        if (!socket.destroyed) pass(rest.subarray(0, readSync(fd, rest)));
      } catch {
        // The pipe is empty.
      }
      pass();
    }
  }

  /** What is written from now on is dropped. */
  detach(): void {
    this.#client = undefined;
    this.#resume();
  }
}
