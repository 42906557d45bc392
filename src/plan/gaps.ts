/** What JSON loses of plain data: `undefined`, `-0` and numbers that are not finite. A resumed plan must see them again. */
import { setKey } from "../runtime/data.ts";

type Fields = Record<string, unknown>;

/** The way to an array or object, an object's keys in order, and the text of each value that it loses. */
export type Gap = readonly [path: string[], keys: string[], lost: [key: string, text: string][]];

const isLost = (value: unknown): boolean =>
  value === undefined || (typeof value === "number" && (!Number.isFinite(value) || Object.is(value, -0)));

export function gapsIn(data: object, path: string[] = [], found: Gap[] = []): Gap[] {
  const keys = Array.isArray(data) ? Array.from(data.keys(), String) : Object.keys(data);
  const lost: Gap[2] = [];
  for (const key of keys) {
    const value = (data as Fields)[key];
    if (isLost(value)) lost.push([key, value === 0 ? "-0" : String(value)]);
    else if (typeof value === "object" && value !== null) gapsIn(value, [...path, key], found);
  }
  if (lost.length > 0) found.push([path, Array.isArray(data) ? [] : keys, lost]);
  return found;
}

export function fillGaps(data: object, gaps: readonly Gap[]): void {
  for (const [path, keys, lost] of gaps) {
    const part = path.reduce((outer, key) => outer[key] as Fields, data as Fields);
    for (const [key, text] of lost) setKey(part, key, text === "undefined" ? undefined : Number(text));
    for (const key of keys) {
      const value = part[key];
      delete part[key];
      setKey(part, key, value);
    }
  }
}
