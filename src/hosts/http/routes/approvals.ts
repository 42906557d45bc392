/** Requests and standing permissions. Who may answer, and so see the data, is the runtime's decision. */

import * as z from "zod";
import { type Act, actsOn } from "../../../audit/events.ts";
import {
  collect,
  contextOf,
  type IndexRow,
  type Kernel,
  NO_TENANT,
  type Permission,
  type Principal,
  placeOf,
  type RequestRow,
  type RequestView,
} from "../../../kernel/port.ts";
import { UNSAFE_actForPeople, UNSAFE_openArchive } from "../../../kernel/unsafe.ts";
import {
  has,
  type Identity,
  isOwn,
  isWithinReach,
  mayChangeOwn,
  notFound,
  ownsConversation,
  seesDecisionsOf,
} from "../identity.ts";
import { PEOPLE, type Route, route } from "../route.ts";
import { name, object, PAGE, paged, principal, time } from "./schemas.ts";

/** A page of requests ends early once it has this much text. */
const MOST_TEXT = 500_000;

const holderOf = ({ principal, tenant }: Permission): Principal =>
  tenant === NO_TENANT ? { id: principal } : { id: principal, tenant };

const gave = (who: Identity, permission: Permission): boolean =>
  permission.by.includes(who.principal.id) && isWithinReach(who, holderOf(permission));

const mayRevoke = (who: Identity, permission: Permission): boolean =>
  has(who, "operator") ||
  (has(who, "approver") && gave(who, permission)) ||
  (isOwn(who, holderOf(permission)) && mayChangeOwn(who));

export type Waiting = RequestView & { readonly release?: ReleaseTerms };
type ReleaseTerms = Readonly<{ owner?: string; method: string; purpose?: string; lasts: number }>;

function releaseOf({ rules }: Kernel, { tool, principal }: RequestView): ReleaseTerms | undefined {
  const rule = rules.policy.releases.find(({ name }) => tool === `#release:${name}`);
  const terms = rule?.lifts.kind === "release" && {
    owner: rules.owner(rule.lifts.owner, principal.id),
    purpose: rule.lifts.purpose,
  };
  return rule && { ...terms, method: rule.method.kind, lasts: rule.expires };
}

export interface Answered {
  readonly state: RequestRow["state"] | "expired";
  readonly answers: readonly Act[];
}

const answers = z
  .array(z.looseObject({ act: z.string(), by: z.string(), at: time }))
  .describe("Who answered, and how.");

async function requestFor(kernel: Kernel, who: Identity, id: string): Promise<RequestRow> {
  const row = await UNSAFE_actForPeople(kernel).findRequest(id);
  if (!row || !isWithinReach(who, row.principal, ownsConversation(kernel, who, row))) throw notFound("request");
  return row;
}

export const APPROVAL_ROUTES: readonly Route[] = [
  route("listRequests", "GET /v1/requests", {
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
        (!id || each.id === id) && placeOf(each) > after && isWithinReach(who, each.principal, true);
      const requests: Waiting[] = [];
      let size = 0;
      for await (const request of UNSAFE_actForPeople(kernel).pendingFor(who.principal.id, { only })) {
        const isHeld = ownsConversation(kernel, who, { ...request, context: contextOf(request.decision) });
        if (!isWithinReach(who, request.principal, isHeld)) continue;
        if (requests.length === PAGE || size > MOST_TEXT)
          return { requests, next: placeOf(requests.at(-1) as RequestView) };
        requests.push({ ...request, release: releaseOf(kernel, request) });
        size += request.text.length;
      }
      return { requests };
    },
  }),
  route("getRequest", "GET /v1/requests/:id", {
    summary: "What has become of a request that this person may answer, or has answered. It holds no data.",
    roles: ["approver"],
    output: z.object({ state: z.string(), answers }),
    async run({ kernel, who, id }): Promise<Answered> {
      const row = await requestFor(kernel, who, id);
      const answers = await actsOn(UNSAFE_openArchive(kernel), row.tenant, id, row.decision);
      const hasAnswered = answers.some(({ by }) => by === who.principal.id);
      if (!hasAnswered && !(await UNSAFE_actForPeople(kernel).approverTest(who.principal.id)(row)))
        throw notFound("request");
      const hasLapsed = row.expires <= Date.now() && (row.state === "pending" || row.state === "approved");
      return { state: hasLapsed ? "expired" : row.state, answers };
    },
  }),
  route("answerRequest", "POST /v1/requests/:id/answer", {
    summary: "Approve or reject a request. It stays `pending` if more people must agree.",
    roles: ["approver"],
    input: z.strictObject({
      approve: z.boolean(),
      always: z.boolean().optional().describe("Also leave a standing permission, for thirty days."),
      forConversation: z.boolean().optional().describe("Also let it stand for the rest of the conversation."),
    }),
    output: z.object({ state: z.enum(["pending", "approved", "rejected"]), answers }),
    async run({ kernel, who, id, input }) {
      const { tenant, decision } = await requestFor(kernel, who, id);
      const answer = { ...input, by: who.principal.id, credential: who.credential };
      const state = await UNSAFE_actForPeople(kernel).answer(id, answer);
      return { state, answers: await actsOn(UNSAFE_openArchive(kernel), tenant, id, decision) };
    },
  }),
  route("listPermissions", "GET /v1/permissions", {
    summary: `The standing permissions that this person holds, gave or audits, about ${PAGE} at a time.`,
    roles: PEOPLE,
    input: paged,
    output: z.object({
      next: z.string().optional(),
      permissions: z.array(z.looseObject({ id: z.string(), tool: z.string(), expires: time, mayRevoke: z.boolean() })),
    }),
    async run({ kernel, who, input }) {
      const permissions = [];
      for await (const permission of UNSAFE_actForPeople(kernel).permissions()) {
        // The value is data, which only those who approved it have seen.
        const value = gave(who, permission) && permission.value ? kernel.unseal(permission.value) : undefined;
        const each = { ...permission, value, mayRevoke: mayRevoke(who, permission) };
        if (each.mayRevoke || seesDecisionsOf(who, holderOf(permission))) permissions.push(each);
      }
      // A page ends between two requests, since revoking one ends all that it left.
      const later = permissions.filter(({ id }) => id > (input.after ?? "")).sort((a, b) => (a.id < b.id ? -1 : 1));
      const last = later[PAGE - 1]?.id;
      const page = later.filter(({ id }) => last === undefined || id <= last);
      return { permissions: page, next: page.length < later.length ? last : undefined };
    },
  }),
  route("revokePermission", "POST /v1/permissions/:id/revoke", {
    summary: "End the standing permissions that one request left.",
    roles: ["host", "approver", "operator"],
    output: z.object({ revoked: z.number() }),
    async run({ kernel, who, id }) {
      const people = UNSAFE_actForPeople(kernel);
      const all = await collect(people.permissions());
      if (!all.some((each) => each.id === id && mayRevoke(who, each))) throw notFound("permission");
      return { revoked: await people.revoke(id, who.principal.id) };
    },
  }),
];
