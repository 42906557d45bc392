/** The narrow interface between the interpreter and whatever makes its calls. */

import type { Label } from "../core/label.ts";
import type { LabelTree, Refusal } from "../kernel/port.ts";
import type { Power } from "./vm/values.ts";

export interface HostCall {
  readonly kind: Power["kind"];
  readonly name: string;
  readonly args: Readonly<Record<string, unknown>>;
  /** The result is wanted as a handle. */
  readonly hide: boolean;
  /** The label of all that decided that this call is made. */
  readonly control: Label;
  readonly labels: ReadonlyMap<string, Label>;
}

/** `under` bears on the whole reply. The interpreter adds the control label, and for a tool its arguments' labels. */
export type Reply = { readonly under?: Label } & (
  | { readonly kind: "value"; readonly value: unknown; readonly labels: LabelTree }
  /** `foreseen`: a success would have had this label too, so a run in which the call succeeds has allowed for it. */
  | { readonly kind: "error"; readonly message: string; readonly label: Label; readonly foreseen: boolean }
  | { readonly kind: "refusal"; readonly refusal: Refusal }
);

export type Host = (call: HostCall) => Promise<Reply>;
