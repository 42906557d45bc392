/**
 * The grants that need no person: an endorsement of a steering value, and the owner's word. Each is opt-in, and carries
 * its evidence. The kernel looks up where a value has been seen; whether that counts is decided here alone.
 */
import { atLeast, keyOf, type Label, missing, type Trust } from "./label.ts";
import type { Evidence, Failure, Grant } from "./question.ts";

/** A message that the principal or the operator wrote. */
export interface Prompt {
  readonly digest: string;
  readonly isLatest: boolean;
}

/** A result that the conversation has seen. */
export interface EarlierResult {
  readonly decision: string;
  /** Of the part that held the value. */
  readonly trust: Trust;
  /** The conversation's label once it had seen the result. */
  readonly label: Label;
}

/** One place where a value has been seen. */
export type Sighting =
  | { readonly kind: "within" }
  /** The prompt names it, or names the contact whose address it is. */
  | { readonly kind: "prompt"; readonly prompt: Prompt }
  | { readonly kind: "field"; readonly field: string; readonly result: EarlierResult }
  /** It is a link that came from a site, or from a contact, that the prompt names. */
  | { readonly kind: "named-site" | "named-sender"; readonly prompt: Prompt; readonly result: EarlierResult };

/** What the policy accepts for one steering argument. */
export interface Acceptance {
  readonly argument: string;
  readonly needs: Trust;
  /** `prompt`, `named-site`, `named-sender`, and the names of trusted fields. */
  readonly vouch: readonly string[];
}

export interface Caller {
  readonly principal: string;
  /** The trust of the principal's own messages. */
  readonly promptTrust: Trust;
  readonly control: Label;
}

export type Bounds =
  | { readonly kind: "values"; readonly values: readonly unknown[] }
  | { readonly kind: "range"; readonly min?: number; readonly max?: number }
  | { readonly kind: "folder"; readonly folder: string };

export function isWithin(bounds: Bounds, value: unknown): boolean {
  switch (bounds.kind) {
    case "values":
      return bounds.values.includes(value);
    case "range":
      return typeof value === "number" && value >= (bounds.min ?? value) && value <= (bounds.max ?? value);
    case "folder": {
      // Behind a symbolic link, `..` leads elsewhere than the text says.
      if (typeof value !== "string" || value.split(/[/\\]/).includes("..")) return false;
      const separator = bounds.folder.startsWith("/") ? "/" : /[/\\]/;
      // The first step is the root or the drive, so a relative path never fits.
      const stepsOf = (path: string) =>
        path.split(separator).filter((step, i) => i === 0 || (step !== "" && step !== "."));
      const steps = value === "" ? [] : stepsOf(value);
      return stepsOf(bounds.folder).every((step, i) => step === steps[i]);
    }
  }
}

const isBelieved = ({ promptTrust }: Caller): boolean => atLeast(promptTrust, "verified");

function counts(sighting: Sighting, { vouch, needs }: Acceptance, caller: Caller): boolean {
  if (sighting.kind === "within") return true;
  if (!vouch.includes(sighting.kind === "field" ? sighting.field : sighting.kind)) return false;
  if ("prompt" in sighting && !(isBelieved(caller) && atLeast(caller.promptTrust, needs))) return false;
  if (!("result" in sighting)) return true;
  // A fork that began before the result came lacks its label. Were the result to count, the verdict would tell of it.
  return atLeast(sighting.result.trust, needs) && missing(caller.control, sighting.result.label).length === 0;
}

function asEvidence(sighting: Sighting): Evidence {
  const { kind } = sighting;
  if (kind === "within") return { kind };
  if (kind === "prompt") return { kind, digest: sighting.prompt.digest };
  const { decision } = sighting.result;
  return kind === "field"
    ? { kind, field: sighting.field, decision }
    : { kind, digest: sighting.prompt.digest, decision };
}

/** Why one value may steer, if it may. */
export function evidenceFor(sightings: readonly Sighting[], rule: Acceptance, caller: Caller): Evidence | undefined {
  const found = sightings.find((each) => counts(each, rule, caller));
  return found && asEvidence(found);
}

/** Every value in the argument needs evidence of its own. An empty argument steers nothing. */
export function endorsement(
  values: readonly (readonly Sighting[])[],
  rule: Acceptance,
  caller: Caller,
): Grant | undefined {
  const evidence = new Map<string, Evidence>();
  for (const sightings of values) {
    const found = evidenceFor(sightings, rule, caller);
    if (!found) return undefined;
    evidence.set(JSON.stringify(found), found);
  }
  const scope = { argument: rule.argument };
  return { authority: "policy", lifts: { kind: "endorsement" }, scope, evidence: [...evidence.values()] };
}

/** One of the values by which a call names a recipient. */
export interface Address {
  readonly sightings: readonly Sighting[];
  /** For a link: the rules for the argument that holds it, and whether its host is sent nothing but the link. */
  readonly link?: { readonly rules: readonly Acceptance[]; readonly isSentAlone: boolean };
}

function consentTo({ sightings, link }: Address, caller: Caller): Evidence | undefined {
  const found = sightings.find((each) => {
    // Only the latest prompt speaks for the owner: an address named last week is no consent to today's data.
    if (each.kind === "prompt") return each.prompt.isLatest;
    if (each.kind === "within" || !link?.rules.some((rule) => counts(each, rule, caller))) return false;
    // A host that is sent a link just as it was given, and nothing more, learns only that the link was chosen.
    return link.isSentAlone || (each.kind === "named-site" && each.prompt.isLatest);
  });
  return found && asEvidence(found);
}

/** Whether the owner's word could lift this failure at all. */
export const isOwnersToLift = ({ code, restriction }: Failure, principal: string): boolean =>
  code === "not_a_reader" && restriction?.owner === principal && !restriction.sealed;

/** Lets what the principal owns go to each recipient for whose every address there is consent. */
export function ownersWord(
  failures: readonly Failure[],
  addresses: ReadonlyMap<string, readonly Address[]>,
  caller: Caller,
): Grant[] {
  if (!isBelieved(caller)) return [];
  const consents = new Map<string | undefined, Evidence[]>();
  for (const [recipient, all] of addresses) {
    const evidence = all.flatMap((each) => consentTo(each, caller) ?? []);
    if (all.length > 0 && evidence.length === all.length) consents.set(recipient, evidence);
  }
  const owner = caller.principal;
  return failures.flatMap((failure): Grant[] => {
    const { recipient, restriction } = failure;
    const evidence = consents.get(recipient);
    if (!evidence || !restriction || !isOwnersToLift(failure, owner)) return [];
    const scope = { recipient, restriction: keyOf(restriction) };
    return [{ authority: owner, lifts: { kind: "release", owner }, scope, evidence }];
  });
}
