/** Who receives a call's arguments, and who its result. */
import { ANYONE } from "../../core/label.ts";
import type { Party } from "../../core/party.ts";
import { evaluate, itemsOf, own, type Scope } from "../../policy/evaluate.ts";
import { fromData } from "../../policy/names.ts";
import type { Expression, TaskRule } from "../../policy/types.ts";
import { type Asker, carrierOf } from "../resolvers.ts";
import type { Session } from "../state/engine.ts";
import { Unfinished } from "../unfinished.ts";
import { identities } from "./parties.ts";
import type { Prepared } from "./prepare.ts";

/** How a call came to name a recipient. */
export interface Mention {
  /** The argument that holds it, where the policy takes it straight from one. */
  readonly argument?: string;
  /** The data that names it. Absent when the policy itself does. */
  readonly data?: unknown;
  readonly link?: true;
}

const MOST_RECIPIENTS = 10_000;

const operands = (expression: Expression): readonly Expression[] =>
  expression.kind === "list" ? expression.items.flatMap(operands) : [expression];

/** Where the task's answer goes besides the principal. An audience that cannot be worked out is the public. */
export function audienceOf(asker: Asker, session: Session, task: TaskRule): readonly string[] {
  if (!task.audience) return session.audience;
  try {
    const scope: Scope = { principal: asker.principal, purpose: asker.purpose };
    const each = task.audience.map((name) => identities(asker, [name], scope, [ANYONE]));
    return [...session.audience, ...each.flatMap((ids) => (ids.length > 0 ? ids : [ANYONE]))];
  } catch {
    return [ANYONE];
  }
}

/** Throws if an expression fails. Data that names nobody for certain could name anybody, so it is the public. */
export function mentionsOf(prepared: Prepared): Map<string, Mention[]> {
  const { contract, scope, rules, session, task } = prepared;
  const mentions = new Map<string, Mention[]>();
  const add = (ids: readonly string[] | undefined, mention: Mention): void => {
    for (const id of (ids ?? [ANYONE]).map((each) => rules.person(each))) {
      if (!mentions.get(id)?.push(mention)) mentions.set(id, [mention]);
    }
    if (mentions.size > MOST_RECIPIENTS) throw new Unfinished("the call has more than 10,000 recipients; name a group");
  };
  for (const name of contract.recipients ?? []) {
    if (typeof name === "string") add(identities(prepared, [name], scope, []), {});
    else {
      for (const operand of operands(name.value)) {
        const argument = operand.kind === "path" && operand.path[0] === "args" ? operand.path[1] : undefined;
        for (const data of itemsOf(evaluate(operand, scope))) add(fromData(name.kind, data), { argument, data });
      }
    }
  }
  if (contract.effect && mentions.size === 0) add([ANYONE], {});
  if (contract.key === "#answer") add(audienceOf(prepared, session, task), {});
  for (const data of prepared.links) add(fromData("host", data), { data, link: true });
  return mentions;
}

/** The server or the model provider that the call passes through, unless it is cleared for everything. */
export function carrierFor(prepared: Prepared): Party | undefined {
  const { contract, rules, args, principal } = prepared;
  if (contract.server !== undefined) return carrierOf(prepared, contract.server);
  if (contract.key !== "#model") return undefined;
  const model = String(own(args, "model"));
  const id = `model:${model}`;
  const cleared = rules.modelClearance(model, principal.id);
  return cleared.only || cleared.except ? { id, is: rules.memberships(id), cleared } : undefined;
}
