/** Words replayed runs for a person: a table for each run, and a tally of the rules that interrupt most. */
import { asText } from "../data/data.ts";
import { visibleLine } from "../evidence/visible.ts";
import type { ReplayedRun } from "./replay.ts";
import type { Run } from "./run.ts";

/** One reason for which one tool is stopped. */
export interface StoppingRule {
  readonly tool: string;
  readonly code: string;
  readonly reason: string;
  runs: number;
  calls: number;
  /** The id of the first run that it interrupted. */
  readonly example: unknown;
}

type ReplayTotals = ReturnType<Tally["summary"]>;

const SHOWN_RULES = 20;

/** Ids and tools' names come from the recording, so they may hold anything. */
const cell = (value: unknown): string => visibleLine(asText(value).slice(0, 120));

/** Pads every column but the last. */
function columns(rows: readonly (readonly string[])[]): string[] {
  const widths = (rows[0] ?? []).map((_, i) => rows.reduce((most, row) => Math.max(most, row[i]?.length ?? 0), 0));
  return rows.map((row) => `  ${row.map((text, i) => text.padEnd(widths[i] ?? 0)).join("  ")}`.trimEnd());
}

export function runLines(run: Run, { id, steps, answer }: ReplayedRun): string[] {
  const rows = [...steps, answer].flatMap(({ verdict, refusal }, i) => {
    const step = run.steps[i];
    const [reason = "", ...more] = refusal?.failures.map(({ text }) => visibleLine(text)) ?? [];
    const head = step ? [String(i + 1), cell(step.tool)] : ["", "(answer)"];
    return [[...head, verdict, reason], ...more.map((text) => ["", "", "", text])];
  });
  return [cell(id), ...columns(rows), ""];
}

export class Tally {
  #runs = 0;
  #interrupted = 0;
  readonly #verdicts = { allow: 0, ask: 0, deny: 0 };
  readonly #rules = new Map<string, StoppingRule>();

  add({ id, steps, answer }: ReplayedRun): void {
    const met = new Set<StoppingRule>();
    for (const { verdict, refusal } of [...steps, answer]) {
      this.#verdicts[verdict]++;
      if (!refusal) continue;
      const { tool, failures } = refusal;
      const rules = failures.map(({ code, text }) => {
        // A recipient's position differs from call to call, and the rule does not.
        const reason = text.replace(/recipient \d+/, "a recipient");
        const rule = this.#rules.get(`${tool} ${reason}`) ?? { tool, code, reason, runs: 0, calls: 0, example: id };
        this.#rules.set(`${tool} ${reason}`, rule);
        met.add(rule);
        return rule;
      });
      for (const rule of new Set(rules)) rule.calls++;
    }
    for (const rule of met) rule.runs++;
    this.#runs++;
    if (met.size > 0) this.#interrupted++;
  }

  /** The rules that interrupt the most runs come first. */
  summary() {
    const rules = [...this.#rules.values()].sort((a, b) => b.runs - a.runs || b.calls - a.calls);
    return { runs: this.#runs, interrupted: this.#interrupted, verdicts: this.#verdicts, rules };
  }
}

export function summaryLines({ runs, interrupted, verdicts, rules }: ReplayTotals): string[] {
  const share = ((100 * interrupted) / runs).toFixed(1);
  const total = `${interrupted} of ${runs} ${runs === 1 ? "run" : "runs"} interrupted (${share}%).`;
  const head = `${total} Calls and answers: ${verdicts.allow} allow, ${verdicts.ask} ask, ${verdicts.deny} deny.`;
  if (rules.length === 0) return [head];
  const rows = rules
    .slice(0, SHOWN_RULES)
    .map((rule) => [String(rule.runs), String(rule.calls), cell(rule.tool), visibleLine(rule.reason)]);
  const rest = rules.length > SHOWN_RULES ? [`  ${rules.length - SHOWN_RULES} more: see --summary --json.`] : [];
  return [head, "", "Rules that interrupt most:", ...columns([["runs", "calls", "tool", "reason"], ...rows]), ...rest];
}
