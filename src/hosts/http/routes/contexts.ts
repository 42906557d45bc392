/** Contexts: what raised each label, and the reset. */

import * as z from "zod";
import type { Status } from "../../../kernel/port.ts";
import { UNSAFE_actForPeople } from "../../../kernel/unsafe.ts";
import { has, holds, notFound, sees, type Whose } from "../identity.ts";
import { type Context, PEOPLE, type Route, route } from "../route.ts";
import { nothing, PAGE, paged, principal, status, time, trust } from "./schemas.ts";

type Test = (asker: Pick<Context<unknown>, "kernel" | "who">, whose: Whose) => boolean;

const maySee: Test = ({ kernel, who }, whose) => sees(who, whose.principal) || holds(kernel, who, whose);

const mayReset: Test = ({ kernel, who }, whose) =>
  has(who, "operator") || (holds(kernel, who, whose) && (has(who, "host") || has(who, "approver")));

async function find(asker: Context<unknown>, allowed = maySee): Promise<Status> {
  const found = await asker.kernel.status(asker.id);
  if (!found || !allowed(asker, found)) throw notFound("context");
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
    async run({ kernel, who, input }) {
      const contexts = [];
      for await (const [context, row] of kernel.contexts(input.after)) {
        const { principal, conversation, created, trust, restrictions } = row;
        if (!maySee({ kernel, who }, { context, principal, conversation })) continue;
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
      return { ...found, mayReset: mayReset(context, found) };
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
      await UNSAFE_actForPeople(context.kernel).reset(
        (await find(context, mayReset)).context,
        context.who.principal.id,
      );
      return find(context);
    },
  }),
];
