/** What differs between two policies, as far as a recorded decision can feel it. */
import type { Rules } from "../policy/rules.ts";
import type { Contract, LabelRule, Policy } from "../policy/types.ts";

/** The keys of a contract that decide the label of its result. */
export const LABELLING: readonly string[] = ["returns", "classify", "attested", "keeps", "recalls"];

/** These follow from other keys, or from other contracts. */
const DERIVED = new Set(["vouches", "inspects", "named", "addresses", "schemaKeys", "marks", "grounds", "cel"]);

/** Whoever writes these chooses their keys. */
const FREE_FORM = new Set(["schema", "config"]);

const textOf = (value: unknown): string | undefined =>
  JSON.stringify(value, (key, each) =>
    FREE_FORM.has(key) ? JSON.stringify(each) : DERIVED.has(key) ? undefined : each,
  );

export function changedKeys<T extends object>(before: T, after: T): string[] {
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])] as (keyof T & string)[];
  return keys.filter((key) => textOf({ [key]: before[key] }) !== textOf({ [key]: after[key] }));
}

/** The contract behind the key in a record. Nothing if the tool is unlisted. */
export function contractOf(rules: Rules, key: string): Contract | undefined {
  const channel = key.indexOf("#");
  if (channel < 0) return rules.contractFor(undefined, key);
  return rules.contracts.get(key) ?? rules.contracts.get(key.slice(channel));
}

/** Whether a rule gives one label whatever the call and its result. */
export const isFixed = ({ each, fields, cases, resolve, owner, readers = [] }: LabelRule): boolean =>
  !(each || fields || cases || resolve) && [owner ?? "", ...readers].every((name) => typeof name === "string");

export class PolicyChange {
  readonly before: Rules;
  readonly after: Rules;
  /** The top-level keys that differ. */
  readonly keys: ReadonlySet<keyof Policy>;
  /** Somebody may count as other readers than before. */
  readonly regroups: boolean;
  /** The sources whose results are labelled otherwise. `fixed` if the new label can be worked out from the policy alone. */
  readonly sources = new Map<string, { readonly fixed: boolean }>();
  readonly #contracts = new Map<string, readonly string[]>();

  constructor(before: Rules, after: Rules) {
    this.before = before;
    this.after = after;
    this.keys = new Set(changedKeys(before.policy, after.policy) as (keyof Policy)[]);
    this.regroups = (["groups", "people", "directories", "resolvers"] as const).some((key) => this.keys.has(key));
    const releaseOf = ({ policy }: Rules, key: string): unknown =>
      policy.releases.find(({ name }) => key === `#release:${name}`);
    for (const key of new Set([...before.contracts.keys(), ...after.contracts.keys()])) {
      const [old, now] = [contractOf(before, key), contractOf(after, key)];
      // The results of a tool that is now denied are still judged as they were.
      if (!now || (!old && before.policy.unlisted === "deny")) continue;
      const changed = changedKeys(old ?? (before.contracts.get("#unlisted") as Contract), now);
      if (textOf(releaseOf(before, key)) !== textOf(releaseOf(after, key))) changed.push("release");
      this.#contracts.set(key, changed);
      const labelling = changed.filter((each) => [...LABELLING, "release", "cases"].includes(each));
      const plain = labelling.join() === "returns" && now.cases.length === 0 && old?.returns.hide === now.returns.hide;
      if (labelling.length > 0) this.sources.set(key, { fixed: plain && isFixed(now.returns) });
    }
  }

  /** The keys that differ in this contract. */
  inContract = (key: string): readonly string[] => this.#contracts.get(key) ?? [];
}
