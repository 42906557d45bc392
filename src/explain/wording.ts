/** A failure in words. They come from the policy and from labels, never from arguments or results. */
import { atLeast, type Restriction } from "../core/label.ts";
import type { Failure } from "../core/question.ts";
import type { Examined } from "../kernel/admit/examine.ts";
import { isKnownArgument, isKnownParty } from "../kernel/admit/known-names.ts";
import { MAX_OPEN_REQUESTS } from "../kernel/grants/requests.ts";
import { kindOf, spoken } from "../policy/names.ts";

/** A contract's key as a sentence says it. */
export function toolName(key: string): string {
  const [server, channel] = key.split("#") as [string, string | undefined];
  if (channel === undefined) return key;
  if (channel === "prompt") return "the prompt";
  if (channel.startsWith("release:")) return `the release ${channel.slice("release:".length)}`;
  return server ? `${server.slice(0, -1)}'s ${channel}` : `the ${channel} channel`;
}

export function argumentName(examined: Examined, name: string): string {
  return isKnownArgument(examined, name) || /^[a-z][a-zA-Z_]{0,23}$/.test(name) ? `"${name}"` : "an argument";
}

function recipientName(examined: Examined, id: string): string {
  const how = examined.mentions.get(id) ?? [];
  const argument = how.find((each) => each.argument)?.argument;
  if (id === "anyone" && how.some(({ data }) => data !== undefined))
    return `a recipient${argument ? ` in "${argument}"` : ""} that cannot be parsed`;
  const { recipients, known } = examined.prepared.contract;
  const unaccounted = how.find((each) => each.unaccounted !== undefined)?.unaccounted;
  if (unaccounted !== undefined) {
    const what = argumentName(examined, unaccounted);
    return known
      ? `the public (${what} may name a recipient: leave it out, or the operator can declare it under "recipients" or "not-recipients")`
      : `the public (the policy does not say under "recipients" who sees ${what} of this read)`;
  }
  if (id === "anyone" && recipients?.length && recipients.every((name) => typeof name !== "string"))
    return "the public (the call names no recipient)";
  if (isKnownParty(examined, id)) return spoken(id);
  if (how.some(({ link }) => link)) return "a host that the text links to";
  return `recipient ${[...examined.mentions.keys()].indexOf(id) + 1}${argument ? ` (in "${argument}")` : ""}`;
}

function dataName(examined: Examined, restriction: Restriction, failure: Failure): string {
  const { owner, source } = restriction;
  // The owner of data already read was named by a source that the policy trusts. A tenant's name is no sentence.
  const fromSource = failure.lift !== undefined && kindOf(owner) !== "user" && /^[a-z-]+:[\w./-]{1,64}$/.test(owner);
  const whose = examined.prepared.rules.declares(owner) || owner === examined.prepared.principal.id || fromSource;
  return `${whose ? `${spoken(owner)}'s data` : "data"} from ${toolName(source)}`;
}

/** The tool whose result is the cause of a failure, if one is. */
export function sourceOf({ prepared }: Examined, { restriction, code, argument, trust }: Failure): string | undefined {
  if (code !== "untrusted") return restriction?.source;
  const held = prepared.values.get(argument ?? "")?.find(({ label }) => label.trust === trust);
  const { stored, row } = prepared.context;
  return held?.tool ?? (trust && atLeast(trust, stored.label.trust) ? row.lowered?.tool : undefined);
}

export function describe(examined: Examined, failure: Failure): string {
  const { contract, rules, session } = examined.prepared;
  const { code, rule, restriction, recipient = "" } = failure;
  const argument = failure.argument === undefined ? undefined : argumentName(examined, failure.argument);
  const data = restriction && dataName(examined, restriction, failure);
  const ask = restriction && rules.speakerFor(restriction.owner, session.principal.id);
  const speaker = typeof ask === "object" && ask.by;
  const release = `without a release by ${speaker && speaker !== "principal" ? spoken(speaker) : "its owner"}`;
  switch (code) {
    case "unlisted":
      return "no contract covers this tool";
    case "not_granted":
      return `the task "${session.task}" does not grant this tool to ${spoken(session.principal.id)}`;
    case "protected":
      return `${argument} points at mayflow's own files, which only a person may touch`;
    case "bad_arguments":
      return `${argument ?? "the arguments"} ${rule ? `cannot be used: ${rule}` : `${argument ? "does" : "do"} not fit the tool's schema`}`;
    case "unknown_handle":
      return `${argument} holds a handle that this conversation does not have`;
    case "unknown_request":
      return "this conversation has no such open request: it may have expired or run already, or be a plan's, which goes on when that plan is resumed";
    case "pin":
      return `${argument} is fixed by the task, and the value given is another`;
    case "untrusted": {
      const source = sourceOf(examined, failure);
      const what = argument ? `${argument} steers the effect, and` : "the effect cannot be undone, and the call";
      return `${what} may have been chosen by ${failure.trust} data${source ? ` from ${toolName(source)}` : ""}`;
    }
    case "not_a_reader":
      return `${data} cannot go to ${recipientName(examined, recipient)} ${release}`;
    case "unreadable_result":
      return `${recipient === session.principal.id ? spoken(recipient) : "the task's audience"} may not read ${data}`;
    case "wrong_purpose":
      return `${data} may be used for ${restriction?.purposes?.join(" or ") || "nothing"}, and the task ${session.purpose ? "has another" : "states no"} purpose`;
    case "when":
      return `it is allowed only when ${rule}`;
    case "after":
      return `it is allowed only after ${rule} has succeeded${contract.after.some(({ key }) => key) ? " for the same key" : ""}`;
    case "limit":
      return `the policy allows ${rule}`;
    case "ungrounded":
      return `${argument} is not grounded: ${rule}`;
    case "unconfirmed":
      return "a person must agree to it";
    case "rejected":
      return "a person has refused this very call";
    case "too_many_requests":
      return `${MAX_OPEN_REQUESTS} requests of this conversation are open or were rejected, and have yet to expire`;
    case "no_evidence":
      return `nothing can be released: ${rule}`;
    case "unfinished":
      return `a check could not finish: ${rule}`;
  }
}
