/** One step of a lineage, as its viewer may see it. */
import type { Label, Restriction, Trust } from "../core/label.ts";
import { mayRead } from "../core/party.ts";
import type { Evidence, Grant, Verdict } from "../core/question.ts";
import { toolName } from "../explain/wording.ts";
import { spoken } from "../policy/names.ts";
import { contextOf, type DecisionRecord, type LogRecord, type Names, type Receipt } from "./archive.ts";
import { partyName, partyNames, receiptIn, recordName, timeOf } from "./summary.ts";
import type { Sight } from "./viewer.ts";

export interface RestrictionView extends Pick<Restriction, "source"> {
  /** These are absent where the call's own principal may not read the data: they may have come from it. */
  readonly owner?: string;
  readonly readers?: readonly string[];
  readonly purposes?: readonly string[];
  readonly text: string;
}

export interface Node {
  readonly id: string;
  /** `unseen` is a record that has been pruned, or that the viewer may not see. */
  readonly role: "source" | "derivation" | "release" | "sink" | "unseen";
  readonly tool: string;
  readonly title: string;
  /** What a read read, if the viewer may know it. */
  readonly record?: string;
  readonly at?: number;
  readonly principal?: string;
  readonly context?: string;
  readonly verdict?: Verdict;
  /** The label of what a read gave, or of what the sink was to carry. */
  readonly trust?: Trust;
  readonly restrictions: readonly RestrictionView[];
  /** In words: who lifted what, on which evidence. */
  readonly grants: readonly string[];
  readonly receipt?: ReturnType<typeof receiptView>;
  /** All or part of its result was kept behind a handle, whose label may be stricter than the one here. */
  readonly hidden?: true;
  /** It is a cause of a failed check. */
  readonly blamed?: true;
}

const MAX_RESTRICTIONS = 20;

export const unseenNode = (id: string): Node => ({
  id,
  role: "unseen",
  tool: "",
  title: "a record that was pruned, or is not yours to see",
  restrictions: [],
  grants: [],
});

function restrictionView(restriction: Restriction, { question }: DecisionRecord, sight: Sight): RestrictionView {
  const { source, owner, readers, purposes, released = [] } = restriction;
  const data = `data from ${toolName(source)}`;
  const readable = question.receivers.slice(0, 1).some((party) => mayRead(party, restriction, question));
  if (!readable && sight.viewer.kind !== "operator" && !sight.owns(restriction))
    return { source, text: `somebody else's ${data}` };
  const text = [
    `${partyName(owner)}'s ${data}, readable by ${partyNames(readers)}`,
    ...(purposes ? [`only for ${purposes.join(" or ") || "nothing"}`] : []),
    ...released.map((each) => `released to ${partyNames(each.readers)} for ${each.purpose}`),
  ].join(", ");
  return { source, owner, readers, purposes, text };
}

function evidenceText(evidence: Evidence): string {
  if (evidence.kind === "within") return "it lies within the set that the policy allows";
  if (evidence.kind === "prompt") return "a trusted prompt names it";
  if (evidence.kind === "field") return `the trusted field ${evidence.field} held it`;
  if ("digest" in evidence)
    return `a ${evidence.kind === "named-site" ? "site" : "contact"} that a prompt names gave the link`;
  const act = evidence.kind === "approval" ? "approved" : "left a standing permission at";
  return `${partyNames(evidence.by)} ${act} request ${evidence.request}`;
}

function grantText({ lifts, scope, evidence }: Grant): string {
  const to = scope.recipient ? ` to ${partyName(scope.recipient)}` : "";
  const lifted =
    lifts.kind === "release"
      ? `${partyName(lifts.owner)}'s data was released${to}`
      : `${scope.argument ? `"${scope.argument}"` : "the call"} was ${lifts.kind === "endorsement" ? "endorsed" : "confirmed"}`;
  return `${lifted}: ${[...new Set(evidence.map(evidenceText))].join("; ")}`;
}

function receiptView(token: string) {
  const { release, method, owners, to, purpose, endorsed, expires } = receiptIn(token);
  return { release, method, owners, to, purpose, endorsed, expires, token };
}

export function receiptText(receipt: Partial<Receipt>): string {
  const { method, owners = [], to = [], purpose, endorsed, expires = 0 } = receipt;
  if (endorsed) return `by ${method}, endorsed as ${endorsed}`;
  return `by ${method}, on the authority of ${partyNames(owners)}, to ${partyNames(to)} for ${purpose}, until ${timeOf(expires)}`;
}

function eventTitle(record: LogRecord): [tool: string, title: string] {
  if (record.kind !== "event") return ["", "a result"];
  const tool = String(record.details?.tool ?? `#${record.event}`);
  if (record.event === "tighten") return [tool, `data from ${toolName(tool)}, tightened by ${spoken(record.by)}`];
  return [tool, record.event === "message" ? `a message of ${spoken(record.by)}` : `what ${toolName(tool)} revealed`];
}

export function nodeOf(
  record: LogRecord,
  sight: Sight,
  facts?: Pick<Node, "role"> & Readonly<{ label: Label; names: Names; blamed: boolean; hidden: boolean }>,
): Node {
  const where = { id: record.id, at: record.at, context: contextOf(record.id) };
  if (record.kind !== "decision" || !facts) {
    const [tool, title] = eventTitle(record);
    return { ...where, role: "source", tool, title, restrictions: [], grants: [] };
  }
  const { tool, principal, verdict, used = [], receipt } = record;
  const { restrictions, trust } = facts.label;
  const first = restrictions.slice(0, MAX_RESTRICTIONS).map((each) => restrictionView(each, record, sight));
  const views = [...new Map(first.map((view) => [view.text, view])).values()];
  const rest = restrictions.length - first.length;
  return {
    ...where,
    role: facts.role,
    tool,
    title: toolName(tool),
    record: facts.names.record && recordName(facts.names.record),
    principal,
    verdict,
    trust,
    restrictions: rest > 0 ? [...views, { source: "", text: `and ${rest} more restrictions` }] : views,
    // An argument that is empty is endorsed with no evidence, which is not worth a line.
    grants: [...new Set(used.filter(({ evidence }) => evidence.length > 0).map(grantText))],
    receipt: receipt ? receiptView(receipt) : undefined,
    hidden: facts.hidden || undefined,
    blamed: facts.blamed || undefined,
  };
}
