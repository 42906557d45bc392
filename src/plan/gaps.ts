/** What JSON loses of plain data: `undefined`, `-0` and numbers that are not finite. A resumed plan must see them again. */
import { setKey } from "../data/data.ts";

type Fields = Record<string, unknown>;

/** For each key at which something is lost: that value's text, or the gaps inside it. Then an object's keys, in order. */
export type Gaps = readonly [lost: [key: string, what: string | Gaps][], order: string[]];

function lostOf(value: unknown): string | Gaps | undefined {
  if (typeof value === "object" && value !== null) return gapsIn(value);
  if (Object.is(value, -0)) return "-0";
  return value === undefined || (typeof value === "number" && !Number.isFinite(value)) ? String(value) : undefined;
}

export function gapsIn(data: object): Gaps | undefined {
  const keys = Array.isArray(data) ? Array.from(data.keys(), String) : Object.keys(data);
  const lost: Gaps[0] = [];
  for (const key of keys) {
    const what = lostOf((data as Fields)[key]);
    if (what) lost.push([key, what]);
  }
  return lost.length > 0 ? [lost, Array.isArray(data) ? [] : keys] : undefined;
}

export function fillGaps(data: object, [lost, order]: Gaps): void {
  const fields = data as Fields;
  for (const [key, what] of lost) {
    if (typeof what === "string") setKey(fields, key, what === "undefined" ? undefined : Number(what));
    else fillGaps(fields[key] as object, what);
  }
  for (const key of order) {
    const value = fields[key];
    delete fields[key];
    setKey(fields, key, value);
  }
}
