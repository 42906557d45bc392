/** The person's side of a request: seeing it, and answering. Nothing that a model can call leads here. */

import { speaksFor, type Term } from "../../core/endorse-standing.ts";
import { MayflowError } from "../../core/errors.ts";
import { liftKey, mayApprove } from "../../core/grants.ts";
import type { Party } from "../../core/party.ts";
import type { Need } from "../../core/question.ts";
import { checkOptions, FLAG, type Shape, TEXT } from "../../data/options.ts";
import { offerText, requestText } from "../../explain/request.ts";
import { own } from "../../policy/evaluate.ts";
import { spoken } from "../../policy/names.ts";
import { branchesOf } from "../../policy/rule-shape.ts";
import { parseRow } from "../../store/transaction.ts";
import { knownParty } from "../admit/parties.ts";
import { actingFor, type Engine } from "../state/engine.ts";
import { storedPolicy } from "../state/policies.ts";
import type { Answer, RequestView } from "../types.ts";
import { Unfinished } from "../unfinished.ts";
import { approversNow, groupsOf, stillNames } from "./authorities.ts";
import { termOf } from "./offers.ts";
import { type Frozen, isLive, isRequestId, REQUESTS, type RequestRow, rejectRequest, saveRequest } from "./requests.ts";
import { type Permission, STANDS_FOR } from "./standing.ts";

const ANSWER: Shape<Answer> = { by: TEXT, approve: FLAG, credential: TEXT, always: FLAG, forConversation: FLAG };

/** A label of more restrictions than this is told from another by its id. */
const FEW = 100;

export async function viewOf(engine: Engine, row: RequestRow): Promise<RequestView> {
  const { shown, recipients, reasons, offers } = engine.keys.unseal<Frozen>(row.sealed);
  const sent = await engine.labels.load(row.sent);
  const { id, state, tool, principal, conversation, decision, created, expires } = row;
  const offered = (term: Term): string[] => [
    ...new Set(offers.flatMap((offer) => (offer && termOf(offer) === term ? offerText(offer, tool) : []))),
  ];
  const view = {
    ...{ id, state, tool, principal, conversation, decision, created, expires, recipients, reasons },
    args: shown,
    sources: [...new Set(sent.restrictions.map(({ source }) => source))],
    trust: sent.trust,
    needs: row.needs.map(({ lifts, authority }) => ({ lifts, by: authority.by.id, count: authority.count })),
    approvedBy: row.approvals.map(({ by }) => by),
    mayStand: offered("always").length > 0,
    stands: { always: offered("always"), forConversation: offered("conversation") },
    lasts: offered("automatic").length > 0 ? ("conversation" as const) : ("once" as const),
  };
  return { ...view, text: requestText(view, row.lowered) };
}

async function peopleFor(engine: Engine, row: RequestRow, people: readonly string[]): Promise<readonly Party[]> {
  const sent = await engine.labels.load(row.sent);
  try {
    return await approversNow(actingFor(engine, row, sent), people, groupsOf(row.needs, row.owners), sent);
  } catch (error) {
    throw error instanceof Unfinished
      ? new MayflowError("not_an_approver", `Membership could not be checked: ${error.message}.`)
      : error;
  }
}

/** Whether an edit of the request's own policy file has named other approvers. Calling again then opens another. */
async function isOutdated({ rules, store, files }: Engine, row: RequestRow): Promise<boolean> {
  const { policy, tool, principal, needs, owners } = row;
  if (!policy || policy === rules.policy.version) return false;
  if ((await storedPolicy(store, policy))?.file !== files.policy) return false;
  const contract = [tool, tool.replace(/^.*#/, "#"), "#unlisted"].map((key) => rules.contracts.get(key)).find(Boolean);
  // A request does not say which of a contract's cases applied.
  return (
    !contract || !branchesOf(contract).some((each) => stillNames({ contract: each, rules, principal }, needs, owners))
  );
}

/**
 * An approver has authority over something that failed, and may read all that the call carries. One test looks the
 * person up once for all the requests that are alike.
 */
export function approverTest(engine: Engine, who: string): (row: RequestRow) => Promise<boolean> {
  const { rules } = engine;
  const found = new Map<string, readonly Party[]>();
  return async (row) => {
    const { principal, purpose, needs, owners } = row;
    const known = knownParty({ rules, principal }, who);
    const mayBeListed = ({ authority }: Need): boolean =>
      rules.policy.directories.length > 0 && authority.by.id !== principal.id;
    if (!needs.some((need) => speaksFor(known, need, principal.id) || mayBeListed(need))) return false;
    if (await isOutdated(engine, row)) return false;
    const sent = await engine.labels.load(row.sent);
    const alike = JSON.stringify([principal, purpose, needs, owners, sent.restrictions.length > FEW ? row.sent : sent]);
    if (!found.has(alike)) found.set(alike, await peopleFor(engine, row, [who]));
    const [person] = found.get(alike) as [Party];
    const use = { purpose, now: Date.now() };
    return needs.some((need) => speaksFor(person, need, principal.id)) && mayApprove(person, sent, owners, use);
  };
}

export async function findRow({ store }: Engine, id: string): Promise<RequestRow | undefined> {
  return isRequestId(id) ? parseRow<RequestRow>(REQUESTS + id, (await store.get([REQUESTS + id]))[0]) : undefined;
}

const unknownRequest = (): MayflowError =>
  new MayflowError("unknown_request", "There is no such open request. It may have expired, or been answered.");

/** Gives the state that the request is then in. */
export async function answerRequest(engine: Engine, id: string, answer: Answer): Promise<RequestRow["state"]> {
  if (typeof answer?.by !== "string" || typeof answer.approve !== "boolean")
    throw new MayflowError("misuse", "An answer is { by, approve }: who answers, and true or false.");
  checkOptions("An answer", answer, ANSWER);
  const tenant = (await findRow(engine, id))?.tenant;
  if (tenant === undefined) throw unknownRequest();
  const by = engine.rules.identity(answer.by);
  return engine.journal.transact(tenant, async (tx) => {
    const row = await tx.read<RequestRow>(REQUESTS + id);
    // An approval can be taken back until it is used.
    if (!row || !isLive(row) || row.state === "rejected" || (row.state === "approved" && answer.approve))
      throw unknownRequest();
    if (!(await approverTest(engine, by)(row))) {
      throw new MayflowError(
        "not_an_approver",
        `${spoken(by)} has no authority over this request, or may not read what it carries.`,
      );
    }
    const { offers, shown } = engine.keys.unseal<Frozen>(row.sealed);
    if (answer.approve !== true) {
      for (const offer of offers)
        if (offer && (await tx.read<Permission>(offer.key))?.id === id) tx.write(offer.key, undefined);
      rejectRequest(tx, row);
      tx.event(row.context, "reject", by, { request: id, decision: row.decision });
      return "rejected";
    }
    const credential = answer.credential === undefined ? undefined : engine.keys.digest(answer.credential);
    if (row.approvals.some((each) => each.by === by || (credential && each.credential === credential))) {
      throw new MayflowError("not_an_approver", "This request needs another person, with a credential of their own.");
    }
    const { always = false, forConversation } = answer;
    const approvals = [...row.approvals, { by, credential, always, forConversation, at: Date.now() }];
    const approvers = approvals.map((each) => each.by);
    const people = await peopleFor(engine, row, approvers);
    const agreed = new Map(
      row.needs.map((need) => [
        liftKey(need.lifts),
        approvals.filter((_, i) => speaksFor(people[i] as Party, need, row.principal.id)),
      ]),
    );
    const complete = row.needs.every(
      ({ lifts, authority }) => (agreed.get(liftKey(lifts))?.length ?? 0) >= authority.count,
    );
    for (const offer of complete ? offers : []) {
      const those = (offer && agreed.get(liftKey(offer.lifts))) ?? [];
      if (
        !offer ||
        !(offer.automatic || those.every((each) => (offer.forConversation ? each.forConversation : each.always)))
      )
        continue;
      const who = { tenant, principal: row.principal.id, by: those.map((each) => each.by) };
      tx.write(offer.key, {
        ...offer,
        ...who,
        id,
        tool: row.tool,
        value: offer.argument && !offer.automatic ? engine.keys.seal(own(shown, offer.argument) ?? null) : undefined,
        expires: Date.now() + STANDS_FOR,
      } satisfies Permission);
    }
    const state = complete ? "approved" : "pending";
    saveRequest(tx, { ...row, approvals, state });
    tx.event(row.context, "approve", by, {
      request: id,
      decision: row.decision,
      credential,
      always: answer.always,
      forConversation,
    });
    return state;
  });
}
