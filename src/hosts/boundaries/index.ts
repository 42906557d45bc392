/** `mayflow/boundaries`: the ways in and out that are not tools. No export takes a label. */

export { guardLogger, type Logger } from "../../conversation/log.ts";
export { retrieve } from "../../conversation/retrieve.ts";
export { tracedCall } from "../../conversation/spans.ts";
export { askAgent, receive } from "./agents.ts";
export type { AgentMessage, Received } from "./envelope.ts";
export { envelopeKeys } from "./envelope-keys.ts";
export { guardFetch } from "./fetch.ts";
export { type Backing, guardMemory, type Memory } from "./memory.ts";
export { callModel } from "./model.ts";
export { streamAnswer } from "./stream-answer.ts";
