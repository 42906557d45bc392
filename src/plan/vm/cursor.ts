/** Lets a loop over a map or set see what is added, changed or deleted meanwhile. */
import { SLOT } from "../limits.ts";
import { entryOf } from "./heap.ts";
import type { Machine } from "./machine.ts";
import { CLEAN, join } from "./taint.ts";
import { List, type Raw, type Table, type Value } from "./values.ts";

/** The entries that the loop has reached so far. */
export class Cursor extends List {
  private readonly table: Table;
  private readonly rest: Iterator<[Raw, Value]>;

  constructor(m: Machine, table: Table) {
    super(CLEAN, []);
    // The engine passes over deleted entries one by one, and may keep a few times as many as are left.
    m.work(table.entries.size >> 4);
    this.table = table;
    this.rest = table.entries.entries();
  }

  /** Adds the next entry, if there is one. Either way, that tells of the table as it is now. */
  advance(m: Machine): void {
    this.shape = join(this.shape, join(m.control, this.table.shape));
    const { done, value } = this.rest.next();
    if (done) return;
    m.allocate(SLOT);
    this.add(entryOf(m, this.table, value, this.shape));
  }
}
