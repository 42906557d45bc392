/** Carries a command's output to `mayflow exec`, with secrets masked. */
import { execFileSync } from "node:child_process";
import { closeSync, constants, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { unlessRefused } from "../../packs/paths.ts";
import { sendOutput } from "./channel.ts";
import type { Values } from "./secrets.ts";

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

/** Passes a stream on as fast as the client reads. What it gives passes on one more chunk, or with none, what masking held back. */
export function forward(stream: Readable, fd: 1 | 2, client: Socket, values: Values): (chunk?: Buffer) => void {
  const mask = values.masker();
  const pass = (chunk?: Buffer) => void (client.writable && !sendOutput(client, fd, mask(chunk)) && stream.pause());
  for (const event of ["drain", "finish", "close"]) client.on(event, () => stream.resume());
  stream.on("data", pass);
  return pass;
}

/** The pipes are named ones, since a program cannot open `/dev/stderr` if it is a socket. */
export function openOutput(client: Socket, folder: string, oneStream: boolean, values: Values) {
  let wasBlocked = false;
  const notice = (chunk: Buffer) => {
    wasBlocked ||= BLOCKED.test(chunk.toString("latin1"));
  };
  const pipes = ([1, 2] as const).slice(0, oneStream ? 1 : 2).map((number) => {
    const path = newPipe(folder);
    const [fd, end] = [openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), openSync(path, "w")];
    rmSync(path);
    const socket = new Socket({ fd, writable: false }).on("data", notice);
    return { fd, end, socket, pass: forward(socket, number, client, values) };
  });
  return {
    /** For the command's output and errors. */
    ends: [pipes[0]?.end, pipes.at(-1)?.end],
    /** Whether the sandbox seems to have refused a write. */
    wasBlocked: () => wasBlocked,
    /** Call this once the command has its own copies. */
    closeEnds(): void {
      for (const { end } of pipes) closeSync(end);
    },
    /** Passes on all that has been written so far. A process in the background may keep a pipe open, so its end will not tell. */
    drain(): void {
      for (const { fd, socket, pass } of pipes) {
        while (socket.read() !== null);
        const rest = Buffer.alloc(1 << 20);
        // A read of an empty pipe is refused.
        if (!socket.destroyed) socket.emit("data", rest.subarray(0, unlessRefused(() => readSync(fd, rest)) ?? 0));
        pass();
      }
    },
  };
}
