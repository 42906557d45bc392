/** Opens the state: its store, and the key that belongs to that store. */
import { randomBytes } from "node:crypto";
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { checkedStore } from "./checked-store.ts";
import { deriveKeys, type Keys, type StoreKeys } from "./keys.ts";
import { isDatabaseUrl, stateFolder } from "./location.ts";
import type { Pool } from "./postgres/pool.ts";
import { hashOf, RowTree } from "./row-tree.ts";
import { SqliteStore } from "./sqlite.ts";
import { KEY_ROW, NO_KEY_YET, type Opening, type Store } from "./store.ts";
import { upgrade } from "./upgrade.ts";

export interface StateOptions extends Opening {
  /** A folder, a PostgreSQL URL, or your own `pg` pool. Default: `MAYFLOW_STATE`, or `.mayflow` in the home folder. */
  readonly state?: string | Pool;
  /** The store's secret, of at least 32 characters. Default: `MAYFLOW_KEY`, or the file `key` in the state folder. */
  readonly key?: string;
}

export interface State {
  /** PostgreSQL needs none. */
  readonly folder: string | undefined;
  readonly store: Store;
  /** The same store with no check of its rows, for copying it whole. */
  readonly UNSAFE_raw: Store;
  readonly keys: Keys;
}

const LEAST_SECRET = 32;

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

type Secret = readonly [text: string, origin: string];

function keysOf([text, origin]: Secret): StoreKeys {
  if (text.trim().length >= LEAST_SECRET) return deriveKeys(text.trim());
  throw new MayflowError("store_key", `The key in ${origin} must have at least ${LEAST_SECRET} characters.`);
}

async function secretIn(file: string, store: Store): Promise<Secret> {
  // A first start beside this one makes the file before the row, so the row is looked at first.
  const [bound] = await store.get([KEY_ROW]);
  if (!existsSync(file)) {
    if (bound) throw new MayflowError("store_key", `The store's key is missing. Restore ${file}, or set MAYFLOW_KEY.`);
    createSecret(file);
  }
  return [readFileSync(file, "utf8"), file];
}

/** With the wrong key, every context would look new and clean. So the store remembers which key is its own. */
async function bindKeys(raw: Store, secret: Secret, mayBeNew: boolean): Promise<Omit<State, "folder">> {
  const keys = keysOf(secret);
  const tree = new RowTree(keys);
  const store = checkedStore(raw, tree);
  const [oldMark, mark] = [`"${keys.digest(KEY_ROW)}"`, `"${keys.authenticate(KEY_ROW)}"`];
  const [bound] = await raw.get([KEY_ROW]);
  if (bound === mark) return { store, UNSAFE_raw: raw, keys };
  if (bound === oldMark) await upgrade(raw, keys, tree, [oldMark, mark]);
  else if (bound !== undefined && bound !== NO_KEY_YET)
    throw new MayflowError("store_key", `The key in ${secret[1]} is not the one that this store was made with.`);
  else if (bound === undefined && !mayBeNew)
    throw new MayflowError("store_corrupt", "The store has been emptied. Restore it from a backup.");
  else {
    const put = tree.plant(new Map([[KEY_ROW, hashOf(mark)]])).set(KEY_ROW, mark);
    await raw.commit({ expect: new Map([[KEY_ROW, bound]]), put, tenant: "", records: [], durable: true });
  }
  return bindKeys(raw, secret, false);
}

async function openDatabase(database: string | Pool, options: StateOptions, secret?: Secret): Promise<State> {
  if (!secret) {
    throw new MayflowError(
      "store_key",
      'A store in PostgreSQL needs a key, the same for every node. Make one with "openssl rand -base64 32", keep it safe, and set MAYFLOW_KEY to it.',
    );
  }
  const { PostgresStore } = await import("./postgres/store.ts");
  const store = await PostgresStore.open(database, options);
  try {
    return { folder: undefined, ...(await bindKeys(store, secret, false)) };
  } catch (error) {
    await store.close();
    throw error;
  }
}

async function openFolder(folder: string, { existing, patience }: StateOptions, secret?: Secret): Promise<State> {
  const [database, keyFile, note] = [join(folder, "mayflow.db"), join(folder, "key"), join(folder, "store-made")];
  // The key and the note outlast a store that was lost, which must not pass for a clean start.
  const used = existsSync(keyFile) || existsSync(note);
  if (existing && !used && !existsSync(database))
    throw new MayflowError(
      "no_store",
      `There is no mayflow store in ${folder}. Run "mayflow init" or "mayflow serve" first, or name another with --state.`,
    );
  let store: Store | undefined;
  try {
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    // The note is empty from before the first start makes the file until the store is ready, so a kill can be made good.
    if (!used && !existsSync(database)) writeFileSync(note, "", { flag: "a", mode: 0o600 });
    const noted = statSync(note, { throwIfNoEntry: false })?.size;
    store = new SqliteStore(database, { create: noted === 0 && !existing, patience });
    const state = await bindKeys(store, secret ?? (await secretIn(keyFile, store)), noted === 0);
    if (!noted) writeFileSync(note, "mayflow.db was made here.\n", { flag: "a", mode: 0o600 });
    return { folder, ...state };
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

export async function openState(options: StateOptions): Promise<State> {
  const { state, key = process.env.MAYFLOW_KEY || undefined } = options;
  const secret = key === undefined ? undefined : ([key, options.key ? 'the option "key"' : "MAYFLOW_KEY"] as const);
  const place = typeof state === "object" ? state : stateFolder(state);
  return typeof place === "object" || isDatabaseUrl(place)
    ? openDatabase(place, options, secret)
    : openFolder(place, options, secret);
}
