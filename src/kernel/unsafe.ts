/**
 * The powers that could lower a label or skip a check. `scripts/lint-imports.js` lists the few files that may import
 * each one, and those files are trusted for it. No export of the package leads here.
 */
import type { Label } from "../core/label.ts";
import type { LabelId } from "../store/records.ts";
import { People } from "./grants/people.ts";
import { engines, sessions } from "./insides.ts";
import { type ArgumentLabels, CAPABILITY, type Origin, type Provenance, TurnToken } from "./modes.ts";
import type { Kernel, Port } from "./port.ts";
import { withContext } from "./state/contexts.ts";
import type { Engine, Session } from "./state/engine.ts";
import { loadValues, type Value } from "./state/handles.ts";

/** Chooses a call's labels. The caller must have tracked all that decided the call and each of its arguments. */
export const UNSAFE_tracked = (control: Label, args: ArgumentLabels): Origin => ({
  kind: "tracked",
  by: CAPABILITY,
  control,
  args,
});

/** Gives hidden values without raising the context. The caller must track their labels from here on. */
export const UNSAFE_readValues = (port: Port, handles: readonly string[]): Promise<Value[]> =>
  withContext(sessions.get(port) as Session, async (attempt) => [...(await loadValues(attempt, handles)).values()]);

/** Makes a turn again from its stored `id`. The caller must have kept that id with the very call that the turn wrote. */
export async function UNSAFE_storedTurn(port: Port, id: LabelId): Promise<TurnToken> {
  return new TurnToken((await port.turn()).scope, id, await port.kernel.storedLabel(id));
}

/** Chooses a result's label. The caller must have verified the envelope that states it. */
export const UNSAFE_attested = (label: Label): Provenance => ({ kind: "attested", by: CAPABILITY, label });

/** Admits a call whatever its verdict. The caller must know that it has run already. */
export const UNSAFE_ALREADY_RAN: Origin = { kind: "already-ran", by: CAPABILITY };

/** Admits a call whatever its verdict. The caller must run nothing. With `approve`, each `ask` leaves a yes for later calls. */
export const UNSAFE_recorded = (approve: boolean): Origin => ({
  kind: "recorded",
  by: CAPABILITY,
  answered: approve ? new Set() : undefined,
});

/** Approves, resets and revokes in a person's name. The caller must have authenticated them, and no model may reach it. */
export const UNSAFE_actForPeople = (kernel: Kernel): People => new People(engines.get(kernel) as Engine);

/** The store and the keys themselves, for `src/audit`, which reads the log and may tighten or prune. */
export const UNSAFE_openArchive = (kernel: Kernel): Engine => engines.get(kernel) as Engine;
