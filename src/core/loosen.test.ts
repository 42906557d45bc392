import fc from "fast-check";
import { expect, test } from "vitest";
import { deliver } from "./deliver.ts";
import { atLeast, covers, joinAll, label, restrict, TRUSTS } from "./label.ts";
import { leaf, wholeLabel } from "./labelled.ts";
import { endorsed, endorsedAsSmall, released } from "./loosen.ts";
import { mayReceive } from "./party.ts";
import { learntFromResult, learntFromVerdict } from "./reveal.ts";

const NAMES = ["ann", "bob", "cy"];
const SEEDED = { seed: 1, numRuns: 300 };
const name = fc.constantFrom(...NAMES);
const trust = fc.constantFrom(...TRUSTS);
const rule = fc.record({ owner: name, readers: fc.subarray(NAMES) }).map((each) => restrict({ ...each, source: "s" }));
const labels = fc
  .tuple(trust, fc.array(rule, { maxLength: 3 }))
  .map(([level, rules]) => joinAll([label(level), ...rules.map((each) => label("task", [each]))]));
const party = (id) => ({ id, is: [id] });
const USE = { purpose: "work", now: 0 };
const reads = (id, each, use = USE) => mayReceive([party(id)], each, use);

test("a release adds one owner's readers for one purpose and a time, and nothing else", () => {
  const property = fc.property(labels, labels, name, name, name, (input, control, owner, to, reader) => {
    const more = { readers: [to], purpose: "work", expires: 10, receipt: "r" };
    const output = released(input, control, (each) => each.owner === owner, more);
    const before = joinAll([input, control]);
    const others = label(
      "task",
      input.restrictions.filter((each) => each.owner !== owner),
    );
    expect(output.trust).toBe(before.trust);
    expect(reads(reader, output)).toBe(reader === to ? reads(to, others) && reads(to, control) : reads(reader, before));
    for (const use of [
      { purpose: "play", now: 0 },
      { purpose: "work", now: 10 },
    ])
      expect(reads(reader, output, use)).toBe(reads(reader, before));
  });
  fc.assert(property, SEEDED);
});

test("an endorsement raises trust no further than it says, and keeps every restriction", () => {
  const property = fc.property(labels, labels, trust, (input, control, level) => {
    const [output, small] = [endorsed(input, control, level), endorsedAsSmall(input, control)];
    expect(output.trust).toBe(atLeast(input.trust, level) ? input.trust : level);
    expect(
      small.trust === input.trust || (atLeast("verified", small.trust) && atLeast(control.trust, small.trust)),
    ).toBe(true);
    for (const each of [output, small])
      expect(covers(each, label("task", joinAll([input, control]).restrictions))).toBe(true);
  });
  fc.assert(property, SEEDED);
});

const results = fc.record({
  base: labels,
  items: fc.array(fc.record({ label: labels, hide: fc.boolean() }), { maxLength: 4 }),
  audience: fc.subarray(["bob", "cy"]),
  hide: fc.boolean(),
  argumentsLabel: labels,
});

test("a part is shown only if all may read it, kept only if the principal may, and learnt if it is shown", () => {
  const property = fc.property(results, ({ base, items, audience, hide, argumentsLabel }) => {
    const parts = new Map(items.map((each, i) => [i, leaf(joinAll([base, each.label]), each.hide)]));
    const returned = {
      labels: { stated: base, base, parts },
      data: items.map((_, i) => i),
      handover: "checked",
      hide,
      argumentsLabel,
      isError: false,
    };
    let made = 0;
    const make = { handle: () => `handle ${made++}`, object: Object.fromEntries };
    const delivered = deliver(returned, ["ann", ...audience].map(party), USE, make);
    expect(delivered !== undefined).toBe(reads("ann", base));
    if (!delivered) return;
    const learnt = learntFromResult(returned, label("task"), delivered);
    const numbersIn = (value) => [value].flat().filter((each) => typeof each === "number");
    for (const i of numbersIn(delivered.value)) {
      const own = wholeLabel(parts.get(i));
      expect([hide, items[i].hide, ["ann", ...audience].every((id) => reads(id, own))]).toEqual([false, false, true]);
      expect(covers(learnt, joinAll([own, argumentsLabel]))).toBe(true);
    }
    for (const hidden of delivered.hidden) {
      expect(reads("ann", hidden.label)).toBe(true);
      for (const i of numbersIn(hidden.data)) expect(covers(hidden.label, wholeLabel(parts.get(i)))).toBe(true);
    }
  });
  fc.assert(property, SEEDED);
});

test("a verdict tells of what a check read, and a refusal also of the handles that could have caused it", () => {
  const property = fc.property(labels, labels, labels, (inspected, telling, quiet) => {
    const handles = [
      { label: telling, couldCauseRefusal: true },
      { label: quiet, couldCauseRefusal: false },
    ];
    expect(learntFromVerdict(inspected, handles, true)).toEqual(inspected);
    expect(learntFromVerdict(inspected, handles, false)).toEqual(joinAll([inspected, telling]));
  });
  fc.assert(property, SEEDED);
});
