import fc from "fast-check";
import { beforeAll, expect, test } from "vitest";
import { replayRun } from "../../src/audit/replay.ts";
import { parseRun } from "../../src/audit/traces.ts";
import { ruleChanges } from "../../src/flows/against.ts";
import * as parts from "../../src/flows/parts.ts";
import { findFlow } from "../../src/flows/prove.ts";
import * as question from "../../src/flows/question.ts";
import { plant } from "../support/plant.ts";
import * as live from "./live.ts";
import { edits, runs } from "./random-edits.ts";
import { PEOPLE, play, policies, rulesOf, SOURCES } from "./random-runs.ts";

const POLICIES = Number(process.env.MAYFLOW_TEST_POLICIES ?? 30);
const worlds = [];

beforeAll(async () => {
  let seed = 7;
  const random = () => {
    seed = (seed * 48271) % 2147483647;
    return seed / 2147483647;
  };
  for (const policy of fc.sample(policies, { seed: 20270102, numRuns: POLICIES })) {
    const rules = rulesOf(policy);
    worlds.push({ policy, rules, achieved: await play(policy, rules, random, 80) });
  }
}, 600_000);

/** A flow that some run achieved, and that the analysis rules out. */
async function firstMissed() {
  for (const { policy, rules, achieved } of worlds) {
    for (const flow of achieved) {
      if ((await findFlow(rules, ...flow.split(" "))).kind === "closed") return [flow, JSON.stringify(policy)];
    }
  }
}

test("no random run achieves a flow that is ruled out, and each run that is given passes replay", async () => {
  expect(await firstMissed()).toBeUndefined();
  const counts = { open: 0, closed: 0, unknown: 0, achieved: 0 };
  for (const { rules, achieved } of worlds) {
    counts.achieved += achieved.size;
    for (const [source, person] of SOURCES.flatMap((source) => PEOPLE.map((person) => [source, person]))) {
      const { kind, runs: shown = [] } = await findFlow(rules, source, person);
      counts[kind]++;
      for (const run of shown) {
        const { steps } = await replayRun(rules, parseRun(JSON.parse(JSON.stringify(run)), "run"));
        expect(steps.map(({ verdict }) => verdict)).toEqual(run.steps.map(() => "allow"));
      }
    }
  }
  if (process.env.MAYFLOW_TEST_POLICIES) console.log(counts);
  // Saying "unknown" every time would be sound too.
  expect(Math.min(counts.open, counts.closed, counts.achieved)).toBeGreaterThan(POLICIES);
  expect(counts.unknown).toBeLessThan(POLICIES);
}, 600_000);

test.each([
  ["the owner's word is forgotten", question, "ownersWordFor", () => () => []],
  ["data names no readers", parts, "loosestLabels", (sound) => (runner, part) => sound(runner, part, [])],
])("a planted bug is caught: %s", async (_, owner, name, broken) => {
  plant(owner, name, broken);
  expect(await firstMissed()).toBeDefined();
});

test("no random edit that goes unlisted lets a stopped call pass", async () => {
  const counts = { unlisted: 0, stricter: 0 };
  for (const [seed, texts] of fc.sample(edits, { seed: 20270102, numRuns: POLICIES * 10 }).entries()) {
    // An edit that changes nothing shows nothing, and the compiler refuses steering in a read.
    if (texts[0] === texts[1] || texts.some((text) => /"effect":false.*"steering"/.test(text))) continue;
    const [old, now] = texts.map(live.rulesOf);
    if (!ruleChanges(old, now).next().done) continue;
    counts.unlisted++;
    for (const run of fc.sample(runs, { seed, numRuns: 12 })) {
      const [before, after] = [await live.passes(old, [run]), await live.passes(now, [run])];
      expect(after && !before, JSON.stringify([texts, run])).toBe(false);
      if (before && !after) counts.stricter++;
    }
  }
  expect(Math.min(counts.unlisted, counts.stricter)).toBeGreaterThan(POLICIES / 3);
}, 600_000);
