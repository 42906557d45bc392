/**
 * All that this folder takes from the kernel besides its port. The commands and routes hand it an `Engine`, which
 * `UNSAFE_openArchive` gives them: the store, the keys and the policy in force.
 */

export { knownParty, resolveParties } from "../kernel/admit/parties.ts";
export { type Prepared, taskRule } from "../kernel/admit/prepare.ts";
export { answerRequest, findRow } from "../kernel/grants/approvals.ts";
export { authoritiesFor } from "../kernel/grants/authorities.ts";
export { STANDING } from "../kernel/grants/offers.ts";
export { RECEIPT, type Receipt } from "../kernel/grants/releases.ts";
export {
  closeRequest,
  type Frozen,
  isLive,
  OPEN_REQUESTS,
  REJECTED,
  REQUESTS,
  type RequestRow,
} from "../kernel/grants/requests.ts";
export type { Permission } from "../kernel/grants/standing.ts";
export { VOUCHERS } from "../kernel/grants/vouchers.ts";
export { carrierOf, checkResolvers, type OnBehalfOf } from "../kernel/resolvers.ts";
export { Labeller, UNSTATED } from "../kernel/settle/label-rule.ts";
export type { Pending } from "../kernel/settle/ticket.ts";
export { CONTEXTS, type Context, type ContextRow, findContext, idOfScope, raise } from "../kernel/state/contexts.ts";
export type { Engine, HostOptions } from "../kernel/state/engine.ts";
export { VALUES, type ValueRow } from "../kernel/state/handles.ts";
export { PLACES, type PlaceRow } from "../kernel/state/places.ts";
export { POLICIES, type PolicyRow, policyDigest, storedPolicy } from "../kernel/state/policies.ts";
export { SENDS } from "../kernel/state/sends.ts";
export { allContexts } from "../kernel/state/status.ts";
export { Journal, NO_TENANT, versionIn } from "../store/journal.ts";
export { LabelStore } from "../store/label-store.ts";
export * from "../store/records.ts";
export { collect, rowsUnder } from "../store/rows.ts";
export { parseRow } from "../store/transaction.ts";
