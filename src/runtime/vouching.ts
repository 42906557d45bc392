/** The grants that need no person: `within`, vouching, and the owner's word. Each is opt-in, and carries its evidence. */
import { isAbsolute, relative, sep } from "node:path";
import { atLeast, keyOf, type Trust } from "../core/label.ts";
import type { Evidence, Failure, Grant } from "../core/question.ts";
import { evaluate, holds, itemsOf, own } from "../policy/evaluate.ts";
import { addressesIn, fromData } from "../policy/names.ts";
import type { Steering, Within } from "../policy/types.ts";
import { scalarsIn } from "./data.ts";
import type { Voucher } from "./delivery.ts";
import type { Examined } from "./examine.ts";
import type { Ledger } from "./history.ts";
import type { Prepared } from "./prepare.ts";
import { loadPrompts, type Prompt } from "./prompt.ts";
import type { Args } from "./types.ts";

interface VoucherRow {
  readonly trust: Trust;
  readonly decision: string;
}

export const VOUCHERS = "voucher/";

const voucherKey = ({ session }: Ledger, scope: string, name: string, value: string): string =>
  `${VOUCHERS}${scope}/${session.engine.keys.digest(`${name}\n${value}`)}`;

const spelling = (value: string): string =>
  value.includes("@") && !/\s/.test(value) ? (addressesIn(value)?.join() ?? value) : value;

/** `echoed` are the arguments of a call that an untrusted context chose. A field that repeats one proves nothing. */
export async function keepVouchers(
  ledger: Ledger,
  vouchers: readonly Voucher[],
  decision: string,
  echoed: Args | undefined,
): Promise<void> {
  const echoes = new Set(
    scalarsIn(echoed).flatMap((each) => [each, ...(each.includes("@") ? (addressesIn(each) ?? []) : [])]),
  );
  const fresh = new Map<string, Trust>();
  for (const { name, value, trust } of vouchers) {
    if (echoes.has(value) || echoes.has(spelling(value))) continue;
    fresh.set(voucherKey(ledger, ledger.context.scope, name, spelling(value)), trust);
  }
  const rows = await ledger.tx.readAll<VoucherRow>([...fresh.keys()]);
  for (const [i, [key, trust]] of [...fresh].entries())
    if (!rows[i]) ledger.tx.write(key, { trust, decision } satisfies VoucherRow);
}

function isWithin({ rules, scope }: Prepared, within: Within, value: unknown): boolean {
  switch (within.kind) {
    case "values":
      return within.values.includes(value);
    case "range":
      return typeof value === "number" && value >= (within.min ?? value) && value <= (within.max ?? value);
    case "folder": {
      // Behind a symbolic link, `..` leads elsewhere than the text says.
      if (typeof value !== "string" || !isAbsolute(value) || value.split(/[/\\]/).includes("..")) return false;
      const path = relative(within.folder, value);
      return path.split(sep)[0] !== ".." && !isAbsolute(path);
    }
    case "members": {
      const ids = fromData(within.as, value) ?? [];
      return ids.length > 0 && ids.every((id) => rules.memberships(id).some((name) => within.of.includes(name)));
    }
    case "test":
      return holds(within.test, { ...scope, value });
  }
}

/** The values that one steering argument holds. A list of addresses is its mailboxes, whatever names they show. */
export function steeringValues({ args, scope, contract }: Prepared, name: string): unknown[] {
  const derived = contract.steering.find((each) => each.name === name)?.value;
  const value = derived ? evaluate(derived, scope) : own(args, name);
  if (derived && value === undefined) throw new TypeError("the derived value is missing");
  if (!contract.addresses.includes(name)) return itemsOf(value);
  return itemsOf(value).flatMap((item): readonly unknown[] =>
    typeof item === "string" && item.includes("@") ? (addressesIn(item) ?? [{}]) : [item],
  );
}

const isAddress = (value: unknown): value is string =>
  typeof value === "string" && value.includes("@") && !/[\s/]/.test(value);

function naming(prompts: readonly Prompt[], value: unknown): Prompt | undefined {
  const address = isAddress(value) ? addressesIn(value) : undefined;
  // Only a bare address is compared as one: a display name could be anything.
  const bare = address?.length === 1 && (value as string).toLowerCase() === address[0] ? address[0] : undefined;
  return prompts.find((prompt) => (bare ? prompt.namesAddress(bare) : prompt.names(value)));
}

const quoting = ({ engine }: Prepared, { text }: Prompt): Evidence => ({
  kind: "prompt",
  digest: engine.keys.digest(text),
});

async function evidenceFor(
  prepared: Prepared,
  rule: Steering,
  value: unknown,
  prompts: readonly Prompt[],
): Promise<Evidence | undefined> {
  if (rule.within && isWithin(prepared, rule.within, value)) return { kind: "within" };
  const needs = rule.trust ?? prepared.contract.trust;
  const prompt =
    rule.vouch.includes("prompt") && atLeast(prepared.task.trust, needs) ? naming(prompts, value) : undefined;
  if (prompt) return quoting(prepared, prompt);
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  for (const field of rule.vouch.filter((name) => name !== "prompt")) {
    const keys = prepared.context.scopes.map((scope) => voucherKey(prepared, scope, field, spelling(String(value))));
    const row = (await prepared.tx.readAll<VoucherRow>(keys)).find((each) => each && atLeast(each.trust, needs));
    if (row) return { kind: "field", field, decision: row.decision };
  }
  return undefined;
}

/** Every value in the argument needs evidence of its own. An empty argument steers nothing. */
async function endorse(prepared: Prepared, rule: Steering, prompts: readonly Prompt[]): Promise<Grant | undefined> {
  if (!rule.value && !rule.within && rule.vouch.length === 0) return undefined;
  const evidence = new Map<string, Evidence>();
  try {
    for (const value of new Set(steeringValues(prepared, rule.name))) {
      const found = await evidenceFor(prepared, rule, value, prompts);
      if (!found) return undefined;
      evidence.set(JSON.stringify(found), found);
    }
  } catch (error) {
    // An expression that fails endorses nothing. A store that fails is another matter.
    if ((error as Error).name === "MayflowError") throw error;
    return undefined;
  }
  return {
    authority: "policy",
    lifts: { kind: "endorsement" },
    scope: { argument: rule.name },
    evidence: [...evidence.values()],
  };
}

/** Only the latest prompt speaks for the owner: an address named last week is no consent to today's data. */
function ownersWord(
  { prepared, mentions }: Examined,
  failures: readonly Failure[],
  [latest]: readonly Prompt[],
): Grant[] {
  if (!latest || !prepared.contract.ownersWord) return [];
  const owner = prepared.principal.id;
  const named = new Map<string, boolean>();
  const isNamed = (id: string): boolean => {
    if (!named.has(id)) {
      const all = mentions.get(id) ?? [];
      named.set(id, all.length > 0 && all.every(({ data }) => naming([latest], isAddress(id) ? id : data)));
    }
    return named.get(id) as boolean;
  };
  return failures.flatMap(({ code, restriction, recipient }): Grant[] => {
    if (
      code !== "not_a_reader" ||
      restriction?.owner !== owner ||
      restriction.sealed ||
      !recipient ||
      !isNamed(recipient)
    )
      return [];
    const scope = { recipient, restriction: keyOf(restriction) };
    return [{ authority: owner, lifts: { kind: "release", owner }, scope, evidence: [quoting(prepared, latest)] }];
  });
}

export async function policyGrants(examined: Examined, failures: readonly Failure[]): Promise<Grant[]> {
  const { prepared } = examined;
  const { contract, engine, tx, context, task } = prepared;
  const rules = contract.steering.filter(({ name }) =>
    failures.some(({ code, argument }) => code === "untrusted" && argument === name),
  );
  const listens =
    atLeast(task.trust, "verified") && (contract.ownersWord || rules.some(({ vouch }) => vouch.includes("prompt")));
  const prompts = listens ? await loadPrompts(engine, tx, context) : [];
  const grants = ownersWord(examined, failures, prompts);
  for (const rule of rules) {
    const grant = await endorse(prepared, rule, prompts);
    if (grant) grants.push(grant);
  }
  return grants;
}
