/** An explanation, as a graph and in plain words. */
import { CHECKS, type Check, type Outcome } from "../core/question.ts";
import { toolName } from "../explain/wording.ts";
import { spoken } from "../policy/names.ts";
import type { Act } from "./events.ts";
import { type Node, receiptText } from "./nodes.ts";
import { isMasked, partyNames, type Summary, timeOf } from "./summary.ts";

export interface Edge {
  readonly from: string;
  readonly to: string;
  /** The model had seen it; it came by a handle, a stored place or a fork's return; or it vouched for an argument. */
  readonly via: "context" | "input" | "vouch";
}

export interface Explanation {
  readonly decision: Summary;
  /** An owner's auditor is not told how a call in another tenant fared on the data of others. */
  readonly checks: Readonly<Partial<Record<Check, Outcome>>>;
  /** How many failures there were besides those that `decision` lists. */
  readonly unlisted: number;
  /** For a call that was denied: why nobody was asked, and what would change that. */
  readonly advice: readonly string[];
  /** How its request was answered. */
  readonly answers: readonly Act[];
  /** In order of time. The sink is the last. */
  readonly nodes: readonly Node[];
  readonly edges: readonly Edge[];
  /** Some sources are left out: there are too many, or they lie too far back. */
  readonly truncated: boolean;
  /** All of this in words, a line each. */
  readonly story: readonly string[];
}

type Graph = Omit<Explanation, "story">;

const VERDICTS = { allow: "was allowed", ask: "needed approval", deny: "was refused" } as const;
const ROLES = { source: "Read", derivation: "Passed through", release: "Made by", sink: "Given to", unseen: "From" };
const WAYS: Readonly<Record<Edge["via"], string>> = {
  input: "with the data of",
  context: "chosen after seeing",
  vouch: "vouched for by",
};

const UNNAMED = "A stranger's name is shown only to somebody who may read the call's data.";
const ACTS = { approve: "approved", reject: "rejected", revoke: "revoked what stood of", reset: "reset" } as const;

function stepLines({ nodes, edges }: Graph, node: Node): string[] {
  const number = (id: string): number => nodes.findIndex((each) => each.id === id) + 1;
  const ways = Object.entries(WAYS).flatMap(([via, words]) => {
    const from = edges.filter((edge) => edge.to === node.id && edge.via === via).map((edge) => number(edge.from));
    return from.length > 0 ? [`, ${words} ${from.sort((a, b) => a - b).join(", ")}`] : [];
  });
  const when = node.at === undefined || node.role === "sink" ? "" : ` (${timeOf(node.at)}, ${node.id})`;
  const labelled = node.trust !== undefined && (node.role === "source" || node.role === "sink");
  const restrictions = node.restrictions.map(({ text }) => text);
  const hidden = node.hidden && node.role === "source";
  if (restrictions.length === 0 && !hidden) restrictions.push("no restriction");
  const details = [
    ...(node.record ? [node.record] : []),
    ...(node.receipt ? [receiptText(node.receipt)] : []),
    ...(labelled ? [...restrictions, `trust: ${node.trust}`] : []),
    ...(hidden ? ["kept behind a handle, wholly or in part, with a label of its own"] : []),
    ...node.grants,
    ...(node.blamed ? ["this is a cause of the failure"] : []),
  ];
  return [
    `${number(node.id)}. ${ROLES[node.role]} ${node.title}${ways.join("")}${when}`,
    ...details.map((line) => `     ${line}`),
  ];
}

export function storyOf(graph: Graph): string[] {
  const { tool, verdict, observed, at, principal, task, purpose, policy, recipients, failures, request } =
    graph.decision;
  const to = recipients.length > 0 ? ` to ${partyNames(recipients)}` : "";
  const checks = CHECKS.flatMap((check) => {
    const texts = failures.filter((each) => each.check === check).map(({ text }) => `: ${text}`);
    const outcome = graph.checks[check];
    return (texts.length > 0 || !outcome ? texts : [""]).map(
      (text) => `${check.padEnd(12)} ${outcome ?? "fail"}${text}`,
    );
  });
  return [
    `A call of ${toolName(tool)}${to} ${VERDICTS[verdict]}${observed ? ", and ran: the host only observed, or asked the person itself" : ""}.`,
    `At ${timeOf(at)}, for ${spoken(principal)}${task && `, in the task ${task}`}${purpose ? ` (purpose: ${purpose})` : ""}, under policy ${policy}.`,
    ...(request && verdict === "ask" ? [`It became request ${request}.`] : []),
    ...graph.answers.map(({ act, by, at }) => `${spoken(by)} ${ACTS[act]} the request at ${timeOf(at)}.`),
    ...(recipients.some(isMasked) ? [UNNAMED] : []),
    "",
    ...(graph.truncated ? ["Earlier reads are left out. The last step has the label of them all."] : []),
    ...graph.nodes.flatMap((node) => stepLines(graph, node)),
    "",
    ...checks,
    ...(graph.unlisted > 0 ? [`${graph.unlisted} more failures are not listed.`] : []),
    ...graph.advice,
  ];
}
