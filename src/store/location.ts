/** Where the state is. Nothing here opens it. */
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { MayflowError } from "../core/errors.ts";

export const isDatabaseUrl = (state: string): boolean => /^postgres(ql)?:\/\//i.test(state);

/** Where the state is: an absolute path, or a database's URL as it was given. */
export function stateFolder(state = process.env.MAYFLOW_STATE || join(homedir(), ".mayflow")): string {
  if (isDatabaseUrl(state)) return state;
  // Taken for a folder, a mistyped URL would start a clean store, and put its password in a file name.
  if (state.includes("://")) throw new MayflowError("misuse", "The state must be a folder, or a postgres:// URL.");
  return resolve(state);
}
