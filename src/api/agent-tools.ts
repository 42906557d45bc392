/** The tools of mayflow's own that a model may be given, whatever carries them. None approves, grants or resets. */

import { asText } from "../data/data.ts";
import { type Offered, readCost } from "../explain/read-cost.ts";
import { releaseSummary } from "../explain/release-summary.ts";
import { toolName } from "../explain/wording.ts";
import { type Args, type Delivered, type Handle, type Result, statusLines } from "../kernel/port.ts";
import { own } from "../policy/evaluate.ts";
import { branchesOf, hidesParts } from "../policy/rule-shape.ts";
import type { Policy } from "../policy/types.ts";
import { canExtract } from "./extract.ts";
import { portOf, type Task } from "./task.ts";

export interface AgentTool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: object;
  run(task: Task, args: Args): Promise<Result>;
}

const HANDLE = { type: "string", description: "A handle: mfh_ and 24 characters." };

const objectOf = (properties: Record<string, object>): object => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

/** Such a test reads every contract, and is asked on each call. */
function perPolicy(test: (policy: Policy) => boolean): (policy: Policy) => boolean {
  const known = new WeakMap<Policy, boolean>();
  return (policy) => {
    if (!known.has(policy)) known.set(policy, test(policy));
    return known.get(policy) as boolean;
  };
}

/** Whether this policy can put a handle before a model. */
export const usesHandles = perPolicy(
  ({ contracts, tasks, releases, extraction }) =>
    extraction !== undefined ||
    releases.length > 0 ||
    tasks.some(({ audience }) => audience) ||
    contracts.flatMap(branchesOf).some(({ returns }) => hidesParts({ each: returns })),
);

/** Whether this policy can ever answer `ask`. */
export const asksPeople = perPolicy(
  ({ ask, owners, contracts }) =>
    ask !== undefined ||
    owners.length > 0 ||
    contracts.flatMap(branchesOf).some(({ ask, confirm }) => confirm || typeof ask === "object"),
);

/** A tool's description, with a line on what reading its result rules out. `offered` says which ways round the model has. */
export function describeTool(
  task: Task,
  { server, name, description }: { readonly server?: string; readonly name: string; readonly description?: string },
  offered: Offered = {},
): string | undefined {
  const { kernel, rule } = portOf(task);
  const contract = kernel.options.observe ? undefined : kernel.rules.contractFor(server, name);
  const cost = contract && readCost(kernel.rules, rule, contract, offered);
  return cost ? [description, cost].filter(Boolean).join("\n\n") : description;
}

/** What a model should be told beside a result that is not as the tool gave it. Empty if it is. */
export function noteOn({ withheld, whyWithheld, hidden }: Delivered): string {
  if (hidden[0]?.acknowledgement)
    return "The call ran, and reported no error. Its own reply could repeat hidden data, so it is not shown.";
  const shown = hidden
    .slice(0, 5)
    .map(({ handle, tool, field }) => `${handle} is ${field ? `"${field}" from` : "the result of"} ${toolName(tool)}`);
  return [
    withheld > 0
      ? `mayflow withheld ${withheld} ${withheld === 1 ? "part" : "parts"} of this result, which may not be read here${whyWithheld ? `: ${whyWithheld.join("; or ")}` : ""}.`
      : "",
    hidden.length > 0
      ? `mayflow keeps data behind handles: ${shown.join("; ")}${hidden.length > 5 ? "; and so on" : ""}. Write a handle anywhere in a tool's arguments, and the real value takes its place.`
      : "",
  ]
    .filter(Boolean)
    .join(" ");
}

/** A result as text for a model. */
export const resultText = (result: Result): string =>
  result.ok ? [asText(result.value), noteOn(result)].filter(Boolean).join("\n\n") : result.refusal.message;

/** Only those that the policy makes useful. Resuming a request runs a tool, so whatever carries the tools offers that itself. */
export function agentTools(task: Task, { fork = false } = {}): AgentTool[] {
  const { kernel } = portOf(task);
  const { policy } = kernel.rules;
  const handles = fork || usesHandles(policy) || canExtract(kernel);
  const status: AgentTool = {
    name: "mayflow_status",
    description: "Tells which earlier reads restrict this conversation, and which requests wait for a person.",
    inputSchema: objectOf({}),
    run: async (each) => ({
      ok: true,
      value: statusLines(await each.status()).join("\n"),
      rebuilt: false,
      withheld: 0,
      hidden: [],
    }),
  };
  const open: AgentTool = {
    name: "mayflow_open",
    description:
      "Shows the value behind a handle. From then on its restrictions bind this whole conversation, so pass the handle on instead where you can.",
    inputSchema: objectOf({ handle: HANDLE }),
    run: (each, args) => each.open(own(args, "handle") as Handle),
  };
  const extract: AgentTool = {
    name: "mayflow_extract",
    description: "Has a separate model read a handle's value and fill in a JSON Schema. Gives a new handle.",
    inputSchema: objectOf({ handle: HANDLE, instruction: { type: "string" }, schema: { type: "object" } }),
    run: (each, { handle, instruction, schema }) => each.extract(handle as Handle, String(instruction), Object(schema)),
  };
  const listing = policy.releases
    .map((rule) => `\n- ${rule.name}: ${releaseSummary(rule)}.${rule.description ? ` ${rule.description}` : ""}`)
    .join("");
  const release: AgentTool = {
    name: "mayflow_release",
    description: `Requests a release, which makes from hidden values a new one that more people may read. Gives its handle, to pass on in a tool's arguments. The releases:${listing}`,
    inputSchema: objectOf({
      name: { type: "string", enum: policy.releases.map(({ name }) => name) },
      handles: { type: "array", items: HANDLE, minItems: 1 },
    }),
    async run(each, args) {
      const all = [args.handles].flat() as Handle[];
      const result = await each.release(String(args.name), all.length === 1 ? (all[0] as Handle) : all);
      return result.ok ? { ...result, value: result.value.handle } : result;
    },
  };
  return [
    ...(handles || asksPeople(policy) ? [status] : []),
    ...(handles ? [open] : []),
    ...(canExtract(kernel) ? [extract] : []),
    ...(policy.releases.length > 0 ? [release] : []),
  ];
}
