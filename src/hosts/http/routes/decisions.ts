/** The log, as each person may see it. */

import * as z from "zod";
import { explain, interruptions, listDecisions, newDecisions, type Viewer } from "../../../audit/queries.ts";
import { contextOf } from "../../../kernel/port.ts";
import { UNSAFE_openArchive } from "../../../kernel/unsafe.ts";
import { has, type Identity, notFound } from "../identity.ts";
import { PEOPLE, type Route, route } from "../route.ts";
import { name, nothing, time, verdict } from "./schemas.ts";
import { portFor } from "./tasks.ts";

function viewerOf(who: Identity): Viewer {
  if (has(who, "operator")) return { kind: "operator" };
  return has(who, "auditor") ? { kind: "auditor", tenant: who.principal.tenant } : { kind: "person", ...who.principal };
}

const summary = z.looseObject({
  id: z.string(),
  at: time,
  context: z.string(),
  principal: z.string(),
  tool: z.string(),
  verdict,
  failures: z.array(z.looseObject({ check: z.string(), code: z.string(), text: z.string() })),
});

const filter = z.strictObject({
  verdict: verdict.optional(),
  tool: name.optional(),
  principal: name.optional(),
  recipient: name.optional(),
  context: name.optional(),
  tenant: name.optional(),
});

const page = z.looseObject({ decisions: z.array(summary), latest: z.string(), older: z.string().optional() });

export const DECISION_ROUTES: readonly Route[] = [
  route({
    name: "listDecisions",
    method: "GET",
    path: "/v1/decisions",
    summary: "The latest decisions, newest first. A page may be short and still have `older` ones.",
    roles: PEOPLE,
    input: filter,
    output: page,
    run: ({ kernel, who, input }) => listDecisions(UNSAFE_openArchive(kernel), viewerOf(who), { filter: input }),
  }),
  // A cursor holds a place in each tenant's log, so it may be too long for a URL.
  route({
    name: "searchDecisions",
    method: "POST",
    path: "/v1/decisions/search",
    summary: "With `before`, older decisions, newest first; with `after`, those made since, oldest first.",
    roles: PEOPLE,
    input: filter.extend({
      before: z.string().optional().describe("The `older` of an earlier answer."),
      after: z.string().optional().describe("The `latest` of an earlier answer."),
    }),
    output: page,
    run: ({ kernel, who, input: { before, after, ...filter } }) =>
      after === undefined
        ? listDecisions(UNSAFE_openArchive(kernel), viewerOf(who), { filter, cursor: before })
        : newDecisions(UNSAFE_openArchive(kernel), viewerOf(who), { filter, cursor: after, limit: 200 }),
  }),
  route({
    name: "explain",
    method: "GET",
    path: "/v1/decisions/:id",
    summary: "Explain a decision: its checks, and the graph from its sources to its sink.",
    roles: [...PEOPLE, "task"],
    input: nothing,
    output: z.looseObject({
      decision: summary,
      nodes: z.array(z.looseObject({ id: z.string(), role: z.string(), title: z.string() })),
      edges: z.array(z.looseObject({ from: z.string(), to: z.string() })),
      story: z.array(z.string()),
    }),
    async run({ kernel, who, id }) {
      if (has(who, "task") && contextOf(id) !== portFor(kernel, who).context) throw notFound("decision");
      return explain(UNSAFE_openArchive(kernel), viewerOf(who), id);
    },
  }),
  route({
    name: "listInterruptions",
    method: "GET",
    path: "/v1/interruptions",
    summary: "The rules that have lately stopped the most calls.",
    roles: PEOPLE,
    input: nothing,
    output: z.looseObject({
      decisions: z.number(),
      rules: z.array(z.looseObject({ tool: z.string(), text: z.string(), asks: z.number(), denials: z.number() })),
    }),
    run: ({ kernel, who }) => interruptions(UNSAFE_openArchive(kernel), viewerOf(who), {}),
  }),
];
