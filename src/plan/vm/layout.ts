/** The keys of an object, in order. Objects with the same keys share one, and hold only their values. */
import { CONTAINER, type Meter } from "../limits.ts";

/** An object with more keys keeps them in a table of its own. */
export const MAX_PACKED = 100;

export class Layout {
  declare readonly size: number;
  declare readonly key: string;
  declare readonly before: Layout | undefined;
  /** The layouts with one key more, and the one of them that was last asked for. */
  declare private longer: Map<string, Layout> | undefined;
  declare private last: Layout | undefined;

  constructor(before?: Layout, key = "") {
    this.size = before ? before.size + 1 : 0;
    this.key = key;
    this.before = before;
    this.longer = undefined;
    this.last = undefined;
  }

  /** The key must be new to it. */
  followedBy(key: string, meter?: Meter): Layout {
    const { last } = this;
    return last !== undefined && last.key === key ? last : this.turnTo(key, meter);
  }

  private turnTo(key: string, meter?: Meter): Layout {
    if (this.last) {
      this.longer ??= new Map();
      this.longer.set(this.last.key, this.last);
    }
    const known = this.longer?.get(key);
    if (!known) meter?.allocate(2 * CONTAINER);
    this.last = known ?? new Layout(this, key);
    return this.last;
  }

  indexOf(key: string): number {
    let at: Layout = this;
    while (at.before && at.key !== key) at = at.before;
    return at.size - 1;
  }

  keys(): string[] {
    const keys: string[] = new Array(this.size);
    for (let at: Layout = this; at.before; at = at.before) keys[at.size - 1] = at.key;
    return keys;
  }
}

const CHUNK = 2048;

/** Where one run keeps the values of its packed objects: side by side, in arrays that many of them share. */
export class Shelf {
  /** The layout with no keys, from which those of the run's data grow. */
  readonly empty = new Layout();
  values: unknown[] = new Array(2 * MAX_PACKED).fill(undefined);
  used = 0;

  /** Makes sure that `values` has room for one more object, and gives the place where it would start. */
  open(): number {
    if (this.used + MAX_PACKED > this.values.length) {
      this.values = new Array(CHUNK).fill(undefined);
      this.used = 0;
    }
    return this.used;
  }
}
