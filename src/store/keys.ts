/** The keys of a store, all derived from one secret: for keyed digests, for sealing payloads, and for signing. */
import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createPrivateKey,
  createPublicKey,
  createSecretKey,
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

/** What PKCS #8 puts before a raw Ed25519 seed (RFC 8410). */
const ED25519_PREFIX = Buffer.from("302e020100300506032b657004220420", "hex");
const encode = (value: object): string => Buffer.from(JSON.stringify(value)).toString("base64url");
const decode = (part: string): unknown => JSON.parse(Buffer.from(part, "base64url").toString());

/** JSON that also keeps dates and bytes. Every object is wrapped, so that data cannot pose as either. */
function pack(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(pack);
  if (value instanceof Date) return { date: value.getTime() };
  if (value instanceof Uint8Array) return { bytes: Buffer.from(value).toString("base64") };
  return { map: Object.entries(value).flatMap(([key, each]) => (each === undefined ? [] : [[key, pack(each)]])) };
}

function unpack(packed: unknown): unknown {
  if (typeof packed !== "object" || packed === null) return packed;
  if (Array.isArray(packed)) return packed.map(unpack);
  const { date, bytes, map } = packed as { date: number; bytes?: string; map?: [string, unknown][] };
  if (map) return Object.fromEntries(map.map(([key, each]) => [key, unpack(each)]));
  return bytes === undefined ? new Date(date) : Buffer.from(bytes, "base64");
}

export function deriveKeys(secret: string): Keys {
  const derive = (use: string): Buffer => createHmac("sha256", secret).update(`mayflow ${use}`).digest();
  const digestKey = createSecretKey(derive("digest"));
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
    digest: (text) => createHmac("sha256", digestKey).update(text).digest("hex").slice(0, 32),
    seal(value, use) {
      const nonce = randomBytes(12);
      const cipher = createCipheriv("aes-256-gcm", sealKey, nonce);
      if (use) cipher.setAAD(Buffer.from(use));
      const body = [cipher.update(JSON.stringify([pack(value)])), cipher.final()];
      return Buffer.concat([nonce, cipher.getAuthTag(), ...body]).toString("base64url");
    },
    unseal<T>(sealed: string, use?: string): T {
      try {
        const bytes = Buffer.from(sealed, "base64url");
        const decipher = createDecipheriv("aes-256-gcm", sealKey, bytes.subarray(0, 12), { authTagLength: 16 });
        if (use) decipher.setAAD(Buffer.from(use));
        decipher.setAuthTag(bytes.subarray(12, 28));
        return unpack(
          JSON.parse(Buffer.concat([decipher.update(bytes.subarray(28)), decipher.final()]).toString())[0],
        ) as T;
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
