/** Starts the process that keeps a conversation's network namespace alive, and has it open sockets in there. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Server, Socket } from "node:net";
import { text } from "node:stream/consumers";
import { MayflowError } from "../../core/errors.ts";
import { packagePath } from "../../policy/package.ts";
import type { Order } from "./namespace.ts";

export type Namespace = Awaited<ReturnType<typeof openNamespace>>;

/** Call this only once `PATH` leads to no folder that a command can write. If the namespace is lost, this process ends. */
export async function openNamespace() {
  const words = ["--unshare-user", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/", process.execPath];
  const holder = spawn("bwrap", [...words, packagePath("dist/exec-namespace.cjs")], {
    stdio: ["ignore", "ignore", "pipe", "ipc"],
  });
  const complaint = text(holder.stderr as Socket);
  const [first] = await Promise.race([once(holder, "message"), once(holder, "exit")]).catch(() => []);
  if (!first?.pid) {
    const cause = (await complaint).trim() || "bubblewrap (bwrap) is not installed";
    throw new MayflowError("not_confined", `The sandbox cannot start: ${cause}. Run "mayflow doctor".`);
  }
  const answers = new Map<number, (handle: unknown) => void>();
  holder.on("exit", () => process.exit(1)).on("message", ({ id }: Order, handle) => answers.get(id)?.(handle));
  let orders = 0;
  const order = (kind: Order["kind"], host: string, port: number) => {
    const id = orders++;
    holder.send({ id, kind, host, port } satisfies Order);
    return new Promise((resolve) => answers.set(id, resolve)).finally(() => answers.delete(id));
  };
  return {
    pid: first.pid as number,
    connect: (host: string, port: number) => order("connect", host, port) as Promise<Socket | undefined>,
    listen: (host: string, port: number) => order("listen", host, port) as Promise<Server | undefined>,
  };
}
