/**
 * Why one decision went as it did: the graph from each source, through derivations and releases, to the sink. It
 * follows ids and label nodes, and looks a bounded way back in the context, so its cost does not grow with the log.
 */
import { decide, outgoing } from "../core/decide.ts";
import { MayflowError } from "../core/errors.ts";
import { atLeast, BOTTOM, join, joinAll, keyOf, type Label, label, missing } from "../core/label.ts";
import type { Failure } from "../core/question.ts";
import { giveWay } from "../data/give-way.ts";
import { visibleLine } from "../evidence/visible.ts";
import { spoken } from "../policy/names.ts";
import { adviceFor } from "./advice.ts";
import { type CallOutcome, contextOf, type DecisionRecord, type Engine, findRow, type LogRecord } from "./archive.ts";
import { actsOn } from "./events.ts";
import { byTime, findRecord, hasRun, isHidden, type Log, type Logged, parseEntry, questionOf } from "./log.ts";
import { type Node, nodeOf, unseenNode } from "./nodes.ts";
import { labelsRead, recipientsOf } from "./search-terms.ts";
import { type Edge, type Explanation, storyOf } from "./story.ts";
import { summaryOf, timeOf } from "./summary.ts";
import { Sight, sees, type Viewer } from "./viewer.ts";

const MAX_NODES = 100;
/** How many label nodes, and how many of a context's records, are looked at for one decision. */
const LOOK_BACK = 100;
/** Of reads that added nothing to the label, how many are shown. */
const MAX_REPEATS = 10;
const MAX_FAILURES = 200;

/** The label of what a call gave the model. */
async function labelShownBy(
  labels: Log["labels"],
  record: DecisionRecord,
  outcome: CallOutcome | undefined,
): Promise<Label> {
  if (isHidden(outcome) || outcome?.status === "withheld") return BOTTOM;
  return labels.load(outcome?.label ?? record.question.result);
}

/** Whether data with this label is part of what was sent, and could matter to a check. */
const bearsOn = (sent: Label, part: Label): boolean =>
  missing(sent, part).length === 0 &&
  atLeast(part.trust, sent.trust) &&
  (part.restrictions.length > 0 || !atLeast(part.trust, "verified"));

/** Of a decision's failures: the keys and sources of their restrictions, and their trusts. */
type Failed = Readonly<Record<"keys" | "sources" | "trusts", Set<string | undefined>>>;

async function failedIn(failures: readonly Failure[]): Promise<Failed> {
  const failed: Failed = { keys: new Set(), sources: new Set(), trusts: new Set() };
  for (const [i, { restriction, trust }] of failures.entries()) {
    if (i % 1000 === 0) await giveWay();
    if (restriction) {
      failed.keys.add(keyOf(restriction));
      failed.sources.add(restriction.source);
    } else failed.trusts.add(trust);
  }
  return failed;
}

/** `isForeign`: the sink is in another tenant's log. Steps that the viewer may not see are then not even counted. */
async function walkBack({ store, labels }: Log, sight: Sight, sink: string, failed: Failed, isForeign: boolean) {
  const [nodes, edges] = [new Map<string, Node>(), new Map<string, Edge>()];
  let truncated = false;

  /** The reads that raised the label, the latest first. */
  async function raises({ question, lowered }: DecisionRecord): Promise<string[]> {
    const steps = await labels.steps(question.control, LOOK_BACK);
    truncated ||= steps.at(-1)?.base !== undefined;
    return [lowered, ...steps.map(({ origin }) => origin?.decision)].filter((id) => id !== undefined);
  }

  /** The latest reads whose data may be in the call, whether or not they raised the label. A plan's never do. */
  async function recent(record: DecisionRecord, sent: Label): Promise<string[]> {
    const range = { prefix: `${contextOf(record.id)}-`, before: record.id, descending: true, limit: LOOK_BACK };
    const page = await store.entries(range);
    const outcomes = new Map<string, CallOutcome>();
    const found: string[] = [];
    for (const { record: each } of page.map(parseEntry)) {
      if (each.kind === "outcome") outcomes.set(each.decision, each.outcome);
      if (each.kind !== "decision") continue;
      if (each.epoch !== record.epoch) return found;
      // A model's reply has the label that its context had already. A call of it that raised the label is found as a raise.
      if (each.tool === "#model") continue;
      const outcome = each.outcome ?? outcomes.get(each.id);
      if (!hasRun(each) || !bearsOn(sent, await labelShownBy(labels, each, outcome))) continue;
      if (found.push(each.id) === MAX_REPEATS) break;
    }
    truncated ||= found.length === MAX_REPEATS || page.length === LOOK_BACK;
    return found;
  }

  /** `hiddenSource` is for an older record, which lacks the label of a hidden part and so knows it by its source alone. */
  function isBlamed({ trust, restrictions }: Label, hiddenSource: string | undefined): boolean {
    const { keys, sources, trusts } = failed;
    return trusts.has(trust) || sources.has(hiddenSource) || restrictions.some((each) => keys.has(keyOf(each)));
  }

  async function visit(id: string, whole: boolean): Promise<Omit<Edge, "to">[]> {
    const found = await findRecord(store, id);
    const isOwn = found?.record.kind === "event" && contextOf(id) === contextOf(sink);
    if (found && !isDecision(found) && (isOwn ? !isForeign : sees(sight.viewer, found))) {
      nodes.set(id, nodeOf(found.record, sight));
      return [];
    }
    const outcome = found && isDecision(found) ? (found.record.outcome ?? found.end?.outcome) : undefined;
    const logged = found && isDecision(found) ? await sight.of(found, outcome) : undefined;
    if (!found || !logged) {
      if (!isForeign) nodes.set(id, unseenNode(`unseen-${nodes.size}`));
      return [];
    }
    const { record } = logged;
    const inputs = [...(record.inputs ?? []), ...(found.end?.inputs ?? [])];
    const ids = [record.question.result, ...labelsRead(record, outcome)];
    const gave = joinAll(await Promise.all(ids.map((each) => labels.load(each))));
    const role =
      id === sink ? "sink" : record.receipt ? "release" : inputs.length > 0 || whole ? "derivation" : "source";
    // What a source's own context held is not shown, and may be long to load.
    const sent = role === "source" ? BOTTOM : outgoing(await questionOf(labels, record));
    const isRead = !record.effect && recipientsOf(record).every((each) => each.startsWith("server:"));
    const all = role === "source" || (role === "sink" && isRead) ? gave : role === "sink" ? sent : join(sent, gave);
    const hidden = outcome?.hidden !== undefined;
    const isUnknown = hidden && !outcome.behindHandles && gave.restrictions.length === 0;
    const isWhole = sees(sight.viewer, logged);
    const shown = isWhole ? all : label(all.trust, all.restrictions.filter(sight.owns));
    const blamed = role === "source" && isBlamed(shown, isUnknown ? record.tool : undefined);
    const names = await sight.names(logged, outcome);
    const node = nodeOf(record, sight, { role, label: shown, names, blamed, hidden });
    const receipt = node.receipt?.owners?.every((owner) => sight.owns({ owner })) ? node.receipt : undefined;
    nodes.set(id, isWhole ? node : { ...node, trust: undefined, receipt });
    const vouchers = (record.used ?? []).flatMap(({ evidence }) => evidence).filter((each) => "decision" in each);
    const seen = whole ? [...(await raises(record)), ...(await recent(record, sent))] : [];
    return [
      ...inputs.map((from) => ({ from, via: "input" as const })),
      ...vouchers.map(({ decision }) => ({ from: decision, via: "vouch" as const })),
      ...seen.map((from) => ({ from, via: "context" as const })),
    ];
  }

  // What a context had seen is followed once for each: at the sink, and where data came over from another.
  const queue = new Map([[sink, true]]);
  for (const [id, whole] of queue) {
    await giveWay();
    for (const { from, via } of await visit(id, whole)) {
      if (!queue.has(from) && queue.size >= MAX_NODES) truncated = true;
      else if (from !== id) {
        if (!queue.has(from)) queue.set(from, via === "input" && contextOf(from) !== contextOf(id));
        if (!edges.has(`${from} ${id}`)) edges.set(`${from} ${id}`, { from, to: id, via });
      }
    }
  }
  return { nodes, edges, truncated };
}

const isDecision = <T extends Logged>(logged: T): logged is T & Logged<DecisionRecord> =>
  logged.record.kind === "decision";

/** A context's status also cites events, such as a tightening, as what raised its label. */
function noDecision(record: LogRecord | undefined): MayflowError {
  const message =
    record?.kind === "event"
      ? `That is no call, but a "${record.event}" by ${spoken(record.by)}, at ${timeOf(record.at)}.`
      : "The log has no such decision. It may have been pruned, or not be yours to see.";
  return new MayflowError("unknown_decision", visibleLine(message));
}

/** A decision that is absent, and one that the viewer may not see, look the same. */
export async function explain(engine: Engine, viewer: Viewer, id: string): Promise<Explanation> {
  const [found, sight] = [await findRecord(engine.store, id), new Sight(engine, viewer)];
  const logged = found && isDecision(found) && (await sight.of(found, found.end?.outcome));
  if (!logged) throw noDecision(found && sees(viewer, found) ? found.record : undefined);
  const { entry, record } = logged;
  const question = await questionOf(engine.labels, (found as Logged<DecisionRecord>).record);
  await giveWay();
  const { checks, failures: all } = decide(question);
  const isForeign = !sees(viewer, logged);
  const failures = isForeign ? all.filter(({ restriction = {} }) => sight.owns(restriction)) : all;
  const walk = await walkBack(engine, sight, id, await failedIn(failures), isForeign);
  // The id of a record that the viewer may not see would tell of its context and its time.
  const edges = [...walk.edges.values()].flatMap(({ via, ...ends }) => {
    const [from, to] = [walk.nodes.get(ends.from)?.id, walk.nodes.get(ends.to)?.id];
    return from && to ? [{ from, to, via }] : [];
  });
  const [sink, ...others] = [...walk.nodes.values()] as [Node, ...Node[]];
  others.sort(byTime);
  // A record keeps only its first few failures. Deciding it again gives the rest.
  const recorded = record.failures ?? [];
  const rest = record.tool === "(unlisted)" ? [] : failures.slice(recorded.length);
  const more = rest
    .slice(0, MAX_FAILURES)
    .map(({ restriction, ...each }) => ({ ...each, source: restriction?.source }));
  const names = await sight.names(logged, found?.end?.outcome);
  const graph = {
    decision: summaryOf({ entry, record: { ...record, failures: [...recorded, ...more] } }, names),
    checks: isForeign ? {} : checks,
    unlisted: rest.length - more.length,
    advice: record.verdict === "deny" && !isForeign ? adviceFor(question, failures) : [],
    answers: record.request
      ? await actsOn(engine, entry.tenant, record.request, (await findRow(engine, record.request))?.decision)
      : [],
    nodes: [...others, sink],
    edges,
    truncated: walk.truncated,
  };
  return { ...graph, story: storyOf(graph) };
}
