/** The default contracts of calls that are not tools. A policy overrides them key by key, under `channels`. */
import type { CHANNELS, RawContract, SERVER_CHANNELS } from "./schema.ts";

/** Unlabelled is never public: it is the principal's alone, and an outsider may have written it. */
const UNLABELLED = { readers: "principal", trust: "external" } as const;

/** An acknowledgement that leaves a label exactly as it was. */
const NOTHING = { readers: "anyone", trust: "task" } as const;

export const DEFAULT_CHANNELS: Readonly<Record<(typeof CHANNELS)[number], RawContract>> = {
  /** `{ text }`. The task's audience is a recipient too. */
  answer: { recipients: "principal", payload: "all", returns: NOTHING },
  /** `{ model }`. The provider is its carrier, cleared under `models`. */
  model: { effect: false, returns: NOTHING },
  /** `{ author }`: words in the conversation that are neither the principal's nor the operator's. */
  message: { returns: { readers: ["principal", "${args.author}"], trust: "external" } },
  /** `{ message }`. Until the policy says who reads the log, it is the public. */
  log: { effect: false, recipients: "anyone", ask: "nobody", returns: NOTHING },
  /** `{ url, host }`: a link in the answer, which stays live only if this passes. */
  link: { effect: false, recipients: "host:${args.url}", ask: "nobody", returns: NOTHING },
  /** `{ url, method, headers, body }` */
  fetch: { recipients: "host:${args.url}", payload: ["body"], returns: UNLABELLED },
  /** `{ to, payload }`: a message to another agent or service. */
  agent: { recipients: "agent:${args.to}", payload: ["payload"], attested: true, returns: UNLABELLED },
  /** `{ place, value }` and `{ place }`: the host's own memory, cache or table. What is kept there keeps its label. */
  "memory-write": { recipients: "principal", payload: "all", keeps: "memory:${args.place}", returns: NOTHING },
  "memory-read": { recalls: "memory:${args.place}", returns: NOTHING },
};

/** What a server says or is told outside its tools. Each has the server as its carrier. */
export const DEFAULT_SERVER_CHANNELS: Readonly<Record<(typeof SERVER_CHANNELS)[number], RawContract>> = {
  resources: { returns: UNLABELLED },
  prompts: { returns: UNLABELLED },
  completions: { returns: UNLABELLED },
  /** Its log lines, and its requests to the client. */
  messages: { returns: UNLABELLED },
  /** The client's replies to those requests. */
  replies: { effect: false, returns: NOTHING },
};

/** Calls that mayflow makes of itself. No policy changes these. */
export const OWN_CHANNELS: Readonly<Record<string, RawContract>> = {
  open: { returns: NOTHING },
  derive: { returns: NOTHING },
  fork: { returns: NOTHING },
  plan: { returns: NOTHING },
  resume: { returns: NOTHING },
  /** The contract of an unlisted tool, under `unlisted: guard`. */
  unlisted: { effect: "irreversible", returns: UNLABELLED },
};
