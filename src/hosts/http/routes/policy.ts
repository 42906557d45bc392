/** What the policy says. It names every tenant's groups and tools, so it is the operator's to read. */
import * as z from "zod";
import { entriesOf } from "../../../audit/policy-entry.ts";
import { UNSAFE_openArchive } from "../../../kernel/unsafe.ts";
import { type Route, route } from "../route.ts";
import { name } from "./schemas.ts";

export const POLICY_ROUTES: readonly Route[] = [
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
