/** Which release a call requests, and for whom. */
import type { ReleaseRule } from "../../policy/types.ts";
import { identities } from "../admit/parties.ts";
import type { Prepared } from "../admit/prepare.ts";
import type { Asker } from "../resolvers.ts";

export const releaseRule = ({ rules, contract }: Prepared): ReleaseRule | undefined =>
  rules.policy.releases.find(({ name }) => contract.tool === `#release:${name}`);

export const readersOf = ({ lifts }: ReleaseRule, asker: Asker): string[] =>
  lifts.kind === "release"
    ? identities(asker, lifts.to, { principal: asker.principal, purpose: asker.purpose }, [])
    : [];
