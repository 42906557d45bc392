/** Standing permissions: the offers that a person has let stand. */
import { liftKey } from "../../core/grants.ts";
import { BOTTOM, keyOf } from "../../core/label.ts";
import type { Decision, Failure, Grant, Need } from "../../core/question.ts";
import type { Examined } from "../admit/examine.ts";
import type { Engine } from "../state/engine.ts";
import { NO_TENANT } from "../state/journal.ts";
import { NO_CONTEXT } from "../state/records.ts";
import { collect, rowsUnder } from "../state/rows.ts";
import { stillApprovers } from "./authorities.ts";
import { type Offer, offersFor, STANDING } from "./offers.ts";
import { closeRequest, isLive, REQUESTS, type RequestRow, speaksFor } from "./requests.ts";

export interface Permission extends Offer {
  /** The id of the request that it came from. */
  readonly id: string;
  readonly tenant: string;
  readonly principal: string;
  readonly tool: string;
  readonly by: readonly string[];
  readonly expires: number;
}

export const STANDS_FOR = 30 * 24 * 3_600_000;

/** A permission counts only while those who gave it still have the authority. */
export async function standingGrants(examined: Examined, decision: Decision): Promise<Grant[]> {
  const { prepared } = examined;
  const standing: [Permission, Failure][] = [];
  for (const [i, offer] of offersFor(examined, decision).entries()) {
    const permission = offer && (await prepared.tx.read<Permission>(offer.key));
    if (permission) standing.push([permission, decision.failures[i] as Failure]);
  }
  if (standing.length === 0) return [];
  const names = [...new Set(standing.flatMap(([{ by }]) => by))];
  const groups = standing.map(([{ authority }]) => authority);
  const people = await stillApprovers(prepared, names, groups, BOTTOM);
  const needs = new Map(decision.needs.map((need) => [liftKey(need.lifts), need]));
  return standing.flatMap(([permission, { restriction, recipient, argument }]): Grant[] => {
    const { authority, lifts, expires, id: request, by } = permission;
    const need = needs.get(liftKey(lifts)) as Need;
    const givers = people.filter((person) => by.includes(person.id) && speaksFor(person, need, prepared.principal));
    if (givers.length < need.authority.count) return [];
    const scope = {
      argument: lifts.kind === "endorsement" ? (argument ?? "") : undefined,
      recipient,
      restriction: restriction && keyOf(restriction),
    };
    return [{ authority, lifts, scope, expires, evidence: [{ kind: "standing", request, by }] }];
  });
}

/** In the order of their keys. */
export async function* livePermissions({ store }: Engine, after?: string): AsyncGenerator<Permission> {
  for await (const [, row] of rowsUnder<Permission>(store, STANDING, after)) if (row.expires > Date.now()) yield row;
}

/** Gives how many permissions that request had left standing. */
export async function revokePermissions(engine: Engine, id: string, by: string): Promise<number> {
  const found = (await collect(livePermissions(engine))).filter((each) => each.id === id);
  if (found.length === 0) return 0;
  await engine.journal.transact(found[0]?.tenant ?? NO_TENANT, async (tx) => {
    for (const { key } of found) tx.write(key, undefined);
    // Calls that passed on the permission have not spent the approval, which would let one more through.
    const row = await tx.read<RequestRow>(REQUESTS + id);
    if (row?.state === "approved" && isLive(row)) closeRequest({ tx }, row, "void");
    tx.event(NO_CONTEXT, "revoke", engine.rules.name(by), { request: id });
  });
  return found.length;
}
