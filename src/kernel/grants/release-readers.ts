/** Which release a call requests, and for whom. */
import type { ReleaseRule } from "../../policy/types.ts";
import { identities } from "../admit/parties.ts";
import type { Prepared } from "../admit/prepare.ts";
import type { OnBehalfOf } from "../resolvers.ts";

export const releaseRule = ({ rules, contract }: Prepared): ReleaseRule | undefined =>
  rules.policy.releases.find(({ name }) => contract.tool === `#release:${name}`);

export const readersOf = ({ lifts }: ReleaseRule, onBehalfOf: OnBehalfOf): string[] =>
  lifts.kind === "release"
    ? identities(onBehalfOf, lifts.to, { principal: onBehalfOf.principal, purpose: onBehalfOf.purpose }, [])
    : [];
