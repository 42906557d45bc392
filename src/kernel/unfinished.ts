/** A check that cannot finish denies the call. What went wrong may quote data, so only the policy's own words are kept. */
import type { Check, Fault } from "../core/question.ts";

/** Its message is in the policy's own words. */
export class Unfinished extends Error {}

/** `otherwise` stands in for the message of any other error. */
export const unfinished = (check: Check, error: unknown, otherwise: string): Fault => ({
  check,
  code: "unfinished",
  rule: error instanceof Unfinished ? error.message : otherwise,
});

export const failedUnder = (keys: string): string => `an expression under ${keys} failed`;

/** What `work` gives. If it throws, nothing, and `faults` gains the check that could not finish. */
export function orUnfinished<T>(faults: Fault[], check: Check, otherwise: string, work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    faults.push(unfinished(check, error, otherwise));
    return undefined;
  }
}

/** What `work` gives, for a caller to whom nothing is the strict answer. */
export const unlessFailing = <T>(work: () => T): T | undefined => orUnfinished([], "conditions", "", work);

/** For a look-up whose failure leaves the strict answer. A store that fails is another matter, and is thrown on. */
export const ifUnfinished =
  <T>(strictAnswer: T) =>
  (error: unknown): T => {
    if (error instanceof Unfinished) return strictAnswer;
    throw error;
  };
