/** `settle`: labels what came back from a call, and hands it over once the context's new label is durable. */
import { MayflowError } from "../core/errors.ts";
import { atLeast, BOTTOM, join, joinAll, type Label, label, lowerTrust } from "../core/label.ts";
import { mayReceive, type Party } from "../core/party.ts";
import { loadCel } from "../policy/evaluate.ts";
import { type Context, loadContext, raise } from "./contexts.ts";
import { BadData, copy, scalarsIn } from "./data.ts";
import { type Delivery, deliver, type LabelTree } from "./delivery.ts";
import { inOrder, type Session } from "./engine.ts";
import { spendBits } from "./extract.ts";
import { keepInput } from "./grounding.ts";
import { storeValue } from "./handles.ts";
import { type Ledger, markSuccess } from "./history.ts";
import { type Labelled, labelValue, leaf, wholeLabel } from "./label-result.ts";
import { Labeller, UNSTATED } from "./label-rule.ts";
import { knownParty, resolveParties } from "./parties.ts";
import { recall } from "./places.ts";
import { taskRule } from "./prepare.ts";
import { audienceOf } from "./recipients.ts";
import { type CallOutcome, recordId } from "./records.ts";
import { refusalOf } from "./refusal.ts";
import { type Asker, resolve, Unfinished } from "./resolvers.ts";
import { type Pending, pendingOf } from "./ticket.ts";
import type { Args, Delivered, Refused, Return, Ticket } from "./types.ts";
import { keepVouchers } from "./vouching.ts";
import { toolName } from "./wording.ts";

/** What mayflow's own modules know of a result, beyond its contract. No public export takes one. */
export interface Knowledge {
  /** The label in a verified envelope. It counts only under a contract that is `attested`. */
  readonly attested?: Label;
  /** Joined on, whatever the contract says. */
  readonly tighten?: Label;
  /** The result is an extracted value of a type this small, which the policy's budget may endorse. */
  readonly bits?: number;
  /** Which label this is may itself depend on a secret. */
  readonly floating?: boolean;
  /** The decisions that it comes from. */
  readonly inputs?: readonly string[];
}

/** `labels` leaves out the control label and the arguments', which a detached caller joins itself, with `under`, to every part. */
export type Settled = (Delivered & { readonly labels?: LabelTree; readonly under?: Label }) | Refused;

const dataOf = (outcome: Return): unknown =>
  "error" in outcome ? outcome.error : "chunk" in outcome ? outcome.chunk : outcome.value;

/** Joins a label into the root, where it bears on every part. */
const under = (root: Labelled, more: Label): Labelled =>
  more === BOTTOM
    ? root
    : {
        ...root,
        stated: join(root.stated, more),
        base: join(root.base, more),
        under: join(root.under ?? BOTTOM, more),
      };

async function labelOutcome(
  asker: Asker,
  pending: Pending,
  outcome: Return,
  { attested, tighten = BOTTOM }: Knowledge,
): Promise<Labelled> {
  const { contract } = pending;
  const data = dataOf(outcome);
  const scope = { ...pending.scope, result: data, meta: outcome.meta ?? {} };
  const labeller = new Labeller(asker, contract.key);
  if (contract.cel) await loadCel();
  let root = await labeller.batched((): Labelled => {
    if (attested && contract.attested) return leaf(attested, contract.returns.hide);
    if (!("error" in outcome)) return labelValue(labeller, contract.returns, data, scope, UNSTATED);
    try {
      // An error may also quote what the call read.
      return leaf(join(labeller.worst(contract.returns, scope, UNSTATED, false), pending.reads));
    } catch {
      return leaf(labeller.nobody());
    }
  });
  if (contract.classify) {
    try {
      root = under(
        root,
        labeller.tightening((await resolve(asker, contract.classify, [scalarsIn(data).join("\n")]))[0]),
      );
    } catch (error) {
      if (!(error instanceof Unfinished)) throw error;
      root = leaf(labeller.nobody());
    }
  }
  return under(root, tighten);
}

/** Takes the result apart for the principal and the audience. Gives nothing if none of it may be delivered. */
async function divide(
  session: Session,
  asker: Asker,
  pending: Pending,
  root: Labelled,
  outcome: Return,
): Promise<Delivery | undefined> {
  const data = dataOf(outcome);
  if (pending.mode === "observed") return deliver(root, data, { keeps: () => true });
  const ids = [session.principal.id, ...audienceOf(asker, session, taskRule(asker.rules, session.task))];
  let parties: readonly Party[] = ids.map((id) => knownParty(asker, id));
  if (asker.rules.policy.directories.length > 0) {
    // If a resolver fails, the policy's own groups still stand, and whatever needs more is withheld.
    parties = await resolveParties(asker, parties, joinAll([wholeLabel(root), root.base, pending.carried])).then(
      (found) => found.parties,
      () => parties,
    );
  }
  const use = { purpose: session.purpose, now: Date.now() };
  const me = parties.slice(0, 1);
  const keeps = (each: Label): boolean => mayReceive(me, each, use);
  const sees = (each: Label): boolean => parties.length === 1 || mayReceive(parties, each, use);
  if (!keeps(root.covered ? root.stated : root.base)) return undefined;
  // An error cannot be hidden: that there is one must show.
  if ("error" in outcome) return sees(join(root.base, pending.carried)) ? deliver(root, data, { keeps }) : undefined;
  if (pending.mode === "reveal") return sees(root.base) ? deliver(root, data, { keeps }) : undefined;
  if (data === undefined || (pending.mode === "detached" && !pending.hide)) return deliver(root, data, { keeps });
  return deliver(pending.hide ? { ...root, hide: true } : root, data, { keeps, sees });
}

/** A stored value is JSON, dates and bytes. Anything else is stored as JSON would write it. */
function storable(data: unknown): unknown {
  try {
    return copy(data);
  } catch (error) {
    if (!(error instanceof BadData)) throw error;
    try {
      return copy(JSON.parse(JSON.stringify(data)));
    } catch {
      throw new MayflowError(
        "bad_value",
        `A result cannot be kept behind a handle: ${error.message.replace(/^they/, "its parts")}.`,
      );
    }
  }
}

async function hideParts(
  ledger: Ledger,
  pending: Pending,
  delivery: Delivery,
  base: Label,
  knowledge: Knowledge,
): Promise<CallOutcome["endorsed"]> {
  const { session, tx, context } = ledger;
  const control = pending.control ?? context.stored.label;
  const { bits } = knowledge;
  const endorsed = bits !== undefined && delivery.hidden.length === 1 && (await spendBits(ledger, bits));
  for (const { handle, data, label: own } of delivery.hidden) {
    const joined = joinAll([control, pending.carried, base, own]);
    const value = {
      data: storable(data),
      label:
        endorsed && !atLeast(joined.trust, "verified")
          ? label(lowerTrust("verified", control.trust), joined.restrictions)
          : joined,
      decision: pending.decision,
      tool: pending.contract.key,
      chosen: pending.chosen,
      direct: pending.direct && !pending.contract.tool.startsWith("#") && !pending.contract.effect,
      floating: pending.floating || knowledge.floating,
    };
    storeValue(
      session.engine,
      tx,
      context,
      value,
      control === context.stored.label ? context.stored : undefined,
      handle,
    );
  }
  return endorsed ? { bits } : undefined;
}

function withheld({ engine }: Session, { contract, decision }: Pending): Refused {
  const text = `the call ran, but its result from ${toolName(contract.key)} may not be read here, or its readers could not be found out`;
  const checks = {
    operation: "pass",
    destination: "pass",
    readers: "fail",
    purpose: "pass",
    conditions: "pass",
  } as const;
  const failures = [{ check: "readers", code: "unreadable_result", text, source: contract.key } as const];
  const policy = engine.rules.policy.version;
  return {
    ok: false,
    refusal: refusalOf(
      { verdict: "deny", tool: contract.key, checks, failures, remedies: [], policy, decision },
      "had its result withheld",
    ),
  };
}

function recordOutcome(
  { session, tx }: Ledger,
  pending: Pending,
  outcome: CallOutcome,
  inputs: readonly string[] | undefined,
): void {
  const { journal } = session.engine;
  const { decision, record } = pending;
  if (outcome.status === "chunk" && tx.put.size === 0) return;
  if (
    outcome.status !== "chunk" &&
    !inputs &&
    record &&
    tx.put.size === 0 &&
    journal.isWaiting(session.tenant, record)
  ) {
    record.outcome = outcome;
    return;
  }
  const suffix = outcome.status === "chunk" ? recordId("").slice(1) : "end";
  tx.records.push({ kind: "outcome", id: `${decision}.${suffix}`, at: Date.now(), decision, outcome, inputs });
  tx.lazy = true;
}

/** What the context learns. Whether a call failed may hang on its handles, so an error brings their labels too. */
function learnt(pending: Pending, outcome: Return, delivery: Delivery | undefined): Label {
  const wholeHidden = delivery?.hidden.length === 1 && delivery.hidden[0]?.handle === delivery.value;
  const quiet = !("error" in outcome) && pending.mode !== "reveal" && (wholeHidden || dataOf(outcome) === undefined);
  return quiet ? BOTTOM : joinAll([pending.control ?? BOTTOM, pending.carried, delivery?.label ?? BOTTOM]);
}

export async function settle(
  session: Session,
  ticket: Ticket,
  outcome: Return,
  knowledge: Knowledge = {},
): Promise<Settled> {
  const { engine, tenant, principal, purpose } = session;
  const pending = pendingOf(session, ticket);
  const { contract, decision, record } = pending;
  const isChunk = "chunk" in outcome;
  pending.settled = !isChunk;
  const asker = {
    engine,
    rules: engine.rules,
    principal,
    purpose,
    keysLabel: pending.control && join(pending.control, pending.carried),
  };
  let root = await labelOutcome(asker, pending, outcome, knowledge);
  let { inputs } = knowledge;
  if (pending.recalls.length > 0 && (!contract.returns.status || "error" in outcome)) {
    // Another context may have written there while the tool ran.
    const recalled = await engine.journal.transact(tenant, (tx) => recall(engine, tx, pending.recalls));
    root = under(root, recalled.label);
    if (recalled.decisions.length > 0) inputs = recalled.decisions;
  }
  const delivery = await divide(session, asker, pending, root, outcome);
  const succeeded = "value" in outcome && !("error" in outcome);

  await inOrder(session, () =>
    engine.journal.transact(tenant, async (tx) => {
      let context: Context = await loadContext(session, tx);
      const ledger = { session, tx, context };
      if (pending.foreign && (await tx.read(`settled/${decision}`)))
        throw new MayflowError("bad_ticket", "That ticket has been settled already.");
      if (pending.foreign && !isChunk) tx.write(`settled/${decision}`, Date.now());
      const endorsed = delivery?.hidden.length
        ? await hideParts(ledger, pending, delivery, root.stated, knowledge)
        : undefined;
      if (succeeded && contract.marks.length > 0)
        markSuccess(ledger, contract, { ...pending.scope, result: outcome.value }, decision);
      if (succeeded && delivery && contract.grounds) {
        const kept =
          delivery.hidden.length > 0 ? [delivery.value, delivery.hidden.map(({ data }) => data)] : delivery.value;
        await keepInput(
          ledger,
          contract.key,
          kept,
          joinAll([delivery.label, pending.carried, ...delivery.hidden.map((each) => each.label)]),
        );
      }
      if (pending.mode !== "detached") {
        // A field's declared trust no longer holds in something that an untrusted context stored, or a classifier marked.
        if (succeeded && delivery?.vouchers.length && atLeast(root.under?.trust ?? "task", "verified")) {
          await keepVouchers(
            ledger,
            delivery.vouchers,
            decision,
            atLeast(pending.chosen, "verified") ? undefined : (pending.scope.args as Args),
          );
        }
        context = raise(engine, tx, context, learnt(pending, outcome, delivery), {
          decision,
          tool: contract.key,
          at: Date.now(),
        });
      }
      if (!engine.journal.logs) return;
      const status = isChunk ? "chunk" : !delivery ? "withheld" : succeeded ? "ok" : "error";
      const counts = { withheld: delivery?.withheld || undefined, hidden: delivery?.hidden.length || undefined };
      recordOutcome(
        ledger,
        pending,
        { status, label: engine.labels.save(tx, delivery?.label ?? BOTTOM), ...counts, endorsed },
        inputs,
      );
    }),
  );
  // A read's record may have been put off while its tool ran, but no data is handed over without it.
  if (record) await engine.journal.written(tenant, record);
  if (!delivery) return withheld(session, pending);
  return {
    ok: true,
    value: delivery.value,
    rebuilt: delivery.withheld + delivery.hidden.length > 0,
    withheld: delivery.withheld,
    hidden: delivery.hidden.map(({ handle, field }) => ({ handle, tool: contract.key, field })),
    ...(pending.mode === "detached" && { labels: delivery.tree, under: root.under }),
  };
}
