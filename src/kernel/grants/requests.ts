/** An `ask`, as stored state. A request covers one exact call, once, until it expires. */

import { randomBytes } from "node:crypto";
import { outgoing } from "../../core/decide.ts";
import { speaksFor } from "../../core/endorse-standing.ts";
import { mayApprove } from "../../core/grants.ts";
import { atLeast, covers, joinAll, keyOf, TRUSTS, type Trust } from "../../core/label.ts";
import type { Authorities, Decision, Fault, Grant, Need } from "../../core/question.ts";
import { canonicalJson } from "../../data/data.ts";
import type { LabelId } from "../../store/records.ts";
import { parseRow, type Transaction } from "../../store/transaction.ts";
import type { Examined } from "../admit/examine.ts";
import type { Prepared } from "../admit/prepare.ts";
import { type Attempt, withContext } from "../state/contexts.ts";
import type { Session } from "../state/engine.ts";
import type { Args, Call, DeliveryOptions, Principal, RequestState } from "../types.ts";
import { askFor, groupsOf, stillApprovers } from "./authorities.ts";
import { type Offer, offersToMake } from "./offers.ts";
import { readersOf, releaseRule } from "./release-readers.ts";

export interface Approval {
  readonly by: string;
  readonly credential?: string;
  readonly always: boolean;
  readonly forConversation?: boolean;
  readonly at: number;
}

/** What only an approver may see. */
export interface Frozen {
  readonly call: Call & DeliveryOptions;
  /** The arguments as they will run, or a release's exact output. */
  readonly shown: Args;
  readonly recipients: readonly { readonly id: string; readonly members?: readonly string[] }[];
  readonly reasons: readonly string[];
  readonly offers: readonly (Offer | null)[];
}

export interface RequestRow {
  readonly id: string;
  readonly state: RequestState;
  readonly tenant: string;
  readonly principal: Principal;
  readonly purpose?: string;
  readonly conversation: string;
  readonly context: string;
  readonly scope: string;
  readonly tool: string;
  readonly decision: string;
  readonly policy?: string;
  readonly created: number;
  readonly expires: number;
  /** The key of the row that finds this request from its call. */
  readonly index: string;
  /** Tells the same call again, whatever the context has read since. Requests from before this was kept have none. */
  readonly callDigest?: string;
  readonly sent: LabelId;
  /** The tool whose result lowered the context's trust. */
  readonly lowered?: string;
  readonly needs: readonly Need[];
  readonly owners: Authorities["owners"];
  readonly approvals: readonly Approval[];
  /** It came with labels that its context lacks, as in a plan. Only its maker can go on with it, by calling again. */
  readonly detached?: boolean;
  readonly sealed: string;
}

export interface IndexRow extends Pick<RequestRow, "id" | "principal" | "created" | "expires"> {
  /** A call that passes on a standing permission never spends its approval, which must not take up room meanwhile. */
  readonly approved?: boolean;
}

export const REQUESTS = "request/";
export const OPEN_REQUESTS = "asked/";
export const REJECTED = "rejected/";
const MAX_OPEN_REQUESTS = 50;

export const isRequestId = (id: unknown): id is string => typeof id === "string" && /^mfr_[0-9a-f]{16}$/.test(id);
export const isLive = ({ state, expires }: RequestRow): boolean =>
  state !== "used" && state !== "void" && Date.now() < expires;

/** The request that an agent may resume by this id: one of its own context, not yet spent. */
export async function ownRequest({ tx, context }: Attempt, id: unknown): Promise<RequestRow | undefined> {
  const row = isRequestId(id) ? await tx.read<RequestRow>(REQUESTS + id) : undefined;
  return row && row.scope === context.scope && isLive(row) && !row.detached ? row : undefined;
}

/** The call that such a request holds. Admitting it spends the approval, so first make sure that it can be run. */
export function waitingCall(session: Session, id: unknown): Promise<Call | undefined> {
  return withContext(session, async (attempt) => {
    const row = await ownRequest(attempt, id);
    return row && session.engine.keys.unseal<Frozen>(row.sealed).call;
  });
}

export function saveRequest(tx: Transaction, row: RequestRow): void {
  const { id, principal, created, expires, state } = row;
  tx.write(REQUESTS + id, row);
  tx.write(row.index, {
    id,
    principal,
    created,
    expires,
    approved: state === "approved" || undefined,
  } satisfies IndexRow);
}

export function closeRequest(tx: Transaction, row: RequestRow, state: "used" | "void"): void {
  tx.write(REQUESTS + row.id, { ...row, state, sealed: "" });
  // The same call may just have opened the request that replaces this one.
  if (!tx.put.get(row.index)) tx.write(row.index, undefined);
}

/** Handles count as they were written, or meeting an earlier request would tell that a guess equals what one holds. */
const argumentsOf = ({ run, call, values }: Prepared): unknown => (values.size > 0 ? [run, call.args] : run);

/** Changes with the tool, the arguments, any label, any recipient, whatever was looked up, and a write to what it attaches. */
function indexOf(examined: Examined, shown: Args, trust: Trust): string {
  const { prepared, question, expanded, declared } = examined;
  const { engine, context, contract, scope, purpose, origin } = prepared;
  const sent = outgoing(question);
  const recipients = question.recipients.map(({ id }) => [id, expanded?.get(id)?.toSorted()]);
  const call = [
    contract.key,
    argumentsOf(prepared),
    shown,
    scope.lookup,
    scope.env,
    purpose,
    origin.kind === "tracked" || undefined,
    recipients,
    ...(contract.effect ? declared.recalled.decisions : []),
  ];
  return `${OPEN_REQUESTS}${context.scope}/${engine.keys.digest(canonicalJson([call, trust, sent.restrictions.map(keyOf).sort()]))}`;
}

/** The arguments' labels are part of it, or a guess that was rejected would tell whether a secret is the same. */
function callDigest(prepared: Prepared): string {
  const { engine, contract, scope, labels } = prepared;
  const restrictions = joinAll(labels.values()).restrictions.map(keyOf).sort();
  return engine.keys.digest(
    canonicalJson([contract.key, argumentsOf(prepared), scope.lookup, scope.env, restrictions]),
  );
}

export function rejectRequest(tx: Transaction, row: RequestRow): void {
  saveRequest(tx, { ...row, state: "rejected" });
  if (row.callDigest) tx.write(`${REJECTED}${row.scope}/${row.callDigest}`, { expires: row.expires });
}

/** A person's no outranks every grant, until its request expires. It binds the forks of that conversation too. */
export async function wasRejected(prepared: Prepared, nearby: readonly RequestRow[]): Promise<boolean> {
  if (prepared.origin.kind === "recorded") return false;
  const digest = callDigest(prepared);
  if (nearby.some((row) => row.state === "rejected" && row.callDigest === digest)) return true;
  const keys = prepared.context.scopes.map((scope) => `${REJECTED}${scope}/${digest}`);
  return (await prepared.tx.readAll<Pick<RequestRow, "expires">>(keys)).some((row) => row && Date.now() < row.expires);
}

/** A call is still the same once its context has read more that is trusted, such as a tool's "done", if that fails no check. */
export async function findRequest(
  examined: Examined,
  decision: Decision,
  shown: Args,
): Promise<RequestRow | undefined> {
  const { tx } = examined.prepared;
  const { trust } = outgoing(examined.question);
  const isTrustedEnough = atLeast(trust, "verified") && decision.checks.destination === "pass";
  for (const earlier of isTrustedEnough ? TRUSTS.filter((each) => atLeast(each, trust)).reverse() : [trust]) {
    const found = await tx.read<IndexRow>(indexOf(examined, shown, earlier));
    const row = found && (await tx.read<RequestRow>(REQUESTS + found.id));
    if (row && isLive(row)) return row;
  }
  return undefined;
}

/** What a live request for this call, as it was written, shows its approver. */
export async function shownFor(prepared: Prepared): Promise<Args | undefined> {
  const { engine, tx, context, contract, rules, call } = prepared;
  for (const [key, text] of await engine.store.list(`${OPEN_REQUESTS}${context.scope}/`)) {
    const row = await tx.read<RequestRow>(REQUESTS + (parseRow<IndexRow>(key, text) as IndexRow).id);
    if (row?.tool !== contract.key || row.policy !== rules.policy.version || !isLive(row)) continue;
    const frozen = engine.keys.unseal<Frozen>(row.sealed);
    if (canonicalJson(frozen.call.args) === canonicalJson(call.args)) return frozen.shown;
  }
  return undefined;
}

/** The approvals are judged again, by today's policy and memberships. */
export async function approvedGrants(
  { prepared, question }: Examined,
  row: RequestRow,
  needs: readonly Need[],
): Promise<Grant[]> {
  const sent = outgoing(question);
  const owners = question.authorities?.owners ?? [];
  const approvers = row.approvals.map(({ by }) => by);
  const people = await stillApprovers(prepared, approvers, groupsOf(needs, owners), sent);
  const entitled = people.filter((person) => mayApprove(person, sent, owners, question));
  return needs.flatMap((need): Grant[] => {
    const by = entitled.filter((person) => speaksFor(person, need, prepared.principal.id)).map(({ id }) => id);
    const evidence = [{ kind: "approval", request: row.id, by } as const];
    return by.length < need.authority.count
      ? []
      : [{ authority: need.authority.by.id, lifts: need.lifts, scope: {}, evidence, expires: row.expires }];
  });
}

/** A flood of requests would wear an approver down, so rejected ones count too. Expired ones are cleared out on the way. */
export async function roomForRequest(
  { engine, tx, context }: Attempt,
  nearby: readonly RequestRow[],
): Promise<Fault | undefined> {
  let open = nearby.filter(({ state, approvals }) => state === "rejected" || approvals.length === 0).length;
  for (const [key, text] of await engine.store.list(`${OPEN_REQUESTS}${context.scope}/`)) {
    const { expires, approved } = parseRow<IndexRow>(key, text) as IndexRow;
    if (expires > Date.now()) open += approved ? 0 : 1;
    else if (!tx.put.has(key)) tx.write(key, undefined);
  }
  return open < MAX_OPEN_REQUESTS ? undefined : { check: "conditions", code: "too_many_requests" };
}

const isDetached = ({ origin, context }: Prepared): boolean =>
  origin.kind === "tracked" ||
  (origin.kind === "turn" && !covers(context.stored.label, joinAll([origin.turn.label, ...origin.args.values()])));

export function openRequest(
  examined: Examined,
  decision: Decision,
  id: string,
  view: Pick<Frozen, "shown" | "reasons">,
): RequestRow {
  const { prepared, question, expanded } = examined;
  const { engine, session, tx, context, contract, call, delivery } = prepared;
  const release = releaseRule(prepared);
  const recipients =
    release?.lifts.kind === "release"
      ? readersOf(release, prepared).map((id) => ({ id }))
      : question.recipients.map(({ id }) => ({ id, members: expanded?.get(id) }));
  const frozen: Frozen = {
    ...view,
    call: { ...call, hide: delivery === "hidden" || undefined, blind: delivery === "unchecked" || undefined },
    recipients,
    offers: offersToMake(examined, decision),
  };
  const lifetime = decision.needs.reduce(
    (least, { lifts }) => Math.min(least, askFor(prepared, lifts)?.expires ?? 0),
    Number.POSITIVE_INFINITY,
  );
  const row: RequestRow = {
    id: `mfr_${randomBytes(8).toString("hex")}`,
    state: "pending",
    tenant: session.tenant,
    principal: session.principal,
    purpose: session.purpose,
    conversation: session.conversation,
    context: context.id,
    scope: context.scope,
    tool: contract.key,
    decision: id,
    policy: prepared.rules.policy.version,
    created: question.now,
    expires: question.now + lifetime,
    index: indexOf(examined, view.shown, outgoing(question).trust),
    callDigest: callDigest(prepared),
    sent: engine.labels.saveAsDifference(tx, outgoing(question), [context.stored]),
    lowered: context.row.lowered?.tool,
    needs: decision.needs,
    owners: question.authorities?.owners ?? [],
    approvals: [],
    detached: isDetached(prepared) || undefined,
    sealed: engine.keys.seal(frozen),
  };
  saveRequest(tx, row);
  tx.durable = true;
  return row;
}
