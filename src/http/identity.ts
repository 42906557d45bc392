/** Whom a credential stands for, and how far they can see. None of it comes from a request's path, query or body. */
import { MayflowError } from "../core/errors.ts";
import type { Engine } from "../runtime/engine.ts";
import { NO_TENANT } from "../runtime/journal.ts";
import type { Args, Principal } from "../runtime/types.ts";

/** The roles that a key or a JWT can have. */
export const ROLES = ["host", "agent", "approver", "auditor", "operator", "monitor"] as const;

/** `task` is held only by the token that a host gets for the code that runs a task's tools. */
export type Role = (typeof ROLES)[number] | "task";

/** What a host fixed when it started a task. */
export interface Binding {
  readonly task?: string;
  readonly conversation?: string;
  readonly purpose?: string;
  readonly audience?: readonly string[];
  readonly env?: Args;
}

export interface Identity {
  readonly principal: Principal;
  readonly roles: readonly Role[];
  /** What the person first signed in with. Two approvals never count if they share it. */
  readonly credential: string;
  /** The stored key that it is, or comes from. Revoking that key ends it. */
  readonly key?: string;
  readonly expires?: number;
  readonly binding?: Binding;
}

export const tenantOf = ({ tenant }: Principal): string => tenant ?? NO_TENANT;

export const has = ({ roles }: Identity, role: Role): boolean => roles.includes(role);

export const isOwn = ({ principal: own }: Identity, { id, tenant }: Principal): boolean =>
  own.id === id && own.tenant === tenant;

export const principalIn = (id: string, tenant: string): Principal => (tenant === NO_TENANT ? { id } : { id, tenant });

/** Whether they may see what was decided for this principal. That is names and verdicts, and never data. */
export const sees = (who: Identity, whose: Principal): boolean =>
  has(who, "operator") || isOwn(who, whose) || (has(who, "auditor") && who.principal.tenant === whose.tenant);

/**
 * Whether a request is within an approver's reach, before the policy says if they have authority over it. Tenants may
 * each have a user of the same name, so a name counts in another tenant only if the policy alone says whose it is.
 */
export function reaches({ rules }: Engine, who: Identity, requester: Principal): boolean {
  const { id, tenant } = who.principal;
  if (tenant === requester.tenant || has(who, "operator")) return true;
  return id !== requester.id && (tenant === undefined || rules.memberships(id).includes(`tenant:${tenant}`));
}

export const unauthenticated = (why: string): MayflowError => new MayflowError("unauthenticated", why);

/** What belongs to somebody else looks the same as what does not exist. */
export const notFound = (what: string): MayflowError => new MayflowError("not_found", `There is no such ${what}.`);
