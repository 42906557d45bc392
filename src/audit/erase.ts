/**
 * Removes all content that is stored under one owner's label. Labels and the log stay, so nothing becomes allowed and
 * everything still verifies.
 */
import { MayflowError } from "../core/errors.ts";
import { kindOf } from "../policy/names.ts";
import {
  allContexts,
  closeRequest,
  type Engine,
  type Frozen,
  type LabelId,
  NO_CONTEXT,
  NO_TENANT,
  type Pending,
  type Permission,
  REQUESTS,
  type RequestRow,
  rowsUnder,
  STANDING,
  VALUES,
  type ValueRow,
} from "./archive.ts";
import { changeRows, emptySealed, FORKS, removeRows, stopPlans } from "./change-rows.ts";
import { listDecisions } from "./queries.ts";
import { DAY } from "./time.ts";
import { anyOf, OPERATOR } from "./viewer.ts";

/** What a hook keeps until a call's result comes, which may be never. A ticket holds the call's arguments. */
type HookCall = { at: number } & Partial<Record<"request" | "ticket" | "writes", string>>;

/** Gives whether the request still held its call. */
const emptyRequest = ({ journal, keys }: Engine, key: string): Promise<boolean> =>
  journal.transact(NO_TENANT, async (tx) => {
    const row = await tx.read<RequestRow>(key);
    if (!row?.sealed) return false;
    // A rejection goes on stopping its call.
    if (row.state === "rejected") {
      const call = { ...keys.unseal<Frozen>(row.sealed).call, args: {} };
      tx.write(key, { ...row, sealed: keys.seal({ call, shown: {}, recipients: [], reasons: [], offers: [] }) });
    } else closeRequest(tx, row, "void");
    return true;
  });

/** Gives how many rows of content went. */
export async function erase(engine: Engine, name: string, by: string): Promise<number> {
  const owner = engine.rules.name(name);
  // "acme" would be taken for a login, and nothing of tenant:acme would be erased.
  if (kindOf(owner) === "user" && !kindOf(name))
    throw new MayflowError("misuse", `Say what "${name}" is, as in tenant:${name} or user:${name}.`);
  // What was stored before the policy gave somebody another name has the old one.
  const isOwner = (stored: string): boolean => engine.rules.person(stored) === owner;
  const holds = engine.labels.holding((each) => isOwner(each.owner));
  /** The contexts that have had the data. What they keep without a label of its own may hold it too. */
  const contexts = new Set<string>();
  const contextIn = (key: string): string => key.split(/[/.]/)[1] as string;
  const parents = new Map<string, string | undefined>();
  for await (const [id, { label, principal, ancestors }] of allContexts(engine)) {
    if (ancestors) parents.set(id, ancestors.at(-1)?.split(".")[0]);
    if (isOwner(principal.id) || isOwner(`tenant:${principal.tenant}`) || (await holds(label))) contexts.add(id);
  }
  // A plan, a hidden read and a context that has since been reset leave no trace in a context's label, but do in the log.
  const query = { filter: { owner }, limit: Number.POSITIVE_INFINITY, exhaustive: true };
  for (const { context } of (await listDecisions(engine, OPERATOR, query)).decisions) contexts.add(context);

  let count = await removeRows<ValueRow>(engine, VALUES, ({ label }) => holds(label));
  count += await removeRows<{ label: LabelId }[]>(engine, "inputs/", (row) => anyOf(row, ({ label }) => holds(label)));
  count += await removeRows(engine, "prompt/", (_, key) => contexts.has(contextIn(key)));
  count += await emptySealed(engine, ({ label }) => holds(label));
  /** Of each request, whether it may hold the data. So may one that has been pruned. */
  const mayHold = new Map<string, boolean>();
  for await (const [key, { id, context, sent }] of rowsUnder<RequestRow>(engine.store, REQUESTS)) {
    mayHold.set(id, contexts.has(context) || (await holds(sent)));
    if (mayHold.get(id) && (await emptyRequest(engine, key))) count++;
  }
  count += await changeRows<HookCall>(engine, "hook/call/", (row) => {
    if (!row.ticket) return mayHold.get(row.request ?? "") ? undefined : row;
    const { context, contract } = engine.keys.unseal<{ ticket: Pending }>(row.ticket, "ticket").ticket;
    // A call has its label from when it was admitted, but for what a classifier has yet to find in its result.
    const isNeeded = contract.classify && row.at > Date.now() - DAY;
    if (isNeeded || !contexts.has(context)) return row;
    return row.writes ? { ...row, ticket: undefined } : undefined;
  });
  count += await changeRows<Permission>(engine, STANDING, (row) =>
    row.value !== undefined && mayHold.get(row.id) !== false ? { ...row, value: undefined } : row,
  );
  for (const id of contexts) count += await stopPlans(engine, `${id}.`);
  for (const id of new Set([...contexts].flatMap((each) => parents.get(each) ?? [])))
    count += await removeRows(engine, `${FORKS}${id}/`, () => true);
  await engine.journal.transact(NO_TENANT, async (tx) => tx.event(NO_CONTEXT, "erase", by, { owner, count }));
  return count;
}
