/** What the trusted fields of a result vouch for. */
import type { Voucher } from "../core/deliver.ts";
import { atLeast, type Trust } from "../core/label.ts";
import { scalarsIn } from "../data/data.ts";
import { Memo } from "../policy/memo.ts";
import { addressesIn, bareAddress } from "../policy/names.ts";
import { linksIn, spellingsOf } from "./links.ts";
import { Words } from "./words.ts";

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

function echoesOf(args: unknown): Set<string> {
  return new Set(
    scalarsIn(args).flatMap((each) => [
      each,
      ...(each.includes("@") ? [...piecesOf(each)].flatMap(mailboxesIn) : []),
      ...linksIn(each).flatMap(spellingsOf),
    ]),
  );
}

/** `chosen` is the trust of whatever chose the arguments. If it is low, a field that repeats one proves nothing. */
export function fieldVouchers(fields: readonly Voucher[], args: unknown, chosen: Trust): Voucher[] {
  const echoes = fields.length === 0 || atLeast(chosen, "verified") ? undefined : echoesOf(args);
  return fields
    .filter(({ value }) => !echoes?.has(value))
    .flatMap((field) => vouchedFor.of(field.value, spellingsIn).map((value) => ({ ...field, value })))
    .filter(({ value }) => !echoes?.has(value));
}
