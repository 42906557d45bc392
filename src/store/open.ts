/** Opens the state folder: its store, and the key that belongs to that store. */
import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { deriveKeys, type Keys } from "./keys.ts";
import { SqliteStore } from "./sqlite.ts";
import type { Store } from "./store.ts";

export interface StateOptions {
  /** The state folder. Default: `MAYFLOW_STATE`, or `.mayflow` in the home folder. */
  readonly state?: string;
  /** Fail, rather than make a store, where there is none. */
  readonly existing?: boolean;
  /** How long to wait for another process's write, in milliseconds. */
  readonly patience?: number;
}

export interface State {
  readonly folder: string;
  readonly store: Store;
  readonly keys: Keys;
}

const KEY_ROW = "key";
const LEAST_SECRET = 32;

export const stateFolder = (state?: string): string =>
  resolve(state ?? (process.env.MAYFLOW_STATE || join(homedir(), ".mayflow")));

/** Linking a finished file into place means that two first starts agree on one key, and neither reads half of it. */
function createSecret(file: string): void {
  const draft = `${file}.${randomBytes(6).toString("hex")}`;
  try {
    writeFileSync(draft, `${randomBytes(32).toString("base64url")}\n`, { mode: 0o600, flush: true });
    linkSync(draft, file);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}

/** With the wrong key, every context would look new and clean. So the store remembers which key is its own. */
async function bindKeys(store: Store, file: string): Promise<Keys> {
  const [bound] = await store.get([KEY_ROW]);
  const given = process.env.MAYFLOW_KEY;
  if (!given && !existsSync(file)) {
    if (bound) throw new MayflowError("store_key", `The store's key is missing. Restore ${file}, or set MAYFLOW_KEY.`);
    createSecret(file);
  }
  const origin = given ? "MAYFLOW_KEY" : file;
  const secret = (given || readFileSync(file, "utf8")).trim();
  if (secret.length < LEAST_SECRET)
    throw new MayflowError("store_key", `The key in ${origin} must have at least ${LEAST_SECRET} characters.`);
  const keys = deriveKeys(secret);
  const mark = JSON.stringify(keys.digest(KEY_ROW));
  if (bound === mark) return keys;
  if (bound) throw new MayflowError("store_key", `The key in ${origin} is not the one that this store was made with.`);
  await store.commit({
    expect: new Map([[KEY_ROW, undefined]]),
    put: new Map([[KEY_ROW, mark]]),
    tenant: "",
    records: [],
    durable: true,
  });
  return bindKeys(store, file);
}

export async function openState({ state, existing, patience }: StateOptions): Promise<State> {
  const folder = stateFolder(state);
  const [database, keyFile] = [join(folder, "mayflow.db"), join(folder, "key")];
  // The key is made after the store. A key with no store therefore means loss, which must not pass for a clean start.
  const used = existsSync(keyFile);
  if (existing && !used && !existsSync(database))
    throw new MayflowError("no_store", `There is no mayflow store in ${folder}.`);
  let store: Store | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    store = new SqliteStore(database, { create: !used && !existing, patience });
    return { folder, store, keys: await bindKeys(store, keyFile) };
  } catch (cause) {
    await store?.close();
    if (cause instanceof MayflowError) throw cause;
    const { code } = cause as NodeJS.ErrnoException;
    throw new MayflowError(
      "store_unavailable",
      `The state folder ${folder} cannot be used (${code}). Check its permissions and free space.`,
      { cause },
    );
  }
}
