/**
 * What an approval could leave standing. Each offer covers one thing for one principal: one source's data to one
 * recipient, or one value or site for a steering argument. `core/endorse-standing.ts` says how far it reaches.
 */
import { type SteeringArgument, standingScope, type Term } from "../../core/endorse-standing.ts";
import { liftKey } from "../../core/grants.ts";
import { BOTTOM, missing } from "../../core/label.ts";
import type { Decision, Failure, Lift, Need } from "../../core/question.ts";
import { canonicalJson, copy } from "../../data/data.ts";
import { siteOf } from "../../evidence/sites.ts";
import type { Offered } from "../../explain/request.ts";
import { kindOf } from "../../policy/names.ts";
import type { Examined } from "../admit/examine.ts";
import { knownTo } from "../admit/prepare.ts";
import { unlessFailing } from "../unfinished.ts";
import { askFor } from "./authorities.ts";
import { steeringValues } from "./vouching.ts";

/** One failure of a request that could stay lifted. */
export interface Offer extends Offered {
  readonly key: string;
  readonly lifts: Lift;
  readonly authority: string;
  /** The policy lets it stand for the conversation without being asked to. */
  readonly automatic: boolean;
  /** It stands for the conversation if the approver says so. Without this or `automatic`, it is for thirty days. */
  readonly forConversation?: true;
}

export const STANDING = "standing/";
const MAX_OFFERS = 1000;

export const termOf = ({ automatic, forConversation }: Offer): Term =>
  automatic ? "automatic" : forConversation ? "conversation" : "always";

function steeringOf({ prepared, mentions }: Examined, name: string): SteeringArgument | undefined {
  const { contract, control, labels, rules } = prepared;
  // Whether a permission fits would tell of a handle's content, unless the verdict brings its label anyway.
  if (missing(knownTo(prepared), labels.get(name) ?? control).length > 0) return undefined;
  const hosts = [...mentions].flatMap(([id, how]) => (kindOf(id) === "host" ? how : []));
  const fetched = new Set(
    hosts.flatMap(({ argument, link, data }) => (link || (argument ?? name) === name ? [data] : [])),
  );
  // `copy` throws for all but data. Any other object is spelt the same whatever it holds, so one yes would cover all.
  const values = unlessFailing(() => copy(steeringValues(prepared, name)) as unknown[]);
  if (!values) return undefined;
  return {
    values: values.map((value) => ({
      value,
      site: fetched.has(value) ? siteOf(String(value), rules.policy.sharedHosts) : undefined,
    })),
    acceptsNamedSite: contract.steering.some((rule) => rule.name === name && rule.vouch.includes("named-site")),
  };
}

/** For each failure of an `ask`, the permissions that would lift it. */
export function offersFor(examined: Examined, { failures, needs }: Decision): [Offer, Failure, Need][] {
  const { prepared } = examined;
  const { engine, principal, context, contract, branch, purpose } = prepared;
  if (failures.length > MAX_OFFERS) return [];
  return failures.flatMap((failure) => {
    const { restriction, recipient, argument } = failure;
    const need = needs.find(({ lifts }) => liftKey(lifts) === liftKey(failure.lift as Lift)) as Need;
    const { by, count, others } = need.authority;
    const automatic = askFor(prepared, need.lifts)?.lasts === "conversation";
    const steering = argument ? steeringOf(examined, argument) : undefined;
    return (automatic ? (["automatic"] as const) : (["always", "conversation"] as const)).flatMap((term) => {
      const scope = standingScope(failure, term, steering);
      if (!scope) return [];
      // The authority is part of the key, so a permission lapses when the policy names another.
      const terms = [
        by.id,
        count,
        others,
        term !== "always" && (automatic ? [context.scope, branch] : [context.scope]),
      ];
      const covers = [principal, purpose, scope.isForOneTool ? contract.key : undefined, scope.subject, terms];
      const offer: Offer = {
        key: STANDING + engine.keys.digest(canonicalJson(covers)),
        ...{ lifts: need.lifts, authority: by.id, automatic, source: restriction?.source, recipient, argument },
        ...(term === "conversation" && { forConversation: true, sites: scope.sites }),
      };
      return [[offer, failure, need] satisfies [Offer, Failure, Need]];
    });
  });
}

/**
 * Those that a request may put to its approver. A value that stands can be guessed at by each call that it would cover. So
 * one that a fork or a plan may have chosen with a secret is not offered to a conversation that lacks the secret.
 */
export function offersToMake(examined: Examined, decision: Decision): Offer[] {
  const { context } = examined.prepared;
  const known = knownTo(examined.prepared);
  const isTelling = (offer: Offer): boolean => {
    if (offer.argument === undefined || offer.automatic) return false;
    const reachesAbove = context.scopes.length > 1 && !offer.forConversation;
    return missing(reachesAbove ? BOTTOM : context.stored.label, known).length > 0;
  };
  return offersFor(examined, decision).flatMap(([offer]) => (isTelling(offer) ? [] : [offer]));
}
