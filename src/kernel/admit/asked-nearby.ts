/**
 * The requests of a conversation's other contexts. A person's no, and the limit on open requests, must hold in each new
 * fork too. But a secret may have decided that a request was made, so it counts only for a call that knows as much.
 */

import { covers } from "../../core/label.ts";
import type { LabelId } from "../../store/records.ts";
import { REQUESTS, type RequestRow } from "../grants/requests.ts";
import { noteChange, SHARED } from "../state/shared-state.ts";
import type { Examined } from "./examine.ts";
import { knownTo, type Prepared } from "./prepare.ts";
import { decidedUnder, requestsKind } from "./shared-use.ts";

type Asked = readonly [request: string, decidedUnder: LabelId];

const keyOf = ({ context }: Prepared): string => `${SHARED}${context.scopes[0]}/asked`;

/** Closed ones too: a fork can close a request, or leave it, after reading more. */
async function unexpired(prepared: Prepared): Promise<{ asked: Asked; row: RequestRow }[]> {
  const all = (await prepared.tx.read<Asked[]>(keyOf(prepared))) ?? [];
  const rows = await prepared.tx.readAll<RequestRow>(all.map(([request]) => REQUESTS + request));
  return all.flatMap((asked, i) => {
    const row = rows[i];
    return row && Date.now() < row.expires ? [{ asked, row }] : [];
  });
}

export async function noteAsked(examined: Examined, request: string): Promise<void> {
  const { prepared } = examined;
  const { engine, tx, context } = prepared;
  const label = engine.labels.saveAsDifference(tx, decidedUnder(examined), [context.stored]);
  const earlier = (await unexpired(prepared)).map(({ asked }) => asked);
  tx.write(keyOf(prepared), [...earlier, [request, label]] satisfies Asked[]);
  // A no binds the forks below whatever they know, so one that meets it takes this label.
  await noteChange(prepared, [requestsKind(prepared)], knownTo(prepared));
}

export async function askedNearby(prepared: Prepared): Promise<RequestRow[]> {
  const { engine, tx, context } = prepared;
  const known = knownTo(prepared);
  const found: RequestRow[] = [];
  for (const { asked, row } of await unexpired(prepared))
    if (row.scope !== context.scope && covers(known, await engine.labels.load(asked[1], tx))) found.push(row);
  return found;
}
