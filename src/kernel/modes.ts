/** The ways in which a call can come, its result be handed over, and that result be labelled. A caller names each. */

import { join, type Label } from "../core/label.ts";
import type { LabelId } from "../store/records.ts";
import type { DeliveryOptions } from "./types.ts";

/** Only `unsafe.ts` hands this out, so a host cannot write the cases that need it. */
export const CAPABILITY: unique symbol = Symbol("mayflow capability");
type Capability = typeof CAPABILITY;

/** A context as it stood when a model began to write. Only the kernel makes one, and its holder can only raise it. */
export class TurnToken {
  /** The context's id and epoch. It changes with a reset. */
  readonly scope: string;
  /** The id in the store of the context's label at that time. */
  readonly id: LabelId;
  readonly #label: Label;

  constructor(scope: string, id: LabelId, label: Label) {
    this.scope = scope;
    this.id = id;
    this.#label = label;
  }

  get label(): Label {
    return this.#label;
  }

  /** The same turn, for text that also holds data with this label. */
  with(more: Label): TurnToken {
    const label = join(this.#label, more);
    return label === this.#label ? this : new TurnToken(this.scope, this.id, label);
  }
}

export type ArgumentLabels = ReadonlyMap<string, Label>;

/** What chose a call, and so gives it its control label. */
export type Origin =
  /** The context, as it stands when the call is decided. */
  | { readonly kind: "context" }
  /** A model's turn, which began before the results of its other calls came. `args` are joined on. */
  | { readonly kind: "turn"; readonly turn: TurnToken; readonly args: ArgumentLabels }
  /** A caller that tracks labels itself. It must label every argument, and gets the result's labels in place of the context. */
  | { readonly kind: "tracked"; readonly by: Capability; readonly control: Label; readonly args: ArgumentLabels }
  /** The call has run already, so its labels count whatever the verdict. */
  | { readonly kind: "already-ran"; readonly by: Capability }
  /** A client sends a result for a call that has no ticket. It is checked like any other, but spends and confirms nothing. */
  | { readonly kind: "unplaced" }
  /** A recorded run. Its model saw every result, and none before it was settled. `answered` gathers the yeses assumed. */
  | { readonly kind: "recorded"; readonly by: Capability; readonly answered: Set<string> | undefined };

export const NO_LABELS: ArgumentLabels = new Map();
export const FROM_CONTEXT: Origin = { kind: "context" };
export const fromTurn = (turn: TurnToken, args = NO_LABELS): Origin => ({ kind: "turn", turn, args });

/** How the result reaches whoever made the call. */
export type Delivery =
  /** As much of it as the policy and the audience allow, with handles for the rest. */
  | "shown"
  /** One handle for all of it. */
  | "hidden"
  /** Shown, and with it the values of the handles in the arguments. */
  | "opened"
  /** The model gets it without `settle`, as in a hook, so its strictest possible label counts at once. */
  | "unchecked";

export const deliveryOf = ({ hide, blind }: DeliveryOptions): Delivery =>
  blind ? "unchecked" : hide ? "hidden" : "shown";

/** What is known of a result's label, besides what its contract says. */
export type Provenance =
  | { readonly kind: "contract" }
  /** Joined on, whatever the contract says. */
  | { readonly kind: "stricter"; readonly label: Label }
  /** A fork or a plan worked it out from these decisions' results. Its label is joined on. */
  | {
      readonly kind: "computed";
      readonly label: Label;
      readonly labelDependsOnSecret: boolean;
      readonly inputs: readonly string[];
    }
  /** A model with no tools filled in this JSON Schema. The policy's budget may endorse a small one. */
  | { readonly kind: "extracted"; readonly schema: object }
  /** A verified envelope states it. Under a contract that is `attested` it replaces the contract's; else it is joined on. */
  | { readonly kind: "attested"; readonly by: Capability; readonly label: Label };

export const BY_CONTRACT: Provenance = { kind: "contract" };
