/** A backend has one credential, and names in each request the user that it acts for. */
import type { IncomingMessage } from "node:http";
import { MayflowError } from "../../core/errors.ts";
import { ANYONE } from "../../core/label.ts";
import type { Kernel } from "../../kernel/port.ts";
import { has, type Identity, placed } from "../http/identity.ts";
import { headerOf } from "./headers.ts";

const forbidden = (why: string): MayflowError => new MayflowError("forbidden", why);

/** Whether the policy gives this name rights of its own, other than as a member of this tenant. */
function standsOutside({ rules }: Kernel, id: string, tenant: string): boolean {
  return rules.tenantOf(id) !== tenant && rules.memberships(id).some((each) => each !== ANYONE && rules.declares(each));
}

/**
 * The user whom a request names, as a host and nothing more. `isOpen` says that the route is one for backends: none
 * that approves, resets or shows decisions is, since a backend could then name any approver.
 */
export function actingFor<T extends Identity>(kernel: Kernel, who: T, request: IncomingMessage, isOpen: boolean): T {
  const id = headerOf(request, "x-mayflow-principal");
  const named = headerOf(request, "x-mayflow-tenant");
  const isBackend = isOpen && has(who, "backend");
  if (id === undefined && named === undefined && (!isBackend || has(who, "host"))) return who;
  if (!isBackend)
    throw forbidden("Only a backend's credential may name a user, and only to start a task or call a model.");
  if (id === undefined) throw new MayflowError("bad_request", "Name the user in the header x-mayflow-principal.");
  const own = who.principal.tenant;
  const stated = { id, tenant: named ?? own };
  const principal = placed(kernel, stated);
  if (own !== undefined && (stated.tenant !== own || standsOutside(kernel, principal.id, own)))
    throw forbidden("This backend's credential is for the users of its own tenant.");
  return { ...who, principal, stated, roles: ["host"] };
}
