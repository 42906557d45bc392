/**
 * The keys that sign envelopes. There are always two: the one in use and its successor. Peers list both, so a rotation
 * needs no downtime.
 */

import { randomBytes } from "node:crypto";
import { type Flow, kernelOf } from "../../api/flow.ts";
import { type Kernel, operator } from "../../kernel/port.ts";
import { deriveKeys, type Keys } from "../../store/keys.ts";

/** Ed25519 public keys, as a peer's policy lists them under `keys`. */
export type PublicKeys = [current: string, next: string];

const fresh = (): string => randomBytes(32).toString("base64url");
const published = (secrets: string[]): PublicKeys =>
  secrets.map((each) => deriveKeys(each).publicKey().x) as PublicKeys;

/** The row is read each time, so that a rotation by another process takes effect at once. */
function secretsOf(kernel: Kernel, rotatedBy?: string): Promise<string[]> {
  return kernel.table<string>("envelope-keys").change(async (rows) => {
    const sealed = await rows.read("");
    const stored = sealed === undefined ? undefined : kernel.unseal<string[]>(sealed);
    if (stored && rotatedBy === undefined) return stored;
    const secrets = [stored?.[1] ?? fresh(), fresh()];
    rows.write("", kernel.seal(secrets));
    rows.record("envelope-keys", rotatedBy ?? operator(), { keys: published(secrets) });
    return secrets;
  });
}

export const signerOf = async (kernel: Kernel): Promise<Keys> => deriveKeys((await secretsOf(kernel))[0] as string);

/** The public keys to give each peer. They are made on first use. */
export const envelopeKeys = async (flow: Flow): Promise<PublicKeys> => published(await secretsOf(kernelOf(flow)));

/** Starts signing with the next key, and forgets the old one. Give peers the new pair before rotating again. */
export const rotateEnvelopeKeys = async (flow: Flow): Promise<PublicKeys> =>
  published(await secretsOf(kernelOf(flow), operator()));
