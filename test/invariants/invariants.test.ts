import fc from "fast-check";
import { expect, test } from "vitest";
import * as labels from "../../src/core/label.ts";
import { leaf } from "../../src/core/labelled.ts";
import * as data from "../../src/data/data.ts";
import * as library from "../../src/index.ts";
import * as admitting from "../../src/kernel/admit/admit.ts";
import * as keeping from "../../src/kernel/settle/keep-outcome.ts";
import * as outcomes from "../../src/kernel/settle/label-outcome.ts";
import { Labeller } from "../../src/kernel/settle/label-rule.ts";
import * as contexts from "../../src/kernel/state/contexts.ts";
import * as handles from "../../src/kernel/state/handles.ts";
import { Journal } from "../../src/store/journal.ts";
import { LabelStore } from "../../src/store/label-store.ts";
import { plant } from "../support/plant.ts";
import { scratch } from "../support/world.ts";
import { play, scenario } from "./model.ts";

const SEEDED = { seed: 20270101, numRuns: Number(process.env.RUNS ?? 80) };

test("random runs break no invariant, and nothing that the naive model allows is refused", async () => {
  const state = scratch();
  await fc.assert(
    fc.asyncProperty(scenario, async (each) => {
      expect([...(await play(library, state, each))]).toEqual([]);
    }),
    SEEDED,
  );
});

const { BOTTOM } = labels;

const putOff = (transact) =>
  function (tenant, work) {
    return transact.call(this, tenant, async (tx) => {
      const result = await work(tx);
      if (tx.put.size === 0) Object.assign(tx, { lazy: true, durable: false });
      return result;
    });
  };

const quoting =
  (admit) =>
  async (session, call, ...rest) => {
    const admission = await admit(session, call, ...rest);
    return admission.ok ? admission : { ok: false, refusal: { ...admission.refusal, tool: JSON.stringify(call.args) } };
  };

const unlabelled = (when) => (labelOutcome) => async (caller, pending, outcome, provenance) =>
  when(outcome) ? leaf(BOTTOM) : labelOutcome(caller, pending, outcome, provenance);

test.each([
  [1, "a join keeps the higher trust", labels, "join", (join) => (a, b) => ({ ...join(a, b), trust: a.trust })],
  [
    1,
    "a join drops the older restrictions",
    labels,
    "join",
    (join) => (a, b) => (b.restrictions[0] ? { ...b, trust: join(a, b).trust } : join(a, b)),
  ],
  [2, "an effect's record is put off", Journal.prototype, "transact", putOff],
  [
    2,
    "the arguments are not copied",
    data,
    "copy",
    (copy) =>
      (value, fill, ...rest) =>
        fill ? copy(value, fill, ...rest) : value,
  ],
  [
    3,
    "a result is handed over with no label stored",
    keeping,
    "leavesNothing",
    () =>
      ({ delivery }) =>
        !delivery?.hidden.length,
  ],
  [4, "unlabelled is public", Labeller.prototype, "complete", () => (stated) => stated.label],
  [
    4,
    "a classifier's word replaces the policy's",
    outcomes,
    "labelOutcome",
    unlabelled((outcome) => "value" in outcome),
    [1, 3, 4],
  ],
  [5, "an error has no label", outcomes, "labelOutcome", unlabelled((outcome) => "error" in outcome)],
  [5, "a refusal quotes the arguments", admitting, "admit", quoting],
  [
    6,
    "a context belongs to a conversation alone",
    contexts,
    "findContextId",
    (find) => (engine, _, chat) => find(engine, { id: "x" }, chat),
  ],
  [6, "a stored label comes back empty", LabelStore.prototype, "load", () => async () => BOTTOM],
  [
    6,
    "a handle is good in any context",
    handles,
    "loadValues",
    (load) => (attempt, ids) => load({ ...attempt, context: { scopes: { includes: () => true } } }, ids),
  ],
])("invariant %i catches the planted bug: %s", async (invariant, _, owner, name, broken, signs = [invariant]) => {
  plant(owner, name, broken);
  const state = scratch();
  const survives = async (each) => {
    const found = await play(library, state, each);
    return !signs.some((sign) => found.has(sign));
  };
  const outcome = await fc.check(fc.asyncProperty(scenario, survives), { ...SEEDED, numRuns: 300, endOnFailure: true });
  expect(outcome.failed).toBe(true);
  expect(outcome.errorInstance.message).toBe("Property failed by returning false");
});
