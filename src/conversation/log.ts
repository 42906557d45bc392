/** A logger whose lines carry their decision, and their content only where the log's readers may have it. */

import { portOf, type Task } from "../api/task.ts";
import { FROM_CONTEXT, type Port } from "../kernel/port.ts";

const LEVELS = ["debug", "info", "warn", "error"] as const;
type Level = (typeof LEVELS)[number];

export interface LogLine {
  readonly message: string;
  readonly fields?: unknown;
  /** The id of its record, for `mayflow why`. */
  readonly decision: string;
  readonly withheld?: true;
}

export type Logger = Record<Level, (message: string, fields?: unknown) => Promise<void>>;

/** As JSON, with what an error says. */
export function loggable(value: unknown): string {
  const replacer = (_: string, each: unknown): unknown =>
    each instanceof Error
      ? { name: each.name, message: each.message, stack: each.stack }
      : typeof each === "bigint"
        ? String(each)
        : each;
  try {
    return JSON.stringify(value, replacer) ?? "null";
  } catch {
    return '"(not JSON)"';
  }
}

/** Puts content to the `log` channel. The caller writes it as it is, so a handle in it stays a handle. */
export async function mayLog(port: Port, content: string): Promise<{ allowed: boolean; decision: string }> {
  const admitted = await port.admit(
    { channel: "log", args: { message: content.replaceAll("mfh_", "mfh-") } },
    FROM_CONTEXT,
    "shown",
  );
  if (!admitted.ok) return { allowed: false, decision: admitted.refusal.decision };
  await port.settle(admitted.ticket, { value: undefined });
  return { allowed: true, decision: admitted.ticket.decision };
}

/** `sink` is `console`, or any logger whose methods take one object, as pino's and winston's do. */
export function guardLogger(task: Task, sink: Record<Level, (line: LogLine) => unknown>): Logger {
  const write = async (level: Level, message: string, fields: unknown): Promise<void> => {
    const content = loggable({ message, fields: fields === undefined ? undefined : JSON.parse(loggable(fields)) });
    const { allowed, decision } = await mayLog(portOf(task), content);
    const withheld = { message: "mayflow withheld this line: the log's readers may not have it.", withheld: true };
    await sink[level]({ ...(allowed ? JSON.parse(content) : withheld), decision });
  };
  const methods = LEVELS.map((level) => [level, (message: string, fields?: unknown) => write(level, message, fields)]);
  return Object.fromEntries(methods);
}
