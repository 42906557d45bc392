/** `mayflow/boundaries`: the ways in and out that are not tools. No export takes a label. */

export type { AnswerOptions } from "../runtime/answer.ts";
export { RefusalError } from "../runtime/refused.ts";
export { type AgentMessage, askAgent, type Received, receive, type Transport } from "./agents.ts";
export { envelopeKeys, type PublicKeys, rotateEnvelopeKeys } from "./envelope-keys.ts";
export { guardFetch } from "./fetch.ts";
export { guardLogger, type Logger, type LogLine } from "./log.ts";
export { type Backing, guardMemory, type Memory, type MemoryOptions } from "./memory.ts";
export { callModel, type ModelRequest } from "./model.ts";
export { type Retrieval, retrieve } from "./retrieve.ts";
export { type Tracer, tracedCall } from "./spans.ts";
export { streamAnswer } from "./stream-answer.ts";
