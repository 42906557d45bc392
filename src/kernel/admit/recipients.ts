/** Who receives a call's arguments, and who its result. */

import { ANYONE } from "../../core/label.ts";
import type { Party } from "../../core/party.ts";
import { isTextName, isUrlName } from "../../policy/argument-names.ts";
import { evaluate, holds, itemsOf, own, type Scope } from "../../policy/evaluate.ts";
import { hasUnknownKey, holdsRecipient, holdsUrl, isBlank, isKnown } from "../../policy/known-arguments.ts";
import { fromData } from "../../policy/names.ts";
import { isPublic, needsResult } from "../../policy/rule-shape.ts";
import type { Expression, TaskRule } from "../../policy/types.ts";
import { carrierOf, type OnBehalfOf } from "../resolvers.ts";
import type { Session } from "../state/engine.ts";
import { Unfinished, unlessFailing } from "../unfinished.ts";
import { identities } from "./parties.ts";
import type { Prepared } from "./prepare.ts";

/** How a call came to name a recipient. */
export interface Mention {
  /** The argument that holds it, where the policy takes it straight from one. */
  readonly argument?: string;
  /** The data that names it. Absent when the policy itself does. */
  readonly data?: unknown;
  readonly link?: true;
  /** The argument that sends the call to the public, because the contract does not say who gets it. */
  readonly unaccounted?: string;
  /** It does so because of what it holds, rather than by its name. */
  readonly byContent?: boolean;
}

const MOST_RECIPIENTS = 10_000;

const operands = (expression: Expression): readonly Expression[] =>
  expression.kind === "list" ? expression.items.flatMap(operands) : [expression];

/** Where the task's answer goes besides the principal. An audience that cannot be worked out is the public. */
export function audienceOf(
  onBehalfOf: Omit<OnBehalfOf, "engine">,
  session: Session,
  task: TaskRule,
): readonly string[] {
  if (!task.audience) return session.audience;
  const scope: Scope = { principal: onBehalfOf.principal, purpose: onBehalfOf.purpose };
  const each = task.audience.map((name) => unlessFailing(() => identities(onBehalfOf, [name], scope, [ANYONE])));
  return [...session.audience, ...each.flatMap((ids) => (ids?.length ? ids : [ANYONE]))];
}

/** A labelled argument counts whatever it holds, and even if it is left out: the verdict must not tell of its content. */
function givenArguments({ args, labels, pinned, values }: Prepared): string[] {
  const isGiven = (name: string): boolean =>
    values.has(name) || Boolean(labels.get(name)?.restrictions.length) || !isBlank(own(args, name));
  return [...new Set([...Object.keys(args), ...labels.keys()])].filter(
    (name) => isGiven(name) && !pinned.includes(name),
  );
}

/**
 * The arguments that may reach someone whom the contract does not name. One must not mask another: a refusal brings the
 * label of each handle that is at fault, and its remedy says whether the rest would pass.
 */
function unaccountedArguments(prepared: Prepared): string[] {
  const { contract, args, scope } = prepared;
  const { known, returns } = contract;
  if (known) {
    // A record behind a handle may stand for a text, unless it could be an envelope. A refusal then tells of the handle.
    const isText = (name: string): boolean => prepared.values.has(name) && !holdsRecipient(own(args, name));
    const written = (name: string): unknown => (isText(name) ? "" : own(args, name));
    const unknown = givenArguments(prepared).filter((name) => !isKnown(known, name, written(name)));
    if (unknown.length > 0) return unknown;
    if (contract.recipients) return known.maps.filter((name) => hasUnknownKey(known, own(args, name)));
  }
  if (contract.effect || contract.recipients || contract.recalls.length > 0 || contract.kind !== "tool") return [];
  // A source that holds private data is trusted with the question too. A public one, like a search engine, is an outsider.
  const rule = returns.cases?.find(({ test }) => !needsResult(test) && holds(test, scope))?.rule ?? returns;
  const outside = isPublic(rule === returns ? rule : { ...rule, each: returns.each, fields: returns.fields });
  return givenArguments(prepared).filter((name) => outside || isUrlName(name) || holdsUrl(own(args, name)));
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
  if (mentions.size === 0 && (contract.effect || contract.recipients?.length)) add([ANYONE], {});
  for (const unaccounted of unaccountedArguments(prepared))
    add([ANYONE], { unaccounted, byContent: isTextName(unaccounted) || holdsUrl(own(prepared.args, unaccounted)) });
  if (contract.key === "#answer") add(audienceOf(prepared, session, task), {});
  for (const data of scope.links) add(fromData("host", data), { data, link: true });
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
