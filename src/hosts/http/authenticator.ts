/** From a bearer token to an identity: an API key, a JWT, or a token that this service gave out. */

import { MayflowError } from "../../core/errors.ts";
import type { Kernel } from "../../kernel/port.ts";
import { findKey, hasSignedOut, isTokenOf, keyIdOf } from "./api-keys.ts";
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

export class Authenticator {
  readonly #kernel: Kernel;
  readonly #verifyJwt: ((token: string) => Promise<Claims>) | undefined;
  readonly #recent = new Map<string, Promise<Authenticated>>();
  #since = 0;

  constructor(kernel: Kernel, verifyJwt?: (token: string) => Promise<Claims>) {
    this.#kernel = kernel;
    this.#verifyJwt = verifyJwt;
  }

  async identify(authorization: string | undefined): Promise<Authenticated> {
    if (!authorization) throw unauthenticated('Send a credential, as "Authorization: Bearer ...".');
    if (performance.now() - this.#since >= REMEMBERED) {
      this.#recent.clear();
      this.#since = performance.now();
    }
    const found = this.#recent.get(authorization) ?? this.#check(authorization);
    this.#recent.set(authorization, found);
    // Only a success is remembered: a failure may be the store's, and over by the next request.
    const who = await found.catch((error) => {
      this.#recent.delete(authorization);
      throw error;
    });
    // A person who has signed out can do nothing more on any node, not even for a second.
    if (who.signIn && (await hasSignedOut(this.#kernel, who.signIn))) throw unknown();
    if (who.expires !== undefined && who.expires <= Date.now()) throw unknown();
    return who;
  }

  async #check(authorization: string): Promise<Authenticated> {
    const who = await this.#read(/^Bearer +(\S+)$/i.exec(authorization)?.[1] ?? "");
    try {
      return { ...who, principal: placed(this.#kernel, who.principal), stated: who.principal };
    } catch (error) {
      throw error instanceof MayflowError ? unauthenticated(error.message) : error;
    }
  }

  async #read(token: string): Promise<Omit<Authenticated, "stated">> {
    const id = keyIdOf(token);
    if (id) {
      const row = await findKey(this.#kernel, id);
      if (!row || !isTokenOf(token, row)) throw unknown();
      const { principal, roles, expires, binding, link } = row;
      return { principal, roles, expires, binding, credential: `key ${id}`, key: id, link: link !== undefined };
    }
    if (token.startsWith(TOKEN)) {
      const who = this.#unseal(token.slice(TOKEN.length));
      if (who.key && !(await findKey(this.#kernel, who.key))) throw unknown();
      // A person's token from an earlier version names no sign-in, and stands for its own.
      return who.binding?.context ? who : { signIn: this.#kernel.digest(JSON.stringify(who)), ...who };
    }
    if (this.#verifyJwt && token.includes(".")) return this.#verifyJwt(token);
    throw unknown();
  }

  #unseal(sealed: string): Claims {
    try {
      return this.#kernel.unseal(sealed, USE);
    } catch {
      throw unknown();
    }
  }
}
