/** `mayflow/boundaries`: the ways in and out that are not tools. No export takes a label. */

export { type AgentMessage, askAgent, type Received, receive } from "./agents.ts";
export { envelopeKeys } from "./envelope-keys.ts";
export { guardFetch } from "./fetch.ts";
export { guardLogger, type Logger } from "./log.ts";
export { type Backing, guardMemory, type Memory } from "./memory.ts";
export { callModel } from "./model.ts";
export { retrieve } from "./retrieve.ts";
export { tracedCall } from "./spans.ts";
export { streamAnswer } from "./stream-answer.ts";
