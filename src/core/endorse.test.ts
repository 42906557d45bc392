import fc from "fast-check";
import { expect, test } from "vitest";
import { decide } from "./decide.ts";
import { endorsement, evidenceFor, isWithin, ownersWord } from "./endorse.ts";
import { standingGrant, standingScope, stillHolds } from "./endorse-standing.ts";
import { atLeast, join, keyOf, label, restrict, TRUSTS } from "./label.ts";

const holds = (...parts) => fc.assert(fc.property(...parts), { seed: 17, numRuns: 400 });
const oneOf = fc.constantFrom;
const few = (item, minLength = 0) => fc.array(item, { minLength, maxLength: 3 });

const trust = oneOf(...TRUSTS);
const restriction = fc
  .record({ owner: oneOf("mia", "acme"), source: oneOf("mail", "files"), sealed: oneOf(true, undefined) })
  .map((rule) => restrict({ ...rule, readers: [rule.owner] }));
const anyLabel = fc
  .tuple(trust, fc.uniqueArray(restriction, { selector: keyOf, maxLength: 2 }))
  .map((parts) => label(...parts));
const prompt = fc.record({ digest: fc.constant("p"), isLatest: fc.boolean() });
const result = fc.record({ decision: fc.constant("d"), trust, label: anyLabel });
const sighting = fc.oneof(
  fc.constant({ kind: "within" }),
  fc.record({ kind: fc.constant("prompt"), prompt }),
  fc.record({ kind: fc.constant("field"), field: oneOf("list.id", "list.to"), result }),
  fc.record({ kind: oneOf("named-site", "named-sender"), prompt, result }),
);
const rule = fc.record({
  argument: fc.constant("to"),
  needs: oneOf("task", "record", "verified", "untrusted"),
  vouch: fc.subarray(["prompt", "named-site", "named-sender", "list.id"]),
});
const caller = fc.record({ principal: fc.constant("mia"), promptTrust: trust, control: anyLabel });
const address = fc.record({
  sightings: few(sighting),
  link: fc.option(fc.record({ rules: few(rule), isSentAlone: fc.boolean() }), { nil: undefined }),
});

const RECIPIENTS = ["bob", "host:a"];
const questionOf = (control, grants = []) => ({
  ...{ purpose: undefined, now: 0, control, reads: label("task"), result: label("task"), receivers: [], faults: [] },
  arguments: ["to", "cc"].map((name) => ({ name, label: label("task"), needs: "task" })),
  recipients: RECIPIENTS.map((id) => ({ id, is: [id] })),
  controlNeeds: "task",
  grants,
});
const liftedBy = (control, grants) => {
  const left = decide(questionOf(control, grants)).failures.map((each) => JSON.stringify(each));
  return decide(questionOf(control)).failures.filter((each) => !left.includes(JSON.stringify(each)));
};

test("a sighting counts only if the rule lists it, all that it rests on is trusted, and the caller has seen it", () => {
  holds(sighting, rule, caller, (seen, { needs, vouch, ...rest }, who) => {
    const has = (each) => who.control.restrictions.map(keyOf).includes(keyOf(each));
    const isPromptGood = !seen.prompt || ["verified", needs].every((least) => atLeast(who.promptTrust, least));
    const isResultGood =
      !seen.result || (atLeast(seen.result.trust, needs) && seen.result.label.restrictions.every(has));
    const expected =
      seen.kind === "within" || (vouch.includes(seen.field ?? seen.kind) && isPromptGood && isResultGood);
    expect(evidenceFor([seen], { needs, vouch, ...rest }, who)?.kind).toBe(expected ? seen.kind : undefined);
  });
});

test("an endorsement needs evidence for every value, and lifts the trust of its own argument alone", () => {
  holds(few(few(sighting)), rule, caller, (values, accepted, who) => {
    const grant = endorsement(values, accepted, who);
    expect(grant !== undefined).toBe(values.every((each) => evidenceFor(each, accepted, who)));
    const lifted = liftedBy(join(who.control, label("external")), grant ? [grant] : []);
    expect(lifted.map(({ code, argument }) => [code, argument])).toEqual(grant ? [["untrusted", "to"]] : []);
  });
});

test("the owner's word releases only the principal's unsealed data, where each address has consent", () => {
  let released = 0;
  holds(few(address), caller, (addresses, who) => {
    const { failures } = decide(questionOf(who.control));
    const lifted = liftedBy(who.control, ownersWord(failures, new Map([["host:a", addresses]]), who));
    released += lifted.length;
    for (const { code, recipient, restriction } of lifted) {
      expect([code, recipient, restriction.owner, restriction.sealed]).toEqual([
        "not_a_reader",
        "host:a",
        "mia",
        undefined,
      ]);
      expect(addresses.length > 0 && atLeast(who.promptTrust, "verified")).toBe(true);
      for (const { sightings, link } of addresses) {
        const isNamedNow = sightings.some(
          ({ kind, prompt }) => ["prompt", "named-site"].includes(kind) && prompt.isLatest,
        );
        expect(isNamedNow || (link?.isSentAlone && sightings.some(({ result }) => result))).toBe(true);
      }
    }
  });
  expect(released).toBeGreaterThan(0);
});

test("no path with a step up, and none beside the folder, is within it", () => {
  holds(fc.array(oneOf("work", "work2", "..", ".", "a", ""), { maxLength: 5 }), (steps) => {
    const isInside = !steps.includes("..") && steps.find((step) => step !== "" && step !== ".") === "work";
    expect(isWithin({ kind: "folder", folder: "/work" }, `/${steps.join("/")}`)).toBe(isInside);
  });
});

const need = (lifts, more) => ({ lifts, authority: { by: { id: "staff", is: [] }, count: 1, others: false, ...more } });

test("a standing yes lifts one failure, and never a seal or, by the approver's choice, an irreversible effect", () => {
  const steering = { values: [{ value: "x" }], acceptsNamedSite: false };
  holds(anyLabel, oneOf("always", "conversation"), (control, term) => {
    const { failures } = decide(questionOf(control));
    const scopes = failures.flatMap((failure) => {
      const scope = standingScope(failure, term, steering);
      expect(scope === undefined).toBe(failure.restriction ? failure.restriction.sealed === true : !failure.argument);
      expect(liftedBy(control, [standingGrant(failure, need(failure.lift), { evidence: {} })])).toEqual([failure]);
      return scope ? JSON.stringify(scope) : [];
    });
    expect(new Set(scopes).size).toBe(scopes.length);
  });
});

test("two values share a yes only for the conversation, and only as pages of one site", () => {
  const value = fc.record({ value: oneOf("a", "b"), site: oneOf("one.example", "two.example", undefined) });
  const failure = { code: "untrusted", argument: "url", lift: { kind: "endorsement" } };
  holds(value, value, oneOf("always", "conversation"), fc.boolean(), (a, b, term, acceptsNamedSite) => {
    const [first, second] = [a, b].map((each) => standingScope(failure, term, { values: [each], acceptsNamedSite }));
    const bySite = term === "conversation" && (a.site ?? b.site) !== undefined;
    expect(JSON.stringify(first) === JSON.stringify(second)).toBe(bySite ? a.site === b.site : a.value === b.value);
    expect(first.isForOneTool).toBe(!(acceptsNamedSite && first.sites));
  });
});

test("a yes holds while enough of its givers speak for the authority", () => {
  const person = fc.record({ id: oneOf("mia", "ann", "eve"), is: oneOf(["staff"], []) });
  holds(fc.uniqueArray(person, { selector: ({ id }) => id }), oneOf(1, 2), fc.boolean(), (givers, count, others) => {
    const counted = givers.filter(({ id, is }) => is.length > 0 && (id !== "mia" || !others));
    expect(stillHolds(givers, need({ kind: "endorsement" }, { count, others }), "mia")).toBe(counted.length >= count);
  });
});
