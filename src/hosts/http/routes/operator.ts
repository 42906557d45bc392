/** What bears on every tenant, and so is the operator's: the policy, and the changes to MCP servers that are held back. */
import * as z from "zod";
import { entriesOf } from "../../../audit/policy-entry.ts";
import { UNSAFE_openArchive } from "../../../kernel/unsafe.ts";
import type { Rules } from "../../../policy/rules.ts";
import { Definitions } from "../../mcp/definitions.ts";
import { notFound } from "../identity.ts";
import { type Route, route } from "../route.ts";
import { name } from "./schemas.ts";

const tables = new WeakMap<Rules, Promise<object>>();

async function tableOf(rules: Rules): Promise<object> {
  const table = await (await import("../../../flows/table.ts")).flowTable(rules);
  return { ...table, attacker: (await import("../../../flows/report.ts")).attackerLines(rules, table) };
}

export const OPERATOR_ROUTES: readonly Route[] = [
  route("listDefinitions", "GET /v1/definitions", {
    summary: "The changes that are held. Nobody has checked their text: show it to no model.",
    roles: ["operator"],
    output: z.object({
      held: z.array(z.looseObject({ id: z.string(), server: z.string(), kind: z.string(), name: z.string() })),
    }),
    run: async ({ kernel }) => ({ held: await new Definitions(kernel).held() }),
  }),
  route("acceptDefinition", "POST /v1/definitions/:id/accept", {
    summary: "Accept one held change, exactly as it was listed.",
    roles: ["operator"],
    output: z.object({ accepted: z.string() }),
    async run({ kernel, who, id }) {
      const definitions = new Definitions(kernel);
      const change = (await definitions.held()).find((each) => each.id === id);
      if (!change) throw notFound("held change");
      await definitions.accept(change, who.principal.id);
      return { accepted: id };
    },
  }),
  route("getFlows", "GET /v1/policy/flows", {
    summary: "The table of `mayflow flows`: sources against sinks, and what an attacker can still do.",
    roles: ["operator"],
    output: z.looseObject({ sources: z.array(z.looseObject({})), sinks: z.array(z.looseObject({})) }),
    run: ({ kernel: { rules } }) =>
      tables.get(rules) ?? (tables.set(rules, tableOf(rules)).get(rules) as Promise<object>),
  }),
  route("getPolicyEntries", "GET /v1/policy/entries", {
    summary: "The file, line and text of a tool's entry in the policy, and of a source's.",
    roles: ["operator"],
    input: z.strictObject({
      tool: name.optional(),
      source: name.optional(),
      version: name.optional().describe("A decision's `policy`. Default: the one in force."),
    }),
    output: z.object({
      entries: z.array(z.object({ tool: z.string(), file: z.string(), line: z.number(), text: z.string() })),
    }),
    run: async ({ kernel, input: { tool, source, version = kernel.rules.policy.version } }) => ({
      entries: await entriesOf(UNSAFE_openArchive(kernel), version, [tool, source]),
    }),
  }),
];
