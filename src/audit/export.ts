/** The answer to a search, as a file for a spreadsheet. */
import { visibleLine } from "../evidence/visible.ts";
import { recordName, type Summary, timeOf } from "./summary.ts";

const COLUMNS: Readonly<Record<string, (decision: Summary) => string | undefined>> = {
  time: ({ at }) => timeOf(at),
  decision: ({ id }) => id,
  tenant: ({ tenant }) => tenant,
  principal: ({ principal }) => principal,
  tool: ({ tool }) => tool,
  record: ({ record }) => record && recordName(record),
  recipients: ({ recipients }) => recipients.join("; "),
  purpose: ({ purpose }) => purpose,
  verdict: ({ verdict }) => verdict,
  ran: ({ verdict, observed }) => (verdict === "allow" || observed ? "yes" : "no"),
  reasons: ({ failures }) => failures.map(({ text }) => text).join("; "),
};

/** A spreadsheet would run a cell that starts like a formula, and turn one that looks like a number into another. */
function cell(text = ""): string {
  const shown = visibleLine(text);
  const guard = /^\s*[=+\-@＝＋－＠']|^[\d\s.,:/%eE+-]*\d$/.test(shown) ? "'" : "";
  return `"${guard}${shown.replaceAll('"', '""')}"`;
}

export function csvOf(decisions: readonly Summary[]): string {
  const rows = decisions.map((each) => Object.values(COLUMNS).map((column) => cell(column(each))));
  return [Object.keys(COLUMNS), ...rows].map((row) => `${row.join(",")}\r\n`).join("");
}
