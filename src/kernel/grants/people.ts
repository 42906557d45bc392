/** All that only a person may do or see: requests, standing permissions and resets. */

import { Rules } from "../../policy/rules.ts";
import { NO_TENANT } from "../../store/journal.ts";
import { loadContext, resetContext } from "../state/contexts.ts";
import type { Engine } from "../state/engine.ts";
import { clearPlace } from "../state/places.ts";
import { storedPolicy } from "../state/policies.ts";
import { statusOf } from "../state/status.ts";
import type { Answer, RequestView } from "../types.ts";
import { answerRequest, approverTest, findRow, viewOf } from "./approvals.ts";
import { spendHostApproval } from "./host-prompt.ts";
import { pendingFor, pendingRows, type Search } from "./inbox.ts";
import { closeRequest, type RequestRow } from "./requests.ts";
import { livePermissions, type Permission, revokePermissions } from "./standing.ts";

export class People {
  readonly #engine: Engine;

  constructor(engine: Engine) {
    this.#engine = engine;
  }

  get rules(): Rules {
    return this.#engine.rules;
  }

  /** Several policy files may share a store. A request that was made under another file is judged by that one. */
  async underPolicy(version: string | undefined): Promise<People> {
    const engine = this.#engine;
    const own = version && version !== this.rules.policy.version && (await storedPolicy(engine.store, version));
    if (!own || (own.file !== undefined && own.file === engine.files.policy)) return this;
    return new People({ ...engine, rules: new Rules(own.policy), files: { ...engine.files, policy: own.file } });
  }

  findRequest(id: string): Promise<RequestRow | undefined> {
    return findRow(this.#engine, id);
  }

  /** The requests that wait for a person, the oldest first. */
  pending(search?: Search): AsyncGenerator<RequestRow> {
    return pendingRows(this.#engine, search);
  }

  /** Those that this person may see and answer. */
  pendingFor(approver: string, search?: Search): AsyncGenerator<RequestView> {
    return pendingFor(this.#engine, approver, search);
  }

  approverTest(approver: string): (row: RequestRow) => Promise<boolean> {
    return approverTest(this.#engine, this.rules.identity(approver));
  }

  view(row: RequestRow): Promise<RequestView> {
    return viewOf(this.#engine, row);
  }

  answer(request: string, answer: Answer): Promise<RequestRow["state"]> {
    return answerRequest(this.#engine, request, answer);
  }

  /** The principal agreed at the host's own prompt, and the call has run. */
  approvedAtHost(request: string): Promise<void> {
    return spendHostApproval(this.#engine, request);
  }

  permissions(after?: string): AsyncGenerator<Permission> {
    return livePermissions(this.#engine, after);
  }

  revoke(id: string, by: string): Promise<number> {
    return revokePermissions(this.#engine, id, by);
  }

  /** Gives a context a clean label, and voids its handles and requests. History and records stay. */
  async reset(id: string, by: string): Promise<void> {
    const engine = this.#engine;
    const tenant = (await statusOf(engine, id))?.principal.tenant ?? NO_TENANT;
    await engine.journal.transact(tenant, async (tx) => {
      const context = await loadContext({ engine, context: id }, tx);
      for await (const row of pendingRows(engine, { scope: context.scope })) closeRequest(tx, row, "void");
      resetContext(tx, context, engine.rules.name(by));
    });
  }

  clearPlace(place: string, by: string, spared?: readonly string[]): Promise<void> {
    return clearPlace(this.#engine, place, by, spared);
  }
}
