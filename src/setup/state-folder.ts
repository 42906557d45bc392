/** Where `init` keeps its files. */
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { configFolder } from "../data/config-folder.ts";
import { isDatabaseUrl, stateFolder } from "../store/location.ts";

/** Set-up and logins keep files there. Set-up would otherwise write a database's password into every client's settings. */
export function localState(given: string | undefined): string {
  const state = stateFolder(given);
  if (isDatabaseUrl(state))
    throw new MayflowError("misuse", "This keeps files in a state folder, not a database: give --state DIR.");
  return state;
}

/** Version 0.1 kept these in the state folder. */
export const SET_UP = ["mayflow.yaml", "servers", "setup"];

/** Whether it lies in the state folder itself, and is not just the link that moving it has left there. */
export function liesInState(state: string, name: string): boolean {
  const found = existsSync(join(state, name)) && lstatSync(join(state, name));
  return found && !(found.isSymbolicLink() && readlinkSync(join(state, name)) === join(configFolder(state), name));
}

/** The policy, the servers' commands and the backups. A set-up that has not been moved yet is used where it is. */
export const setUpPath = (state: string, name: string, ...rest: string[]): string =>
  join(liesInState(state, name) ? state : configFolder(state), name, ...rest);

export const policyFile = (state: string): string => setUpPath(state, "mayflow.yaml");
export const serversFile = (state: string, name: string): string => setUpPath(state, "servers", `${name}.json`);
export const backupsFolder = (state: string): string => setUpPath(state, "setup", "backups");
