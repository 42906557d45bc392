/** Whom a credential stands for, and how far they can see. None of it comes from a request, unless a backend names its user. */

import { MayflowError } from "../../core/errors.ts";
import { type Args, type Kernel, NO_TENANT, type Principal } from "../../kernel/port.ts";

/** The roles that a key or a JWT can have. */
export const ROLES = ["host", "backend", "agent", "approver", "auditor", "operator", "monitor"] as const;

/** `task` is held only by the token that a host gets for the code that runs a task's tools. */
export type Role = (typeof ROLES)[number] | "task";

/** What a host fixed when it started a task. */
export interface Binding {
  readonly task?: string;
  readonly conversation?: string;
  readonly purpose?: string;
  readonly audience?: readonly string[];
  readonly env?: Args;
  /** Of a task that a host has started. */
  readonly context?: string;
}

/** What a credential states. */
export interface Claims {
  readonly principal: Principal;
  readonly roles: readonly Role[];
  /** What the person first signed in with. Two approvals never count if they share it. */
  readonly credential: string;
  /** The stored key that it is, or comes from. Revoking that key ends it. */
  readonly key?: string;
  /** The sign-in that it is, or comes from. Signing out ends it. */
  readonly signIn?: string;
  readonly expires?: number;
  readonly binding?: Binding;
}

export interface Identity extends Claims {
  /** As the policy now names and places them. */
  readonly principal: Principal;
  /** As the credential does. A token is made from this, so that it follows the policy as its key does. */
  readonly stated: Principal;
}

/** A conversation, by its id and by what that was made from. */
export interface Whose {
  readonly principal: Principal;
  readonly conversation: string;
  readonly context: string;
}

/** A tenant names a log, so every store must be able to hold and index it. */
const TENANT = /^[^\p{Cc}\p{Cs}]{0,200}$/u;

export function placed(kernel: Kernel, stated: Principal): Principal {
  if (TENANT.test(stated.tenant ?? "")) return kernel.principalOf(stated);
  throw new MayflowError("misuse", "A tenant's name has at most 200 characters, and no control character.");
}

export const tenantOf = ({ tenant }: Principal): string => tenant ?? NO_TENANT;

export const has = ({ roles }: Identity, role: Role): boolean => roles.includes(role);

export const isOwn = ({ principal: own }: Identity, { id, tenant }: Principal): boolean =>
  own.id === id && own.tenant === tenant;

/** A conversation stays its principal's when the policy moves them to another tenant. */
export const ownsConversation = (kernel: Kernel, who: Identity, { principal, conversation, context }: Whose): boolean =>
  isOwn(who, principal) ||
  (who.principal.id === principal.id && kernel.newContextId(who.principal, conversation) === context);

/** Whether they may reset a context, or revoke a permission, that is their own. */
export const mayChangeOwn = (who: Identity): boolean => has(who, "host") || has(who, "approver");

/** Whether they may see what was decided for this principal. That is names and verdicts, and never data. */
export const seesDecisionsOf = (who: Identity, whose: Principal): boolean =>
  has(who, "operator") || isOwn(who, whose) || (has(who, "auditor") && who.principal.tenant === whose.tenant);

/**
 * Whether a request is within an approver's reach, before the policy says if they have authority over it. Tenants may
 * each have a user of the same name, so a name counts in another tenant only if its credential states none.
 */
export function isWithinReach(who: Identity, requester: Principal, isHeld = false): boolean {
  const { id, tenant } = who.principal;
  if (tenant === requester.tenant) return true;
  return who.stated.tenant === undefined && (id !== requester.id || isHeld || has(who, "operator"));
}

export const unauthenticated = (why: string): MayflowError => new MayflowError("unauthenticated", why);

/** What belongs to somebody else looks the same as what does not exist. */
export const notFound = (what: string): MayflowError => new MayflowError("not_found", `There is no such ${what}.`);
