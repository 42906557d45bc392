/** The keys of a store, all derived from one secret: for keyed digests, for sealing payloads, and for signing. */
import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createPrivateKey,
  createPublicKey,
  type JsonWebKey,
  type KeyObject,
  randomBytes,
  sign,
  verify,
} from "node:crypto";
import { MayflowError } from "../core/errors.ts";

export interface Keys {
  /** 128 bits, in hex. Without the key, a short secret cannot be guessed from its digest. */
  digest(text: string): string;
  /** What is sealed for one `use` opens for no other, so that stored data cannot pose as a token. */
  seal(value: unknown, use?: string): string;
  unseal<T>(sealed: string, use?: string): T;
  /** A compact JWS, signed with Ed25519. `type` keeps one kind of statement from passing as another. */
  sign(type: string, claims: object): string;
  publicKey(): JsonWebKey;
}

export interface StoreKeys extends Keys {
  /** Like `digest`, under a key of its own: the log holds digests of text that an attacker may have chosen. */
  authenticate(text: string): string;
}

/** What PKCS #8 puts before a raw Ed25519 seed (RFC 8410). */
const ED25519_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const encode = (value: object): string => Buffer.from(JSON.stringify(value)).toString("base64url");
const decode = (part: string): unknown => JSON.parse(Buffer.from(part, "base64url").toString());

let unused = Buffer.alloc(0);

/** Twelve random bytes. A call for them costs far more than the bytes do. */
export function newNonce(): Buffer {
  if (unused.length === 0) unused = randomBytes(12 * 64);
  const nonce = unused.subarray(0, 12);
  unused = unused.subarray(12);
  return nonce;
}

type Path = (string | number)[];

/**
 * JSON has no dates or bytes, so they are listed beside it, each with its path. Data therefore cannot pose as either.
 * A path leaves out the steps that it has `shared` with the one before, or a long key would be written for each.
 */
type Packed = [root: [unknown], special: [path: Path, value: number | string | null, shared?: number][]];

function pack(value: unknown): string {
  const special: Packed[1] = [];
  const path: Path = [];
  let shared = 0;
  function strip(part: unknown, key: string | number): unknown {
    if (typeof part !== "object" || part === null) return part;
    if (part instanceof Date || part instanceof Uint8Array) {
      const written = part instanceof Date ? part.getTime() : Buffer.from(part).toString("base64");
      special.push([[...path.slice(shared), key], written, shared]);
      shared = path.length;
      return null;
    }
    path.push(key);
    let result = part as Record<string, unknown>;
    for (const name of Object.keys(part)) {
      const stripped = strip(result[name], name);
      if (Object.is(stripped, result[name])) continue;
      if (result === part) result = (Array.isArray(part) ? [...part] : { ...part }) as typeof result;
      result[name] = stripped;
    }
    path.pop();
    shared = Math.min(shared, path.length);
    return result;
  }
  return JSON.stringify([[strip(value, 0)], special] satisfies Packed);
}

function unpack(text: string): unknown {
  const [root, special]: Packed = JSON.parse(text);
  const parents: object[] = [root];
  for (const [path, value, shared = 0] of special) {
    parents.length = shared + 1;
    for (const key of path.slice(0, -1)) parents.push(Reflect.get(parents.at(-1) as object, key));
    const restored = typeof value === "string" ? Buffer.from(value, "base64") : new Date(value ?? Number.NaN);
    Reflect.set(parents.at(-1) as object, path.at(-1) as string, restored);
  }
  return root[0];
}

export function deriveKeys(secret: string): StoreKeys {
  const derive = (use: string): Buffer => createHmac("sha256", secret).update(`mayflow ${use}`).digest();
  const hmac = (key: Buffer) => (text: string) => createHmac("sha256", key).update(text).digest("hex").slice(0, 32);
  const sealKey = derive("seal");
  let signing: KeyObject | undefined;
  const signingKey = (): KeyObject => {
    signing ??= createPrivateKey({
      key: Buffer.concat([ED25519_PREFIX, derive("sign")]),
      format: "der",
      type: "pkcs8",
    });
    return signing;
  };
  return {
    digest: hmac(derive("digest")),
    authenticate: hmac(derive("rows")),
    seal(value, use) {
      const nonce = newNonce();
      const cipher = createCipheriv("aes-256-gcm", sealKey, nonce);
      if (use) cipher.setAAD(Buffer.from(use));
      const body = [cipher.update(pack(value)), cipher.final()];
      return Buffer.concat([nonce, cipher.getAuthTag(), ...body]).toString("base64url");
    },
    unseal<T>(sealed: string, use?: string): T {
      try {
        const bytes = Buffer.from(sealed, "base64url");
        const decipher = createDecipheriv("aes-256-gcm", sealKey, bytes.subarray(0, 12), { authTagLength: 16 });
        if (use) decipher.setAAD(Buffer.from(use));
        decipher.setAuthTag(bytes.subarray(12, 28));
        return unpack(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString()) as T;
      } catch (cause) {
        throw new MayflowError("store_corrupt", "A sealed value is damaged, or was sealed with another key.", {
          cause,
        });
      }
    },
    sign(type, claims) {
      const body = `${encode({ alg: "EdDSA", typ: type })}.${encode(claims)}`;
      return `${body}.${sign(null, Buffer.from(body), signingKey()).toString("base64url")}`;
    },
    publicKey: () => createPublicKey(signingKey()).export({ format: "jwk" }),
  };
}

/** The claims of a statement of this type that this key signed, or nothing. */
export function verifySigned<T>(type: string, token: string, publicKey: JsonWebKey): T | undefined {
  const [header = "", claims = "", signature = "", ...rest] = token.split(".");
  const key = createPublicKey({ key: publicKey, format: "jwk" });
  if (rest.length > 0 || !verify(null, Buffer.from(`${header}.${claims}`), key, Buffer.from(signature, "base64url")))
    return undefined;
  return (decode(header) as { typ: string }).typ === type ? (decode(claims) as T) : undefined;
}
