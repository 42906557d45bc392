/** Where `init` keeps its files. */
import { join } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { isDatabaseUrl, stateFolder } from "../store/open.ts";

/** Set-up and logins keep files there. Set-up would otherwise write a database's password into every client's settings. */
export function localState(given: string | undefined): string {
  const state = stateFolder(given);
  if (isDatabaseUrl(state))
    throw new MayflowError("misuse", "This keeps files in a state folder, not a database: give --state DIR.");
  return state;
}

export const policyFile = (state: string): string => join(state, "mayflow.yaml");
export const serversFile = (state: string, name: string): string => join(state, "servers", `${name}.json`);
