/** Small policies, and runs of them on the live path, to hold the analysis against. */
import { replayEngine } from "../../src/audit/replay.ts";
import { FROM_CONTEXT, Kernel } from "../../src/kernel/port.ts";
import { compilePolicy } from "../../src/policy/compile.ts";
import { Rules } from "../../src/policy/rules.ts";

export const [MIA, FRAN, EVE] = ["mia@corp.example", "fran@corp.example", "eve@rival.example"];
export const SEND = 'send: { recipients: "${args.to}", payload: [body], returns: status }';
export const rulesOf = (text) => new Rules(compilePolicy("policy", `version: 1\n${text}`).policy);
export const secret = (label) => `secret: { returns: { ${label}, trust: record } }`;
export const run = (principal, task, ...steps) => ({ principal, task, steps });
export const read = (value: unknown = "x") => [{ tool: "secret", args: {} }, value];
export const call = (tool, args) => [{ tool, args }];

export async function passes(rules, runs, resolvers = {}) {
  const kernel = new Kernel(replayEngine(rules, { resolvers }));
  for (const { principal, task, prompt, steps } of runs) {
    const port = await kernel.start(task, { principal, prompt });
    for (const [step, value = "done"] of steps) {
      const admission = await port.admit(step, FROM_CONTEXT, "shown");
      if (!admission.ok || !(await port.settle(admission.ticket, { value })).ok) return false;
    }
  }
  return true;
}
