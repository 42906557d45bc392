/** mayflow's library. No export takes a label: only a declared source or a grant assigns one. */

export type { Explanation } from "./audit/lineage.ts";
export { type Bundle, verifyBundle, verifyReceipt } from "./audit/proofs.ts";
export { MayflowError } from "./core/errors.ts";
export type { Trust } from "./core/label.ts";
export type { Check, Outcome } from "./core/question.ts";
export { type AgentTool, agentTools, resultText } from "./runtime/agent-tools.ts";
export type { Answer, RequestView } from "./runtime/approvals.ts";
export type { Extractor, ExtractRequest } from "./runtime/extract.ts";
export { type Flow, type OpenOptions, open, type PolicySource } from "./runtime/flow.ts";
export type { ForkOptions } from "./runtime/forks.ts";
export type { Receipt } from "./runtime/releases.ts";
export type { Permission } from "./runtime/standing.ts";
export type { Status } from "./runtime/status.ts";
export type { Guarded, GuardedTool, Task, WithHandles } from "./runtime/task.ts";
export type * from "./runtime/types.ts";
