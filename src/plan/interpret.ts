/** Runs a compiled plan against a host. It knows nothing of policies or stores, and decides nothing. */

import { setImmediate } from "node:timers/promises";
import { BOTTOM, type Label } from "../core/label.ts";
import type { Refusal } from "../kernel/port.ts";
import { imported, outgoing } from "./boundary.ts";
import type { Host } from "./host.ts";
import { Halt, type Limits, overLimit } from "./limits.ts";
import { type Part, partsOf } from "./parts.ts";
import { printed, wrap } from "./vm/convert.ts";
import { Machine, type Request } from "./vm/machine.ts";
import { CLEAN, join, type Taint, Taints } from "./vm/taint.ts";
import { type Closure, errorValue, Power, Struct, Thrown, Value } from "./vm/values.ts";

export interface Setting {
  readonly host: Host;
  readonly tools: readonly string[];
  /** The label of the context that wrote the plan, which every literal has. */
  readonly author: Label;
  /** What `Date.now()` gives throughout. */
  readonly now: number;
  readonly limits: Limits;
  /** Whether the caller may simply be shown data with this label. */
  readonly shows: (label: Label) => boolean;
}

export type End =
  | { readonly kind: "returned"; readonly result: Part }
  | { readonly kind: "threw"; readonly error: Part; readonly position: number }
  | { readonly kind: "halted"; readonly halt: Halt; readonly position: number }
  | { readonly kind: "refused"; readonly refusal: Refusal; readonly position: number }
  /** The host itself threw. */
  | { readonly kind: "broke"; readonly cause: unknown };

export interface Run {
  readonly end: End;
  /** What the caller learns from being told how the plan ended. */
  readonly tells: Label;
  /** Each call that was made, with its control label. */
  readonly calls: readonly { readonly name: string; readonly control: Label }[];
  /** What was written to `console`, where the caller may be shown it. */
  readonly logs: readonly string[];
}

/** Steps between turns of the event loop, so that a long plan does not hold up the process. */
const SLICE = 500_000;

class Interpreter {
  private readonly setting: Setting;
  private readonly m: Machine;
  private readonly taints: Taints;
  private readonly calls: Run["calls"][number][] = [];
  /** The taint of whatever has been marked as shown. */
  private shown: Taint = CLEAN;
  private readonly verdicts = new Map<Taint, boolean>();

  constructor(plan: Closure, setting: Setting) {
    const tools = new Struct(CLEAN);
    for (const name of setting.tools) tools.put(name, new Value(new Power("tool", name), CLEAN));
    this.setting = setting;
    this.m = new Machine(plan, new Value(tools, CLEAN), setting.now, setting.limits);
    this.taints = new Taints(setting.author);
  }

  async run(): Promise<Run> {
    const { m, taints } = this;
    let end: End;
    let cause: Taint;
    let logs: string[] = [];
    try {
      [end, cause] = await this.finish();
      logs = this.logs();
    } catch (error) {
      // How much a plan uses, and so where it stops, can hang on anything that it has read.
      end =
        error instanceof Halt ? { kind: "halted", halt: error, position: m.position } : { kind: "broke", cause: error };
      cause = taints.everything;
    }
    return { end, tells: taints.label(join(join(cause, m.conceded), this.shown)), calls: this.calls, logs };
  }

  private async finish(): Promise<[End, cause: Taint]> {
    const { m } = this;
    try {
      while (!m.result) {
        m.run(SLICE);
        const refused = m.request ? await this.serve(m.request) : m.result ? undefined : await setImmediate(undefined);
        if (refused) return refused;
      }
      return [{ kind: "returned", result: partsOf(m, m.result, this.sight) }, CLEAN];
    } catch (thrown) {
      if (!(thrown instanceof Thrown)) throw thrown;
      const cause = join(m.control, thrown.cause);
      m.seen = cause;
      // The caller takes on the cause in any case, so it may be told what went wrong where that quotes no data.
      const error = thrown.wording ? new Value(thrown.wording, CLEAN) : new Value(printed(m, thrown.value), m.seen);
      return [{ kind: "threw", error: partsOf(m, error, this.sight), position: m.position }, cause];
    }
  }

  private readonly sight = {
    label: (taint: Taint): Label => this.taints.label(taint),
    shows: (taint: Taint): boolean => {
      let shows = this.verdicts.get(taint);
      if (shows === undefined) {
        const label = this.taints.label(taint);
        this.m.work(label.restrictions.length);
        shows = this.setting.shows(label);
        this.verdicts.set(taint, shows);
      }
      if (shows) this.shown = join(this.shown, taint);
      return shows;
    },
  };

  private logs(): string[] {
    const { shows } = this.sight;
    return this.m.logs
      .filter(({ control }) => shows(control))
      .map(({ parts }) => parts.map(({ raw, taint }) => (shows(taint) ? raw : "(hidden)")).join(" "));
  }

  /** Makes the call that the machine waits for. A refusal is returned, so nothing in the plan can catch it. */
  private async serve(request: Request): Promise<[End, Taint] | undefined> {
    const { m, taints } = this;
    if (this.calls.length >= m.limits.calls) throw overLimit(`${m.limits.calls} calls`);
    let made: ReturnType<typeof outgoing>;
    try {
      made = outgoing(m, taints, request);
    } catch (thrown) {
      if (!(thrown instanceof Thrown)) throw thrown;
      m.answer(thrown.value, thrown.cause, true);
      return undefined;
    }
    const { call, control, sent } = made;
    const reply = await this.setting.host(call);
    const under = taints.of(reply.under ?? BOTTOM);
    if (reply.kind === "refusal") {
      return [{ kind: "refused", refusal: reply.refusal, position: m.position }, join(sent, under)];
    }
    this.calls.push({ name: call.name, control: call.control });
    const asked = join(sent, under);
    if (reply.kind === "error") {
      const taint = join(asked, taints.of(reply.label));
      if (!reply.foreseen) m.concede(taint);
      m.answer(errorValue("Error", wrap(m, reply.message, taint), taint), taint, true);
      return undefined;
    }
    // A tool may echo its arguments. What a release or an extraction gives is labelled by the grant behind it.
    const around = call.kind === "tool" && !call.hide ? asked : control;
    const value = imported(m, taints, reply.value, reply.labels, around);
    m.answer(value, join(asked, value.taint), false);
    return undefined;
  }
}

export const interpret = (plan: Closure, setting: Setting): Promise<Run> => new Interpreter(plan, setting).run();
