/** mayflow's library. No export takes a label: only a declared source or a grant assigns one. */

export { type AgentTool, agentTools, resultText } from "./api/agent-tools.ts";
export { type Flow, open } from "./api/flow.ts";
export type { Guarded, Task, TaskCall as Call } from "./api/task.ts";
export { verifyBundle, verifyReceipt } from "./audit/proofs.ts";
export { MayflowError } from "./core/errors.ts";
export { RefusalError } from "./explain/refused.ts";
export type {
  Admission,
  Answer,
  Extractor,
  Handle,
  OpenOptions,
  Principal,
  Refusal,
  Released,
  RequestView,
  Resolver,
  Result,
  Status,
  TaskOptions,
  Ticket,
} from "./kernel/port.ts";
