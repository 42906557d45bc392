/** A context's row. Its label only ever rises, until a person resets it. */
import { MayflowError } from "../../core/errors.ts";
import { BOTTOM, type Cause, join, type Label, type Trust } from "../../core/label.ts";
import type { Stored } from "../../store/label-store.ts";
import type { LabelId } from "../../store/records.ts";
import { parseRow, type Transaction } from "../../store/transaction.ts";
import type { Principal } from "../types.ts";
import { type Engine, inOrder, type OnBehalfOf, type Session } from "./engine.ts";

export interface ContextRow {
  readonly principal: Principal;
  readonly conversation: string;
  readonly created: number;
  /** How many times it has been reset. Handles, vouchers and requests of an earlier epoch are void. */
  readonly epoch: number;
  readonly label: LabelId;
  /** The label's trust and its number of restrictions, to show without loading it. No decision rests on them. */
  readonly trust: Trust;
  readonly restrictions: number;
  /** How many times the label has risen since the context began. */
  readonly raises: number;
  /** For a fork: it has taken a label that may itself hang on a secret. */
  readonly labelDependsOnSecret?: true;
  /** What last lowered its trust. */
  readonly lowered?: Cause;
  /** For a fork, the scopes of its ancestors, the first one first. */
  readonly ancestors?: readonly string[];
}

export interface Context {
  readonly id: string;
  readonly row: ContextRow;
  readonly stored: Stored;
  /** Its id and epoch: what its handles and vouchers belong to. */
  readonly scope: string;
  /** Its ancestors' scopes and its own. A fork may use what they hold. */
  readonly scopes: readonly string[];
}

export const CONTEXTS = "context/";

const idOf = ({ keys }: Engine, id: string, tenant: string | undefined, conversation: string): string =>
  keys.digest(JSON.stringify(["context", id, tenant, conversation])).slice(0, 20);

/** The id of a new conversation. A tenant that the policy infers is left out, so that a move to another keeps the label. */
export function contextId(engine: Engine, { id, tenant }: Principal, conversation: string): string {
  return idOf(engine, id, tenant === engine.rules.tenantOf(id) ? undefined : tenant, conversation);
}

/**
 * A conversation keeps the id that it began with, also once the policy infers its stated tenant, or no longer does.
 * `principal` has a tenant only if the host states one.
 */
export async function findContextId(engine: Engine, principal: Principal, conversation: string): Promise<string> {
  const { id, tenant = engine.rules.tenantOf(id) } = principal;
  const plain = idOf(engine, id, undefined, conversation);
  if (tenant === undefined) return plain;
  const stated = idOf(engine, id, tenant, conversation);
  const [ofStated, ofPlain] = await engine.store.get([CONTEXTS + stated, CONTEXTS + plain]);
  if (ofPlain !== undefined && principal.tenant === undefined) return plain;
  if (ofStated !== undefined) return stated;
  const began = parseRow<ContextRow>(CONTEXTS + plain, ofPlain)?.principal;
  return began?.tenant === tenant ? plain : contextId(engine, principal, conversation);
}

function assemble(id: string, row: ContextRow, label: Label): Context {
  const scope = `${id}.${row.epoch}`;
  return { id, row, stored: { id: row.label, label }, scope, scopes: [...(row.ancestors ?? []), scope] };
}

export async function findContext({ labels }: Engine, tx: Transaction, id: string): Promise<Context | undefined> {
  const row = await tx.read<ContextRow>(CONTEXTS + id);
  if (row === undefined) return undefined;
  if (typeof row?.label !== "string" || !Number.isInteger(row.epoch)) {
    throw new MayflowError("store_corrupt", `The stored context ${id} is damaged. Restore the store from a backup.`);
  }
  return assemble(id, row, labels.peek(row.label) ?? (await labels.load(row.label, tx)));
}

/** The row that each session last read. Most calls find it unchanged. */
const lastRead = new WeakMap<object, { readonly text: string | undefined; readonly context: Context }>();

export async function loadContext(session: Pick<Session, "engine" | "context">, tx: Transaction): Promise<Context> {
  const text = await tx.text(CONTEXTS + session.context);
  const last = lastRead.get(session);
  if (last && last.text === text) return last.context;
  const context = await findContext(session.engine, tx, session.context);
  if (!context)
    throw new MayflowError("unknown_conversation", "The store has no such conversation, so its label is unknown.");
  lastRead.set(session, { text, context });
  return context;
}

/** One attempt at a piece of work in a context: its transaction, and the context as that has read it. */
export interface Attempt extends OnBehalfOf {
  readonly session: Session;
  readonly tx: Transaction;
  readonly context: Context;
}

export function attemptOf(session: Session, tx: Transaction, context: Context): Attempt {
  const { engine, principal, purpose } = session;
  return { session, engine, rules: engine.rules, principal, purpose, tx, context };
}

/** Runs `work` in a transaction on a session's context, and again if a row that it read has moved. */
export const withContext = <T>(session: Session, work: (attempt: Attempt) => Promise<T>): Promise<T> =>
  session.engine.journal.transact(session.tenant, async (tx) =>
    work(attemptOf(session, tx, await loadContext(session, tx))),
  );

/** The same, once the calls already under way have joined the context. */
export const withContextInOrder = <T>(session: Session, work: (attempt: Attempt) => Promise<T>): Promise<T> =>
  inOrder(session, () => withContext(session, work));

export const currentContext = (session: Session): Promise<Context> =>
  withContextInOrder(session, async ({ context }) => context);

export const idOfScope = (scope: string): string => scope.slice(0, scope.indexOf("."));

function save(tx: Transaction, id: string, fields: Omit<ContextRow, "trust" | "restrictions">, label: Label): Context {
  const row = { ...fields, trust: label.trust, restrictions: label.restrictions.length };
  tx.write(CONTEXTS + id, row);
  return assemble(id, row, label);
}

/** A clean context need not wait for the disk: it has no label to lose. A fork's event makes its commit wait. */
export function createContext(
  { context, principal, conversation }: Session,
  tx: Transaction,
  parent?: Context,
): Context {
  const { id, label } = parent?.stored ?? { id: BOTTOM.trust, label: BOTTOM };
  if (parent) tx.event(context, "fork", principal.id, { parent: parent.id, epoch: parent.row.epoch, label: id });
  const row = { principal, conversation, created: Date.now(), epoch: 0, label: id, raises: 0 };
  return save(tx, context, { ...row, lowered: parent?.row.lowered, ancestors: parent?.scopes }, label);
}

/**
 * Joins a label into a context. The commit is durable, so the caller may hand the data over once it is done. `isFixed`
 * says that no secret had a say in which label this is.
 */
export function raise(
  { labels }: Engine,
  tx: Transaction,
  context: Context,
  by: Label,
  origin: Cause,
  isFixed = false,
): Context {
  const { row, stored } = context;
  const label = join(stored.label, by);
  if (label === stored.label) return context;
  tx.durable = true;
  const lowered = label.trust === stored.label.trust ? row.lowered : origin;
  const labelDependsOnSecret = row.ancestors && !isFixed ? true : row.labelDependsOnSecret;
  return save(
    tx,
    context.id,
    { ...row, label: labels.save(tx, label, stored, origin), raises: row.raises + 1, lowered, labelDependsOnSecret },
    label,
  );
}

export function resetContext(tx: Transaction, { id, row }: Context, by: string): Context {
  const { principal, conversation, created, epoch } = row;
  tx.event(id, "reset", by, { principal: principal.id, epoch: epoch + 1, label: row.label });
  return save(tx, id, { principal, conversation, created, epoch: epoch + 1, label: BOTTOM.trust, raises: 0 }, BOTTOM);
}
