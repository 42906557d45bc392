/** A refusal as an error, for interfaces whose results have no room for one: streams, `fetch` and frameworks. */
import { MayflowError } from "../core/errors.ts";
import type { Refusal, Refused } from "./types.ts";

export class RefusalError extends MayflowError {
  readonly refusal: Refusal;

  constructor(refusal: Refusal) {
    super("refused", refusal.message);
    this.refusal = refusal;
  }
}

export function orThrow<T extends { readonly ok: true }>(result: T | Refused): T {
  if (!result.ok) throw new RefusalError(result.refusal);
  return result;
}
