/** The table in words, and what it cannot show: how far each opt-in lets an attacker go. */
import { atLeast, type Trust } from "../core/label.ts";
import { toolName } from "../explain/wording.ts";
import { branchesOf } from "../policy/rule-shape.ts";
import type { Rules } from "../policy/rules.ts";
import type { Contract, Steering } from "../policy/types.ts";
import { capOn, whyUnenforced } from "./prove.ts";
import { type FlowTable, groupBy, type Outcome, steeringOf } from "./table.ts";

export const VERDICTS = { allow: "passes", ask: "asks", deny: "refused", unknown: "unknown" } as const;

export const listOf = (names: readonly string[], most = 8): string =>
  names.length > most ? `${names.slice(0, most).join(", ")} and ${names.length - most} more` : names.join(", ");

const cellText = ({ verdict, best }: Outcome): string =>
  `${VERDICTS[verdict]}${best === verdict ? "" : "*"}`.padEnd(10);

export function tableLines({ sources, sinks }: FlowTable): string[] {
  const rows = sources.flatMap(({ tools, readers, trust, principal, cells }) => {
    const head = `${listOf(tools)} (readers: ${readers}; trust: ${trust})`;
    if (!principal) return [head, "  Nobody who may call it may read it.", ""];
    const texts = cells.map(({ trusted, hijacked }, i) => ({
      text: cellText(trusted) + cellText(hijacked),
      ...sinks[i],
    }));
    const lines = groupBy(texts, ({ text, to }) => [text, to]).map(
      (same) => `  ${same[0].text}to ${same[0].to}: ${listOf(same.flatMap(({ tools = [] }) => tools.map(toolName)))}`,
    );
    return [head, "  trusted   hijacked", ...lines.sort(), ""];
  });
  const hasStar = rows.some((line) => /^ {2}.{0,18}\*/.test(line));
  return [
    ...rows,
    ...(hasStar
      ? [
          '* Some such calls get further: through "vouch", "within" or "owners-word", under "cases", or with only a part of the data.',
          "",
        ]
      : []),
  ];
}

const VOUCHERS: Readonly<Record<string, string>> = {
  prompt: "any value that the prompt names",
  "named-site": "any link on a site that the prompt names",
  "named-sender": "any link from a sender whom the prompt names",
};

function choicesOf({ trust, vouch, within }: Steering, needed: Trust, attacker: Trust): string {
  if (atLeast(attacker, trust ?? needed)) return "anything";
  const inBounds = within ? [`any value ${within.rule.replace(/^one of/, "among")}`] : [];
  return [...inBounds, ...vouch.map((each) => VOUCHERS[each] ?? `any value seen in ${each}`)].join(", or ");
}

const quoted = (names: readonly string[]): string =>
  names.map((name) => (name ? `"${name}"` : "each argument")).join(", ");

function powersOver(contract: Contract, attacker: Trust): string[] {
  const { effect, payload, ownersWord, confirm, irreversible, trust } = contract;
  if (!effect || confirm || (irreversible && !atLeast(attacker, trust))) return [];
  const rules = steeringOf(contract)
    .map((rule) => ({ name: rule.name, choices: choicesOf(rule, trust, attacker) }))
    .filter(({ choices }) => choices);
  return [
    ...(payload === "all" ? ["write every argument"] : payload.length > 0 ? [`write ${quoted(payload)}`] : []),
    ...groupBy(rules, ({ choices }) => choices).map(
      (same) => `set ${quoted(same.map(({ name }) => name))} to ${same[0].choices}`,
    ),
    ...(ownersWord ? ["choose which of the principal's own data goes to someone whom the prompt names"] : []),
  ];
}

export function attackerLines(rules: Rules, { sources }: FlowTable): string[] {
  const { policy } = rules;
  const tools = policy.contracts.filter(({ kind }) => kind === "tool");
  const heedsUntrusted = tools
    .flatMap(branchesOf)
    .some(({ trust, steering }) => [trust, ...steering.map((rule) => rule.trust)].includes("untrusted"));
  const lines = groupBy(
    sources.filter(({ trust }) => trust === "unknown" || !atLeast(trust, "verified")),
    ({ trust }) => heedsUntrusted && trust === "untrusted",
  ).flatMap((same) => {
    const attacker = same[0].trust === "untrusted" ? "untrusted" : "external";
    const powers = tools.map((each) => ({
      key: each.key,
      can: [...new Set(branchesOf(each).flatMap((branch) => powersOver(branch, attacker)))],
    }));
    return [
      `Whoever can write to ${listOf(same.flatMap((each) => each.tools))} can still influence the answer, choose what is read, and make any call that passes above.`,
      ...groupBy(
        powers.filter(({ can }) => can.length > 0),
        ({ can }) => can,
      ).map((alike) => `  In ${listOf(alike.map(({ key }) => key))} they can ${alike[0].can.join("; ")}.`),
      ...(policy.extraction?.bits
        ? [
            `  Through extraction they can make ${policy.extraction.bits} yes-or-no choices that count as trusted, for each prompt.`,
          ]
        : []),
      ...policy.releases.flatMap(({ name, lifts }) =>
        lifts.kind === "endorsement"
          ? [`  They can choose the value that the release "${name}" marks as trusted.`]
          : [],
      ),
      "",
    ];
  });
  const uncapped = tools
    .flatMap(branchesOf)
    .flatMap((contract) =>
      contract.steering.flatMap(({ name, within }) =>
        within?.kind === "range" && !contract.confirm && capOn(contract, name) === Number.POSITIVE_INFINITY
          ? [
              `Until untrusted text is read, ${contract.key} takes any "${name}": "within" is no cap. To set one, add "max: { ${name}: N }".`,
            ]
          : [],
      ),
    );
  const unenforced = whyUnenforced(rules);
  return [...lines, ...new Set(uncapped), ...(unenforced ? [`Beware: ${unenforced}.`] : [])];
}
