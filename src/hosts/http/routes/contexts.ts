/** Contexts: what raised each label, and the reset. */

import * as z from "zod";
import { actsOn } from "../../../audit/events.ts";
import type { Status } from "../../../kernel/port.ts";
import { UNSAFE_actForPeople, UNSAFE_openArchive } from "../../../kernel/unsafe.ts";
import { has, mayChangeOwn, notFound, ownsConversation, seesDecisionsOf, tenantOf, type Whose } from "../identity.ts";
import { type Context, PEOPLE, type Route, route } from "../route.ts";
import { name, PAGE, paged, principal, status, time, trust } from "./schemas.ts";

type Test = (asker: Pick<Context<unknown>, "kernel" | "who">, whose: Whose) => boolean;

/** A conversation whose id names no tenant follows its person, while its row keeps the tenant that it began in. */
const hasLeftTenant: Test = ({ kernel }, { principal: { id, tenant }, conversation, context }) =>
  kernel.rules.tenantOf(id) !== tenant && kernel.newContextId({ id }, conversation) === context;

const maySee: Test = ({ kernel, who }, whose) =>
  has(who, "operator") ||
  ownsConversation(kernel, who, whose) ||
  (seesDecisionsOf(who, whose.principal) && !hasLeftTenant({ kernel, who }, whose));

const mayReset: Test = ({ kernel, who }, whose) =>
  has(who, "operator") || (ownsConversation(kernel, who, whose) && mayChangeOwn(who));

async function find(asker: Context<unknown>, allowed = maySee): Promise<Status> {
  const found = await asker.kernel.status(asker.id);
  if (!found || !allowed(asker, found)) throw notFound("context");
  return found;
}

export const CONTEXT_ROUTES: readonly Route[] = [
  route("listContexts", "GET /v1/contexts", {
    summary: `The contexts that this person may see, ${PAGE} at a time, the newest first.`,
    roles: PEOPLE,
    input: paged.extend({ text: name.optional().describe("Any part of the conversation's or the principal's name.") }),
    output: z.object({
      contexts: z.array(
        z.object({
          context: z.string(),
          principal,
          conversation: z.string(),
          created: time,
          trust,
          restrictions: z.number(),
          resets: z.number(),
        }),
      ),
      next: z.string().optional(),
      total: z.number(),
    }),
    async run({ kernel, who, input: { after, text = "" } }) {
      const found = [];
      for await (const [context, row] of kernel.contexts()) {
        const { principal, conversation, created, trust, restrictions, epoch: resets } = row;
        const names = [conversation, principal.id, principal.tenant, context].join("\n").toLowerCase();
        if (names.includes(text.toLowerCase()) && maySee({ kernel, who }, { context, principal, conversation }))
          found.push({ context, principal, conversation, created, trust, restrictions, resets });
      }
      const placeOf = ({ created, context }: { created: number; context: string }): string => `${created}-${context}`;
      const rest = found
        .filter((each) => !after || placeOf(each) < after)
        .sort((a, b) => (placeOf(a) < placeOf(b) ? 1 : -1));
      const last = rest.length > PAGE ? rest[PAGE - 1] : undefined;
      return { contexts: rest.slice(0, PAGE), next: last && placeOf(last), total: found.length };
    },
  }),
  route("getContext", "GET /v1/contexts/:id", {
    summary: "A context's label, and the reads that raised it.",
    roles: PEOPLE,
    output: status.extend({ mayReset: z.boolean(), resets: z.array(z.looseObject({ by: z.string(), at: time })) }),
    async run(context) {
      const found = await find(context);
      const resets = await actsOn(UNSAFE_openArchive(context.kernel), tenantOf(found.principal), found.context);
      return { ...found, mayReset: mayReset(context, found), resets };
    },
  }),
  route("resetContext", "POST /v1/contexts/:id/reset", {
    summary: "Give a context a clean label. Its chat still holds the data, so start a new one.",
    roles: ["host", "approver", "operator"],
    output: status,
    async run(context) {
      const found = await find(context, mayReset);
      await UNSAFE_actForPeople(context.kernel).reset(found.context, context.who.principal.id);
      return find(context);
    },
  }),
];
