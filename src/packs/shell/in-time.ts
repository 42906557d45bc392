/**
 * Bounds work that never yields. No timer could stop it, and the host would give up on the hook and run the call.
 * V8's watchdog stops it wherever it is, in the parser or in a regular expression too.
 */
import { runInThisContext } from "node:vm";
import { MayflowError } from "../../core/errors.ts";

const MAX_MILLISECONDS = 3000;
/** Only a script can be given a time limit, and a context of its own would take longer than most of the work does. */
const SLOT = "mayflow.work";

export function inTime(work: () => void): void {
  Reflect.set(globalThis, Symbol.for(SLOT), work);
  try {
    runInThisContext(`globalThis[Symbol.for("${SLOT}")]()`, { timeout: MAX_MILLISECONDS });
  } catch (error) {
    if (Object(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new MayflowError("limit", "It is too large to check. Split it into smaller parts.");
  } finally {
    Reflect.deleteProperty(globalThis, Symbol.for(SLOT));
  }
}
