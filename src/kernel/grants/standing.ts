/** Standing permissions: the offers that a person has let stand. */
import { standingGrant, stillHolds } from "../../core/endorse-standing.ts";
import { BOTTOM } from "../../core/label.ts";
import type { Decision, Grant } from "../../core/question.ts";
import { NO_TENANT } from "../../store/journal.ts";
import { NO_CONTEXT } from "../../store/records.ts";
import { collect, rowsUnder } from "../../store/rows.ts";
import type { Examined } from "../admit/examine.ts";
import type { Engine } from "../state/engine.ts";
import { stillApprovers } from "./authorities.ts";
import { type Offer, offersFor, STANDING, termOf } from "./offers.ts";
import { closeRequest, isLive, REQUESTS, type RequestRow } from "./requests.ts";

export interface Permission extends Offer {
  /** The id of the request that it came from. */
  readonly id: string;
  readonly tenant: string;
  readonly principal: string;
  readonly tool: string;
  readonly by: readonly string[];
  /** The approved steering argument, sealed. Show it only to the people in `by`. */
  readonly value?: string;
  readonly expires: number;
}

export const STANDS_FOR = 30 * 24 * 3_600_000;

/**
 * For a replay, in which each question is taken to get the widest yes for its conversation. Gives the grants from the
 * earlier ones, and adds this one to `answered`. A recorded call has run already, so nothing real hangs on them.
 */
function assumedGrants(examined: Examined, decision: Decision, answered: Set<string>): Grant[] {
  const offers = offersFor(examined, decision).filter(([offer]) => termOf(offer) !== "always");
  const earlier = offers.filter(([{ key }]) => answered.has(key));
  for (const [{ key }] of offers) answered.add(key);
  return earlier.map(([{ authority }, failure, need]) =>
    standingGrant(failure, need, { evidence: { kind: "standing", request: "", by: [authority] } }),
  );
}

export async function standingGrants(examined: Examined, decision: Decision): Promise<Grant[]> {
  const { prepared } = examined;
  const { origin } = prepared;
  if (origin.kind === "recorded") return origin.answered ? assumedGrants(examined, decision, origin.answered) : [];
  const offers = offersFor(examined, decision);
  const rows = await prepared.tx.readAll<Permission>(offers.map(([{ key }]) => key));
  const permissions = rows.filter((row) => row !== undefined);
  if (permissions.length === 0) return [];
  const names = [...new Set(permissions.flatMap(({ by }) => by))];
  const groups = permissions.map(({ authority }) => authority);
  const people = await stillApprovers(prepared, names, groups, BOTTOM);
  return offers.flatMap(([, failure, need], i) => {
    if (!rows[i]) return [];
    const { id: request, by, expires } = rows[i];
    const givers = people.filter((person) => by.includes(person.id));
    if (!stillHolds(givers, need, prepared.principal.id)) return [];
    return standingGrant(failure, need, { expires, evidence: { kind: "standing", request, by } });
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
    if (row?.state === "approved" && isLive(row)) closeRequest(tx, row, "void");
    tx.event(NO_CONTEXT, "revoke", engine.rules.name(by), { request: id });
  });
  return found.length;
}
