import { describe, expect, test } from "vitest";
import { decide } from "./decide.ts";
import { MayflowError } from "./errors.ts";
import { BOTTOM, keyOf, label } from "./label.ts";
import { matches, mayReceive, PUBLIC } from "./party.ts";

const party = (id, ...groups) => ({ id, is: [id, ...groups] });
const [ann, bob] = [party("ann", "staff"), party("bob")];
const rule = (more = {}) => ({ owner: "hr", readers: ["staff"], source: "db/read", ...more });
const secret = (more, trust = "record") => label(trust, [rule(more)]);
const base = { purpose: "support", now: 100, control: BOTTOM, arguments: [], reads: BOTTOM, result: BOTTOM };
const ask = (changes) => decide({ ...base, recipients: [], receivers: [], faults: [], grants: [], ...changes });
const verdict = (changes) => ask(changes).verdict;
const grant = (lifts, scope = {}, more = {}) => ({ authority: "x", lifts, scope, evidence: [], ...more });
const authority = (by) => ({ by, count: 1, others: false });
const [release, endorsement, confirmation] = [
  { kind: "release", owner: "hr" },
  { kind: "endorsement" },
  { kind: "confirmation" },
];
const steering = (more = {}) => [{ name: "to", label: BOTTOM, needs: "verified", ...more }];
const PASSED = { operation: "pass", destination: "pass", readers: "pass", purpose: "pass", conditions: "pass" };

test("a call with nothing against it passes every check", () => {
  expect(ask({})).toEqual({ verdict: "allow", checks: PASSED, failures: [], used: [], needs: [] });
});

test("every check is reported, also after the first fails", () => {
  const control = secret({ purposes: ["audit"] }, "external");
  const faults = [
    { check: "operation", code: "not_granted" },
    { check: "conditions", code: "when" },
  ];
  const { checks, failures, needs } = ask({ control, arguments: steering(), recipients: [bob], faults });
  expect(Object.values(checks)).toEqual(["fail", "fail", "fail", "fail", "fail"]);
  expect(failures).toEqual([
    ...faults,
    { check: "destination", code: "untrusted", argument: "to", trust: "external", lift: endorsement },
    { check: "readers", code: "not_a_reader", restriction: control.restrictions[0], recipient: "bob", lift: release },
    { check: "purpose", code: "wrong_purpose", restriction: control.restrictions[0], lift: release },
  ]);
  expect(needs).toEqual([]);
});

test("an error has its name, code and cause", () => {
  expect(new MayflowError("misuse", "No.", { cause: 1 })).toMatchObject({
    name: "MayflowError",
    code: "misuse",
    message: "No.",
    cause: 1,
  });
});

test("a check that could not finish denies, and stays apart from one that failed", () => {
  const faults = [
    { check: "conditions", code: "unfinished" },
    { check: "conditions", code: "when" },
  ];
  expect(ask({ faults })).toMatchObject({ verdict: "deny", checks: { ...PASSED, conditions: "unknown" } });
});

describe("destination", () => {
  test("an argument has the lower of its own trust and the control label's", () => {
    expect(verdict({ control: label("verified"), arguments: steering() })).toBe("allow");
    expect(verdict({ control: label("untrusted"), arguments: steering() })).toBe("deny");
    expect(verdict({ arguments: steering({ label: label("untrusted") }) })).toBe("deny");
  });

  test("payload and pinned arguments need no trust", () => {
    expect(verdict({ control: label("external"), arguments: steering({ needs: undefined }) })).toBe("allow");
    expect(verdict({ control: label("external"), arguments: steering({ pinned: true }) })).toBe("allow");
  });

  test("an irreversible effect needs trust in the control label and in what it reads", () => {
    expect(verdict({ controlNeeds: "verified", control: label("verified") })).toBe("allow");
    expect(ask({ controlNeeds: "verified", control: label("untrusted") }).failures).toMatchObject([
      { code: "untrusted", trust: "untrusted" },
    ]);
    expect(verdict({ controlNeeds: "verified", reads: label("untrusted") })).toBe("deny");
  });
});

describe("readers", () => {
  test.each([
    ["the control label", { control: secret() }],
    ["an argument", { arguments: [{ name: "body", label: secret() }] }],
    ["what the call reads", { reads: secret() }],
  ])("every recipient must satisfy %s", (_, carrying) => {
    expect(verdict({ ...carrying, recipients: [ann] })).toBe("allow");
    expect(verdict({ ...carrying, recipients: [ann, bob] })).toBe("deny");
    expect(verdict({ ...carrying, recipients: [PUBLIC] })).toBe("deny");
  });

  test("no readers means nobody, and `anyone` includes the public", () => {
    expect(verdict({ control: secret({ readers: [] }), recipients: [ann] })).toBe("deny");
    expect(verdict({ control: secret({ readers: ["anyone"] }), recipients: [PUBLIC] })).toBe("allow");
  });

  test("a list passes only if it has members and each may read", () => {
    const to = (members) => verdict({ control: secret(), recipients: [{ ...party("list"), members }] });
    expect([to([["staff"], ["staff"]]), to([["staff"], []]), to([])]).toEqual(["allow", "deny", "deny"]);
  });

  test("a server may have what it yielded itself, and what it is cleared for", () => {
    const via = (server, cleared, owner = "hr") =>
      verdict({ control: secret({ owner }), recipients: [{ ...party("s"), server, cleared }] });
    expect([via("db", { only: [] }), via("d", { only: [] }), via("mail", { only: ["ops"] })]).toEqual([
      "allow",
      "deny",
      "deny",
    ]);
    expect([via("mail", { only: ["ops", "hr"] }), via("mail", { only: ["h", "hx*"] })]).toEqual(["allow", "deny"]);
    expect([via("mail", { except: ["t:*", "x"] }), via("mail", { except: ["t:*", "x"] }, "t:a")]).toEqual([
      "allow",
      "deny",
    ]);
    expect(verdict({ control: secret({ source: "undefined/read" }), recipients: [bob] })).toBe("deny");
  });

  test("a release holds for its readers and its purpose, until it expires", () => {
    const lapsed = { readers: ["cy"], purpose: "none", expires: 0 };
    const control = secret({
      purposes: ["audit"],
      released: [lapsed, { readers: ["bob"], purpose: "support", expires: 101 }],
    });
    const checks = (changes) => ask({ control, recipients: [bob], ...changes }).checks;
    expect(checks({})).toEqual(PASSED);
    expect(checks({ now: 101 })).toMatchObject({ readers: "fail", purpose: "fail" });
    expect(checks({ purpose: "sales" })).toMatchObject({ readers: "fail", purpose: "fail" });
    expect(checks({ recipients: [party("cy")] })).toMatchObject({ readers: "fail", purpose: "pass" });
  });

  test("parties may receive a label only if each may read each restriction, for its purposes", () => {
    const use = { purpose: "support", now: 0 };
    const both = label("task", [rule(), rule({ readers: ["ann", "bob"] })]);
    expect([mayReceive([ann], both, use), mayReceive([ann, bob], both, use), mayReceive([bob], BOTTOM, use)]).toEqual([
      true,
      false,
      true,
    ]);
    expect(mayReceive([ann], secret({ purposes: ["audit"] }), use)).toBe(false);
  });

  test("a result must suit its receivers and the purpose, and no grant changes that", () => {
    const result = secret({ purposes: ["support"] });
    const generous = { result, grants: [grant(release)], authorities: { owners: [["hr", authority(ann)]] } };
    expect(verdict({ ...generous, receivers: [ann] })).toBe("allow");
    expect(ask({ ...generous, receivers: [bob] })).toMatchObject({
      verdict: "deny",
      failures: [{ check: "readers", code: "unreadable_result", recipient: "bob" }],
    });
    expect(ask({ ...generous, purpose: undefined })).toMatchObject({
      verdict: "deny",
      failures: [{ check: "purpose", code: "wrong_purpose" }],
    });
  });
});

describe("grants", () => {
  const control = secret({}, "external");
  const both = { control, arguments: steering(), recipients: [bob] };

  test("a release does not endorse, and an endorsement does not release", () => {
    expect(ask({ ...both, grants: [grant(release)] }).checks).toMatchObject({ destination: "fail", readers: "pass" });
    expect(ask({ ...both, grants: [grant(endorsement)] }).checks).toMatchObject({
      destination: "pass",
      readers: "fail",
    });
    const grants = [grant(release), grant(endorsement), grant(confirmation)];
    expect(ask({ ...both, grants })).toEqual({
      verdict: "allow",
      checks: PASSED,
      failures: [],
      used: [grants[1], grants[0]],
      needs: [],
    });
  });

  test("an endorsement is no confirmation, and only a grant that lifted something counts as used", () => {
    expect(verdict({ confirm: true, grants: [grant(confirmation)] })).toBe("allow");
    for (const grants of [[], [grant(endorsement)]])
      expect(ask({ confirm: true, grants })).toMatchObject({ verdict: "deny", used: [] });
  });

  test("a release lifts only its owner's restrictions, in its scope, until it expires", () => {
    const under = (...grants) => verdict({ control, recipients: [bob], grants });
    expect(under(grant({ kind: "release", owner: "ops" }))).toBe("deny");
    expect([under(grant(release, { recipient: "bob" })), under(grant(release, { recipient: "cy" }))]).toEqual([
      "allow",
      "deny",
    ]);
    expect(under(grant(release, { recipient: "bob" }), grant(release, { recipient: "cy" }))).toBe("allow");
    expect(under(grant(release, { recipient: "cy" }), grant(release, { recipient: "bob" }))).toBe("allow");
    expect(under(grant(release, { restriction: keyOf(rule()) }))).toBe("allow");
    expect(under(grant(release, { restriction: keyOf(rule({ source: "other" })) }))).toBe("deny");
    expect([101, 100].map((expires) => under(grant(release, {}, { expires })))).toEqual(["allow", "deny"]);
  });

  test("an endorsement of one argument covers neither another nor the control label", () => {
    const under = (argument, changes) => verdict({ control, grants: [grant(endorsement, { argument })], ...changes });
    expect(["to", "cc", ""].map((name) => under(name, { arguments: steering() }))).toEqual(["allow", "deny", "deny"]);
    expect(["to", ""].map((name) => under(name, { controlNeeds: "verified" }))).toEqual(["deny", "allow"]);
    expect(verdict({ control, arguments: steering(), grants: [grant(endorsement, { restriction: "r" })] })).toBe(
      "deny",
    );
  });

  test("it asks only if each failure has an authority", () => {
    const owners = [["hr", authority(ann)]];
    const authorities = { owners, endorsement: authority(ann) };
    expect(ask({ ...both, authorities })).toMatchObject({
      verdict: "ask",
      needs: [{ lifts: endorsement }, { lifts: release, authority: { by: ann } }],
    });
    expect(verdict({ ...both, authorities: { owners } })).toBe("deny");
    expect(verdict({ ...both, authorities: { ...authorities, owners: [] } })).toBe("deny");
    expect(verdict({ ...both, authorities, faults: [{ check: "conditions", code: "limit" }] })).toBe("deny");
  });

  test("an approver must be able to read the call, or speak for its owners", () => {
    const by = (who, owners, carried = control) =>
      ask({ control: carried, confirm: true, authorities: { confirmation: authority(who), owners } });
    expect(by(ann, [])).toMatchObject({ verdict: "ask", failures: [{ check: "conditions", code: "unconfirmed" }] });
    expect([by(bob, []), by(bob, [["hr", authority(ann)]])].map((each) => each.verdict)).toEqual(["deny", "deny"]);
    expect(by(bob, [["hr", authority(bob)]]).verdict).toBe("ask");
    expect(by(bob, [["hr", authority(bob)]], label("task", [rule(), rule({ owner: "ops" })])).verdict).toBe("deny");
  });
});

test.each([
  ["*", ["", "a:b"], []],
  ["a", ["a"], ["ab", "ba"]],
  ["*@x", ["a@x"], ["a@xy", "t:a@x"]],
  ["h:*.x", ["h:a.x"], ["h:x", "i:a.x", "h:a.xy"]],
  ["ab*bc", ["abbc"], ["abc"]],
])("the pattern %s matches %j and not %j", (pattern, some, others) => {
  expect([...some, ...others].filter((name) => matches(pattern, name))).toEqual(some);
});

test("a read with no recipient is checked for purpose, each time, however many restrictions it carries", () => {
  const others = Array.from({ length: 20 }, (_, i) => rule({ source: `${i}` }));
  const control = label("record", [...others, rule({ purposes: ["audit"] })]);
  const verdicts = ["support", "audit", "support"].map((purpose) => verdict({ control, purpose }));
  expect(verdicts).toEqual(["deny", "allow", "deny"]);
});

test("a call with too many failures to list is denied, though grants would lift all that were found", () => {
  const recipients = Array.from({ length: 1000 }, (_, i) => party(`${i}`));
  const decided = (length) => {
    const rules = Array.from({ length }, (_, i) => rule({ source: `${i}` }));
    return ask({ control: label("record", rules), recipients, grants: [grant(release)] });
  };
  expect(decided(201).verdict).toBe("allow");
  expect(decided(202).failures).toEqual([
    { check: "readers", code: "unfinished", rule: expect.stringContaining("too many") },
  ]);
});
