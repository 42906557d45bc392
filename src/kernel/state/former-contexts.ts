/**
 * A context's id comes from its principal's name as the policy spells it, and an edit can change that: a new alias, or a
 * `principal` where there was none. The chat goes on all the same, so its new context takes the label of the old one.
 */

import { covers } from "../../core/label.ts";
import { canonical } from "../../policy/names.ts";
import type { TaskOptions } from "../types.ts";
import { type Attempt, type Context, contextId, findContext, raise } from "./contexts.ts";
import { operator } from "./policies.ts";
import { takeOverShared } from "./shared-state.ts";

export const NAMED = "named/";

/** `given` is the principal as the host named them, if it did. */
export async function joinFormerContexts(
  attempt: Attempt,
  given: TaskOptions["principal"],
  isNew: boolean,
): Promise<Context> {
  const { engine, principal, tx } = attempt;
  const { conversation } = attempt.session;
  const { id: name = "", tenant } = typeof given === "string" ? { id: given, tenant: undefined } : (given ?? {});
  // A host falls back on the system account only where nobody is named.
  const spelt = name === "" || name === operator() ? "" : canonical(name, () => false);
  const key = NAMED + engine.keys.digest(JSON.stringify([spelt, tenant, conversation]));
  const last = await tx.read<string>(key);
  let { context } = attempt;
  if (last === context.id) return context;
  tx.write(key, context.id);

  // An older store has no such row, so there the principal's other names are tried.
  const aliases = engine.rules.policy.people.find((names) => names.includes(principal.id)) ?? [];
  const otherNames = isNew ? [...aliases, ...(spelt === "" ? [operator()] : [])] : [];
  const ids = last ? [last] : otherNames.map((id) => contextId(engine, { id, tenant }, conversation));
  for (const id of ids.filter((each) => each !== context.id)) {
    const former = await findContext(engine, tx, id);
    if (former) await takeOverShared({ ...attempt, context }, former);
    if (!former || covers(context.stored.label, former.stored.label)) continue;
    const decision = tx.event(context.id, "learn", principal.id, { tool: "#message", label: former.stored.id });
    context = raise(engine, tx, context, former.stored.label, { decision, tool: "#message", at: Date.now() });
  }
  return context;
}
