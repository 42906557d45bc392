/** The values that earlier results held and that may vouch for an argument. They are kept as digests. */

import type { Divided, Voucher } from "../../core/deliver.ts";
import type { EarlierResult } from "../../core/endorse.ts";
import { atLeast, BOTTOM, type Trust } from "../../core/label.ts";
import { scalarsIn } from "../../data/data.ts";
import { linksIn, spellingsOf } from "../../evidence/links.ts";
import { Words } from "../../evidence/words.ts";
import { Memo } from "../../policy/memo.ts";
import { addressesIn, bareAddress } from "../../policy/names.ts";
import type { Pending } from "../settle/ticket.ts";
import type { Attempt } from "../state/contexts.ts";
import type { LabelId } from "../state/records.ts";
import type { Args } from "../types.ts";
import { linkVouchers } from "./vouch-links.ts";

interface VoucherRow {
  readonly trust: Trust;
  readonly decision: string;
  /** The context's label once it had seen the result. Rows from before this was kept have none. */
  readonly label?: LabelId;
}

export const VOUCHERS = "voucher/";

const voucherKey = ({ session }: Attempt, scope: string, name: string, value: string): string =>
  `${VOUCHERS}${scope}/${session.engine.keys.digest(`${name}\n${value}`)}`;

const mailboxesIn = (value: string): readonly string[] => (value.includes("@") && addressesIn(value)) || [];

/** A trusted field vouches for its whole value, for the mailboxes that it lists, and for each link that it holds as a word. */
function spellingsIn(value: string): string[] {
  const links = /\.\p{L}|:\/\//u.test(value) ? linksIn(value).flatMap(spellingsOf) : [];
  const words = new Words(value);
  return [bareAddress(value) ?? value, ...mailboxesIn(value), ...links.filter((link) => words.links.has(link))];
}

/** An agent lists the same channels and contacts again and again. */
const vouchedFor = new Memo<readonly string[]>(2000);

/** The pieces of a text that a tool might take for an address, with and without the punctuation that one may hold. */
const piecesOf = (text: string): Set<string> =>
  new Set([
    text,
    ...text.split(/[\s<>()",;:=]+/),
    ...(text.match(/[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}@._+-]*[\p{L}\p{M}\p{N}])?/gu) ?? []),
  ]);

function echoesOf(args: Args): Set<string> {
  return new Set(
    scalarsIn(args).flatMap((each) => [
      each,
      ...(each.includes("@") ? [...piecesOf(each)].flatMap(mailboxesIn) : []),
      ...linksIn(each).flatMap(spellingsOf),
    ]),
  );
}

/** `chosen` is the trust of whatever chose the arguments. If it is low, a field that repeats one proves nothing. */
function fieldVouchers(fields: readonly Voucher[], args: Args, chosen: Trust): Voucher[] {
  const echoes = fields.length === 0 || atLeast(chosen, "verified") ? undefined : echoesOf(args);
  return fields
    .filter(({ value }) => !echoes?.has(value))
    .flatMap((field) => vouchedFor.of(field.value, spellingsIn).map((value) => ({ ...field, value })))
    .filter(({ value }) => !echoes?.has(value));
}

/** The ledger's context must already have the result's label. */
export async function keepVouchers(attempt: Attempt, pending: Pending, result: Divided): Promise<void> {
  const { tx, context } = attempt;
  const { contract, scope, chosen, decision } = pending;
  const vouchers = [
    ...fieldVouchers(result.vouchers, scope.args as Args, chosen),
    ...(await linkVouchers(attempt, contract, scope, result.value, chosen)),
  ];
  const fresh = new Map(
    vouchers.map(({ name, value, trust }) => [voucherKey(attempt, context.scope, name, value), trust]),
  );
  const rows = await tx.readAll<VoucherRow>([...fresh.keys()]);
  for (const [i, [key, trust]] of [...fresh].entries())
    if (!rows[i]) tx.write(key, { trust, decision, label: context.stored.id } satisfies VoucherRow);
}

/** The results, of this context and of those that it was forked from, that gave any of these spellings under this name. */
export async function findVouchers(
  attempt: Attempt,
  name: string,
  spellings: readonly string[],
): Promise<EarlierResult[]> {
  const { session, tx, context } = attempt;
  const keys = context.scopes.flatMap((scope) => spellings.map((each) => voucherKey(attempt, scope, name, each)));
  const found: EarlierResult[] = [];
  for (const [i, row] of (await tx.readAll<VoucherRow>(keys)).entries()) {
    if (row?.label) found.push({ ...row, label: await session.engine.labels.load(row.label) });
    else if (row && keys[i]?.startsWith(`${VOUCHERS}${context.scope}/`)) found.push({ ...row, label: BOTTOM });
  }
  return found;
}
