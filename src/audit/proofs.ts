/** What anyone can verify with a store's public key alone: a receipt, and a bundle. Nothing here needs a store. */
import { createPublicKey, hash, type JsonWebKey } from "node:crypto";
import { decide } from "../core/decide.ts";
import { MayflowError } from "../core/errors.ts";
import { CHECKS } from "../core/question.ts";
import { BadData, canonicalJson, copy } from "../data/data.ts";
import { isRecord, own } from "../policy/evaluate.ts";
import type { LoadedPolicy } from "../policy/types.ts";
import { verifySigned } from "../store/keys.ts";
import { type DecisionRecord, LabelStore, type LogRecord, RECEIPT, type Receipt } from "./archive.ts";
import type { Filter } from "./filter.ts";
import { questionOf } from "./log.ts";
import type { Explanation } from "./story.ts";
import type { Summary } from "./summary.ts";

export const BUNDLE = "mayflow-bundle";

/** The answer to a search. */
export interface Report {
  readonly filter: Filter;
  readonly decisions: readonly Summary[];
  readonly story: readonly string[];
}

/** One decision, or the answer to a search, with all that stands behind it. It holds names, labels and policies, and no content. */
export interface Bundle {
  readonly explanation: Explanation | Report;
  readonly records: readonly LogRecord[];
  /** The rows of the labels that the records name. */
  readonly labels: Readonly<Record<string, string>>;
  readonly policies: Readonly<Record<string, Pick<LoadedPolicy, "text" | "packs">>>;
  /** A compact JWS over the digest of all the rest. */
  readonly signature: string;
}

export const bundleDigest = (contents: Omit<Bundle, "signature">): string =>
  hash("sha256", canonicalJson(contents), "base64url");

/** Nothing for what nests too deep to be a bundle. */
function digestIfAny(contents: Omit<Bundle, "signature">): string | undefined {
  try {
    return bundleDigest(copy(contents) as typeof contents);
  } catch (error) {
    if (error instanceof BadData) return undefined;
    throw error;
  }
}

function signed<T>(type: string, token: unknown, key: JsonWebKey): T | undefined {
  let kind: string | undefined;
  try {
    kind = createPublicKey({ key, format: "jwk" }).asymmetricKeyType;
  } catch {
    // reported below
  }
  if (kind !== "ed25519")
    throw new MayflowError("bad_key", 'That is not a store\'s public key. "mayflow audit key" prints one.');
  return typeof token === "string" ? verifySigned<T>(type, token.trim(), key) : undefined;
}

/**
 * What a receipt states, if the store with this public key signed it. Otherwise it throws `bad_proof`. A receipt is
 * proof of a past act, so an expired one verifies too: compare `expires` yourself.
 */
export function verifyReceipt(token: string, publicKey: JsonWebKey): Receipt {
  const receipt = signed<Receipt>(RECEIPT, token, publicKey);
  if (!receipt) throw new MayflowError("bad_proof", "That is no receipt that this key signed, or it has been altered.");
  return receipt;
}

/** Decides a record again from its own facts, and says what is wrong with it, if anything is. */
export async function faultIn(
  labels: LabelStore,
  record: DecisionRecord,
  key: JsonWebKey,
): Promise<string | undefined> {
  const { verdict, checks, used } = decide(await questionOf(labels, record));
  if (verdict !== record.verdict) return `is recorded as ${record.verdict}, and its facts give ${verdict}`;
  if (CHECKS.some((check) => checks[check] !== (record.checks?.[check] ?? "pass")))
    return "failed other checks than its facts do";
  if (used.length !== (record.used?.length ?? 0)) return "used other grants than its facts need";
  if (record.receipt && verifySigned<Receipt>(RECEIPT, record.receipt, key)?.id !== record.id)
    return "has a receipt that was not signed for it";
  return undefined;
}

/**
 * The explanation in a bundle, if the store with this public key signed it and each of its decisions follows from its
 * recorded facts. Otherwise it throws `bad_proof`.
 */
export async function verifyBundle<T extends Explanation | Report = Explanation>(
  bundle: unknown,
  publicKey: JsonWebKey,
): Promise<T> {
  const { signature, ...contents } = (isRecord(bundle) ? bundle : {}) as unknown as Bundle;
  const claims = signed<{ digest: string }>(BUNDLE, signature, publicKey);
  if (!claims?.digest || claims.digest !== digestIfAny(contents))
    throw new MayflowError("bad_proof", "That is no bundle that this key signed, or it has been altered.");
  const labels = new LabelStore({ get: async (keys) => keys.map((key) => own(contents.labels, key) as string) });
  for (const record of contents.records) {
    const fault = record.kind === "decision" && (await faultIn(labels, record, publicKey));
    if (fault) throw new MayflowError("bad_proof", `The bundle's decision ${record.id} ${fault}.`);
  }
  return contents.explanation as T;
}
