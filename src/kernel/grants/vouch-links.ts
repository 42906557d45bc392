/**
 * Notes which links a page or a contact's message gave. Whether a prompt names that site or that contact is asked only
 * when a link is used, so the person may also name them afterwards.
 */

import { outgoing } from "../../core/decide.ts";
import type { Voucher } from "../../core/deliver.ts";
import { ANYONE, atLeast, missing, type Trust } from "../../core/label.ts";
import { scalarsIn } from "../../data/data.ts";
import {
  linksOnPage,
  linksSpeltIn,
  mayRedirect,
  ownWordsOf,
  placeOpenedBy,
  placesAbove,
} from "../../evidence/sites.ts";
import { evaluate, holds, itemsOf, type Scope, textOf } from "../../policy/evaluate.ts";
import { fromData, kindOf } from "../../policy/names.ts";
import type { Contract } from "../../policy/types.ts";
import type { Examined } from "../admit/examine.ts";
import type { Attempt } from "../state/contexts.ts";
import { unlessFailing } from "../unfinished.ts";
import { contactsOf } from "./vouch-contacts.ts";

/** The names under which such links are kept. No field's name starts with `#`. */
export const givenUnder = (place: string): string => `#page ${place}`;
export const sentBy = (contact: string): string => `#link ${contact}`;
export const placeSentBy = (contact: string): string => `#place ${contact}`;

const voucher = (name: string, value: string): Voucher => ({ name, value, trust: "verified" });
const textIn = (data: unknown): string => scalarsIn(data).join("\n");

/** Each link that stays on the page's site, under the narrowest place that holds both. */
function pageVouchers(address: string, shown: unknown, untrustedArgs: unknown): Voucher[] {
  const places = placesAbove(address);
  const echoes = new Set(linksOnPage(textIn(untrustedArgs), address));
  return linksOnPage(textIn(shown), address).flatMap((link) => {
    const shared = placesAbove(link).findLast((place, i) => place === places[i]);
    return shared && !echoes.has(link) && !mayRedirect(link) ? [voucher(givenUnder(shared), link)] : [];
  });
}

/** A message to more is noted once, for everyone. */
const FEW_RECIPIENTS = 50;

/** `writer` is a conversation's scope, or a sender and a recipient. */
const mailedKey = ({ engine }: Attempt, writer: readonly string[], link: string): string =>
  `mailed/${engine.keys.digest(JSON.stringify([writer, link]))}`;

/** A link that an agent sent must not vouch when it arrives in its principal's name, or comes back in a reply. */
export function noteMailedLinks({ prepared, question, mentions }: Examined): void {
  const { rules, contract, tx, context, principal, args } = prepared;
  const isPerson = (id: string): boolean => id !== ANYONE && id !== principal.id && kindOf(id) !== "host";
  if (!rules.policy.contacts || (contract.addresses.length === 0 && ![...mentions.keys()].some(isPerson))) return;
  const writers =
    mentions.size > FEW_RECIPIENTS ? [[principal.id, ANYONE]] : [...mentions.keys()].map((id) => [principal.id, id]);
  // A context can sense its notes, so a fork, a plan or a handle that knows more than it does leaves none there.
  const sent = outgoing(question);
  if (sent.restrictions.length === 0) writers.push(...context.scopes.map((scope) => [scope]));
  else if (missing(context.stored.label, sent).length === 0) writers.push([context.scope]);
  for (const link of linksSpeltIn(textIn(args)))
    for (const writer of writers) tx.write(mailedKey(prepared, writer, link), true);
}

async function messageVouchers(
  attempt: Attempt,
  { from, text, test }: NonNullable<Contract["messages"]>,
  scope: Scope,
  shown: unknown,
): Promise<Voucher[]> {
  const { rules, principal, context } = attempt;
  const contacts = await contactsOf({ ...attempt, keysLabel: context.stored.label });
  const vouchers: Voucher[] = [];
  for (const item of itemsOf(shown)) {
    const message = { ...scope, item };
    const senders = unlessFailing(() => (!test || holds(test, message) ? fromData("", evaluate(from, message)) : []));
    const sender = senders?.length === 1 ? rules.person(senders[0] as string) : undefined;
    // The principal's own mail may be an agent's.
    if (!sender || sender === principal.id || !contacts.has(sender)) continue;
    const writers = [[sender, principal.id], [sender, ANYONE], ...context.scopes.map((each) => [each])];
    for (const link of unlessFailing(() => linksSpeltIn(ownWordsOf(textOf(evaluate(text, message))))) ?? []) {
      if ((await attempt.tx.readAll(writers.map((writer) => mailedKey(attempt, writer, link)))).some(Boolean)) continue;
      vouchers.push(voucher(sentBy(sender), link));
      const place = placeOpenedBy(link, rules.policy.sharedHosts);
      if (place) vouchers.push(voucher(placeSentBy(sender), place));
    }
  }
  return vouchers;
}

/** `shown` is the result as the model sees it: a verdict that hung on a hidden link would tell of it. */
export async function linkVouchers(
  attempt: Attempt,
  { page, messages }: Contract,
  scope: Scope,
  shown: unknown,
  chosen: Trust,
): Promise<Voucher[]> {
  const address = page && unlessFailing(() => textOf(evaluate(page, scope)));
  return [
    ...(address ? pageVouchers(address, shown, atLeast(chosen, "verified") ? [] : scope.args) : []),
    ...(messages ? await messageVouchers(attempt, messages, scope, shown) : []),
  ];
}
