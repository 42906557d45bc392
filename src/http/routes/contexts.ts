/** Contexts: what raised each label, and the reset. */
import { z } from "zod";
import { CONTEXTS, type ContextRow } from "../../runtime/contexts.ts";
import { resetById } from "../../runtime/flow.ts";
import { parseRow } from "../../runtime/journal.ts";
import { type Status, statusOf } from "../../runtime/status.ts";
import type { Principal } from "../../runtime/types.ts";
import { has, type Identity, isOwn, notFound, sees } from "../identity.ts";
import { type Context, PEOPLE, type Route, route } from "../route.ts";
import { name, nothing, principal, status, time, trust } from "./schemas.ts";

const PAGE = 1000;
const ENOUGH = 200;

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
    summary: `The contexts that this person may see, ${ENOUGH} at a time, in the order of their ids.`,
    roles: PEOPLE,
    input: z.strictObject({ after: name.optional().describe("The `next` of the page before.") }),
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
      for (let after: string | undefined = CONTEXTS + (input.after ?? ""); after !== undefined; ) {
        const page: [string, string][] = await engine.store.list(CONTEXTS, { after, limit: PAGE });
        for (const [key, text] of page) {
          const { principal, conversation, created, label } = parseRow<ContextRow>(key, text) as ContextRow;
          if (!sees(who, principal)) continue;
          const { trust, restrictions } = await engine.labels.load(label);
          const context = key.slice(CONTEXTS.length);
          contexts.push({ context, principal, conversation, created, trust, restrictions: restrictions.length });
          if (contexts.length === ENOUGH) return { contexts, next: context };
        }
        after = page[PAGE - 1]?.[0];
        // SQLite answers without yielding, and decisions must not wait for a long search.
        await new Promise(setImmediate);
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
