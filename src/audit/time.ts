/** A time as a person types it. */
import { MayflowError } from "../core/errors.ts";
import { milliseconds } from "../policy/duration.ts";

export const DAY = 86_400_000;

const ISO = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

/** An age such as `90d`, a day in UTC, or an ISO time with its zone. Anything else could be read two ways. */
export function parseTime(text: string, now = Date.now()): number {
  if (/^\d+[smhd]$/.test(text)) return now - milliseconds(text);
  const day = ISO.exec(text)?.[1] ?? "";
  // JavaScript takes 30 February for a day in March.
  if (Number.isFinite(Date.parse(text)) && day && new Date(day).toISOString().startsWith(day)) return Date.parse(text);
  throw new MayflowError(
    "misuse",
    `"${text}" is no time. Write an age (15m, 12h, 90d), 2027-01-31, or 2027-01-31T09:00Z.`,
  );
}
