/**
 * Labels in the store. Each is a node, named by its hash, that adds restrictions to an earlier one. So a context
 * writes only its changes, a record names a label in a few bytes, and nobody can alter a label that a record names.
 */
import { hash } from "node:crypto";
import { MayflowError } from "../core/errors.ts";
import { type Cause, join, type Label, label, missing, type Restriction, TRUSTS, type Trust } from "../core/label.ts";
import { giveWay } from "../data/give-way.ts";
import type { LabelId } from "./records.ts";
import type { Store } from "./store.ts";
import type { Transaction } from "./transaction.ts";

export interface LabelNode {
  readonly base?: LabelId;
  readonly trust: Trust;
  readonly add: readonly Restriction[];
  readonly origin?: Cause;
}

/** A node, without its restrictions. */
export interface Step extends Pick<LabelNode, "base" | "origin"> {
  /** The first few restrictions that it adds. */
  readonly firstAdded: readonly Restriction[];
}

/** A label with its id in the store. */
export interface Stored {
  readonly id: LabelId;
  readonly label: Label;
}

/** How many restrictions the cache may refer to, over all its labels. */
const CACHE_WEIGHT = 200_000;
const MOST_STEPS = 10_000;
const LONGEST_TRIP = 512;
/** A label of fewer restrictions is stored whole, so that all who come to it share one node. */
const FEW = 32;

const isTrust = (id: string): id is Trust => (TRUSTS as readonly string[]).includes(id);
const labelKey = (id: LabelId): string => `label/${id}`;
const nodeId = (text: string): LabelId => hash("sha256", text, "base64url").slice(0, 32);

export class LabelStore {
  readonly #store: Pick<Store, "get" | "chain">;
  readonly #cache = new Map<LabelId, Label>();
  readonly #ids = new WeakMap<Label, LabelId>();
  readonly #steps = new Map<LabelId, Step>();
  #weight = 0;

  constructor(store: Pick<Store, "get" | "chain">) {
    this.#store = store;
  }

  #remember(id: LabelId, value: Label): void {
    this.#ids.set(value, id);
    if (this.#cache.has(id)) return;
    for (const [oldest, { restrictions }] of this.#cache) {
      if (this.#weight <= CACHE_WEIGHT) break;
      this.#cache.delete(oldest);
      this.#weight -= restrictions.length + 10;
    }
    this.#cache.set(id, value);
    this.#weight += value.restrictions.length + 10;
  }

  /** A node and some of its bases, the latest first, in one trip to the store. */
  async #fetch(id: LabelId, most: number): Promise<[id: LabelId, node: LabelNode][]> {
    const [store, key] = [this.#store, labelKey(id)];
    const texts = await (most > 1 && store.chain ? store.chain(key, most) : store.get([key]));
    const nodes: [LabelId, LabelNode][] = [];
    let next: LabelId | undefined = id;
    for (const text of texts) {
      if (text === undefined || nodeId(text) !== next) break;
      const node: LabelNode = JSON.parse(text);
      nodes.push([next, node]);
      next = node.base;
    }
    if (nodes.length > 0) return nodes;
    throw new MayflowError(
      "store_corrupt",
      `The stored label ${id} is missing or damaged. Restore the store from a backup.`,
    );
  }

  /** The last steps by which a label was built, the latest first. A public label has none. */
  async steps(id: LabelId, most: number): Promise<Step[]> {
    if (this.#steps.size > MOST_STEPS) this.#steps.clear();
    const steps: Step[] = [];
    for (let next = isTrust(id) ? undefined : id; next && steps.length < most; next = steps.at(-1)?.base) {
      if (!this.#steps.has(next)) {
        for (const [each, { base, origin, add }] of await this.#fetch(next, most - steps.length))
          this.#steps.set(each, { base, origin, firstAdded: add.slice(0, 5) });
      }
      steps.push(this.#steps.get(next) as Step);
    }
    return steps;
  }

  /** A test of whether a label has such a restriction. It looks at each node once, however many labels share it. */
  holding(test: (restriction: Restriction) => boolean): (id: LabelId) => Promise<boolean> {
    const known = new Map<LabelId | undefined, boolean>([undefined, ...TRUSTS].map((id) => [id, false]));
    return async (id) => {
      const path: [LabelId, LabelNode][] = [];
      for (let next: LabelId | undefined = id, most = 8; !known.has(next); most = Math.min(most * 8, LONGEST_TRIP)) {
        path.push(...(await this.#fetch(next as LabelId, most)));
        next = path.at(-1)?.[1].base;
      }
      for (const [each, { base, add }] of path.reverse()) known.set(each, known.get(base) || add.some(test));
      return known.get(id) as boolean;
    };
  }

  /** The label, if it takes no trip to the store. */
  peek(id: LabelId): Label | undefined {
    return this.#cache.get(id) ?? (isTrust(id) ? label(id) : undefined);
  }

  /** Give the transaction if it may have written the row that names this label. */
  async load(id: LabelId, tx?: Transaction): Promise<Label> {
    const unsaved = tx?.newLabels.get(id);
    if (unsaved) return unsaved;
    const nodes: LabelNode[] = [];
    let base = this.peek(id);
    let next: LabelId | undefined = id;
    // A known label is mostly a step or two back, so the trips start short.
    for (let most = 1; next && !base; most = Math.min(most * 8, LONGEST_TRIP)) {
      if (most === LONGEST_TRIP) await giveWay();
      for (const [, node] of await this.#fetch(next, most)) {
        nodes.push(node);
        next = node.base;
        base = next ? this.peek(next) : undefined;
        if (base) break;
      }
    }
    if (!nodes[0]) return base as Label;
    const added = label(
      nodes[0].trust,
      nodes.toReversed().flatMap(({ add }) => add),
    );
    const loaded = join(label("task", base?.restrictions), added);
    this.#remember(id, loaded);
    return loaded;
  }

  /** Stores only what `value` adds to the largest label that it holds, of those that it may have come from. */
  saveAsDifference(tx: Transaction, value: Label, relatedLabels: readonly Stored[]): LabelId {
    if (value.restrictions.length < FEW || this.#ids.has(value)) return this.save(tx, value);
    const base = relatedLabels
      .toSorted((a, b) => b.label.restrictions.length - a.label.restrictions.length)
      .find((each) => missing(value, each.label).length === 0);
    return this.save(tx, value, base);
  }

  /** `value` must hold all the restrictions of `base`. */
  save(tx: Transaction, value: Label, base?: Stored, origin?: Cause): LabelId {
    if (value === base?.label) return base.id;
    if (value.restrictions.length === 0) return value.trust;
    const known = origin ? undefined : this.#ids.get(value);
    if (known) return known;
    const on = base?.label.restrictions.length ? base : undefined;
    const node: LabelNode = {
      base: on?.id,
      trust: value.trust,
      add: on ? missing(on.label, value) : value.restrictions,
      origin,
    };
    const text = JSON.stringify(node);
    const id = nodeId(text);
    if (this.#cache.has(id)) this.#ids.set(value, id);
    else if (!tx.put.has(labelKey(id))) {
      tx.put.set(labelKey(id), text);
      tx.newLabels.set(id, value);
      // Only a node that is in the store may be taken as known: this transaction may yet fail.
      tx.onCommit.push(() => this.#remember(id, value));
    }
    return id;
  }
}
