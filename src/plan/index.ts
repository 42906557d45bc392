/** `mayflow/plan`: run a model's program with a label on each value and each branch. */
export { declarations } from "./declarations.ts";
export { DEFAULT_LIMITS, type Limits } from "./limits.ts";
export { type PlanError, type PlanOptions, type PlanOutcome, type Position, runPlan } from "./run.ts";
export { outcomeText, type PlanToolOptions, planTool, type RunPlanTool } from "./tool.ts";
export type { PlanTool, PlanTools } from "./tools.ts";
