/**
 * The keys of a compiled policy that proofs account for. Under any other key nothing is proved, so a new feature costs
 * an "unknown" until someone has thought about it here.
 */
import { branchesOf, rulesIn } from "../policy/rule-shape.ts";
import type { Contract, LabelRule, Policy, ServerRule, TaskRule } from "../policy/types.ts";

interface Keys<T> {
  /** The search reads these. */
  readonly followed: readonly (keyof T)[];
  /** These only stop calls, tighten labels, decide trust, or need an approval or a release. */
  readonly ignored: readonly (keyof T)[];
}

const POLICY: Keys<Policy> = {
  followed: [
    "principal",
    "purpose",
    "observe",
    "unlisted",
    "people",
    "groups",
    "directories",
    "servers",
    "models",
    "envelopes",
    "tasks",
    "contracts",
    "resolvers",
  ],
  ignored: ["version", "task", "candidate", "ask", "contacts", "sharedHosts", "owners", "releases", "extraction"],
};

const TASK: Keys<TaskRule> = {
  followed: ["name", "purpose", "tools", "principals", "audience", "pins"],
  ignored: ["trust", "prompt", "cel"],
};

const SERVER: Keys<ServerRule> = { followed: ["name", "cleared"], ignored: ["pack", "config"] };

const CONTRACT: Keys<Contract> = {
  followed: [
    "kind",
    "key",
    "server",
    "tool",
    "effect",
    "recipients",
    "known",
    "previews",
    "ownersWord",
    "reads",
    "returns",
    "classify",
    "attested",
    "confirm",
    "keeps",
    "recalls",
    "dispatch",
    "cases",
  ],
  ignored: [
    "irreversible",
    "trust",
    "payload",
    "steering",
    "page",
    "messages",
    "lookup",
    "ask",
    "when",
    "max",
    "after",
    "marks",
    "limits",
    "ground",
    "grounds",
    "schema",
    "schemaKeys",
    "inspects",
    "named",
    "addresses",
    "cel",
  ],
};

const LABEL: Keys<LabelRule> = {
  followed: ["owner", "readers", "purposes", "sealed", "hide", "resolve", "cases", "each", "fields"],
  ignored: ["trust", "vouches", "optional", "status"],
};

const otherKeys = <T extends object>(all: readonly T[], { followed, ignored }: Keys<T>): string[] =>
  all.flatMap(Object.keys).filter((key) => !followed.includes(key as keyof T) && !ignored.includes(key as keyof T));

export function whyUnmodelled(policy: Policy): string | undefined {
  const contracts = policy.contracts.flatMap(branchesOf);
  const labels = contracts.flatMap(({ returns, reads = {} }) => [returns, reads].flatMap(rulesIn));
  const [key] = [
    ...otherKeys([policy], POLICY),
    ...otherKeys(policy.tasks, TASK),
    ...otherKeys(policy.servers, SERVER),
    ...otherKeys(contracts, CONTRACT),
    ...otherKeys(labels, LABEL),
  ];
  return key && `proofs do not account for the key "${key}"`;
}
