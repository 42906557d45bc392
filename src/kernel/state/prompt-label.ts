/**
 * The label of what a principal types, and of what the host puts into a system prompt.
 *
 * Where the policy states none, and the principal has no tenant and is fully trusted, their words may go wherever a
 * call passes its other checks. No label says that, so the conversation is only marked as holding typed words. These
 * then count as the principal's alone at the three ways out that nobody chose for them: a log, a model's provider, and
 * a stored place that another person reads.
 */

import { BOTTOM, covers, join, type Label } from "../../core/label.ts";
import type { LabelRule } from "../../policy/types.ts";
import { taskRule } from "../admit/prepare.ts";
import { audienceOf } from "../admit/recipients.ts";
import { Labeller, UNSTATED } from "../settle/label-rule.ts";
import type { ResolvedLabel } from "../types.ts";
import { type Attempt, type Context, raise } from "./contexts.ts";
import { noteTyped } from "./shared-state.ts";
import { PROMPT } from "./typed-words.ts";

/** Nothing if it is to be marked as typed words. Whoever sees the conversation reads it in any case. */
function ruleFor(attempt: Attempt): LabelRule | undefined {
  const { rules, principal, session } = attempt;
  const task = taskRule(rules, session.task);
  const tenant = principal.tenant === undefined ? [] : [`tenant:${principal.tenant}`];
  if (!task.prompt && tenant.length === 0 && task.trust === "task") return undefined;
  const audience = audienceOf(attempt, session, task);
  const { owner = tenant[0] ?? principal.id, readers = tenant, purposes } = task.prompt ?? {};
  return { owner, readers: [principal.id, ...readers, ...audience], purposes };
}

/** Joins the prompt's label into the context, and with it what the host has stated of its system prompt. */
export async function labelPrompt(attempt: Attempt, system?: ResolvedLabel): Promise<Context> {
  const { engine, principal, purpose, tx, context } = attempt;
  const labeller = new Labeller(attempt, PROMPT);
  const rule = ruleFor(attempt);
  if (!rule) await noteTyped(attempt);
  const own: Label = rule ? labeller.state(rule, { principal, purpose }, UNSTATED).label : BOTTOM;
  const whole = join(own, labeller.tightening(system));
  if (covers(context.stored.label, whole)) return context;
  const decision = tx.event(context.id, "learn", principal.id, { tool: PROMPT, label: engine.labels.save(tx, whole) });
  return raise(engine, tx, context, whole, { decision, tool: PROMPT, at: Date.now() });
}
