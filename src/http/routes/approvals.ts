/** Requests and standing permissions. Who may answer, and so see the data, is the runtime's decision. */
import { z } from "zod";
import { answerRequest, findRow, pendingFor } from "../../runtime/approvals.ts";
import type { Engine } from "../../runtime/engine.ts";
import { listPermissions, type Permission, revokePermissions } from "../../runtime/standing.ts";
import { has, type Identity, isOwn, notFound, principalIn, reaches, sees } from "../identity.ts";
import { PEOPLE, type Route, route } from "../route.ts";
import { nothing, object, principal, time } from "./schemas.ts";

const MOST_REQUESTS = 200;

function mayRevoke(engine: Engine, who: Identity, { principal, tenant, by }: Permission): boolean {
  const holder = principalIn(principal, tenant);
  const granted = has(who, "approver") && by.includes(who.principal.id) && reaches(engine, who, holder);
  return has(who, "operator") || granted || (isOwn(who, holder) && (has(who, "host") || has(who, "approver")));
}

export const APPROVAL_ROUTES: readonly Route[] = [
  route({
    name: "listRequests",
    method: "GET",
    path: "/v1/requests",
    summary: `The ${MOST_REQUESTS} oldest open requests that this person may answer. They hold data: show them to no model.`,
    roles: ["approver"],
    input: nothing,
    output: z.object({
      requests: z.array(
        z.looseObject({
          id: z.string(),
          tool: z.string(),
          principal,
          args: object.describe("Exactly what will run."),
          reasons: z.array(z.string()),
          expires: time,
          text: z.string().describe("All of it in words, with hidden characters made visible."),
        }),
      ),
    }),
    async run({ engine, who }) {
      const mine = await pendingFor(engine, who.principal.id);
      const requests = mine.filter((each) => reaches(engine, who, each.principal)).slice(0, MOST_REQUESTS);
      return { requests };
    },
  }),
  route({
    name: "answerRequest",
    method: "POST",
    path: "/v1/requests/:id/answer",
    summary: "Approve or reject a request. It stays `pending` if more people must agree.",
    roles: ["approver"],
    input: z.strictObject({
      approve: z.boolean(),
      always: z.boolean().optional().describe("Also leave a standing permission, for thirty days."),
    }),
    output: z.object({ state: z.enum(["pending", "approved", "rejected"]) }),
    async run({ engine, who, id, input }) {
      const row = await findRow(engine, id);
      if (!row || !reaches(engine, who, row.principal)) throw notFound("request");
      return { state: await answerRequest(engine, id, { ...input, by: who.principal.id, credential: who.credential }) };
    },
  }),
  route({
    name: "listPermissions",
    method: "GET",
    path: "/v1/permissions",
    summary: "The standing permissions that this person holds, gave or audits.",
    roles: PEOPLE,
    input: nothing,
    output: z.object({
      permissions: z.array(z.looseObject({ id: z.string(), tool: z.string(), expires: time, mayRevoke: z.boolean() })),
    }),
    async run({ engine, who }) {
      const all = (await listPermissions(engine)).map((each) => ({ ...each, mayRevoke: mayRevoke(engine, who, each) }));
      return {
        permissions: all.filter((each) => each.mayRevoke || sees(who, principalIn(each.principal, each.tenant))),
      };
    },
  }),
  route({
    name: "revokePermission",
    method: "POST",
    path: "/v1/permissions/:id/revoke",
    summary: "End the standing permissions that one request left.",
    roles: ["host", "approver", "operator"],
    input: nothing,
    output: z.object({ revoked: z.number() }),
    async run({ engine, who, id }) {
      const all = await listPermissions(engine);
      if (!all.some((each) => each.id === id && mayRevoke(engine, who, each))) throw notFound("permission");
      return { revoked: await revokePermissions(engine, id, who.principal.id) };
    },
  }),
];
