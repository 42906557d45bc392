/** Puts a plan's calls through the one decision path, with the labels that the interpreter tracked. */

import { bitsOf, extractorOf } from "../api/extract.ts";
import { BOTTOM, join, joinAll, type Label } from "../core/label.ts";
import { asText, isPlain, MAX_DEPTH } from "../data/data.ts";
import { admitAsking, guardedCall, type Run } from "../kernel/call.ts";
import { labelOf } from "../kernel/forks.ts";
import { whileHanded } from "../kernel/handed.ts";
import { type Knowledge, settle } from "../kernel/settle/settle.ts";
import { pendingOf } from "../kernel/settle/ticket.ts";
import { loadContext } from "../kernel/state/contexts.ts";
import type { Session } from "../kernel/state/engine.ts";
import { handlesIn, isHandle, loadValues, type Value } from "../kernel/state/handles.ts";
import type { Args, Call, Released } from "../kernel/types.ts";
import { readsResult } from "../policy/rule-shape.ts";
import type { Host, HostCall, Reply } from "./host.ts";
import type { PlanTool } from "./tools.ts";
import { isTransport, type Sent, type Transport } from "./transport.ts";

const isScalar = (value: unknown): boolean =>
  typeof value === "string" ||
  typeof value === "number" ||
  typeof value === "boolean" ||
  value === null ||
  value === undefined;

function isJson(value: unknown, depth = 0): boolean {
  if (depth <= MAX_DEPTH && Array.isArray(value)) {
    for (let i = 0; i < value.length; i++) if (!isJson(value[i], depth + 1)) return false;
    return true;
  }
  if (depth > MAX_DEPTH || !isPlain(value)) return isScalar(value) || value instanceof Date;
  for (const key in value) if (!isScalar(value[key]) && !isJson(value[key], depth + 1)) return false;
  return true;
}

/** A plan gets data, never an object of the host's: anything else is taken as JSON would write it. */
const asData = (value: unknown): unknown => (isJson(value) ? value : JSON.parse(JSON.stringify(value) ?? "null"));

const failed = (message: string): Reply => ({ kind: "error", message, label: BOTTOM, foreseen: true });

export class RuntimeHost {
  /** The decisions of the calls that ran, which a hidden result comes from. */
  readonly decisions: string[] = [];
  private readonly session: Session;
  private readonly tools: ReadonlyMap<string, PlanTool>;

  constructor(session: Session, tools: readonly PlanTool[]) {
    this.session = session;
    this.tools = new Map(tools.map((tool) => [tool.name, tool]));
  }

  readonly call: Host = (call) => this[call.kind](call);

  private async values(data: unknown): Promise<Value[]> {
    const { session } = this;
    const { engine, tenant } = session;
    const handles = handlesIn(data);
    if (handles.length === 0) return [];
    return engine.journal.transact(tenant, async (tx) => [
      ...(await loadValues(engine, tx, await loadContext(session, tx), handles)).values(),
    ]);
  }

  /** The runtime fills in the handles of a call, and what comes of the call may hang on them. */
  private async heldBy(args: Args): Promise<Label> {
    return joinAll((await this.values(args)).map(({ label }) => label));
  }

  private async guarded(
    call: Call,
    { control, labels }: HostCall,
    run: Run | Transport,
    knowledge?: Knowledge,
  ): Promise<Reply> {
    const { session } = this;
    const held = await this.heldBy(call.args ?? {});
    const admission = await admitAsking(session, call, { control, labels, detached: true });
    if (!admission.ok) return { kind: "refusal", refusal: admission.refusal, under: held };
    this.decisions.push(admission.ticket.decision);
    if (admission.released) return { kind: "value", value: admission.released, labels: { label: BOTTOM } };

    const { contract, reads } = pendingOf(session, admission.ticket);
    let sent: Sent;
    try {
      if (isTransport(run)) sent = await run(admission);
      else sent = { outcome: { value: asData(await whileHanded(session, admission, () => run(admission.args))) } };
    } catch (error) {
      sent = { outcome: { error } };
    }
    const { outcome } = sent;
    const settled = await settle(session, admission.ticket, outcome, sent.knowledge ?? knowledge);
    if (!settled.ok) return { kind: "refusal", refusal: settled.refusal, under: held };
    // A flow that only observes joins each result to the context, whose label then stands in.
    const tree = settled.labels ?? { label: await labelOf(session) };
    const under = join(held, settled.under ?? BOTTOM);
    if (!("error" in outcome)) return { kind: "value", value: settled.value, labels: tree, under };
    const { returns } = contract;
    const varies =
      call.hide || sent.knowledge || returns.each || returns.fields || readsResult(returns) || reads !== BOTTOM;
    const message = outcome.error instanceof Error ? outcome.error.message : asText(outcome.error);
    return { kind: "error", message, label: tree.label, foreseen: !varies, under };
  }

  private tool(request: HostCall): Promise<Reply> {
    const { name, server, tool = name, inputSchema, run } = this.tools.get(request.name) as PlanTool;
    const call = { server, tool, args: request.args, schema: inputSchema, hide: request.hide };
    return this.guarded(call, request, isTransport(run) ? run : (args: Args) => run(args));
  }

  private async load({ args: { handle } }: Pick<HostCall, "args">): Promise<Reply> {
    const value = (await this.values(handle)).find((each) => each.handle === handle);
    if (!value) return failed("load takes one handle of this conversation");
    this.decisions.push(value.decision);
    return { kind: "value", value: value.data, labels: { label: value.label } };
  }

  private async extract(request: HostCall): Promise<Reply> {
    const { engine } = this.session;
    const { data, instruction, schema } = request.args;
    if (typeof instruction !== "string" || !isPlain(schema)) {
      return failed("extract takes the data, an instruction and a JSON Schema");
    }
    const model = engine.rules.policy.extraction?.model ?? "extraction";
    const call = { channel: "model", args: { model, data, instruction }, hide: true };
    const run: Run = (args) => extractorOf(engine)({ data: args.data, instruction: String(args.instruction), schema });
    const reply = await this.guarded(call, request, run, { bits: bitsOf(schema) });
    // The model's label is known beforehand: it is that of the arguments.
    if (reply.kind === "error") return { ...reply, foreseen: true };
    if (reply.kind === "refusal" || !isHandle(reply.value)) return reply;
    return { ...(await this.load({ args: { handle: reply.value } })), under: reply.under };
  }

  private async release(request: HostCall): Promise<Reply> {
    const { name, value } = request.args;
    const names = this.session.engine.rules.policy.releases.map((each) => each.name);
    if (!names.includes(name as string)) return failed(`release takes one of these names: ${names.join(", ")}`);
    const reply = await this.guarded({ channel: `release:${name}`, args: { value } }, request, () => {});
    return reply.kind === "value" ? this.load({ args: { handle: (reply.value as Released).handle } }) : reply;
  }

  /** Stores a part of the result. Which label it has may itself hang on a secret, as a branch may have raised it. */
  async hide(data: unknown, label: Label): Promise<unknown> {
    const call = { channel: "plan", hide: true };
    const knowledge = { tighten: label, floating: true, inputs: this.decisions };
    const stored = await guardedCall(this.session, call, () => data ?? null, { detached: true }, knowledge);
    return stored.ok ? stored.value : "(withheld)";
  }
}
