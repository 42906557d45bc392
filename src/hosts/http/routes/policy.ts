/** What the policy says. It names every tenant's groups and tools, so it is the operator's to read. */
import * as z from "zod";
import { entriesOf } from "../../../audit/policy-entry.ts";
import { UNSAFE_openArchive } from "../../../kernel/unsafe.ts";
import type { Rules } from "../../../policy/rules.ts";
import { type Route, route } from "../route.ts";
import { name, nothing } from "./schemas.ts";

const tables = new WeakMap<Rules, Promise<object>>();

async function tableOf(rules: Rules): Promise<object> {
  const table = await (await import("../../../flows/table.ts")).flowTable(rules);
  return { ...table, attacker: (await import("../../../flows/report.ts")).attackerLines(rules, table) };
}

export const POLICY_ROUTES: readonly Route[] = [
  route({
    name: "getFlows",
    method: "GET",
    path: "/v1/policy/flows",
    summary: "The table of `mayflow flows`: sources against sinks, and what an attacker can still do.",
    roles: ["operator"],
    input: nothing,
    output: z.looseObject({ sources: z.array(z.looseObject({})), sinks: z.array(z.looseObject({})) }),
    run: ({ kernel: { rules } }) =>
      tables.get(rules) ?? (tables.set(rules, tableOf(rules)).get(rules) as Promise<object>),
  }),
  route({
    name: "getPolicyEntries",
    method: "GET",
    path: "/v1/policy/entries",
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
