/** The requests that wait for a person. Their index is searched, and a request is read only when its turn comes. */

import { giveWay } from "../../data/give-way.ts";
import { rowsUnder } from "../../store/rows.ts";
import { parseRow } from "../../store/transaction.ts";
import type { Engine } from "../state/engine.ts";
import type { RequestView } from "../types.ts";
import { approverTest, viewOf } from "./approvals.ts";
import { type IndexRow, OPEN_REQUESTS, REQUESTS, type RequestRow } from "./requests.ts";

export interface Search {
  /** One context's scope. */
  readonly scope?: string;
  readonly only?: (request: IndexRow) => boolean;
}

/** A request may be as large as a call, so few are read together. */
const AT_ONCE = 8;

/** Text that sorts as requests do: the oldest first. */
export const placeOf = ({ created, id }: Pick<IndexRow, "created" | "id">): string => `${created}-${id}`;

export async function* pendingRows({ store }: Engine, { scope, only }: Search = {}): AsyncGenerator<RequestRow> {
  const open: IndexRow[] = [];
  for await (const [, row] of rowsUnder<IndexRow>(store, scope ? `${OPEN_REQUESTS}${scope}/` : OPEN_REQUESTS))
    if (row.expires > Date.now() && (!only || only(row))) open.push(row);
  open.sort((a, b) => a.created - b.created || (a.id < b.id ? -1 : 1));
  for (let start = 0; start < open.length; start += AT_ONCE) {
    const keys = open.slice(start, start + AT_ONCE).map(({ id }) => REQUESTS + id);
    for (const [i, text] of (await store.get(keys)).entries()) {
      await giveWay();
      const row = parseRow<RequestRow>(keys[i] as string, text);
      if (row?.state === "pending") yield row;
    }
  }
}

/** Those that this person may see and answer. */
export async function* pendingFor(engine: Engine, approver: string, search?: Search): AsyncGenerator<RequestView> {
  const mayAnswer = approverTest(engine, engine.rules.identity(approver));
  for await (const row of pendingRows(engine, search)) if (await mayAnswer(row)) yield viewOf(engine, row);
}
