/** What a context learns from a verdict, and from a result. Whatever is not joined here must tell it nothing. */
import type { Divided, Returned } from "./deliver.ts";
import { BOTTOM, joinAll, type Label } from "./label.ts";

/** A handle in a call's arguments. */
export interface HandleUse {
  readonly label: Label;
  /** A refusal could hang on its content, or on a label that is itself a secret. */
  readonly couldCauseRefusal: boolean;
}

/** `inspected` is the label of the arguments whose content some check has read. */
export function learntFromVerdict(inspected: Label, handles: readonly HandleUse[], isAllowed: boolean): Label {
  const telling = isAllowed ? [] : handles.filter(({ couldCauseRefusal }) => couldCauseRefusal);
  return joinAll([inspected, ...telling.map(({ label }) => label)]);
}

export const isWhollyHidden = ({ hidden, value }: Divided): boolean =>
  hidden.length === 1 && hidden[0]?.handle === value;

/** Whether a call failed may hang on its handles, so an error brings their labels even where nothing is delivered. */
export function learntFromResult(returned: Returned, control: Label, delivered: Divided | undefined): Label {
  const { isError, handover, data, argumentsLabel } = returned;
  const showsNothing = data === undefined || (delivered !== undefined && isWhollyHidden(delivered));
  if (showsNothing && !isError && handover !== "opened") return BOTTOM;
  return joinAll([control, argumentsLabel, delivered?.label ?? BOTTOM]);
}
