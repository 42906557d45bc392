/** Requests and standing permissions. Who may answer, and so see the data, is the runtime's decision. */

import * as z from "zod";
import { collect, contextOf, type IndexRow, type Permission, placeOf, type RequestView } from "../../../kernel/port.ts";
import { UNSAFE_actForPeople } from "../../../kernel/unsafe.ts";
import { has, holds, type Identity, isOwn, notFound, principalIn, reaches, sees } from "../identity.ts";
import { PEOPLE, type Route, route } from "../route.ts";
import { name, nothing, object, PAGE, paged, principal, time } from "./schemas.ts";

/** A page of requests ends early once it has this much text. */
const MOST_TEXT = 500_000;

function mayRevoke(who: Identity, { principal, tenant, by }: Permission): boolean {
  const holder = principalIn(principal, tenant);
  const granted = has(who, "approver") && by.includes(who.principal.id) && reaches(who, holder);
  return has(who, "operator") || granted || (isOwn(who, holder) && (has(who, "host") || has(who, "approver")));
}

export const APPROVAL_ROUTES: readonly Route[] = [
  route({
    name: "listRequests",
    method: "GET",
    path: "/v1/requests",
    summary: `The open requests that this person may answer, oldest first, up to ${PAGE} at a time. They hold data: show them to no model.`,
    roles: ["approver"],
    input: paged.extend({ id: name.optional().describe("Only this one.") }),
    output: z.object({
      next: z.string().optional(),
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
    async run({ kernel, who, input: { id, after = "" } }) {
      // The index does not say whose conversation it is.
      const only = (each: IndexRow): boolean =>
        (!id || each.id === id) && placeOf(each) > after && reaches(who, each.principal, true);
      const requests: RequestView[] = [];
      let size = 0;
      for await (const request of UNSAFE_actForPeople(kernel).pendingFor(who.principal.id, { only })) {
        const isHeld = holds(kernel, who, { ...request, context: contextOf(request.decision) });
        if (!reaches(who, request.principal, isHeld)) continue;
        if (requests.length === PAGE || size > MOST_TEXT)
          return { requests, next: placeOf(requests.at(-1) as RequestView) };
        requests.push(request);
        size += request.text.length;
      }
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
    async run({ kernel, who, id, input }) {
      const people = UNSAFE_actForPeople(kernel);
      const row = await people.findRequest(id);
      if (!row || !reaches(who, row.principal, holds(kernel, who, row))) throw notFound("request");
      return { state: await people.answer(id, { ...input, by: who.principal.id, credential: who.credential }) };
    },
  }),
  route({
    name: "listPermissions",
    method: "GET",
    path: "/v1/permissions",
    summary: `The standing permissions that this person holds, gave or audits, ${PAGE} at a time.`,
    roles: PEOPLE,
    input: paged,
    output: z.object({
      next: z.string().optional(),
      permissions: z.array(z.looseObject({ id: z.string(), tool: z.string(), expires: time, mayRevoke: z.boolean() })),
    }),
    async run({ kernel, who, input }) {
      const permissions = [];
      for await (const permission of UNSAFE_actForPeople(kernel).permissions(input.after)) {
        const each = { ...permission, mayRevoke: mayRevoke(who, permission) };
        if (each.mayRevoke || sees(who, principalIn(each.principal, each.tenant))) permissions.push(each);
        if (permissions.length === PAGE) return { permissions, next: each.key };
      }
      return { permissions };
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
    async run({ kernel, who, id }) {
      const people = UNSAFE_actForPeople(kernel);
      const all = await collect(people.permissions());
      if (!all.some((each) => each.id === id && mayRevoke(who, each))) throw notFound("permission");
      return { revoked: await people.revoke(id, who.principal.id) };
    },
  }),
];
