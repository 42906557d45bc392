/**
 * The keys that sign envelopes. There are always two: the one in use and its successor. Peers list both, so a rotation
 * needs no downtime.
 */
import { randomBytes } from "node:crypto";
import { engineOf, type Flow } from "../../api/flow.ts";
import type { Engine } from "../../kernel/state/engine.ts";
import { NO_TENANT } from "../../kernel/state/journal.ts";
import { operator } from "../../kernel/state/policies.ts";
import { NO_CONTEXT } from "../../kernel/state/records.ts";
import { deriveKeys, type Keys } from "../../store/keys.ts";

/** Ed25519 public keys, as a peer's policy lists them under `keys`. */
export type PublicKeys = [current: string, next: string];

const ROW = "envelope-keys";
const fresh = (): string => randomBytes(32).toString("base64url");
const published = (secrets: string[]): PublicKeys =>
  secrets.map((each) => deriveKeys(each).publicKey().x) as PublicKeys;

/** The row is read each time, so that a rotation by another process takes effect at once. */
function secretsOf({ journal, keys }: Engine, rotatedBy?: string): Promise<string[]> {
  return journal.transact(NO_TENANT, async (tx) => {
    const sealed = await tx.read<string>(ROW);
    const stored = sealed === undefined ? undefined : keys.unseal<string[]>(sealed);
    if (stored && rotatedBy === undefined) return stored;
    const secrets = [stored?.[1] ?? fresh(), fresh()];
    tx.write(ROW, keys.seal(secrets));
    tx.event(NO_CONTEXT, "envelope-keys", rotatedBy ?? operator(), { keys: published(secrets) });
    return secrets;
  });
}

const signers = new WeakMap<Engine, { secret: string; keys: Keys }>();

export async function signerOf(engine: Engine): Promise<Keys> {
  const [secret] = (await secretsOf(engine)) as [string];
  const known = signers.get(engine);
  if (known?.secret === secret) return known.keys;
  const keys = deriveKeys(secret);
  signers.set(engine, { secret, keys });
  return keys;
}

/** The public keys to give each peer. They are made on first use. */
export const envelopeKeys = async (flow: Flow): Promise<PublicKeys> => published(await secretsOf(engineOf(flow)));

/** Starts signing with the next key, and forgets the old one. Give peers the new pair before rotating again. */
export const rotateEnvelopeKeys = async (flow: Flow): Promise<PublicKeys> =>
  published(await secretsOf(engineOf(flow), operator()));
