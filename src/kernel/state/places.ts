/**
 * Labels of what tools store outside mayflow: files, notes, rows. A place is a key whose slashes nest, as in a path.
 * Reading a place joins what was kept there, anywhere below it, and in any folder above it as a whole.
 */

import { normalize, sep } from "node:path";
import { atLeast, BOTTOM, covers, join, joinAll, type Label } from "../../core/label.ts";
import { follow } from "../../data/follow-links.ts";
import { evaluate, foldCase, itemsOf, type Scope, textOf } from "../../policy/evaluate.ts";
import { Memo } from "../../policy/memo.ts";
import { isArgument } from "../../policy/rule-shape.ts";
import type { ComputedName } from "../../policy/types.ts";
import { NO_TENANT } from "../../store/journal.ts";
import type { Keys } from "../../store/keys.ts";
import type { Stored } from "../../store/label-store.ts";
import { type LabelId, NO_CONTEXT } from "../../store/records.ts";
import type { Transaction } from "../../store/transaction.ts";
import { Unfinished } from "../unfinished.ts";
import type { Attempt } from "./contexts.ts";
import type { Engine } from "./engine.ts";
import { holdsTyped, noteTyped } from "./shared-state.ts";
import { isTypist, TYPED_BY_ANOTHER, type Typist, typistOf } from "./typed-words.ts";

export interface PlaceRow {
  readonly label: LabelId;
  /** The last decision that wrote here. */
  readonly decision: string;
  /** How many times this place and the folders above it had been cleared. The row is void once that has grown. */
  readonly clearings?: number;
  /** Whose own words it may hold. They are for nobody else. */
  readonly typist?: Typist;
  /** Its label may itself depend on a secret, as a handle's may. */
  readonly labelDependsOnSecret?: true;
}

export const PLACES = "place/";
const MAX_LEVELS = 256;
const MOST_PLACES = 100_000;
const TOO_MANY = "the call names more than 100,000 places and folders";

/** A file must not shed its label by being named another way. Names that are folded together only share their labels. */
function tidy(place: string): string {
  const [, path] = /^file:(.+)$/s.exec(place) ?? [];
  const spelt = path ? `file:${foldCase(normalize(path).normalize()).replaceAll(sep, "/")}` : place;
  return spelt.replace(/(?<!\/)\/+$/, "");
}

/** One tool takes out a path's dots first, and another leaves them to the file system, which follows links first. */
function leadsTo(paths: readonly string[]): string[] {
  const folders = new Map<string, string>();
  return [...new Set([...paths, ...paths.map(normalize)])].map((path) => {
    // Each step costs a look at the disk, so paths that are too deep or too many are refused first.
    above(path);
    if (folders.size > MOST_PLACES) throw new Unfinished(TOO_MANY);
    return follow(path, folders);
  });
}

/** To a tool, an argument that names no place may mean a default one, or all. Only an attachment `mayBeNone`. */
export function placesOf(names: readonly ComputedName[], scope: Scope, mayBeNone = false): string[] {
  const places = names.flatMap(({ kind, value }) => {
    const found = evaluate(value, scope);
    const written = itemsOf(found).map(textOf);
    const isLeftBlank = written.length === 0 && !mayBeNone && value.kind === "path" && isArgument({ kind, value });
    if (found === undefined || isLeftBlank) throw new TypeError("a place is missing");
    // A model may write a file by one path and read it by another. A pack's look-up has followed its paths already.
    const isPath = kind === "file" && written.length <= MOST_PLACES && isArgument({ kind, value });
    const spellings = isPath ? new Set([...written, ...leadsTo(written)]) : written;
    return [...spellings].map((text) => tidy(`${kind}:${text}`));
  });
  const levels = new Set<string>();
  for (const place of places) {
    for (const level of [place, ...above(place)]) levels.add(level);
    if (levels.size > MOST_PLACES) throw new Unfinished(TOO_MANY);
  }
  return places;
}

function above(place: string): string[] {
  const found: string[] = [];
  for (let slash = place.indexOf("/"); slash >= 0; slash = place.indexOf("/", slash + 1)) {
    if (found.push(place.slice(0, slash)) > MAX_LEVELS) throw new Unfinished("a place lies more than 256 folders deep");
  }
  return found;
}

/** Whether one of these places is, holds or lies in one of those. */
export function overlap(these: readonly string[], those: readonly string[]): boolean {
  const anyInside = (inner: readonly string[], outer: ReadonlySet<string>): boolean =>
    inner.some((place) => [place, ...above(place)].some((level) => outer.has(level)));
  return anyInside(these, new Set(those)) || anyInside(those, new Set(these));
}

/** Most calls pass through the same few folders, so an engine keeps the digests in recent use. */
const digests = new WeakMap<Keys, Memo<string>>();

function digestOf({ keys }: Engine, text: string): string {
  if (!digests.has(keys)) digests.set(keys, new Memo(2000));
  return (digests.get(keys) as Memo<string>).of(text, keys.digest);
}

const clearedKey = (engine: Engine, place: string): string => `cleared/${digestOf(engine, place)}`;

interface Slot {
  readonly key: string;
  readonly clearings: number;
  readonly row: PlaceRow | undefined;
}

/** The rows of what was kept `at` each of some places, followed by those of all that was kept `below` others. */
async function slotsOf(
  engine: Engine,
  tx: Transaction,
  at: readonly string[],
  below: readonly string[],
  unlessEmpty = false,
): Promise<Slot[]> {
  const wanted = [...at.map((place) => ["at", place]), ...below.map((place) => ["below", place])];
  const keys = wanted.map(([side, place]) => PLACES + digestOf(engine, `${side} ${place}`));
  const rows = await tx.readAll<PlaceRow>(keys);
  if (unlessEmpty && !rows.some(Boolean)) return [];
  const levels = [...new Set([...at, ...below])];
  const counts = await tx.readAll<number>(levels.map((place) => clearedKey(engine, place)));
  const cleared = levels.flatMap((place, i) => (counts[i] ? [[place, counts[i]] as const] : []));
  return wanted.map(([, place], i) => {
    const clearings = cleared.reduce(
      (sum, [folder, count]) => sum + (`${place}/`.startsWith(`${folder}/`) ? count : 0),
      0,
    );
    return { key: keys[i] as string, clearings, row: (rows[i]?.clearings ?? 0) >= clearings ? rows[i] : undefined };
  });
}

/** What was kept in the places that a call reads. */
export interface Recalled {
  readonly label: Label;
  /** As much of it as may itself depend on a secret. */
  readonly telling: Label;
  /** The stored labels that it is the join of. */
  readonly parts: readonly Stored[];
  /** The decisions that wrote there, and the keys of their rows. */
  readonly decisions: readonly string[];
  readonly keys: readonly string[];
}

export const NOTHING_RECALLED: Recalled = { label: BOTTOM, telling: BOTTOM, parts: [], decisions: [], keys: [] };

export async function recall(attempt: Attempt, places: readonly string[], chosenUnder: Label): Promise<Recalled> {
  const { session, engine, tx } = attempt;
  const wholes = [...new Set(places.flatMap((place) => [place, ...above(place)]))];
  const found = (await slotsOf(engine, tx, wholes, places, true)).filter(({ row }) => row);
  const rows = found.map(({ row }) => row as PlaceRow);
  const parts = await Promise.all(rows.map(async ({ label: id }) => ({ id, label: await engine.labels.load(id, tx) })));
  const decisions = [...new Set(rows.map((row) => row.decision))];
  const typists = rows.flatMap(({ typist }) => typist ?? []);
  if (typists.some((each) => isTypist(session, each))) await noteTyped(attempt, chosenUnder);
  const typed = typists.every((each) => isTypist(session, each)) ? BOTTOM : TYPED_BY_ANOTHER;
  return {
    label: joinAll([...parts.map(({ label }) => label), typed]),
    telling: joinAll(parts.filter((_, i) => rows[i]?.labelDependsOnSecret).map(({ label }) => label)),
    parts,
    decisions,
    keys: found.map(({ key }) => key),
  };
}

export async function isKept(engine: Engine, places: readonly string[]): Promise<boolean[]> {
  const slots = await engine.journal.transact(NO_TENANT, (tx) => slotsOf(engine, tx, places.map(tidy), []));
  return slots.map(({ row }) => row !== undefined);
}

/** A place's label only rises: the write may fail halfway, and the old content would then still be there. */
export async function keep(
  attempt: Attempt,
  places: readonly string[],
  label: Label,
  decision: string,
  dependsOnSecret: boolean,
): Promise<string[]> {
  const { session, engine, tx, context } = attempt;
  const typed = await holdsTyped(attempt);
  const exact = [...new Set(places)];
  const slots = await slotsOf(engine, tx, exact, [...new Set(places.flatMap(above))]);
  for (const [i, { key, row, clearings }] of slots.entries()) {
    const id = row?.label ?? BOTTOM.trust;
    const old = { id, label: await engine.labels.load(id, tx) };
    const rises = !covers(old.label, label);
    const before = row?.typist;
    const typist = !typed ? before : before === undefined || isTypist(session, before) ? typistOf(session) : true;
    const labelDependsOnSecret = dependsOnSecret || row?.labelDependsOnSecret;
    const isSame = !rises && typist === before && labelDependsOnSecret === row?.labelDependsOnSecret;
    // A yes to sending a folder must not cover private or untrusted data that comes later, so its row names that write.
    if (isSame && i >= exact.length && !label.restrictions.length && atLeast(label.trust, "verified")) continue;
    // In this order the join is mostly the writer's own label, which is stored already.
    const kept = rises ? engine.labels.saveAsDifference(tx, join(label, old.label), [old, context.stored]) : id;
    tx.write(key, {
      label: kept,
      decision,
      clearings: clearings || undefined,
      typist,
      labelDependsOnSecret,
    } satisfies PlaceRow);
  }
  return slots.map(({ key }) => key);
}

/**
 * A person's act: they vouch for what a place and all below it now hold, which then has only its contract's label.
 * The places in `spared` lie below it, and keep theirs.
 */
export function clearPlace(engine: Engine, place: string, by: string, spared: readonly string[] = []): Promise<void> {
  const key = clearedKey(engine, tidy(place));
  return engine.journal.transact(NO_TENANT, async (tx) => {
    const saved: [place: string, rows: PlaceRow[]][] = [];
    for (const each of spared.map(tidy)) {
      const rows = (await slotsOf(engine, tx, [each, ...above(each)], [each], true)).flatMap(({ row }) => row ?? []);
      if (rows.length > 0) saved.push([each, rows]);
    }
    tx.write(key, ((await tx.read<number>(key)) ?? 0) + 1);
    for (const [each, rows] of saved) {
      for (const { key, row, clearings } of await slotsOf(engine, tx, [each], above(each))) {
        const all = row ? [...rows, row] : rows;
        const label = joinAll(await Promise.all(all.map(({ label: id }) => engine.labels.load(id, tx))));
        const typists = [...new Set(all.flatMap(({ typist }) => typist ?? []))];
        const [typist, { decision }] = [typists.length > 1 || typists[0], rows[0] as PlaceRow];
        const labelDependsOnSecret = all.some((one) => one.labelDependsOnSecret) || undefined;
        tx.write(key, {
          label: engine.labels.save(tx, label),
          decision,
          clearings,
          typist,
          labelDependsOnSecret,
        } satisfies PlaceRow);
      }
    }
    tx.event(NO_CONTEXT, "clear", by, { place });
  });
}
