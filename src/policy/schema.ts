/** The shape of a policy file and of a pack. Every object is strict, so that a typo cannot switch a rule off. */
import * as z from "zod";
import { TRUSTS } from "../core/label.ts";

const text = z.string().min(1);
const map = <T extends z.ZodType>(value: T) => z.record(text, value);
const oneOrMore = <T extends z.ZodType>(item: T) => z.union([item, z.array(item)]);

const trust = z.enum(TRUSTS);
const names = oneOrMore(text);
const duration = z.string().regex(/^\d{1,6}(ms|s|m|h|d)$/, "expected a duration such as 500ms, 30s, 15m, 2h or 1d");
const per = z.enum(["conversation", "principal", "tenant"]).describe("Whose history counts.");
const lookups = map(z.unknown());

const ask = z.union([
  text,
  z.strictObject({
    by: text.describe("A person, a group, or `principal`."),
    count: z.int().min(1).max(10).optional().describe("How many different people must agree."),
    others: z.boolean().optional().describe("The task's own principal may not approve."),
    expires: duration.optional(),
    lasts: z.enum(["call", "conversation"]).optional(),
  }),
]);

const labelKeys = {
  owner: text.optional().describe("Who may release it. Default: the first of `readers`."),
  readers: names.optional().describe("Who may read it: people, groups, `principal`, `anyone` or `nobody`."),
  acl: names.optional().describe("More readers, from fields that only the source writes: people, groups and tenants."),
  purposes: z.array(text).optional().describe("What it may be used for. Default: anything."),
  trust: trust.optional().describe("How far it is trusted. Default: external."),
  sealed: z.boolean().optional().describe("Never let out by `owners-word`, or by an approval that lasts."),
  hide: z.boolean().optional().describe("Show the model only a placeholder, which it can pass on."),
  resolve: lookups.optional().describe("`{ RESOLVER: KEY }`: a resolver supplies the label."),
};

const flatLabel = z.strictObject({
  ...labelKeys,
  optional: z.boolean().optional().describe("A result may lack this field, and no other field is then taken for it."),
  cases: z
    .array(z.strictObject({ if: text, ...labelKeys }))
    .optional()
    .describe("The first whose `if` holds overrides the keys beside `cases`."),
});

export interface RawLabel extends z.infer<typeof flatLabel> {
  each?: RawLabel;
  fields?: Record<string, RawLabel>;
}

const labelRule: z.ZodType<RawLabel> = z.strictObject({
  ...flatLabel.shape,
  get each(): z.ZodOptional<z.ZodType<RawLabel>> {
    return labelRule.optional().describe("The label of each item of a list, or each value of a map.");
  },
  get fields(): z.ZodOptional<z.ZodType<Record<string, RawLabel>>> {
    return map(labelRule).optional().describe("The labels of named fields.");
  },
});

const within = z.union([
  z.array(z.union([z.string(), z.number(), z.boolean()])),
  text,
  z.strictObject({
    min: z.number().optional(),
    max: z.number().optional(),
    folder: text.optional(),
    hosts: z.array(text).optional(),
    members: names.optional(),
  }),
]);

const steering = z.strictObject({
  trust: trust.optional(),
  vouch: z.array(text).optional().describe("`prompt`, `named-site`, `named-sender`, or trusted fields as TOOL.FIELD."),
  within: within.optional().describe("Values that pass even if untrusted text chose them."),
  value: text.optional().describe("Apply the rule to this value from the arguments, such as `${links}`."),
});

const contractKeys = {
  returns: z
    .union([z.enum(["status", "guarded"]), labelRule])
    .optional()
    .describe("The result's label."),
  effect: z.union([z.boolean(), z.literal("irreversible")]).optional(),
  recipients: names.optional().describe("Who receives the arguments. An effect that names none goes to the public."),
  payload: z
    .union([z.literal("all"), z.array(text)])
    .optional()
    .describe("Arguments that untrusted text may fill, such as a body."),
  steering: map(steering).optional(),
  trust: trust.optional().describe("The trust that arguments outside `payload` need. Default: verified."),
  previews: z.array(text).optional().describe("Arguments whose links get fetched: each linked host is a recipient."),
  "owners-word": z.boolean().optional().describe("A recipient whom the prompt names may get the principal's own data."),
  reads: labelRule.optional().describe("The label of what the call itself reads and sends on."),
  page: text.optional().describe("The result is the web page at this address, such as `${args.url}`."),
  messages: z
    .strictObject({ from: text, text, if: text.optional() })
    .optional()
    .describe("The result is a message, or a list of them, whose sender the service has authenticated."),
  classify: text.optional().describe("A resolver that may tighten the result's label."),
  attested: z.boolean().optional().describe("Take the result's label from its signed envelope."),
  when: oneOrMore(z.union([text, z.strictObject({ test: text, says: text })])).optional(),
  max: map(z.number().nonnegative())
    .optional()
    .describe("The most that one call may give each argument, in any context."),
  after: oneOrMore(
    z.union([text, z.strictObject({ tool: text, key: text.optional(), its: text.optional(), per: per.optional() })]),
  ).optional(),
  limit: oneOrMore(
    z.strictObject({
      max: z.number().nonnegative(),
      total: text.optional().describe("Add up this amount. Default: count calls."),
      key: text.optional(),
      per: per.optional(),
      every: duration.regex(/[1-9]/, "expected a duration above zero").optional(),
    }),
  ).optional(),
  ground: map(
    z.strictObject({
      in: z.array(text).min(1),
      check: z
        .array(z.enum(["figures", "names", "quotes"]))
        .min(1)
        .optional(),
    }),
  ).optional(),
  ask: ask.optional().describe("Who may approve a call that fails, or `nobody`."),
  confirm: ask.optional().describe("Who must agree to every call."),
  keeps: names.optional().describe("Where the call stores data, which then keeps its label."),
  recalls: names.optional().describe("Where the call reads stored data from."),
};

const contract = z.strictObject({
  ...contractKeys,
  "not-recipients": z
    .union([z.literal("all"), z.array(text)])
    .optional()
    .describe("Further arguments that name no recipient. A call with an undeclared one also goes to the public."),
  lookup: map(lookups).optional().describe("`NAME: { RESOLVER: KEY }`: facts for expressions, as `lookup.NAME`."),
  dispatch: z.strictObject({ tool: text, args: text }).optional(),
  schema: map(z.unknown()).optional().describe("A JSON Schema for the arguments."),
  cases: z.array(z.strictObject({ if: text, ...contractKeys })).optional(),
});

export const CHANNELS = [
  "answer",
  "model",
  "message",
  "link",
  "log",
  "fetch",
  "agent",
  "memory-write",
  "memory-read",
] as const;
export const SERVER_CHANNELS = ["resources", "prompts", "completions", "messages", "replies"] as const;

const cleared = z.union([z.literal("all"), z.array(text), z.strictObject({ except: z.array(text) })]);
const peers = map(
  z.strictObject({
    keys: z.array(z.string().regex(/^[\w-]{43}$/, 'expected a key as "mayflow keys envelope" prints it')).min(1),
    cleared: cleared.optional().describe("Whose data it may receive. It enforces the labels itself."),
    trust: trust.optional().describe("The most that its envelopes may claim. Default: verified."),
  }),
);
const groups = map(z.union([z.array(text), z.strictObject({ resolver: text })]));
const serverChannels = z.partialRecord(z.enum(SERVER_CHANNELS), contract);

const resolver = z.strictObject({
  timeout: duration.optional(),
  module: text.optional().describe("A JavaScript module, relative to the policy, that exports `resolve`."),
  builtin: text.optional(),
  server: text.optional(),
  tool: text.optional().describe("A read tool of a server."),
  args: map(z.unknown()).optional(),
  value: z.unknown().optional(),
});

const fieldType = z.union([
  z.enum(["string", "number", "integer", "boolean", "date"]),
  z.array(z.union([z.string(), z.number()])).min(1),
]);

const release = z.strictObject({
  description: text.optional(),
  owner: text.optional(),
  to: names.optional(),
  purpose: text.optional(),
  endorse: trust.optional().describe("Raise trust to this, instead of widening readers."),
  from: z.array(text).optional().describe("The tools whose data it applies to."),
  keep: z.union([z.array(text), map(fieldType)]).optional(),
  template: text.optional(),
  aggregate: z
    .strictObject({
      measure: z.enum(["count", "sum", "mean"]),
      field: text.optional(),
      id: text.optional(),
      least: z.int().min(2),
      reuse: z.boolean().optional(),
    })
    .optional(),
  disclose: z.literal(true).optional(),
  custom: text.optional().describe("A resolver that makes the output."),
  review: ask.optional().describe("Who must see the exact output and agree."),
  validator: text.optional().describe("A resolver that must see the exact output and agree."),
  ask: ask.optional(),
  expires: duration.optional(),
});

const prompt = z
  .strictObject({ owner: labelKeys.owner, readers: names, purposes: labelKeys.purposes })
  .describe("Who may read what the principal types, and the system prompt, besides them and the audience.");

export const policyFile = z.strictObject({
  version: z.literal(1),
  principal: text.optional().describe("The default principal."),
  purpose: text.optional().describe("The default purpose."),
  task: text.optional().describe("The default task."),
  use: z.array(text).optional().describe("Packs, each for the server of the same name."),
  observe: z
    .strictObject({ tools: z.array(text).optional(), tenants: z.array(text).optional() })
    .optional()
    .describe("Calls of these tools, or for these tenants, are recorded and NOT STOPPED."),
  candidate: text.optional().describe("Another policy file, which decides each call too, with no effect."),
  unlisted: z.enum(["deny", "guard"]).optional().describe("What happens to a tool with no contract."),
  ask: ask.optional().describe("Who may approve a call that fails. Default: nobody."),
  people: map(z.array(text)).optional().describe("Each person's aliases."),
  groups: groups.optional(),
  contacts: z
    .union([z.strictObject({ resolver: text }), z.record(text, z.array(text))])
    .optional()
    .describe("The principal's own contacts: for each address, the names by which a prompt may mean it."),
  "shared-hosts": z.array(text).optional().describe("More hosts on which strangers publish, such as a forum."),
  owners: map(ask).optional().describe("Who may approve a release of each owner's data."),
  resolvers: map(resolver).optional(),
  prompt: prompt.optional(),
  tasks: map(
    z.strictObject({
      purpose: text.optional(),
      tools: z.array(text).optional().describe("Default: every tool with a contract."),
      principals: z.array(text).optional().describe("Who may run it. Default: anyone."),
      trust: trust.optional().describe("The trust of the principal's own messages. Default: task."),
      audience: names.optional().describe("Where the answer goes. What could not go there stays out of the context."),
      prompt: prompt.optional(),
      pin: map(map(z.unknown())).optional(),
    }),
  ).optional(),
  tools: map(contract).optional(),
  channels: z.partialRecord(z.enum(CHANNELS), contract).optional(),
  servers: map(
    z.strictObject({
      use: text.optional(),
      with: map(z.unknown()).optional().describe("The pack's settings."),
      cleared: cleared.optional().describe("Whose data it may receive, besides what it yielded itself."),
      tools: map(contract).optional(),
      channels: serverChannels.optional(),
    }),
  ).optional(),
  models: map(cleared).optional().describe("Whose data each model may receive. Default: every model gets all."),
  envelopes: z
    .strictObject({
      name: text.describe("What other services call this one."),
      callers: peers.optional().describe("Who may call this service. Once listed, every call needs an envelope."),
      callees: peers.optional().describe("The agents and servers that it calls. Every reply needs an envelope."),
    })
    .optional(),
  releases: map(release).optional(),
  extraction: z
    .strictObject({
      url: z.url().optional().describe("An OpenAI-compatible base URL."),
      model: text.optional(),
      "key-from": text.optional(),
      bits: z.number().nonnegative().optional(),
    })
    .optional(),
});

export const packFile = z.strictObject({
  description: text,
  with: map(z.unknown()).optional(),
  cleared: cleared.optional(),
  groups: groups.optional(),
  resolvers: map(resolver).optional(),
  tools: map(contract),
  channels: serverChannels.optional(),
});

export type PolicyFile = z.infer<typeof policyFile>;
export type PackFile = z.infer<typeof packFile>;
export type RawContract = z.infer<typeof contract>;
export type RawAsk = z.infer<typeof ask>;
export type RawSteering = z.infer<typeof steering>;
export type RawResolver = z.infer<typeof resolver>;
export type RawRelease = z.infer<typeof release>;
export type RawCleared = z.infer<typeof cleared>;

export const jsonSchema = (): object => ({ title: "mayflow policy", ...z.toJSONSchema(policyFile, { reused: "ref" }) });
