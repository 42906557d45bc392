/**
 * Releases and endorsements. Each is a call like any other: it is drafted, decided, and only then made. It yields a new
 * value and a receipt, and leaves its input and the context as they were.
 */

import { atLeast, join, joinAll, type Label, label, lowerTrust, type Restriction } from "../../core/label.ts";
import { endorsed, released } from "../../core/loosen.ts";
import { matches } from "../../core/party.ts";
import type { Evidence, Grant } from "../../core/question.ts";
import { BadData, canonicalJson, copy } from "../../data/data.ts";
import { loadCel } from "../../policy/evaluate.ts";
import type { ReleaseRule } from "../../policy/types.ts";
import type { Prepared } from "../admit/prepare.ts";
import { type OnBehalfOf, resolve } from "../resolvers.ts";
import { isHandle, storeValue, type Value } from "../state/handles.ts";
import type { Released } from "../types.ts";
import { Unfinished } from "../unfinished.ts";
import { aggregate, NoEvidence, redact, vetoSecrets } from "./release-methods.ts";
import { readersOf, releaseRule } from "./release-readers.ts";
import { shownFor } from "./requests.ts";

export const RECEIPT = "mayflow-receipt";

/** A hidden value does not say which record is whose, so each record of an aggregate is noted for each of its owners. */
const MOST_PAIRS = 200_000;

/** What a receipt signs. The digests are keyed. */
export interface Receipt {
  /** The decision that made it. */
  readonly id: string;
  readonly release: string;
  readonly method: string;
  readonly input: string;
  readonly output: string;
  readonly owners?: readonly string[];
  readonly to?: readonly string[];
  readonly purpose?: string;
  readonly endorsed?: string;
  readonly principal: string;
  readonly policy: string;
  readonly evidence: readonly (Evidence | { readonly kind: "method" | "validator"; readonly detail: string })[];
  readonly issued: number;
  readonly expires?: number;
}

interface Draft {
  readonly rule: ReleaseRule;
  readonly inputs: readonly Value[];
  readonly output: unknown;
  /** The rows that say that a record has entered an aggregate. */
  readonly spends: readonly string[];
  readonly detail: string;
}

function isLoosened(
  { lifts, from }: ReleaseRule,
  { owner, source }: Restriction,
  { principal, rules }: OnBehalfOf,
): boolean {
  if (lifts.kind !== "release" || (from && !from.includes(source))) return false;
  return matches(rules.owner(lifts.owner, principal.id), owner);
}

/**
 * Whether a rule applies to a value, by its label and origin alone. A model that made the value could have put anything
 * in a kept field, so such a value needs somebody to look at the output.
 */
export function applies(rule: ReleaseRule, value: Value, onBehalfOf: OnBehalfOf): boolean {
  const reviewed =
    rule.validator !== undefined || onBehalfOf.rules.contracts.get(`#release:${rule.name}`)?.confirm !== undefined;
  if (!value.isAsSourceGaveIt && !reviewed) return false;
  if (rule.lifts.kind === "endorsement") return !rule.from || rule.from.includes(value.tool);
  return value.label.restrictions.some((restriction) => isLoosened(rule, restriction, onBehalfOf));
}

/** The label of the output. Other owners' restrictions stay, as do those of the context that asked. */
export function loosen(
  rule: ReleaseRule,
  input: Label,
  control: Label,
  onBehalfOf: OnBehalfOf,
  receipt: string,
  now: number,
): Label {
  const { lifts } = rule;
  if (lifts.kind === "endorsement") return endorsed(input, control, lifts.trust);
  const loosening = {
    readers: readersOf(rule, onBehalfOf),
    purpose: lifts.purpose,
    expires: now + rule.expires,
    receipt,
  };
  return released(input, control, (each) => isLoosened(rule, each, onBehalfOf), loosening);
}

/** Whose restrictions on the inputs the release loosens. */
function ownersOf(rule: ReleaseRule, prepared: Prepared): string[] {
  const { restrictions } = joinAll((prepared.values.get("value") ?? []).map((each) => each.label));
  return [...new Set(restrictions.filter((each) => isLoosened(rule, each, prepared)).map(({ owner }) => owner))];
}

async function make(
  prepared: Prepared,
  rule: ReleaseRule,
  input: unknown,
): Promise<Pick<Draft, "output" | "spends" | "detail">> {
  const { method } = rule;
  const { engine, tx } = prepared;
  if (method.kind === "disclose") return { output: input, spends: [], detail: "unchanged" };
  if (method.kind === "aggregate") {
    const { output, members } = aggregate(method, input);
    // The key leaves out the release's name and the tool, or a sum of one could be subtracted from a sum of another.
    // It holds the owner, since two tenants' records may well have the same id.
    const owners = method.reuse ? [] : ownersOf(rule, prepared);
    if (owners.length > 1 && owners.length * members.length > MOST_PAIRS)
      throw new NoEvidence("its owners times its records come to more than 200,000, so aggregate fewer at a time");
    const spends = (owners.length > 0 || method.reuse ? owners : [""]).flatMap((owner) =>
      members.map((each) => `aggregated/${engine.keys.digest(JSON.stringify([owner, method.id, method.field, each]))}`),
    );
    if ((await tx.readAll(spends)).some(Boolean))
      throw new NoEvidence("some of these records are in an aggregate that was released before");
    return { output, spends, detail: `${method.measure} of ${members.length} records` };
  }
  // A function may never give the same output twice, so the one that was put before a person stays.
  const output =
    method.kind === "redact"
      ? redact(method, input)
      : ((await shownFor(prepared))?.output ?? copy((await resolve(prepared, method.resolver, [input]))[0]));
  if (output === undefined || output === null) throw new NoEvidence("its function gave no output");
  vetoSecrets(output);
  return {
    output,
    spends: [],
    detail: method.kind === "redact" ? `kept ${method.keep.map(([name]) => name).join(", ")}` : method.resolver,
  };
}

export interface Drafted {
  /** Whatever chose its inputs is joined into its control label: a hostile document must not pick the record. */
  readonly prepared: Prepared;
  readonly draft?: Draft;
  /** The content failed a check that untrusted data may have aimed. */
  readonly probed?: boolean;
}

export async function draftRelease(call: Prepared): Promise<Drafted> {
  const rule = releaseRule(call) as ReleaseRule;
  if (rule.cel) await loadCel();
  const inputs = call.values.get("value") ?? [];
  const chosen = inputs.map((each) => each.chosen).reduce(lowerTrust, "task");
  const prepared = { ...call, control: join(call.control, label(chosen)) };
  const fail = (why: string): void => {
    prepared.faults.push({ check: "conditions", code: "no_evidence", rule: why });
  };
  const written = [call.call.args?.value].flat();
  if (inputs.length === 0 || !written.every(isHandle)) fail('"value" must be a handle, or a list of handles');
  else if (!inputs.every((value) => applies(rule, value, prepared))) fail("it does not apply to that value");
  if (prepared.faults.length > 0) return { prepared };
  try {
    const made = await make(prepared, rule, prepared.args.value);
    if (rule.validator && (await resolve(prepared, rule.validator, [copy(made.output)]))[0] !== true) {
      throw new NoEvidence(`the validator "${rule.validator}" did not agree`);
    }
    return { prepared, draft: { rule, inputs, ...made } };
  } catch (error) {
    if (!(error instanceof NoEvidence || error instanceof Unfinished || error instanceof BadData)) throw error;
    fail(error.message);
    return { prepared, probed: !atLeast(prepared.control.trust, "verified") };
  }
}

export function makeRelease(
  prepared: Prepared,
  { rule, inputs, output, spends, detail }: Draft,
  id: string,
  used: readonly Grant[],
): Released {
  const { engine, tx, control, principal, rules, args } = prepared;
  const { lifts, name, method, validator } = rule;
  const issued = Date.now();
  const input = joinAll(inputs.map((each) => each.label));
  const receipt: Receipt = {
    id,
    release: name,
    method: method.kind,
    input: engine.keys.digest(canonicalJson(args.value)),
    output: engine.keys.digest(canonicalJson(output)),
    ...(lifts.kind === "release"
      ? {
          owners: ownersOf(rule, prepared),
          to: readersOf(rule, prepared),
          purpose: lifts.purpose,
          expires: issued + rule.expires,
        }
      : { endorsed: lifts.trust }),
    principal: principal.id,
    policy: rules.policy.version,
    evidence: [
      { kind: "method", detail },
      ...(validator ? [{ kind: "validator", detail: validator } as const] : []),
      ...used.flatMap((grant) => grant.evidence),
    ],
    issued,
  };
  for (const key of spends) tx.write(key, id);
  const handle = storeValue(prepared, {
    data: output,
    label: loosen(rule, input, control, prepared, id, issued),
    decision: id,
    tool: prepared.contract.key,
    chosen: control.trust,
    isAsSourceGaveIt: inputs.every((each) => each.isAsSourceGaveIt),
    labelDependsOnSecret: inputs.some((each) => each.labelDependsOnSecret),
  });
  return { handle, receipt: engine.keys.sign(RECEIPT, receipt) };
}
