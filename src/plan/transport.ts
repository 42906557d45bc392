/**
 * A tool that one of mayflow's own modules carries to a server. It knows more of what came back than a value can say:
 * the server's metadata, and the label in an envelope. No export of the package makes one, since it can state a label.
 */
import type { Admitted, Reported } from "../kernel/port.ts";

export type Sender = (admitted: Admitted) => Promise<Reported>;

const transports = new WeakSet<object>();

/** Makes `send` fit to be a plan tool's `run`. */
export function transport(send: Sender): Sender {
  transports.add(send);
  return send;
}

export const isTransport = (run: object): run is Sender => transports.has(run);
