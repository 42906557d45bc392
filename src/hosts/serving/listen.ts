/** What the commands that serve have in common: they listen, warn the operator, and run until they are told to stop. */
import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { MayflowError } from "../../core/errors.ts";

/** As many as a node works on at once. A connection past these is not refused, but waits a second to be tried again. */
const BACKLOG = 2000;

export const warn = (message: string): void => void process.stderr.write(`mayflow: ${message}\n`);

/** Call it first, so that a signal during start-up also ends in a clean close. The same signal again ends it at once. */
export const signalled = (signals: readonly string[] = ["SIGINT", "SIGTERM"]): Promise<unknown> =>
  new Promise((resolve) => {
    for (const signal of signals) process.once(signal, resolve);
  });

/** The origin of a listener, without its port. */
export const originOf = (host: string): string => `http://${host.includes(":") ? `[${host}]` : host}`;

/** Gives the origin at which this machine reaches the server. */
export async function listen(server: Server, port: number, host = "127.0.0.1"): Promise<string> {
  await once(server.listen({ port, host, backlog: BACKLOG }), "listening").catch((cause) => {
    const message = `Cannot listen on ${host}, port ${port} (${cause.code}). Choose another --port.`;
    throw new MayflowError("listen_failed", message, { cause });
  });
  const name = ["0.0.0.0", "::"].includes(host) ? "localhost" : host;
  return `${originOf(name)}:${(server.address() as AddressInfo).port}`;
}
