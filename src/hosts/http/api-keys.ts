/** API keys and one-time sign-in links. The store holds only a hash of each, and the log records who made and ended it. */

import { hash, randomBytes } from "node:crypto";
import { MayflowError } from "../../core/errors.ts";
import { collect, type Kernel, operator, type Principal, type Table } from "../../kernel/port.ts";
import { type Binding, type Identity, placed, type Role, tenantOf, unauthenticated } from "./identity.ts";

export interface KeyOptions {
  readonly principal: Principal;
  readonly roles: readonly Role[];
  readonly expires?: number;
  readonly binding?: Binding;
  /** A link is good only for signing in, once. Its row then stays for as long as the sign-in, so that it can be revoked. */
  readonly link?: "new" | "used";
}

export interface KeyRow extends KeyOptions {
  readonly id: string;
  readonly hash: string;
  readonly created: number;
}

const LINK_LASTS = 15 * 60_000;

const hashOf = (secret: string): string => hash("sha256", secret, "base64url");
const isLive = (row: KeyRow): boolean => Date.now() < (row.expires ?? Number.POSITIVE_INFINITY);

/** The id in something that has the form of a key. */
export const keyIdOf = (token: string): string | undefined => /^mfk_([0-9a-f]{12})_[\w-]{43}$/.exec(token)?.[1];

const keysOf = (kernel: Kernel, tenant?: string): Table<KeyRow> => kernel.table("credential/", tenant);

const allKeys = async (kernel: Kernel): Promise<KeyRow[]> =>
  (await collect(keysOf(kernel).entries())).map(([, row]) => row);

export const listKeys = async (kernel: Kernel): Promise<KeyRow[]> =>
  (await allKeys(kernel)).filter(isLive).sort((a, b) => a.created - b.created);

export async function findKey(kernel: Kernel, id: string): Promise<KeyRow | undefined> {
  const row = await keysOf(kernel).get(id);
  return row && isLive(row) ? row : undefined;
}

/** Hashes are compared, so the time that it takes tells nothing of the key. */
export const isTokenOf = (token: string, row: KeyRow): boolean => hashOf(token) === row.hash;

/** Gives the key itself, which cannot be had again. */
export async function createKey(kernel: Kernel, options: KeyOptions): Promise<string> {
  const principal = placed(kernel, options.principal);
  const { roles, link } = options;
  if (roles.includes("agent") && roles.some((role) => role !== "agent"))
    throw new MayflowError("misuse", "An agent's key can have no other role: a model may get hold of it.");
  const id = randomBytes(6).toString("hex");
  const token = `mfk_${id}_${randomBytes(32).toString("base64url")}`;
  const expired = (await allKeys(kernel)).filter((row) => !isLive(row));
  await keysOf(kernel, tenantOf(principal)).change(async (rows) => {
    for (const row of expired) rows.write(row.id, undefined);
    rows.write(id, { ...options, id, hash: hashOf(token), created: Date.now() } satisfies KeyRow);
    rows.record(link ? "link" : "key", operator(), { key: id, principal: principal.id, roles });
  });
  return token;
}

/** The token is in the fragment, which a browser sends to no server and no log. */
export async function createLink(kernel: Kernel, url: string, options: KeyOptions): Promise<string> {
  const token = await createKey(kernel, { ...options, link: "new", expires: Date.now() + LINK_LASTS });
  return new URL(`/#sign-in=${token}`, url).href;
}

export function spendLink(kernel: Kernel, id: string, principal: Principal, until: number): Promise<void> {
  return keysOf(kernel, tenantOf(principal)).change(async (rows) => {
    const row = await rows.read(id);
    if (row?.link !== "new" || !isLive(row)) throw unauthenticated("That link has been used, or has expired.");
    rows.write(id, { ...row, link: "used", expires: until } satisfies KeyRow);
    rows.record("sign-in", principal.id, { key: id });
  });
}

export async function revokeKey(kernel: Kernel, id: string): Promise<void> {
  const row = await findKey(kernel, id);
  if (!row) throw new MayflowError("misuse", 'There is no such key. "mayflow keys list" gives their ids.');
  await keysOf(kernel, tenantOf(kernel.principalOf(row.principal))).change(async (rows) => {
    rows.write(id, undefined);
    rows.record("revoke-key", operator(), { key: id });
  });
}

/** Longer than a sign-in, and then a task that it started, can last. */
const SIGN_OUT_LASTS = 8 * 86_400_000;

/** Whether the key or the sign-in that a credential comes from is over. */
export async function wasEnded(kernel: Kernel, { key, signIn }: Pick<Identity, "key" | "signIn">): Promise<boolean> {
  if (key && !(await findKey(kernel, key))) return true;
  return signIn !== undefined && (await kernel.table("signed-out/").get(signIn)) !== undefined;
}

export async function signOut(kernel: Kernel, { principal, key }: Identity, signIn: string): Promise<void> {
  await kernel.table("signed-out/", tenantOf(principal)).change(async (rows) => {
    rows.write(signIn, { expires: Date.now() + SIGN_OUT_LASTS });
    rows.record("sign-out", principal.id, { key });
  });
  if (key && (await findKey(kernel, key))?.link) await keysOf(kernel).put(key, undefined);
}
