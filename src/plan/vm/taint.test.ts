// Taints against plain sets. Joins share their tries, so each is checked again after all the later ones.
import { expect, it } from "vitest";
import { ownedBy, ownersOf } from "../../../test/plan/host.js";
import { dice } from "../../../test/plan/programs.js";
import { BOTTOM } from "../../core/label.ts";
import { covers, join, Taints, takeMerges } from "./taint.ts";

it.each([20, 70, 400])("joins and compares taints of up to %i restrictions as sets", (count) => {
  const roll = dice(count);
  const taints = new Taints(BOTTOM);
  const made = Array.from({ length: count }, (_, i) => [taints.of(ownedBy(`p${i}`)), new Set([`p${i}`])]);
  const recent = () => made.at(-1 - roll(20));
  for (let turn = 0; turn < 2000; turn++) {
    const [[a, inA], [b, inB]] = [recent(), roll(2) ? recent() : made[roll(made.length)]];
    const addsNothing = [...inB].every((owner) => inA.has(owner));
    expect([covers(a, b), join(a, b) === a]).toEqual([addsNothing, addsNothing]);
    made.push([join(a, b), new Set([...inA, ...inB])]);
  }
  for (const [taint, owners] of made) expect(ownersOf(taints.label(taint)).join()).toBe([...owners].sort().join());
});

it("counts the same work for a run, whatever another run joins meanwhile", () => {
  function run() {
    const taints = new Taints(BOTTOM);
    const made = Array.from({ length: 400 }, (_, i) => taints.of(ownedBy(`p${i}`)));
    const roll = dice(1);
    const sets = Array.from({ length: 60 }, () => made.filter(() => roll(2)).reduce(join));
    return () => {
      takeMerges();
      for (const a of sets) for (const b of sets.slice(0, 10)) join(a, b);
      return takeMerges();
    };
  }
  function workAfter(meanwhile) {
    const joinAll = run();
    joinAll();
    meanwhile();
    return joinAll();
  }
  expect(workAfter(() => run()())).toBe(workAfter(() => {}));
});
