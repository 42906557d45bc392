/** A failure in words. They come from the policy and from labels, never from arguments or results. */
import { atLeast, label, missing, type Restriction } from "../core/label.ts";
import type { Failure } from "../core/question.ts";
import { kindOf, PRINCIPAL, spoken } from "../policy/names.ts";
import type { Name } from "../policy/types.ts";
import type { Stop } from "./stop.ts";

const MOST_NAMES = 4;

/** A contract's key as a sentence says it. */
export function toolName(key: string): string {
  const [server, channel] = key.split("#") as [string, string | undefined];
  if (channel === undefined) return key;
  if (channel === "prompt") return "the prompt";
  if (channel.startsWith("release:")) return `the release ${channel.slice("release:".length)}`;
  return server ? `${server.slice(0, -1)}'s ${channel}` : `the ${channel} channel`;
}

/** "a, b and c", cut short if it is long. */
export function inProse(names: readonly string[], word = "and"): string {
  const shown =
    names.length > MOST_NAMES ? [...names.slice(0, MOST_NAMES - 1), `${names.length - MOST_NAMES + 1} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} ${word} ${shown.at(-1)}` : shown.join("");
}

export const argumentName = ({ declared }: Stop, name: string): string =>
  declared.includes(name) || /^[a-z][a-zA-Z_]{0,23}$/.test(name) ? `"${name}"` : "an argument";

export const argumentNames = (stop: Stop, names: readonly string[]): string =>
  names.map((name) => argumentName(stop, name)).join(" and ");

function recipientName(stop: Stop, id: string): string {
  const { mayBeNamed, routes = [] } = stop.recipients.get(id) ?? {};
  const { recipients, known } = stop.contract;
  const argument = routes.find((each) => each.through === "value" && each.argument)?.argument;
  if (id === "anyone" && routes.some(({ through }) => through === "value" || through === "link"))
    return `the public (a recipient${argument ? ` in "${argument}"` : ""} is not a plain address, so it could be anyone)`;
  const unaccounted = routes.find(({ through }) => through === "unaccounted")?.argument;
  if (unaccounted !== undefined) {
    const what = argumentName(stop, unaccounted);
    return known
      ? `the public (${what} may name a recipient: leave it out, or the operator can declare it under "recipients" or "not-recipients")`
      : `the public (the policy does not say under "recipients" who sees ${what} when this tool is called)`;
  }
  if (id === "anyone" && recipients?.length && recipients.every((name) => typeof name !== "string"))
    return "the public (the call names no recipient)";
  if (mayBeNamed) return spoken(id);
  if (routes.some(({ through }) => through === "link")) return "a host that the text links to";
  return `recipient ${[...stop.recipients.keys()].indexOf(id) + 1}${argument ? ` (in "${argument}")` : ""}`;
}

const isDeclared = ({ rules, principal }: Stop, name: string): boolean => rules.declares(name) || name === principal.id;

const hasSeen = ({ seen }: Stop, restriction: Restriction): boolean =>
  missing(seen, label("task", [restriction])).length === 0;

function dataName(stop: Stop, { owner, source }: Restriction, failure: Failure): string {
  // The owner of data already read was named by a source that the policy trusts. A tenant's name is no sentence.
  const fromSource = failure.lift !== undefined && kindOf(owner) !== "user" && /^[a-z-]+:[\w./-]{1,64}$/.test(owner);
  return `${isDeclared(stop, owner) || fromSource ? `${spoken(owner)}'s data` : "data"} from ${toolName(source)}`;
}

/** Who could let the data go, or else who may have it. The readers of a hidden value may be the very secret. */
function whoseWord(stop: Stop, restriction: Restriction): string {
  const { owner, readers } = restriction;
  const ask = !owner.endsWith(":?") && stop.rules.speakerFor(owner, stop.principal.id);
  if (typeof ask === "object" && ask.by !== "principal") return ` without approval by ${spoken(ask.by)}`;
  const maySay = readers.length > 0 && hasSeen(stop, restriction) && readers.every((name) => isDeclared(stop, name));
  return maySay ? `: only ${inProse(readers.map(spoken))} may read it` : "";
}

/** The tool whose result is the cause of a failure, if one is. */
export function sourceOf(
  { handles, seen, loweredBy }: Stop,
  { restriction, code, argument, trust }: Failure,
): string | undefined {
  if (code !== "untrusted") return restriction?.source;
  const held = handles.get(argument ?? "")?.find(({ label }) => label.trust === trust);
  return held?.tool ?? (trust && atLeast(trust, seen.trust) ? loweredBy : undefined);
}

/** The tools whose results this conversation has seen, and that now stand in the call's way. */
export function blockingReads(stop: Stop): string[] {
  const { seen, loweredBy, decision } = stop;
  const sources = decision.failures.slice(0, 100).flatMap(({ lift, restriction, trust }) => {
    if (trust) return (atLeast(trust, seen.trust) && loweredBy) || [];
    return lift && restriction && hasSeen(stop, restriction) ? restriction.source : [];
  });
  return [...new Set(sources)];
}

/** What an `after` rule needs the earlier call to have been for, as in ` for the same "order"`. */
export function forTheSame({ contract }: Stop, tools: readonly (string | undefined)[]): string {
  const key = contract.after.find((mark) => mark.key && tools.includes(mark.tool))?.key;
  if (!key) return "";
  return key.kind === "path" ? ` for the same "${key.path.at(-1)}"` : " for the same thing as this call";
}

export function describe(stop: Stop, failure: Failure): string {
  const { principal, task, question } = stop;
  const { code, rule, restriction, recipient = "" } = failure;
  const argument = failure.argument === undefined ? undefined : argumentName(stop, failure.argument);
  const data = restriction && dataName(stop, restriction, failure);
  switch (code) {
    case "unlisted":
      return "the policy has no entry for this tool";
    case "not_granted":
      return `the task "${task.name}" does not let ${spoken(principal.id)} use this tool`;
    case "protected":
      return `${argument} points at mayflow's own files, which only a person may touch`;
    case "bad_arguments":
      return `${argument ?? "the arguments"} ${rule ? `cannot be used: ${rule}` : `${argument ? "does" : "do"} not fit the tool's schema`}`;
    case "unknown_handle":
      return `${argument} holds a handle that this conversation was never given`;
    case "unknown_request":
      return "no request with that id is waiting in this conversation. It may have expired or run already. If a plan made it, resume that plan instead";
    case "pin":
      return `${argument} is fixed by the task, and the call gives it a different value`;
    case "untrusted": {
      const source = sourceOf(stop, failure);
      const what = argument ? `${argument} controls what this call does, and` : "this call cannot be undone, and";
      return `${what} may have been chosen by ${failure.trust} data${source ? ` from ${toolName(source)}` : ""}, which is not trusted for that`;
    }
    case "not_a_reader":
      return `${data} cannot go to ${recipientName(stop, recipient)}${restriction && whoseWord(stop, restriction)}`;
    case "unreadable_result":
      return `${recipient === principal.id ? spoken(recipient) : "the task's audience"} may not read ${data}`;
    case "wrong_purpose":
      return `${data} may be used ${restriction?.purposes?.length ? `only for ${restriction.purposes.join(" or ")}` : "for no purpose"}, and this task ${question.purpose ? "has another" : "states no"} purpose`;
    case "when":
      return `it is allowed only when ${rule}`;
    case "after":
      return `it is allowed only after ${rule} has succeeded${forTheSame(stop, [rule])}`;
    case "limit":
      return `the policy allows ${rule}, and this call would go over that`;
    case "ungrounded":
      return `${argument} says something that its sources do not: ${rule}`;
    case "unconfirmed":
      return "a person must agree to it";
    case "rejected":
      return "a person has already refused this same call";
    case "too_many_requests":
      return "this conversation has too many requests for approval that are unanswered or were refused. It can ask again once some are approved or expire";
    case "no_evidence":
      return `nothing can be released: ${rule}`;
    case "in_use":
      return "another call is still sending what is stored there, and nothing more private may be stored there until it ends";
    case "unfinished":
      return `a check could not finish: ${rule}`;
  }
}

/** A reader as the policy names it, before any data or any principal is known. */
export function readerName(name: Name): string {
  if (typeof name !== "string") return name.kind ? `its ${name.kind}` : "the people whom it is for";
  if (name === PRINCIPAL) return "the user";
  return name.endsWith(":*") ? `any ${kindOf(name)}` : spoken(name);
}
