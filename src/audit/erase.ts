/**
 * Removes all content that is stored under one owner's label. Labels and the log stay, so nothing becomes allowed and
 * everything still verifies.
 */
import { MayflowError } from "../core/errors.ts";
import { STANDING } from "../kernel/grants/offers.ts";
import { closeRequest, type Frozen, REQUESTS, type RequestRow } from "../kernel/grants/requests.ts";
import type { Permission } from "../kernel/grants/standing.ts";
import type { Engine } from "../kernel/state/engine.ts";
import { VALUES, type ValueRow } from "../kernel/state/handles.ts";
import { NO_TENANT } from "../kernel/state/journal.ts";
import { type LabelId, NO_CONTEXT } from "../kernel/state/records.ts";
import { allContexts } from "../kernel/state/status.ts";
import { kindOf } from "../policy/names.ts";
import { changeRows, emptySealed, removeRows, stopPlans } from "./change-rows.ts";
import { listDecisions } from "./queries.ts";

import { anyOf, OPERATOR } from "./viewer.ts";

/** Gives how many rows of content went. */
export async function erase(engine: Engine, name: string, by: string): Promise<number> {
  const owner = engine.rules.name(name);
  // "acme" would be taken for a login, and nothing of tenant:acme would be erased.
  if (kindOf(owner) === "user" && !kindOf(name))
    throw new MayflowError("misuse", `Say what "${name}" is, as in tenant:${name} or user:${name}.`);
  const holds = engine.labels.holding((each) => each.owner === owner);
  /** The contexts that have had the data. What they keep without a label of its own may hold it too. */
  const contexts = new Set<string>();
  const contextIn = (key: string): string => key.split(/[/.]/)[1] as string;
  for await (const [id, { label, principal }] of allContexts(engine))
    if (principal.id === owner || `tenant:${principal.tenant}` === owner || (await holds(label))) contexts.add(id);
  for (const id of await contextsThatRead(engine, owner)) contexts.add(id);

  let count = await removeRows<ValueRow>(engine, VALUES, ({ label }) => holds(label));
  count += await removeRows<{ label: LabelId }[]>(engine, "inputs/", (row) =>
    anyOf(
      row.map(({ label }) => label),
      holds,
    ),
  );
  count += await removeRows(engine, "prompt/", (_, key) => contexts.has(contextIn(key)));
  count += await emptySealed(engine, ({ label }) => holds(label));
  const requests = new Set<string>();
  const isHeld = async ({ id, sealed, sent, context }: RequestRow): Promise<boolean> => {
    if (contexts.has(context) || (await holds(sent))) requests.add(id);
    return requests.has(id) && sealed !== "";
  };
  count += await changeRows(engine, REQUESTS, isHeld, (tx, key, row) => {
    if (row.state !== "rejected") return closeRequest(tx, row, "void");
    // A rejection goes on stopping its call.
    const call = { ...engine.keys.unseal<Frozen>(row.sealed).call, args: {} };
    tx.write(key, { ...row, sealed: engine.keys.seal({ call, shown: {}, recipients: [], reasons: [], offers: [] }) });
  });
  await removeRows<{ request: string }>(engine, "hook/call/", ({ request }) => requests.has(request));
  const keepsValue = ({ id, value }: Permission): boolean => value !== undefined && requests.has(id);
  count += await changeRows(engine, STANDING, keepsValue, (tx, key, row) =>
    tx.write(key, { ...row, value: undefined }),
  );
  for (const id of contexts) count += await stopPlans(engine, `${id}.`);
  await engine.journal.transact(NO_TENANT, async (tx) => tx.event(NO_CONTEXT, "erase", by, { owner, count }));
  return count;
}

/** A plan, a hidden read and a context that has since been reset leave no trace in a context's label, but do in the log. */
async function contextsThatRead(engine: Engine, owner: string): Promise<string[]> {
  const query = { filter: { owner }, limit: Number.POSITIVE_INFINITY, exhaustive: true };
  return (await listDecisions(engine, OPERATOR, query)).decisions.map(({ context }) => context);
}
