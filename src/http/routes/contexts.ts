/** Contexts: what raised each label, and the reset. */
import * as z from "zod";
import { CONTEXTS, type ContextRow } from "../../runtime/contexts.ts";
import { resetById } from "../../runtime/flow.ts";
import { rowsUnder } from "../../runtime/rows.ts";
import { type Status, statusOf } from "../../runtime/status.ts";
import type { Principal } from "../../runtime/types.ts";
import { has, type Identity, isOwn, notFound, sees } from "../identity.ts";
import { type Context, PEOPLE, type Route, route } from "../route.ts";
import { nothing, PAGE, paged, principal, status, time, trust } from "./schemas.ts";

const mayReset = (who: Identity, whose: Principal): boolean =>
  has(who, "operator") || (isOwn(who, whose) && (has(who, "host") || has(who, "approver")));

async function find({ engine, who, id }: Context<unknown>, allowed = sees): Promise<Status> {
  const found = await statusOf(engine, id);
  if (!found || !allowed(who, found.principal)) throw notFound("context");
  return found;
}

export const CONTEXT_ROUTES: readonly Route[] = [
  route({
    name: "listContexts",
    method: "GET",
    path: "/v1/contexts",
    summary: `The contexts that this person may see, ${PAGE} at a time, in the order of their ids.`,
    roles: PEOPLE,
    input: paged,
    output: z.object({
      contexts: z.array(
        z.object({
          context: z.string(),
          principal,
          conversation: z.string(),
          created: time,
          trust,
          restrictions: z.number(),
        }),
      ),
      next: z.string().optional(),
    }),
    async run({ engine, who, input }) {
      const contexts = [];
      for await (const [key, row] of rowsUnder<ContextRow>(engine.store, CONTEXTS, CONTEXTS + (input.after ?? ""))) {
        const { principal, conversation, created, trust, restrictions } = row;
        if (!sees(who, principal)) continue;
        const context = key.slice(CONTEXTS.length);
        contexts.push({ context, principal, conversation, created, trust, restrictions });
        if (contexts.length === PAGE) return { contexts, next: context };
      }
      return { contexts };
    },
  }),
  route({
    name: "getContext",
    method: "GET",
    path: "/v1/contexts/:id",
    summary: "A context's label, and the reads that raised it.",
    roles: PEOPLE,
    input: nothing,
    output: status.extend({ mayReset: z.boolean() }),
    async run(context) {
      const found = await find(context);
      return { ...found, mayReset: mayReset(context.who, found.principal) };
    },
  }),
  route({
    name: "resetContext",
    method: "POST",
    path: "/v1/contexts/:id/reset",
    summary: "Give a context a clean label. Its chat still holds the data, so start a new one.",
    roles: ["host", "approver", "operator"],
    input: nothing,
    output: status,
    async run(context) {
      await resetById(context.engine, (await find(context, mayReset)).context, context.who.principal.id);
      return find(context);
    },
  }),
];
