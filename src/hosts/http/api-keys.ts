/** API keys and one-time sign-in links. The store holds only a hash of each, and the log records who made and ended it. */
import { hash, randomBytes } from "node:crypto";
import { MayflowError } from "../../core/errors.ts";
import type { Engine } from "../../kernel/state/engine.ts";
import { operator } from "../../kernel/state/policies.ts";
import { NO_CONTEXT } from "../../kernel/state/records.ts";
import { principalOf } from "../../kernel/state/sessions.ts";
import { parseRow } from "../../kernel/state/transaction.ts";
import type { Principal } from "../../kernel/types.ts";
import { type Binding, placed, type Role, tenantOf, unauthenticated } from "./identity.ts";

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

const KEYS = "credential/";
const LINK_LASTS = 15 * 60_000;

const hashOf = (secret: string): string => hash("sha256", secret, "base64url");
const isLive = (row: KeyRow): boolean => Date.now() < (row.expires ?? Number.POSITIVE_INFINITY);

/** The id in something that has the form of a key. */
export const keyIdOf = (token: string): string | undefined => /^mfk_([0-9a-f]{12})_[\w-]{43}$/.exec(token)?.[1];

async function allKeys({ store }: Engine): Promise<KeyRow[]> {
  return (await store.list(KEYS)).map(([key, text]) => parseRow<KeyRow>(key, text) as KeyRow);
}

export const listKeys = async (engine: Engine): Promise<KeyRow[]> =>
  (await allKeys(engine)).filter(isLive).sort((a, b) => a.created - b.created);

export async function findKey({ store }: Engine, id: string): Promise<KeyRow | undefined> {
  const row = parseRow<KeyRow>(KEYS + id, (await store.get([KEYS + id]))[0]);
  return row && isLive(row) ? row : undefined;
}

/** Hashes are compared, so the time that it takes tells nothing of the key. */
export const opens = (token: string, row: KeyRow): boolean => hashOf(token) === row.hash;

/** Gives the key itself, which cannot be had again. */
export async function createKey(engine: Engine, options: KeyOptions): Promise<string> {
  const principal = placed(engine, options.principal);
  const { roles, link } = options;
  if (roles.includes("agent") && roles.some((role) => role !== "agent"))
    throw new MayflowError("misuse", "An agent's key can have no other role: a model may get hold of it.");
  const id = randomBytes(6).toString("hex");
  const token = `mfk_${id}_${randomBytes(32).toString("base64url")}`;
  const expired = (await allKeys(engine)).filter((row) => !isLive(row));
  await engine.journal.transact(tenantOf(principal), async (tx) => {
    for (const row of expired) tx.write(KEYS + row.id, undefined);
    tx.write(KEYS + id, { ...options, id, hash: hashOf(token), created: Date.now() } satisfies KeyRow);
    tx.event(NO_CONTEXT, link ? "link" : "key", operator(), { key: id, principal: principal.id, roles });
  });
  return token;
}

/** The token is in the fragment, which a browser sends to no server and no log. */
export async function createLink(engine: Engine, url: string, options: KeyOptions): Promise<string> {
  const token = await createKey(engine, { ...options, link: "new", expires: Date.now() + LINK_LASTS });
  return new URL(`/#sign-in=${token}`, url).href;
}

export function spendLink(engine: Engine, id: string, principal: Principal, until: number): Promise<void> {
  return engine.journal.transact(tenantOf(principal), async (tx) => {
    const row = await tx.read<KeyRow>(KEYS + id);
    if (row?.link !== "new" || !isLive(row)) throw unauthenticated("That link has been used, or has expired.");
    tx.write(KEYS + id, { ...row, link: "used", expires: until } satisfies KeyRow);
    tx.event(NO_CONTEXT, "sign-in", principal.id, { key: id });
  });
}

export async function revokeKey(engine: Engine, id: string): Promise<void> {
  const row = await findKey(engine, id);
  if (!row) throw new MayflowError("misuse", 'There is no such key. "mayflow keys list" gives their ids.');
  await engine.journal.transact(tenantOf(principalOf(engine, row.principal)), async (tx) => {
    tx.write(KEYS + id, undefined);
    tx.event(NO_CONTEXT, "revoke-key", operator(), { key: id });
  });
}
