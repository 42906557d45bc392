/** mayflow's library. No export takes a label: only a declared source or a grant assigns one. */

export { verifyBundle, verifyReceipt } from "./audit/proofs.ts";
export { MayflowError } from "./core/errors.ts";
export { type AgentTool, agentTools, resultText } from "./runtime/agent-tools.ts";
export type { Answer, RequestView } from "./runtime/approvals.ts";
export type { Extractor } from "./runtime/extract.ts";
export { type Flow, type OpenOptions, open } from "./runtime/flow.ts";
export { RefusalError } from "./runtime/refused.ts";
export type { Status } from "./runtime/status.ts";
export type { Guarded, Task } from "./runtime/task.ts";
export type {
  Admission,
  Call,
  Handle,
  Principal,
  Refusal,
  Released,
  Resolver,
  Result,
  TaskOptions,
  Ticket,
} from "./runtime/types.ts";
