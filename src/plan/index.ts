/** `mayflow/plan`: run a model's program with a label on each value and each branch. */
export { declarations } from "./declarations.ts";
export { type PlanOptions, type PlanOutcome, runPlan } from "./run.ts";
export { outcomeText, planTool } from "./tool.ts";
export type { PlanTool } from "./tools.ts";
