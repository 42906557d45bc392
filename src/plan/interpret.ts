/** Runs a compiled plan against a host. It knows nothing of policies or stores, and decides nothing. */

import { setImmediate } from "node:timers/promises";
import { BOTTOM, type Label } from "../core/label.ts";
import type { Refusal } from "../kernel/port.ts";
import { exported, type Host, imported, outgoing } from "./boundary.ts";
import { Halt, type Limits, overLimit } from "./limits.ts";
import type { Closure } from "./vm/code.ts";
import { printed } from "./vm/convert.ts";
import { Machine, type Request } from "./vm/machine.ts";
import { CLEAN, join, type Taint, type Taints } from "./vm/taint.ts";
import { clean, errorValue, List, Struct, shapeOf, Thrown, tainted, type Value } from "./vm/values.ts";

interface Setting {
  readonly host: Host;
  readonly tools: readonly string[];
  /** They start from the label of the context that wrote the plan, which every literal has. */
  readonly taints: Taints;
  /** What `Date.now()` gives throughout. */
  readonly now: number;
  readonly limits: Limits;
  /** Whether the caller may simply be shown data with this label. What holds of two labels must hold of their join. */
  readonly shows: (label: Label) => boolean;
}

/** A result, divided into what the caller may be shown and what must stay behind handles. */
export type Part =
  | { readonly kind: "shown"; readonly data: unknown }
  | { readonly kind: "hidden"; readonly data: unknown; readonly label: Label }
  | { readonly kind: "list" | "object"; readonly parts: readonly (readonly [string, Part])[] };

export type End =
  | { readonly kind: "returned"; readonly result: Part }
  | { readonly kind: "threw"; readonly error: Part; readonly position: number }
  | { readonly kind: "halted"; readonly halt: Halt; readonly position: number }
  | { readonly kind: "refused"; readonly refusal: Refusal; readonly position: number };

interface Run {
  readonly end: End;
  /** What the caller learns from being told how the plan ended. */
  readonly tells: Label;
  /** Each call that was made, with its control label. */
  readonly calls: { readonly name: string; readonly control: Label }[];
  /** What was written to `console`, where the caller may be shown it. */
  readonly logs: readonly string[];
}

/** Steps between turns of the event loop, so that a long plan does not hold up the process. */
const SLICE = 500_000;

/** How far a result is divided: a longer list, or a deeper part, is hidden whole. */
const MAX_PARTS = 20;
const MAX_LEVELS = 2;

/** If this throws, the caller must be told `taints.everything`. */
export async function interpret(plan: Closure, setting: Setting): Promise<Run> {
  const tools = new Struct("Object", CLEAN);
  for (const name of setting.tools) tools.put(name, clean({ kind: "tool", name }));
  const m = new Machine(plan, clean(tools), setting.now, setting.limits);
  const { taints } = setting;
  const calls: Run["calls"] = [];
  /** The taint of all that the caller is shown, and of what ended the plan. */
  let told = CLEAN;

  function shows(taint: Taint): boolean {
    const isShown = taints.every(taint, setting.shows);
    if (isShown) told = join(told, taint);
    return isShown;
  }

  function divided(value: Value, level = 0): Part {
    const { data, taint } = exported(m, value);
    if (shows(taint)) return { kind: "shown", data };
    const { raw } = value;
    if ((raw instanceof List || raw instanceof Struct) && level < MAX_LEVELS && shows(shapeOf(value))) {
      const found = raw instanceof List ? Object.entries(raw.slice()) : raw.entries();
      if (found.length <= MAX_PARTS) {
        const parts = found.map(([key, item]) => [key, divided(tainted(item, raw.all), level + 1)] as const);
        return { kind: raw instanceof List ? "list" : "object", parts };
      }
    }
    return { kind: "hidden", data, label: taints.label(taint) };
  }

  /** Makes the call that the machine waits for. A refusal is returned, so nothing in the plan can catch it. */
  async function serve(request: Request): Promise<Refusal | undefined> {
    if (calls.length >= m.limits.calls) throw overLimit(`${m.limits.calls} calls`);
    const { call, control, sent } = outgoing(m, taints, request);
    const reply = await setting.host(call);
    const asked = join(sent, taints.of(reply.under ?? BOTTOM));
    if (reply.kind === "refusal") {
      told = join(told, asked);
      return reply.refusal;
    }
    calls.push({ name: call.name, control: call.control });
    if (reply.kind === "error") {
      const taint = join(asked, taints.of(reply.label));
      if (!reply.foreseen) m.concede(taint);
      m.text(reply.message.length);
      throw new Thrown(errorValue("Error", reply.message, taint), taint);
    }
    // A tool may echo its arguments. What a release or an extraction gives is labelled by the grant behind it.
    const around = call.kind === "tool" && !call.hide ? asked : control;
    const value = imported(m, taints, reply.value, reply.labels, around);
    m.answer(value, join(asked, value.taint));
    return undefined;
  }

  async function finish(): Promise<End> {
    try {
      for (m.run(SLICE); !m.result; m.run(SLICE)) {
        const refusal = await (m.request ? serve(m.request).catch((error) => m.fail(error)) : setImmediate());
        if (refusal) return { kind: "refused", refusal, position: m.position };
      }
      return { kind: "returned", result: divided(m.result) };
    } catch (thrown) {
      if (!(thrown instanceof Thrown)) throw thrown;
      const cause = join(m.control, thrown.cause);
      told = join(told, cause);
      // The caller takes on the cause in any case, so it may be told what went wrong where that quotes no data.
      const error = thrown.wording ? clean(thrown.wording) : tainted(printed(m, thrown.value), cause);
      return { kind: "threw", error: divided(error), position: m.position };
    }
  }

  try {
    const end = await finish();
    const logs = m.logs
      .filter(({ control }) => shows(control))
      .map(({ parts }) => parts.map(({ raw, taint }) => (shows(taint) ? raw : "(hidden)")).join(" "));
    return { end, tells: taints.label(join(told, m.conceded)), calls, logs };
  } catch (halt) {
    if (!(halt instanceof Halt)) throw halt;
    const end: End = { kind: "halted", halt, position: m.position };
    // How much a plan uses, and so where it stops, can hang on anything that it has read.
    return { end, tells: taints.label(taints.everything), calls, logs: [] };
  }
}
