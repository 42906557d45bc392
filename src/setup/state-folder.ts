import { MayflowError } from "../core/errors.ts";
import { isDatabaseUrl, stateFolder } from "../store/open.ts";

/** Set-up keeps files there, and would otherwise write a database's password into every client's settings. */
export function localState(given: string | undefined): string {
  const state = stateFolder(given);
  if (isDatabaseUrl(state))
    throw new MayflowError("misuse", "Set-up needs a state folder, not a database: give --state DIR.");
  return state;
}
