/** The values that earlier results held and that may vouch for an argument. They are kept as digests. */

import type { Divided } from "../../core/deliver.ts";
import type { EarlierResult } from "../../core/endorse.ts";
import { BOTTOM, type Trust } from "../../core/label.ts";
import { fieldVouchers } from "../../evidence/fields.ts";
import type { LabelId } from "../../store/records.ts";
import type { Pending } from "../settle/ticket.ts";
import type { Attempt } from "../state/contexts.ts";
import { linkVouchers } from "./vouch-links.ts";

interface VoucherRow {
  readonly trust: Trust;
  readonly decision: string;
  /** The context's label once it had seen the result. Rows from before this was kept have none. */
  readonly label?: LabelId;
}

export const VOUCHERS = "voucher/";

const voucherKey = ({ engine }: Attempt, scope: string, name: string, value: string): string =>
  `${VOUCHERS}${scope}/${engine.keys.digest(`${name}\n${value}`)}`;

/** The attempt's context must already have the result's label. */
export async function keepVouchers(attempt: Attempt, pending: Pending, result: Divided): Promise<void> {
  const { tx, context } = attempt;
  const { contract, scope, chosen, decision } = pending;
  const vouchers = [
    ...fieldVouchers(result.vouchers, scope.args, chosen),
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
  const { engine, tx, context } = attempt;
  const keys = context.scopes.flatMap((scope) => spellings.map((each) => voucherKey(attempt, scope, name, each)));
  const found: EarlierResult[] = [];
  for (const [i, row] of (await tx.readAll<VoucherRow>(keys)).entries()) {
    if (row?.label) found.push({ ...row, label: await engine.labels.load(row.label) });
    else if (row && keys[i]?.startsWith(`${VOUCHERS}${context.scope}/`)) found.push({ ...row, label: BOTTOM });
  }
  return found;
}
