/**
 * Labels of what tools store outside mayflow: files, notes, rows. A place is a key whose slashes nest, as in a path.
 * Reading a place joins what was kept there, anywhere below it, and in any folder above it as a whole.
 */
import { join, joinAll, type Label } from "../core/label.ts";
import { evaluate, itemsOf, type Scope, textOf } from "../policy/evaluate.ts";
import type { ComputedName } from "../policy/types.ts";
import type { Engine } from "./engine.ts";
import type { Transaction } from "./journal.ts";
import type { Origin } from "./label-store.ts";
import type { LabelId } from "./records.ts";

export interface PlaceRow {
  readonly label: LabelId;
  /** The last decision that wrote here. */
  readonly decision: string;
}

export const PLACES = "place/";
const MAX_LEVELS = 256;

export function placesOf(names: readonly ComputedName[], scope: Scope): string[] {
  return names.flatMap(({ kind, value }) => {
    const found = evaluate(value, scope);
    if (found === undefined) throw new TypeError("a place is missing");
    return itemsOf(found).map((item) => `${kind}:${textOf(item)}`.replace(/(?<!\/)\/+$/, ""));
  });
}

function above(place: string): string[] {
  const found: string[] = [];
  for (let slash = place.indexOf("/"); slash >= 0 && found.length < MAX_LEVELS; slash = place.indexOf("/", slash + 1)) {
    found.push(place.slice(0, slash));
  }
  return found;
}

const at = ({ keys }: Engine, place: string): string => PLACES + keys.digest(`at ${place}`);
const below = ({ keys }: Engine, place: string): string => PLACES + keys.digest(`below ${place}`);

export async function recall(
  engine: Engine,
  tx: Transaction,
  places: readonly string[],
): Promise<{ label: Label; decisions: string[] }> {
  const wholes = new Set(places.flatMap((place) => [place, ...above(place)]));
  const keys = [...[...wholes].map((place) => at(engine, place)), ...places.map((place) => below(engine, place))];
  const rows = (await tx.readAll<PlaceRow>(keys)).filter((row) => row !== undefined);
  const labels = await Promise.all(rows.map((row) => engine.labels.load(row.label)));
  return { label: joinAll(labels), decisions: [...new Set(rows.map((row) => row.decision))] };
}

/** A place's label only rises: the write may fail halfway, and the old content would then still be there. */
export async function keep(
  engine: Engine,
  tx: Transaction,
  places: readonly string[],
  label: Label,
  origin: Origin,
): Promise<void> {
  const exact = new Set(places.map((place) => at(engine, place)));
  const keys = [...exact, ...[...new Set(places.flatMap(above))].map((folder) => below(engine, folder))];
  const rows = await tx.readAll<PlaceRow>(keys);
  for (const [i, key] of keys.entries()) {
    const id = rows[i]?.label ?? "task";
    const old = { id, label: await engine.labels.load(id) };
    const joined = join(old.label, label);
    if (joined === old.label && !exact.has(key)) continue;
    const row: PlaceRow = { label: engine.labels.save(tx, joined, old, origin), decision: origin.decision };
    tx.write(key, row);
  }
}
