/** The grants that need no person: `within`, vouching, and the owner's word. Each is opt-in, and carries its evidence. */
import { isAbsolute, relative, sep } from "node:path";
import { atLeast, keyOf } from "../../core/label.ts";
import type { Evidence, Failure, Grant } from "../../core/question.ts";
import type { Words } from "../../evidence/words.ts";
import { evaluate, holds, itemsOf, own } from "../../policy/evaluate.ts";
import { addressesIn, fromData, kindOf } from "../../policy/names.ts";
import type { Steering, Within } from "../../policy/types.ts";
import type { Examined } from "../admit/examine.ts";
import { among } from "../admit/parties.ts";
import type { Prepared } from "../admit/prepare.ts";
import type { Mention } from "../admit/recipients.ts";
import { Unfinished } from "../unfinished.ts";
import { loadPrompts } from "./prompt.ts";
import { fieldEvidence } from "./vouchers.ts";

function isWithin({ scope }: Prepared, within: Exclude<Within, { kind: "members" }>, value: unknown): boolean {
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
  return itemsOf(value).flatMap((item): readonly unknown[] => {
    if (item === "") return [];
    return typeof item === "string" && item.includes("@") ? (addressesIn(item) ?? [{}]) : [item];
  });
}

const listens = ({ vouch }: Steering): boolean => vouch.includes("prompt");

const quoting = ({ engine }: Prepared, { text }: Words): Evidence => ({
  kind: "prompt",
  digest: engine.keys.digest(text),
});

/** Those of the values that lie inside a rule's bounds. People are looked up together, since a resolver may list them. */
async function inside(prepared: Prepared, { within }: Steering, values: readonly unknown[]): Promise<Set<unknown>> {
  if (within?.kind !== "members") return new Set(within && values.filter((each) => isWithin(prepared, within, each)));
  const named = values.map((value) => (fromData(within.as, value) ?? []).map((id) => prepared.rules.person(id)));
  const members = await among(prepared, [...new Set(named.flat())], within.of).catch((error) => {
    if (error instanceof Unfinished) return new Set<string>();
    throw error;
  });
  return new Set(values.filter((_, i) => named[i]?.length && named[i].every((id) => members.has(id))));
}

/** Each value of a steering argument, with the evidence for it, if there is any. */
async function* evidenceFor(
  prepared: Prepared,
  rule: Steering,
  prompts: readonly Words[],
): AsyncGenerator<[value: unknown, evidence: Evidence | undefined]> {
  const values = [...new Set(steeringValues(prepared, rule.name))];
  const bounded = await inside(prepared, rule, values);
  const heard = listens(rule) && atLeast(prepared.task.trust, rule.trust ?? prepared.contract.trust);
  for (const value of values) {
    const prompt = heard && !bounded.has(value) && prompts.find((each) => each.names(value));
    if (bounded.has(value)) yield [value, { kind: "within" }];
    else yield [value, prompt ? quoting(prepared, prompt) : await fieldEvidence(prepared, rule, value)];
  }
}

/** The values of a steering argument for which there is no evidence. */
export async function unvouched(prepared: Prepared, rule: Steering): Promise<Set<unknown>> {
  const prompts = await loadPrompts(prepared.engine, prepared.tx, prepared.context);
  const values = new Set<unknown>();
  for await (const [value, evidence] of evidenceFor(prepared, rule, prompts)) if (!evidence) values.add(value);
  return values;
}

/** Every value in the argument needs evidence of its own. An empty argument steers nothing. */
async function endorse(prepared: Prepared, rule: Steering, prompts: readonly Words[]): Promise<Grant | undefined> {
  if (!rule.value && !rule.within && rule.vouch.length === 0) return undefined;
  const evidence = new Map<string, Evidence>();
  try {
    for await (const [, found] of evidenceFor(prepared, rule, prompts)) {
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

/**
 * A host that is sent a URL just as a trusted field gave it, and nothing more, learns only that the URL was chosen.
 * A preview sends no more than its link; any other call must have no second argument.
 */
async function verbatim(prepared: Prepared, { data, link, argument }: Mention): Promise<Evidence | undefined> {
  const { args, contract } = prepared;
  const alone = argument !== undefined && args[argument] === data && Object.keys(args).length === 1;
  for (const rule of contract.steering) {
    const covers = link ? rule.value !== undefined : alone && rule.name === argument;
    const evidence = covers ? await fieldEvidence(prepared, rule, data) : undefined;
    if (evidence) return evidence;
  }
  return undefined;
}

/** Only the latest prompt speaks for the owner: an address named last week is no consent to today's data. */
async function consentTo(
  { prepared, mentions }: Examined,
  id: string,
  latest: Words | undefined,
): Promise<Evidence[] | undefined> {
  const evidence: Evidence[] = [];
  for (const mention of mentions.get(id) ?? []) {
    const named = latest?.names(kindOf(id) === "" && id.includes("@") ? id : mention.data);
    const found =
      latest && named ? quoting(prepared, latest) : kindOf(id) === "host" && (await verbatim(prepared, mention));
    if (!found) return undefined;
    evidence.push(found);
  }
  return evidence.length > 0 ? evidence : undefined;
}

async function ownersWord(examined: Examined, failures: readonly Failure[], latest?: Words): Promise<Grant[]> {
  const owner = examined.prepared.principal.id;
  const consents = new Map<string, Evidence[] | undefined>();
  const grants: Grant[] = [];
  for (const { code, restriction, recipient } of failures) {
    if (code !== "not_a_reader" || restriction?.owner !== owner || restriction.sealed || !recipient) continue;
    if (!consents.has(recipient)) consents.set(recipient, await consentTo(examined, recipient, latest));
    const evidence = consents.get(recipient);
    const scope = { recipient, restriction: keyOf(restriction) };
    if (evidence) grants.push({ authority: owner, lifts: { kind: "release", owner }, scope, evidence });
  }
  return grants;
}

export async function policyGrants(examined: Examined, failures: readonly Failure[]): Promise<Grant[]> {
  const { prepared } = examined;
  const { contract, engine, tx, context, task } = prepared;
  const rules = contract.steering.filter(({ name }) =>
    failures.some(({ code, argument }) => code === "untrusted" && argument === name),
  );
  const believed = atLeast(task.trust, "verified");
  const prompts =
    believed && (contract.ownersWord || rules.some(listens)) ? await loadPrompts(engine, tx, context) : [];
  const grants = believed && contract.ownersWord ? await ownersWord(examined, failures, prompts[0]) : [];
  for (const rule of rules) {
    const grant = await endorse(prepared, rule, prompts);
    if (grant) grants.push(grant);
  }
  return grants;
}
