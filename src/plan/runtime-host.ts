/** Puts a plan's calls through the one decision path, with the labels that the interpreter tracked. */

import { canExtract, extraction } from "../api/extract.ts";
import { BOTTOM, join, joinAll, type Label } from "../core/label.ts";
import { asText, isPlain, MAX_DEPTH } from "../data/data.ts";
import {
  type Args,
  BY_CONTRACT,
  type Call,
  type Delivery,
  handlesIn,
  isHandle,
  type Port,
  type Released,
  Reported,
  type Transport,
  type Value,
} from "../kernel/port.ts";
import { UNSAFE_readValues, UNSAFE_tracked } from "../kernel/unsafe.ts";
import { readsResult } from "../policy/rule-shape.ts";
import type { Host, HostCall, Reply } from "./boundary.ts";
import type { PlanTool } from "./tools.ts";
import { isTransport, type Sender } from "./transport.ts";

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
  private readonly port: Port;
  private readonly tools: ReadonlyMap<string, PlanTool>;

  constructor(port: Port, tools: readonly PlanTool[]) {
    this.port = port;
    this.tools = new Map(tools.map((tool) => [tool.name, tool]));
  }

  readonly call: Host = (call) => this[call.kind](call);

  private async values(data: unknown): Promise<Value[]> {
    const handles = handlesIn(data);
    return handles.length === 0 ? [] : UNSAFE_readValues(this.port, handles);
  }

  /** The runtime fills in the handles of a call, and what comes of the call may hang on them. */
  private async heldBy(args: Args): Promise<Label> {
    return joinAll((await this.values(args)).map(({ label }) => label));
  }

  private async guarded(
    call: Call,
    { control, labels }: HostCall,
    delivery: Delivery,
    transport: Transport | Sender,
  ): Promise<Reply> {
    const { port } = this;
    const held = await this.heldBy(call.args ?? {});
    const admission = await port.admitAsking(call, UNSAFE_tracked(control, labels), delivery);
    if (!admission.ok) return { kind: "refusal", refusal: admission.refusal, under: held };
    this.decisions.push(admission.ticket.decision);
    if (admission.released) return { kind: "value", value: admission.released, labels: { label: BOTTOM } };

    const { contract, reads } = port.describe(admission.ticket);
    let provenance = BY_CONTRACT;
    const settled = await port.execute(admission, async (args, emit) => {
      const given = await (isTransport(transport) ? transport(admission) : transport(args, emit));
      if (!(given instanceof Reported)) return asData(given);
      provenance = given.provenance;
      return given;
    });
    if (!settled.ok) return { kind: "refusal", refusal: settled.refusal, under: held };
    // A flow that only observes joins each result to the context, whose label then stands in.
    const tree = settled.labels ?? { label: (await port.turn()).label };
    const under = join(held, settled.inEveryPart ?? BOTTOM);
    if (!settled.failed) return { kind: "value", value: settled.value, labels: tree, under };
    const { returns } = contract;
    const varies =
      delivery === "hidden" ||
      provenance.kind !== "contract" ||
      returns.each ||
      returns.fields ||
      readsResult(returns) ||
      reads !== BOTTOM;
    const message = settled.value instanceof Error ? settled.value.message : asText(settled.value);
    return { kind: "error", message, label: tree.label, foreseen: !varies, under };
  }

  private tool(request: HostCall): Promise<Reply> {
    const { name, server, tool = name, inputSchema, run } = this.tools.get(request.name) as PlanTool;
    const call = { server, tool, args: request.args, schema: inputSchema };
    return this.guarded(
      call,
      request,
      request.hide ? "hidden" : "shown",
      isTransport(run) ? run : (args: Args) => run(args),
    );
  }

  private async load({ args: { handle } }: Pick<HostCall, "args">): Promise<Reply> {
    const value = (await this.values(handle)).find((each) => each.handle === handle);
    if (!value) return failed("load takes one handle of this conversation");
    this.decisions.push(value.decision);
    return { kind: "value", value: value.data, labels: { label: value.label } };
  }

  private async extract(request: HostCall): Promise<Reply> {
    const { data, instruction, schema } = request.args;
    if (typeof instruction !== "string" || !isPlain(schema)) {
      return failed("extract takes the data, an instruction and a JSON Schema");
    }
    if (!canExtract(this.port.kernel)) return failed("extract needs a model, and none is set up here");
    const [call, transport] = extraction(this.port.kernel, data, instruction, schema);
    // The policy names the model, so no data had a say in that argument.
    const labels = new Map(request.labels).set("model", BOTTOM);
    const reply = await this.guarded(call, { ...request, labels }, "hidden", transport);
    // The model's label is known beforehand: it is that of the arguments.
    if (reply.kind === "error") return { ...reply, foreseen: true };
    if (reply.kind === "refusal" || !isHandle(reply.value)) return reply;
    return { ...(await this.load({ args: { handle: reply.value } })), under: reply.under };
  }

  private async release(request: HostCall): Promise<Reply> {
    const { name, value } = request.args;
    const names = this.port.kernel.rules.policy.releases.map((each) => each.name);
    if (!names.includes(name as string)) return failed(`release takes one of these names: ${names.join(", ")}`);
    const reply = await this.guarded({ channel: `release:${name}`, args: { value } }, request, "shown", () => {});
    return reply.kind === "value" ? this.load({ args: { handle: (reply.value as Released).handle } }) : reply;
  }

  /** Stores a part of the result. Which label it has may itself hang on a secret, as a branch may have raised it. */
  async hide(data: unknown, label: Label): Promise<unknown> {
    const { port, decisions: inputs } = this;
    const part = new Reported({ value: data ?? null }, { kind: "computed", label, labelDependsOnSecret: true, inputs });
    const origin = UNSAFE_tracked((await port.turn()).label, new Map());
    const stored = await port.call({ channel: "plan" }, origin, "hidden", () => part);
    return stored.ok ? stored.value : "(withheld)";
  }
}
