/** Puts a plan's calls through the one decision path, with the labels that the interpreter tracked. */

import { canExtract, extraction } from "../api/extract.ts";
import { portOf, type Task } from "../api/task.ts";
import { BOTTOM, join, joinAll, type Label } from "../core/label.ts";
import { asText, isPlain, MAX_DEPTH } from "../data/data.ts";
import {
  type Args,
  BY_CONTRACT,
  type Call,
  type Delivery,
  type Handle,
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

function isJson(value: unknown, depth = 0): boolean {
  const type = typeof value;
  if (type !== "object") return type !== "function" && type !== "symbol" && type !== "bigint";
  if (value === null || value instanceof Date) return true;
  const parts = Array.isArray(value) ? value : isPlain(value) && Object.values(value);
  return depth <= MAX_DEPTH && parts && parts.every((part) => isJson(part, depth + 1));
}

/** A plan gets data, never an object of the host's: anything else is taken as JSON would write it. */
const asData = (value: unknown): unknown => (isJson(value) ? value : JSON.parse(JSON.stringify(value) ?? "null"));

const failed = (message: string): Reply => ({ kind: "error", message, label: BOTTOM, foreseen: true });

export class RuntimeHost {
  /** The handles that stand for parts of the result. */
  readonly handles: Handle[] = [];
  /** The decisions of the calls that ran, which a hidden result comes from. */
  private readonly decisions: string[] = [];
  private readonly task: Task;
  private readonly port: Port;
  private readonly tools: ReadonlyMap<string, PlanTool>;

  constructor(task: Task, tools: readonly PlanTool[]) {
    this.task = task;
    this.port = portOf(task);
    this.tools = new Map(tools.map((tool) => [tool.name, tool]));
  }

  readonly call: Host = (call) => this[call.kind](call);

  private async values(data: unknown): Promise<Value[]> {
    const handles = handlesIn(data);
    return handles.length === 0 ? [] : UNSAFE_readValues(this.port, handles);
  }

  private async guarded(
    call: Call,
    { control, labels }: HostCall,
    delivery: Delivery,
    transport: Transport | Sender,
  ): Promise<Reply> {
    const { port } = this;
    // The runtime fills in the handles of a call, and what comes of the call may hang on them.
    const held = joinAll((await this.values(call.args)).map(({ label }) => label));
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
    const transport = isTransport(run) ? run : (args: Args) => run(args);
    const call = { server, tool, args: request.args, schema: inputSchema };
    return this.guarded(call, request, request.hide ? "hidden" : "shown", transport);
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

  /** Raises the caller's context by what the plan's outcome tells. */
  tell(label: Label): Promise<void> {
    return this.port.taintByFailure(label, "#plan", this.decisions.at(-1));
  }

  /** Stores a part of the result, and gives its handle. With `show`, it gives the part if the caller may open that. */
  async hide(data: unknown, label: Label, show = false): Promise<unknown> {
    const { port, decisions: inputs } = this;
    // Which label it has may itself hang on a secret, as a branch may have raised it.
    const part = new Reported({ value: data ?? null }, { kind: "computed", label, labelDependsOnSecret: true, inputs });
    const origin = UNSAFE_tracked((await port.turn()).label, new Map());
    const stored = await port.call({ channel: "plan" }, origin, "hidden", () => part);
    const handle = stored.ok ? stored.value : "(withheld)";
    if (!isHandle(handle)) {
      // That a part was not kept tells of the part.
      await this.tell(label);
      return handle;
    }
    const opened = show ? await this.task.open(handle) : undefined;
    if (!opened?.ok) this.handles.push(handle);
    return opened?.ok ? opened.value : handle;
  }
}
