import fc from "fast-check";
import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { mutant } from "../support/mutant.ts";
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

test.each([
  [1, "a join keeps the higher trust", "src/core/label.ts", "RANK[a] <= RANK[b] ? a : b", "RANK[a] >= RANK[b] ? a : b"],
  [1, "a join drops the older restrictions", "src/core/label.ts", "list.concat(added)", "[...added]"],
  [2, "an effect's record is put off", "src/kernel/state/journal.ts", "tx.lazy && !tx.durable && ", ""],
  [2, "the arguments are not copied", "src/kernel/admit/admit.ts", "copy(call.args ?? {}) as Args", "call.args"],
  [
    3,
    "a result is handed over with no label stored",
    "src/kernel/settle/keep-outcome.ts",
    "learnt(pending, outcome, delivery), origin",
    "BOTTOM, origin",
  ],
  [4, "unlabelled is public", "src/kernel/settle/label-rule.ts", "readers ? label(floor)", "true ? label(floor)"],
  [
    4,
    "a classifier's word replaces the policy's",
    "src/kernel/settle/label-outcome.ts",
    "root = under(root, labeller",
    "root = leaf(labeller",
    [1, 3, 4],
  ],
  [
    5,
    "an error has no label",
    "src/kernel/settle/label-outcome.ts",
    "leaf(join(labeller.worst(contract.returns, scope, UNSTATED, holdsFields), pending.reads))",
    "leaf(BOTTOM)",
  ],
  [
    5,
    "a refusal quotes the arguments",
    "src/kernel/admit/admit.ts",
    "tool: contract.key,\n    checks",
    "tool: JSON.stringify(call.args),\n    checks",
  ],
  [6, "a context belongs to a conversation alone", "src/kernel/state/contexts.ts", '["context", id,', '["context",'],
  [
    6,
    "a stored label comes back empty",
    "src/kernel/state/label-store.ts",
    "flatMap(({ add }) => add)",
    "flatMap(() => [])",
  ],
  [6, "a handle is good in any context", "src/kernel/state/handles.ts", " || !context.scopes.includes(row.scope)", ""],
])("invariant %i catches the planted bug: %s", async (invariant, _, file, sound, broken, signs = [invariant]) => {
  const buggy = await mutant(file, sound, broken);
  const state = scratch();
  const survives = async (each) => {
    const found = await play(buggy, state, each);
    return !signs.some((sign) => found.has(sign));
  };
  const outcome = await fc.check(fc.asyncProperty(scenario, survives), { ...SEEDED, numRuns: 300, endOnFailure: true });
  expect(outcome.failed).toBe(true);
  expect(outcome.errorInstance.message).toBe("Property failed by returning false");
});
