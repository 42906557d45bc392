/** The log, as each person may see it. */

import * as z from "zod";
import { bundleSearch } from "../../../audit/bundle.ts";
import { csvOf } from "../../../audit/export.ts";
import {
  allDecisions,
  explain,
  type Filter,
  interruptions,
  listDecisions,
  MOST_EXPORTED,
  newDecisions,
  type Viewer,
} from "../../../audit/queries.ts";
import { parseTime } from "../../../audit/time.ts";
import { contextOf } from "../../../kernel/port.ts";
import { UNSAFE_openArchive } from "../../../kernel/unsafe.ts";
import { has, type Identity, notFound } from "../identity.ts";
import { PEOPLE, type Route, route } from "../route.ts";
import { name, time, verdict } from "./schemas.ts";
import { portFor } from "./tasks.ts";

function viewerOf(who: Identity): Viewer {
  const kind = has(who, "operator") ? "operator" : has(who, "auditor") ? "auditor" : "person";
  return { kind, ...who.principal };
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

const flag = z.union([z.boolean(), z.enum(["true", "false"])]).optional();
const when = name.optional().describe("An age such as 12h, a day in UTC, or an ISO time with its zone.");

const filter = z.strictObject({
  verdict: verdict.optional(),
  tool: name.optional(),
  principal: name.optional(),
  recipient: name.optional(),
  text: name.optional().describe("Any part of the tool's, the principal's or a recipient's name."),
  context: name.optional(),
  tenant: name.optional().describe("The principal's tenant. For a tenant's data, use `owner`."),
  owner: name.optional().describe("The call read or carried this owner's data, or tried to carry it."),
  source: name.optional().describe("Likewise, for the private data of this tool."),
  record: name.optional().describe("Likewise, for the record that a read named in an argument."),
  rule: name.optional().describe("The `text` of a rule in /v1/interruptions."),
  since: when,
  until: when,
  effect: flag,
  ran: flag,
  refused: flag,
  granted: flag.describe("The call passed only by an approval or a release."),
});

function filterOf({ since, until, effect, ran, refused, granted, ...names }: z.infer<typeof filter>): Filter {
  const flags = Object.entries({ effect, ran, refused, granted }).filter(([, each]) => each !== undefined);
  const times = Object.entries({ since, until }).flatMap(([key, each]) => (each ? [[key, parseTime(each)]] : []));
  return { ...names, ...Object.fromEntries([...times, ...flags.map(([key, each]) => [key, `${each}` === "true"])]) };
}

const page = z.looseObject({ decisions: z.array(summary), latest: z.string(), older: z.string().optional() });

export const DECISION_ROUTES: readonly Route[] = [
  route("listDecisions", "GET /v1/decisions", {
    summary: "The latest decisions, newest first. A page may be short and still have `older` ones.",
    roles: PEOPLE,
    input: filter,
    output: page,
    run: ({ kernel, who, input }) =>
      listDecisions(UNSAFE_openArchive(kernel), viewerOf(who), { filter: filterOf(input) }),
  }),
  // A cursor holds a place in each tenant's log, so it may be too long for a URL.
  route("searchDecisions", "POST /v1/decisions/search", {
    summary: "With `before`, older decisions, newest first; with `after`, those made since, oldest first.",
    roles: PEOPLE,
    input: filter.extend({
      before: z.string().optional().describe("The `older` of an earlier answer."),
      after: z.string().optional().describe("The `latest` of an earlier answer."),
    }),
    output: page,
    run({ kernel, who, input: { before, after, ...given } }) {
      const [archive, viewer, filter] = [UNSAFE_openArchive(kernel), viewerOf(who), filterOf(given)];
      if (after === undefined) return listDecisions(archive, viewer, { filter, cursor: before });
      return newDecisions(archive, viewer, { filter, cursor: after, limit: 200 });
    },
  }),
  route("exportCsv", "GET /v1/exports/csv", {
    summary: "All the decisions that match, oldest first, for a spreadsheet.",
    roles: PEOPLE,
    input: filter,
    type: "text/csv",
    run: async ({ kernel, who, input }) =>
      csvOf(await allDecisions(UNSAFE_openArchive(kernel), viewerOf(who), filterOf(input), MOST_EXPORTED.csv)),
  }),
  route("exportBundle", "GET /v1/exports/bundle", {
    summary: "The same, signed, for `mayflow audit verify`. Only an operator's holds the records behind them.",
    roles: ["auditor", "operator"],
    input: filter,
    output: z.looseObject({ signature: z.string() }),
    async run({ kernel, who, input }) {
      const asked = [UNSAFE_openArchive(kernel), viewerOf(who), filterOf(input)] as const;
      return bundleSearch(...asked, await allDecisions(...asked, MOST_EXPORTED.bundle));
    },
  }),
  route("explain", "GET /v1/decisions/:id", {
    summary: "Explain a decision: its checks, and the graph from its sources to its sink.",
    roles: [...PEOPLE, "task"],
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
  route("listInterruptions", "GET /v1/interruptions", {
    summary: "The rules that have lately stopped the most calls.",
    roles: PEOPLE,
    output: z.looseObject({
      decisions: z.number(),
      rules: z.array(z.looseObject({ tool: z.string(), text: z.string(), asks: z.number(), denials: z.number() })),
    }),
    run: ({ kernel, who }) => interruptions(UNSAFE_openArchive(kernel), viewerOf(who), {}),
  }),
];
