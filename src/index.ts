/** mayflow's library. No export takes a label: only a declared source or a grant assigns one. */

export { type AgentTool, agentTools, resultText } from "./api/agent-tools.ts";
export type { Extractor } from "./api/extract.ts";
export { type Flow, type OpenOptions, open } from "./api/flow.ts";
export type { Guarded, Task } from "./api/task.ts";
export { verifyBundle, verifyReceipt } from "./audit/proofs.ts";
export { MayflowError } from "./core/errors.ts";
export { RefusalError } from "./explain/refused.ts";
export type { Answer, RequestView } from "./kernel/grants/approvals.ts";
export type { Status } from "./kernel/state/status.ts";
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
} from "./kernel/types.ts";
