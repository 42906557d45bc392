/** The taints that a run carries from step to step. The heap and foresight get only this, and so cannot branch. */
import { Meter } from "../limits.ts";
import { CLEAN, covers, join, type Taint } from "./taint.ts";

export class Tracker extends Meter {
  /** All that decided that the current step runs at all. */
  control: Taint = CLEAN;
  /** The part of the control taint that lasts for the rest of the plan. */
  floor: Taint = CLEAN;
  /** The part of the floor that another run might not have, so that even its presence must be told to the caller. */
  conceded: Taint = CLEAN;
  /** The taint of all that the running builtin or operator was given, or has read. */
  seen: Taint = CLEAN;
  /** The lists in tools' results whose items have labels of their own. */
  readonly labelledLists: { readonly shape: Taint; readonly items: readonly Taint[] }[] = [];

  see(taint: Taint): void {
    this.seen = join(this.seen, taint);
  }

  /** What `read` gives, with the taint of all that it reads. */
  watch<T>(read: () => T): { data: T; taint: Taint } {
    const outer = this.seen;
    this.seen = CLEAN;
    const found = { data: read(), taint: this.seen };
    this.seen = outer;
    return found;
  }

  /** Makes the rest of the plan carry a taint. */
  keep(taint: Taint): void {
    this.floor = join(this.floor, taint);
    this.control = join(this.control, taint);
  }

  /** As `keep`, where a run with another secret might not have done so. That tells of the control taint too. */
  concede(taint: Taint): void {
    this.conceded = join(this.conceded, join(this.control, taint));
    this.keep(this.conceded);
  }

  /** Whether something with the taint `held` can change because of `cause` without telling anyone new. */
  mayChange(held: Taint, cause: Taint): boolean {
    return covers(held, cause) || covers(join(held, this.floor), cause);
  }

  /** Call this before every change. A run in which the change did not happen would keep the old, lower taint. */
  overwrite(held: Taint, cause: Taint): void {
    if (!this.mayChange(held, cause)) this.concede(join(held, cause));
  }
}
