/** A task over HTTP. A host starts it; its token and its tickets carry all that another node needs to go on with it. */

import * as z from "zod";
import { resultText } from "../../../api/agent-tools.ts";
import { Task } from "../../../api/task.ts";
import { MayflowError } from "../../../core/errors.ts";
import {
  type Call,
  deliveryOf,
  FROM_CONTEXT,
  type Handle,
  type Kernel,
  type Port,
  type Result,
  type Return,
} from "../../../kernel/port.ts";
import type { Rules } from "../../../policy/rules.ts";
import { tokenFor } from "../authenticator.ts";
import { type Identity, notFound } from "../identity.ts";
import { MOST_BYTES } from "../input.ts";
import { type Route, route } from "../route.ts";
import { name, object, orRefused, refusal, result, status, time, trust } from "./schemas.ts";

const HOUR = 3600;
/** A token travels in a header, and proxies commonly allow 8 KB. */
const LONGEST_TOKEN = 7000;

/** An agent that no host has started a task for has one conversation, which lasts until a person resets it. */
const GATEWAY_CONVERSATION = "gateway";

/** An identity is kept for a second, and serves every request of its token meanwhile. */
const ports = new WeakMap<Identity, { readonly rules: Rules; readonly port: Port }>();

export function portFor(kernel: Kernel, who: Identity): Port {
  const known = ports.get(who);
  if (known?.rules === kernel.rules) return known.port;
  const { principal, binding } = who;
  const conversation = binding?.conversation ?? GATEWAY_CONVERSATION;
  const port = kernel.rejoin(binding?.task, { ...binding, conversation, principal }, binding?.context);
  ports.set(who, { rules: kernel.rules, port });
  return port;
}

const worded = (settled: Result): object => (settled.ok ? { ...settled, text: resultText(settled) } : settled);

const oneOf = (...keys: string[]): [(input: object) => boolean, string] => [
  (input) => keys.filter((key) => key in input).length === 1,
  `Give exactly one of ${keys.join(", ")}`,
];

const start = route("startTask", "POST /v1/tasks", {
  summary:
    "Start a task for the credential's principal, or for the user whom a backend names in the header x-mayflow-principal. A conversation keeps its label from earlier tasks.",
  roles: ["host", "backend"],
  input: z.strictObject({
    conversation: name,
    task: name.optional().describe("Default: the policy's."),
    purpose: name.optional(),
    prompt: z.string().optional().describe("The principal's own words. Never a model's, or an attachment."),
    messages: z
      .array(z.strictObject({ author: name, text: z.string() }))
      .max(10_000)
      .optional(),
    system: z
      .strictObject({
        owner: name,
        readers: z.array(name).max(1000),
        purposes: z.array(name).max(1000),
        trust,
        sealed: z.boolean(),
      })
      .partial()
      .optional()
      .describe("The label of the data that the host puts into the system prompt."),
    audience: z.array(name).max(1000).optional(),
    resume: z.boolean().optional().describe("Fail if the conversation is unknown."),
    from: name.optional().describe("A conversation whose label this one starts with."),
    env: object.optional().describe("Facts that the policy's expressions read as `env`."),
    lasts: z
      .int()
      .min(1)
      .max(7 * 24 * HOUR)
      .optional()
      .describe("The tokens' life in seconds. Default: 12 hours."),
  }),
  output: z.object({
    token: z.string().describe("For the code that runs the tools. Keep it from the model."),
    agentToken: z.string().describe("For an MCP client of /mcp. It can neither settle nor see behind a handle."),
    context: z.string(),
    expires: time,
  }),
  async run({ kernel, who, input: { task, env, lasts = 12 * HOUR, ...options } }) {
    const principal = kernel.statedPrincipal(who.stated);
    const expires = Date.now() + lasts * 1000;
    const { conversation, purpose, audience, ...port } = kernel.rejoin(task, { ...options, principal });
    const context = await kernel.findContext(principal, conversation);
    const binding = { task: port.task, conversation, context, purpose, audience, env };
    const [token, agentToken] = (["task", "agent"] as const).map((role) =>
      tokenFor(kernel, { ...who, roles: [role], expires, binding }),
    ) as [string, string];
    if (token.length > LONGEST_TOKEN)
      throw new MayflowError(
        "limit",
        "The task's names, audience and env are too long for a token: keep them to 4 KB.",
      );
    await kernel.start(task, { ...options, principal: who.stated });
    return { token, agentToken, context, expires };
  },
});

const admitCall = route("admit", "POST /v1/admit", {
  summary: "Decide a call, or resume an approved one. Run the tool only if `ok`, and only on the `args` returned.",
  roles: ["task"],
  input: z
    .strictObject({
      tool: name.optional(),
      channel: name.optional(),
      resume: name.optional().describe("The id of a request. Its frozen call is decided again."),
      server: name.optional(),
      args: object.refine((args) => Object.keys(args).length <= 1000, "Give at most 1,000 arguments").optional(),
      schema: object.optional().describe("A JSON Schema that the arguments must fit."),
      hide: z.boolean().optional().describe("Have `settle` give a handle in place of the result."),
      blind: z.boolean().optional().describe("The model will see the result without `settle`."),
    })
    .refine(...oneOf("tool", "channel", "resume"))
    .refine((input) => !input.resume || Object.keys(input).length === 1, "Give nothing beside resume"),
  output: orRefused({
    decision: z.string(),
    ticket: z.string().describe("For `settle`, on any node."),
    tool: z.string().optional(),
    channel: z.string().optional(),
    server: z.string().optional(),
    args: object.describe("With pins and handles filled in, so keep them from the model."),
    released: z.object({ handle: z.string(), receipt: z.string() }).optional(),
    observed: refusal.optional(),
  }),
  async run({ kernel, who, input }) {
    const port = portFor(kernel, who);
    const admission = await port.admit({ ...input, env: who.binding?.env } as Call, FROM_CONTEXT, deliveryOf(input));
    if (!admission.ok) return admission;
    const { ticket, call, ...rest } = admission;
    const named = "tool" in call ? { tool: call.tool } : { channel: call.channel };
    const sealed = await port.sealTicket(ticket);
    return { ...rest, ...named, server: call.server, decision: ticket.decision, ticket: sealed };
  },
});

const settleCall = route("settle", "POST /v1/settle", {
  summary: "Label what an admitted call gave. Show the model only what this returns.",
  roles: ["task"],
  // The ticket holds the call's arguments, sealed.
  mostBytes: 2.5 * MOST_BYTES,
  input: z
    .strictObject({
      ticket: z.string(),
      value: z.unknown().optional(),
      error: z.unknown().optional(),
      chunk: z.unknown().optional().describe("A part of a stream. The ticket stays open."),
      meta: z.unknown().optional(),
    })
    .refine(...oneOf("value", "error", "chunk")),
  output: result,
  async run({ kernel, who, input: { ticket, ...outcome } }) {
    const port = portFor(kernel, who);
    return worded(await port.settleShown(port.unsealTicket(ticket), outcome as Return));
  },
});

/** A route that is one method of the library's `Task`. */
function taskMethod<Input>(
  name: string,
  summary: string,
  input: z.ZodType<Input>,
  call: (task: Task, input: Input) => Promise<Result>,
): Route {
  return route(name, `POST /v1/${name}`, {
    ...{ summary, input, roles: ["task"], output: result },
    run: async ({ kernel, who, input }) => worded(await call(new Task(portFor(kernel, who)), input)),
  });
}

export const TASK_ROUTES: readonly Route[] = [
  start,
  admitCall,
  settleCall,
  taskMethod(
    "release",
    "Request one of the policy's releases. Its value is a new handle and a receipt.",
    z.strictObject({
      name,
      value: z.union([name, z.array(name).max(100_000)]).describe("A handle, or a list of them."),
    }),
    (task, input) => task.release(input.name, input.value as Handle),
  ),
  taskMethod(
    "open",
    "Bring a hidden value into the context, whose label then rises.",
    z.strictObject({ handle: name }),
    (task, { handle }) => task.open(handle as Handle),
  ),
  taskMethod(
    "answer",
    "Check the final answer against its audience, and fill in its handles.",
    z.strictObject({ text: z.string().max(1_000_000) }),
    (task, { text }) => task.answer(text),
  ),
  route("status", "GET /v1/status", {
    summary: "The context's label, the reads behind it, and its requests that wait for a person.",
    roles: ["task", "agent"],
    output: status,
    async run({ kernel, who }) {
      const found = await kernel.status(portFor(kernel, who).context);
      if (!found) throw notFound("conversation yet");
      return found;
    },
  }),
];
