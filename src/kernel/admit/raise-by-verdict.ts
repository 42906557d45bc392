/** Joins into a context all that it learns from a call's admission, before any result has come. */
import { ANYONE, BOTTOM, type Cause, covers, join, type Label } from "../../core/label.ts";
import { learntFromVerdict } from "../../core/reveal.ts";
import { type Context, raise } from "../state/contexts.ts";
import { shareFailure } from "../state/shared-state.ts";
import type { Judged } from "./judge.ts";
import { inspectedLabel } from "./prepare.ts";
import { learntFromRefusal } from "./shared-use.ts";

interface Circumstances {
  readonly cause: Cause;
  /** The call goes ahead, whether or not it is allowed. */
  readonly runs: boolean;
  /** A release's content failed a check that untrusted data may have aimed. */
  readonly probed: boolean;
  /** What the call has learnt of its conversation's forks and plans. */
  readonly fromShared: Label;
}

/** A verdict tells the model something of each handle that a check looked into, or whose label hangs on a secret. */
function toldBy({ examined: { prepared, mentions }, decision }: Judged, probed: boolean): Label {
  if (prepared.labels.size === 0) return BOTTOM;
  const failed = (name: string): boolean =>
    prepared.faults.some(({ code, argument }) => argument === name && code !== "unknown_handle") ||
    mentions.get(ANYONE)?.some(({ unaccounted, byContent }) => unaccounted === name && byContent) === true;
  const handles = [...prepared.values].flatMap(([name, held]) =>
    held.map(({ label, labelDependsOnSecret }) => ({
      label,
      couldCauseRefusal: labelDependsOnSecret || probed || failed(name),
    })),
  );
  return learntFromVerdict(inspectedLabel(prepared), handles, decision.verdict === "allow");
}

export async function raiseByVerdict(judged: Judged, circumstances: Circumstances): Promise<Context> {
  const { cause, runs, probed, fromShared } = circumstances;
  const { prepared, declared, labelKnownBeforeCall } = judged.examined;
  const { engine, tx, context, origin } = prepared;
  const held = [...prepared.values.values()].flat();
  // A tracker joins labels itself, and a recorded model saw nothing before it was settled.
  const joinsNow = origin.kind !== "tracked" && origin.kind !== "recorded";

  const told = joinsNow ? toldBy(judged, probed) : BOTTOM;
  // What a check looked into joins whatever the verdict, and the rest only because of a refusal.
  if (judged.decision.verdict !== "allow" && !covers(inspectedLabel(prepared), told))
    await shareFailure(prepared, told, cause);
  // What a verdict tells of a handle came from the tool that gave the handle, so that is the one to name.
  const source =
    told === BOTTOM ? undefined : held.find(({ label }) => label.trust === told.trust && covers(told, label));
  const afterVerdict = raise(engine, tx, context, told, { ...cause, tool: source?.tool ?? cause.tool });

  const ofResult = joinsNow && runs && origin.kind !== "unplaced" ? labelKnownBeforeCall : BOTTOM;
  const ofPlaces = runs ? BOTTOM : await learntFromRefusal(judged.examined, cause);
  const isFixed =
    fromShared === BOTTOM && declared.recalled.telling === BOTTOM && !held.some((each) => each.labelDependsOnSecret);
  return raise(engine, tx, afterVerdict, join(ofResult, join(fromShared, ofPlaces)), cause, isFixed);
}
