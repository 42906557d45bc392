/**
 * What a conversation shares with its forks and plans: places, counts, marks and budgets. A fork or a branch that has
 * seen a secret could change one of them or leave it, and its caller read the secret off the difference, bit by bit.
 *
 * So each change notes the label under which it was made, for its whole kind of state: every file, not this file. A
 * later call that depends on that kind takes the label, whichever file it names, and so does every context above it.
 * Until some call does depend on it, nobody is raised.
 */
import { BOTTOM, covers, join, joinAll, type Label, label } from "../../core/label.ts";
import { type Context, findContext, type Ledger, raise } from "./contexts.ts";
import type { Cause, Stored } from "./label-store.ts";
import type { LabelId } from "./records.ts";

interface SharedRow {
  /** For each kind of state, the label under which forks and plans have changed it. */
  readonly changedUnder?: Readonly<Record<string, LabelId>>;
  /** All that some call has depended on. It binds the plans and forks that are still running. */
  readonly told?: LabelId;
  /** The conversation holds words that its principal typed, and to which the policy gives no label. */
  readonly holdsTyped?: true;
}

export const SHARED = "shared/";

const keyOf = ({ scopes }: Context): string => SHARED + scopes[0];
const rowOf = async ({ tx, context }: Ledger): Promise<SharedRow> => (await tx.read<SharedRow>(keyOf(context))) ?? {};

async function load({ session }: Ledger, id: LabelId = BOTTOM.trust): Promise<Stored> {
  return { id, label: await session.engine.labels.load(id) };
}

const saveJoined = ({ session, tx, context }: Ledger, old: Stored, more: Label): LabelId =>
  session.engine.labels.saveNear(tx, join(more, old.label), [old, context.stored]);

/** `under` is the label of all that decided that these kinds of state change, and how. */
export async function noteChange(ledger: Ledger, kinds: readonly string[], under: Label): Promise<void> {
  if (kinds.length === 0 || under.restrictions.length === 0) return;
  const secrets = label("task", under.restrictions);
  const row = await rowOf(ledger);
  const changedUnder = { ...row.changedUnder };
  for (const kind of new Set(kinds)) {
    const old = await load(ledger, changedUnder[kind]);
    if (covers(old.label, secrets)) continue;
    changedUnder[kind] = saveJoined(ledger, old, secrets);
    ledger.tx.write(keyOf(ledger.context), { ...row, changedUnder } satisfies SharedRow);
    ledger.tx.durable = true;
  }
}

/**
 * The label that a call takes by depending on these kinds of state, when it was chosen under `known`. The contexts above
 * its own are raised here. The caller must join the label into the call, and into its own context.
 */
export async function dependOn(ledger: Ledger, kinds: readonly string[], known: Label, cause: Cause): Promise<Label> {
  const { session, tx, context } = ledger;
  const row = await rowOf(ledger);
  const told = await load(ledger, row.told);
  const changes = await Promise.all(kinds.map((kind) => load(ledger, row.changedUnder?.[kind])));
  const untold = changes.map((each) => each.label).filter((each) => !covers(known, each));
  if (untold.length === 0) return told.label;
  // That this call is made at all may hang on what it knows, and the contexts above it are about to find that out.
  const learnt = joinAll([label("task", known.restrictions), ...untold]);
  if (!covers(told.label, learnt)) tx.write(keyOf(context), { ...row, told: saveJoined(ledger, told, learnt) });
  for (const scope of context.row.ancestors ?? []) {
    const ancestor = await findContext(session.engine, tx, scope.split(".")[0] as string);
    if (ancestor?.scope === scope) raise(session.engine, tx, ancestor, learnt, cause);
  }
  return join(learnt, told.label);
}

export const holdsTyped = async (ledger: Ledger): Promise<boolean> => (await rowOf(ledger)).holdsTyped === true;

export async function noteTyped(ledger: Ledger): Promise<void> {
  const row = await rowOf(ledger);
  if (row.holdsTyped) return;
  ledger.tx.write(keyOf(ledger.context), { ...row, holdsTyped: true } satisfies SharedRow);
  ledger.tx.durable = true;
}

/** For a conversation that goes on in a new context. */
export async function takeOverShared(ledger: Ledger, former: Context): Promise<void> {
  const { changedUnder = {}, holdsTyped } = await rowOf({ ...ledger, context: former });
  if (holdsTyped) await noteTyped(ledger);
  for (const [kind, id] of Object.entries(changedUnder))
    await noteChange(ledger, [kind], (await load(ledger, id)).label);
}
