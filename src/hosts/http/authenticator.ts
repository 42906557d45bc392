/** From a bearer token to an identity: an API key, a JWT, or a token that this service gave out. */

import { MayflowError } from "../../core/errors.ts";
import type { Kernel } from "../../kernel/port.ts";
import { findKey, isTokenOf, keyIdOf, wasEnded } from "./api-keys.ts";
import { type Claims, type Identity, placed, unauthenticated } from "./identity.ts";

export interface Authenticated extends Identity {
  /** It is a sign-in link, and good for nothing else. */
  readonly link?: boolean;
}

const TOKEN = "mft_";
const USE = "token";

/** How long a revoked key may still work. */
const REMEMBERED = 1000;

const unknown = (): MayflowError => unauthenticated("That credential is not known here, has expired, or was revoked.");

/** A token that any node accepts, with no row of its own. Its holder can neither read nor change it. */
export const tokenFor = (kernel: Kernel, { stated, ...who }: Identity & { readonly expires: number }): string =>
  TOKEN + kernel.seal({ ...who, principal: stated } satisfies Claims, USE);

export type VerifyJwt = (token: string) => Promise<Claims>;
export type Identify = (authorization: string | undefined) => Promise<Authenticated>;

function claimsInToken(kernel: Kernel, token: string): Claims {
  try {
    return kernel.unseal(token.slice(TOKEN.length), USE);
  } catch {
    throw unknown();
  }
}

async function read(kernel: Kernel, token: string, verifyJwt?: VerifyJwt): Promise<Omit<Authenticated, "stated">> {
  const id = keyIdOf(token);
  if (id) {
    const row = await findKey(kernel, id);
    if (!row || !isTokenOf(token, row)) throw unknown();
    const { principal, roles, expires, binding, link } = row;
    return { principal, roles, expires, binding, credential: `key ${id}`, key: id, link: link !== undefined };
  }
  if (token.startsWith(TOKEN)) {
    const who = claimsInToken(kernel, token);
    if (await wasEnded(kernel, { key: who.key })) throw unknown();
    // A person's token from an earlier version names no sign-in, and stands for its own.
    return who.binding?.context ? who : { signIn: kernel.digest(JSON.stringify(who)), ...who };
  }
  if (verifyJwt && token.includes(".")) return verifyJwt(token);
  throw unknown();
}

export function authenticator(kernel: Kernel, verifyJwt?: VerifyJwt): Identify {
  const recent = new Map<string, Promise<Authenticated>>();
  let since = 0;

  async function check(authorization: string): Promise<Authenticated> {
    const who = await read(kernel, /^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? "", verifyJwt);
    try {
      return { ...who, principal: placed(kernel, who.principal), stated: who.principal };
    } catch (error) {
      throw error instanceof MayflowError ? unauthenticated(error.message) : error;
    }
  }

  return async (authorization) => {
    if (!authorization) throw unauthenticated('Send a credential, as "Authorization: Bearer ...".');
    if (performance.now() - since >= REMEMBERED) {
      recent.clear();
      since = performance.now();
    }
    const found = recent.get(authorization) ?? check(authorization);
    recent.set(authorization, found);
    // Only a success is remembered: a failure may be the store's, and over by the next request.
    const who = await found.catch((error) => {
      recent.delete(authorization);
      throw error;
    });
    // A person who has signed out can do nothing more on any node, not even for a second.
    if (await wasEnded(kernel, { signIn: who.signIn })) throw unknown();
    if (who.expires !== undefined && who.expires <= Date.now()) throw unknown();
    return who;
  };
}
