/** A decision as a viewer is shown it: names and words, with no label and no digest. */
import type { Check, Failure, Verdict } from "../core/question.ts";
import { toolName } from "../explain/wording.ts";
import { spoken } from "../policy/names.ts";
import { contextOf, type DecisionRecord, type Names, NO_TENANT, type Receipt } from "./archive.ts";
import type { Logged } from "./log.ts";
import { recipientsOf } from "./search-terms.ts";

export interface FailureSummary {
  readonly check: Check;
  readonly code: Failure["code"];
  readonly rule?: string;
  /** The tool whose result is the cause. */
  readonly source?: string;
  readonly recipient?: string;
  readonly text: string;
}

export interface Summary {
  readonly id: string;
  readonly at: number;
  readonly tenant?: string;
  readonly context: string;
  readonly principal: string;
  readonly task: string;
  readonly purpose?: string;
  readonly tool: string;
  readonly effect: boolean;
  readonly verdict: Verdict;
  /** The call ran whatever the verdict. */
  readonly observed?: true;
  readonly policy: string;
  /** A refused call's recipients are only what a model wrote, so an unknown one may read `KIND:#DIGEST`. */
  readonly recipients: readonly string[];
  /** The arguments that say what a read read, if the viewer may know them. */
  readonly record?: Names["record"];
  readonly failures: readonly FailureSummary[];
  readonly request?: string;
  /** In a search for calls that passed by a grant: each approval or release, in words. */
  readonly grantedBy?: readonly string[];
}

export const timeOf = (at: number): string => `${new Date(at).toISOString().slice(0, 19)}Z`;

/** Whether the record holds only a digest of this name. */
export const isMasked = (name: string): boolean => name.includes(":#");

export function partyName(name: string): string {
  const masked = /^([\w-]+):#([0-9a-f]{6})[0-9a-f]{10}$/.exec(name);
  return masked ? `an unnamed ${masked[1] === "user" ? "person" : masked[1]} (#${masked[2]})` : spoken(name);
}

export const partyNames = (names: readonly string[]): string => names.map(partyName).join(", ") || "nobody";

type Recorded = NonNullable<DecisionRecord["failures"]>[number];

export function failureText({ code, rule, argument, recipient, source }: Recorded): string {
  const from = source ? ` from ${toolName(source)}` : "";
  const what = argument?.startsWith("#") ? "an argument" : argument && `"${argument}"`;
  const whom = recipient ? partyName(recipient) : "its recipient";
  const texts: Partial<Record<Failure["code"], string>> = {
    untrusted: `${what ?? "the call"} may have been chosen by untrusted data${from}`,
    not_a_reader: `data${from} may not go to ${whom}`,
    unreadable_result: `the result${from} may not be read by ${whom}`,
    wrong_purpose: `data${from} may not be used for this purpose`,
    unconfirmed: "a person must agree to each call",
    unlisted: "no contract covers the tool",
    not_granted: "the task does not grant the tool",
    bad_arguments: `${what ?? "the arguments"} could not be used`,
    unknown_handle: "a handle is not this conversation's",
    unknown_request: "there was no such open request",
    pin: `${what} differs from the task's pin`,
    protected: "it names one of mayflow's own files",
    when: "a condition does not hold",
    after: "another call must succeed first",
    limit: "a limit is reached",
    ungrounded: `${what} is not grounded`,
    rejected: "a person refused this call",
    too_many_requests: "too many requests are open",
    no_evidence: "nothing could be released",
    in_use: "another call was sending that place",
    unfinished: "a check could not finish",
  };
  if (code === "when" && rule) return `this must hold, and does not: ${rule}`;
  const text = texts[code] ?? code;
  return rule ? `${text} (${rule})` : text;
}

/** The words for a rule, whoever it stopped a call to. */
export const ruleText = (failure: Recorded): string => failureText({ ...failure, recipient: undefined });

export const recordName = (record: NonNullable<Names["record"]>): string =>
  Object.entries(record)
    .map(([name, value]) => `${name}: ${value}`)
    .join(", ");

/** Its signature is for `verify` to check. */
export const receiptIn = (token: string): Receipt =>
  JSON.parse(Buffer.from(token.split(".")[1] ?? "", "base64url").toString());

/** A release goes to the readers that it adds, and not to whoever asked for it. */
function wentTo(record: DecisionRecord): readonly string[] {
  if (!record.tool.startsWith("#release:")) return recipientsOf(record);
  return (record.receipt && receiptIn(record.receipt).to) || [];
}

export function summaryOf({ entry, record }: Logged<DecisionRecord>, names: Names = {}): Summary {
  const { id, at, principal, task, tool, effect, verdict, observed, policy, question, request } = record;
  const unmasked = (name: string): string => names.masked?.[name] ?? name;
  const failures = new Map<string, FailureSummary>();
  for (const failure of record.failures ?? []) {
    const [{ check, code, rule, source }, recipient] = [failure, failure.recipient && unmasked(failure.recipient)];
    const text = failureText({ ...failure, recipient });
    failures.set(text, { check, code, rule, source, recipient, text });
  }
  return {
    id,
    at,
    tenant: entry.tenant === NO_TENANT ? undefined : entry.tenant,
    context: contextOf(id),
    principal,
    task,
    purpose: question.purpose,
    tool,
    effect,
    verdict,
    observed,
    policy,
    recipients: wentTo(record).map(unmasked),
    record: names.record,
    failures: [...failures.values()],
    request,
  };
}

/** One line of `mayflow log`. */
export function summaryLine(summary: Summary): string {
  const { at, verdict, observed, id, principal, tool, record, recipients, failures, grantedBy = [] } = summary;
  const isSaid = recipients.length === 0 || failures[0]?.text.endsWith(` to ${partyNames(recipients)}`);
  const to = isSaid ? "" : ` -> ${partyNames(recipients)}`;
  const why = failures[0] ? `: ${failures[0].text}${observed ? " (it ran)" : ""}` : "";
  const how = grantedBy.length > 0 ? `, by ${grantedBy.join(" and ")}` : "";
  return `${timeOf(at)}  ${id}  ${verdict.padEnd(5)}  ${spoken(principal)}  ${tool}${record ? ` (${recordName(record)})` : ""}${to}${why}${how}`;
}
