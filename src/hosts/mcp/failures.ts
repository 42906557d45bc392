/** The gateway's errors. Each is in its own words, and quotes nothing that a server or a model wrote. */
import { MayflowError } from "../../core/errors.ts";
import type { Refusal } from "../../kernel/port.ts";
import { CODE, type RpcFailure } from "./protocol.ts";

/** Thrown to answer a request with a JSON-RPC error. */
export class RpcError extends Error {
  readonly failure: RpcFailure;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.failure = { code, message, data };
  }
}

/** Carries a refusal out of a call that had already begun. */
export class Stopped extends RpcError {
  readonly refusal: Refusal | undefined;

  constructor(refusal?: Refusal) {
    const message =
      refusal?.message ?? "mayflow withheld the server's question, which the policy keeps from this model.";
    super(CODE.refused, message, refusal && { code: refusal.code, decision: refusal.decision });
    this.refusal = refusal;
  }
}

export const unavailable = (reason: string): MayflowError => new MayflowError("server_unavailable", reason);

export const notAsked = (why: string) => new RpcError(CODE.unknownMethod, `mayflow did not ask the client: ${why}.`);

/** Only mayflow's own errors are known to quote nothing. */
export const reasonOf = (error: unknown): string =>
  error instanceof MayflowError ? error.message : `an unexpected ${(error as Error)?.name ?? "failure"} occurred`;

export function failureOf(error: unknown): RpcFailure {
  if (error instanceof RpcError) return error.failure;
  const data = error instanceof MayflowError ? { code: error.code } : undefined;
  return { code: CODE.internal, message: `mayflow: ${reasonOf(error)}`, data };
}
