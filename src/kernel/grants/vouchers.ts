/** The values that trusted fields of earlier results held, kept as digests so that they can vouch for an argument. */

import { atLeast, type Trust } from "../../core/label.ts";
import type { Evidence } from "../../core/question.ts";
import { scalarsIn } from "../../data/data.ts";
import { isLink, linksIn, spellingsOf, webSpelling } from "../../evidence/links.ts";
import { Words } from "../../evidence/words.ts";
import { Memo } from "../../policy/memo.ts";
import { addressesIn, bareAddress } from "../../policy/names.ts";
import type { Steering } from "../../policy/types.ts";
import type { Prepared } from "../admit/prepare.ts";
import type { Voucher } from "../settle/delivery.ts";
import type { Ledger } from "../state/contexts.ts";
import type { Args } from "../types.ts";

interface VoucherRow {
  readonly trust: Trust;
  readonly decision: string;
}

export const VOUCHERS = "voucher/";

const voucherKey = ({ session }: Ledger, scope: string, name: string, value: string): string =>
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

/** `echoed` are the arguments of a call that an untrusted context chose. A field that repeats one proves nothing. */
export async function keepVouchers(
  ledger: Ledger,
  vouchers: readonly Voucher[],
  decision: string,
  echoed: Args | undefined,
): Promise<void> {
  const echoes = echoed && echoesOf(echoed);
  const fresh = new Map<string, Trust>();
  for (const { name, value, trust } of vouchers) {
    if (echoes?.has(value)) continue;
    for (const each of vouchedFor.of(value, spellingsIn))
      if (!echoes?.has(each)) fresh.set(voucherKey(ledger, ledger.context.scope, name, each), trust);
  }
  const rows = await ledger.tx.readAll<VoucherRow>([...fresh.keys()]);
  for (const [i, [key, trust]] of [...fresh].entries())
    if (!rows[i]) ledger.tx.write(key, { trust, decision } satisfies VoucherRow);
}

export async function fieldEvidence(prepared: Prepared, rule: Steering, value: unknown): Promise<Evidence | undefined> {
  const fields = rule.vouch.filter((name) => name !== "prompt");
  if (fields.length === 0 || (typeof value !== "string" && typeof value !== "number")) return undefined;
  const needs = rule.trust ?? prepared.contract.trust;
  const text = String(value);
  const other = text.includes(".") && isLink(text) ? webSpelling(text) : bareAddress(text);
  const spellings = other && other !== text ? [text, other] : [text];
  for (const field of fields) {
    const keys = prepared.context.scopes.flatMap((scope) =>
      spellings.map((each) => voucherKey(prepared, scope, field, each)),
    );
    const row = (await prepared.tx.readAll<VoucherRow>(keys)).find((each) => each && atLeast(each.trust, needs));
    if (row) return { kind: "field", field, decision: row.decision };
  }
  return undefined;
}
