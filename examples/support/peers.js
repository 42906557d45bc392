// In production each policy lists its peer's keys, from `mayflow keys envelope`. Here the stores are new at each run,
// so the two processes swap keys as they start.
import { readFileSync } from "node:fs";
import { open } from "mayflow";
import { envelopeKeys } from "mayflow/boundaries";

/** `swap` sends this service's keys, and gives the peer's. */
export async function openWithPeer({ name, state, role, peer }, swap) {
  const yaml = readFileSync(new URL(`${name}.yaml`, import.meta.url), "utf8");
  const alone = await open({ yaml }, { state });
  const keys = await swap(await envelopeKeys(alone));
  await alone.close();
  const envelopes = { name, [role]: { [peer]: { keys, cleared: ["tenant:*"] } } };
  return open({ yaml: `${yaml}envelopes: ${JSON.stringify(envelopes)}\n` }, { state });
}
