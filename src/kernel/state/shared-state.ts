/**
 * What a conversation shares with its forks and plans: places, counts, marks and budgets. Whichever of them has
 * seen a secret could change one of these or leave it, and another read the secret off the difference, bit by bit.
 *
 * So each change notes the label under which it was made, for its whole kind of state: every file, not this file. A
 * later call that depends on that kind takes the label, whichever file it names, and so does every context above it.
 * Until some call does depend on it, nobody is raised.
 */

import { BOTTOM, type Cause, covers, join, joinAll, type Label, secrecyOf } from "../../core/label.ts";
import type { Stored } from "../../store/label-store.ts";
import type { LabelId } from "../../store/records.ts";
import { type Attempt, type Context, findContext, idOfScope, raise } from "./contexts.ts";

interface SharedRow {
  /** For each kind of state, the label under which calls have changed it. */
  readonly changedUnder?: Readonly<Record<string, LabelId>>;
  /** All that some call has depended on. It binds the plans and forks that are still running. */
  readonly told?: LabelId;
  /** The conversation holds words that its principal typed, and to which the policy gives no label. */
  readonly holdsTyped?: true;
}

export const SHARED = "shared/";

const keyOf = ({ scopes }: Context): string => SHARED + scopes[0];
const rowOf = async ({ tx, context }: Attempt): Promise<SharedRow> => (await tx.read<SharedRow>(keyOf(context))) ?? {};

async function load({ engine, tx }: Attempt, id: LabelId = BOTTOM.trust): Promise<Stored> {
  return { id, label: await engine.labels.load(id, tx) };
}

const saveJoined = ({ engine, tx, context }: Attempt, old: Stored, more: Label): LabelId =>
  engine.labels.saveAsDifference(tx, join(more, old.label), [old, context.stored]);

/** `decidedUnder` is the label of all that decided that these kinds of state change, and how. */
export async function noteChange(attempt: Attempt, kinds: readonly string[], decidedUnder: Label): Promise<void> {
  if (kinds.length === 0 || decidedUnder.restrictions.length === 0) return;
  const secrets = secrecyOf(decidedUnder);
  const row = await rowOf(attempt);
  const changedUnder = { ...row.changedUnder };
  for (const kind of new Set(kinds)) {
    const old = await load(attempt, changedUnder[kind]);
    if (covers(old.label, secrets)) continue;
    changedUnder[kind] = saveJoined(attempt, old, secrets);
    attempt.tx.write(keyOf(attempt.context), { ...row, changedUnder } satisfies SharedRow);
    attempt.tx.durable = true;
  }
}

/** Raises the contexts above this one, and binds the plans and forks that are still running. */
export async function tellAll(attempt: Attempt, learnt: Label, cause: Cause): Promise<void> {
  const { engine, tx, context } = attempt;
  const row = await rowOf(attempt);
  const told = await load(attempt, row.told);
  if (!covers(told.label, learnt)) tx.write(keyOf(context), { ...row, told: saveJoined(attempt, told, learnt) });
  for (const scope of context.row.ancestors ?? []) {
    const ancestor = await findContext(engine, tx, idOfScope(scope));
    if (ancestor?.scope === scope) raise(engine, tx, ancestor, learnt, cause);
  }
}

/**
 * The label that a call takes by depending on these kinds of state, when it was chosen under `known`. The contexts above
 * its own are raised here. The caller must join the label into the call, and into its own context.
 */
export async function dependOn(attempt: Attempt, kinds: readonly string[], known: Label, cause: Cause): Promise<Label> {
  const row = await rowOf(attempt);
  const told = await load(attempt, row.told);
  const changes = await Promise.all(kinds.map((kind) => load(attempt, row.changedUnder?.[kind])));
  const untold = changes.map((each) => each.label).filter((each) => !covers(known, each));
  if (untold.length === 0) return told.label;
  // That this call is made at all may hang on what it knows, and the contexts above it are about to find that out.
  const learnt = joinAll([secrecyOf(known), ...untold]);
  await tellAll(attempt, learnt, cause);
  return join(learnt, told.label);
}

/**
 * For a label that this context takes only because something failed or was refused. Had that gone well, it could have
 * said so. A failure leaks little only if it ends the whole run, or each new fork would be one more free guess.
 */
export async function shareFailure(attempt: Attempt, learnt: Label, cause: Cause): Promise<void> {
  const { row, stored } = attempt.context;
  if (!row.ancestors || covers(stored.label, secrecyOf(learnt))) return;
  await tellAll(attempt, secrecyOf(join(stored.label, learnt)), cause);
}

export const holdsTyped = async (attempt: Attempt): Promise<boolean> => (await rowOf(attempt)).holdsTyped === true;

export const TYPED_WORDS = "typed words";

export async function noteTyped(attempt: Attempt, decidedUnder = attempt.context.stored.label): Promise<void> {
  const row = await rowOf(attempt);
  const { [TYPED_WORDS]: noted, ...changedUnder } = row.changedUnder ?? {};
  // Once it is set with no secret in view, it no longer tells of a fork that set it earlier.
  if (row.holdsTyped && !(noted && decidedUnder.restrictions.length === 0)) return;
  attempt.tx.write(keyOf(attempt.context), { ...row, changedUnder, holdsTyped: true } satisfies SharedRow);
  attempt.tx.durable = true;
  await noteChange(attempt, [TYPED_WORDS], decidedUnder);
}

/** For a conversation that goes on in a new context. */
export async function takeOverShared(attempt: Attempt, former: Context): Promise<void> {
  const { changedUnder = {}, holdsTyped } = await rowOf({ ...attempt, context: former });
  if (holdsTyped) await noteTyped(attempt);
  for (const [kind, id] of Object.entries(changedUnder))
    await noteChange(attempt, [kind], (await load(attempt, id)).label);
}
