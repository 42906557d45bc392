/**
 * A tool that one of mayflow's own modules carries to a server. It knows more of what came back than a value can say:
 * the server's metadata, and the label in an envelope. No export of the package makes one, since it can state a label.
 */
import type { Knowledge } from "../kernel/settle/settle.ts";
import type { Admitted, Return } from "../kernel/types.ts";

/** What `settle` is to be told. Its data is plain JSON. */
export interface Sent {
  readonly outcome: Return;
  readonly knowledge?: Knowledge;
}

export type Transport = (admitted: Admitted) => Promise<Sent>;

const transports = new WeakSet<object>();

/** Makes `send` fit to be a plan tool's `run`. */
export function transport(send: Transport): Transport {
  transports.add(send);
  return send;
}

export const isTransport = (run: object): run is Transport => transports.has(run);
