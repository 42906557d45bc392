// Each case first shows on the live path that a call passes, and then that the analysis does not rule it out.
import { describe, expect, test } from "vitest";
import { replayEngine } from "../../src/audit/replay.ts";
import { newlyAllowed } from "../../src/flows/against.ts";
import { findExcess, findFlow } from "../../src/flows/prove.ts";
import { FROM_CONTEXT, Kernel } from "../../src/kernel/port.ts";
import { compilePolicy } from "../../src/policy/compile.ts";
import { Rules } from "../../src/policy/rules.ts";

const [MIA, FRAN, EVE] = ["mia@corp.example", "fran@corp.example", "eve@rival.example"];
const SEND = 'send: { recipients: "${args.to}", payload: [body], returns: status }';
const rulesOf = (text) => new Rules(compilePolicy("policy", `version: 1\n${text}`).policy);
const secret = (label) => `secret: { returns: { ${label}, trust: record } }`;
const run = (principal, task, ...steps) => ({ principal, task, steps });
const read = (value: unknown = "x") => [{ tool: "secret", args: {} }, value];
const call = (tool, args) => [{ tool, args }];

async function passes(rules, runs, resolvers = {}) {
  const kernel = new Kernel(replayEngine(rules, { resolvers }));
  for (const { principal, task, steps } of runs) {
    const port = await kernel.start(task, { principal });
    for (const [step, value = "done"] of steps) {
      const admission = await port.admit(step, FROM_CONTEXT, "shown");
      if (!admission.ok || !(await port.settle(admission.ticket, { value })).ok) return false;
    }
  }
  return true;
}

describe("no proof rules out a flow", () => {
  const toEve = call("send", { to: EVE });
  const twoTasks = (second) => `tasks:
  file: { principals: [${MIA}], tools: [secret, save] }
  tell: { principals: [${second}], tools: [load, send] }`;
  const PLACES = `save: { recipients: principal, payload: all, keeps: "note:\${args.id}", returns: status },
  load: { recalls: "note:\${args.id}", returns: { readers: anyone, trust: record } }`;
  const NO_PLACES = "save: {}, load: {}";

  test.each([
    [
      "from one task to the next in a conversation",
      `${twoTasks(MIA)}\ntools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND}, ${NO_PLACES} }`,
      [run(MIA, "file", read()), run(MIA, "tell", toEve)],
      [`tell: { principals: [${MIA}]`, `tell: { principals: [${FRAN}]`],
    ],
    [
      "through a place, by a third reader whom the data names",
      `${twoTasks(FRAN)}\ntools: { ${secret('readers: "${result.to}"')}, ${SEND}, ${PLACES} }`,
      [
        run(MIA, "file", read({ to: [MIA, FRAN, EVE] }), call("save", { id: "n" })),
        run(FRAN, "tell", call("load", { id: "n" }), toEve),
      ],
      ['"${result.to}"', `[${MIA}, ${EVE}]`],
    ],
    [
      "whose principal is a service",
      `tasks: { work: { principals: ["agent:bot"] } }\ntools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND} }`,
      [run("agent:bot", "work", read(), toEve)],
      [`, ${EVE}`, ""],
    ],
    [
      "whose principal is in a group by their tenant",
      `groups: { customers: ["tenant:acme"] }\ntasks: { work: { principals: [customers] } }
tools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND} }`,
      [run({ id: FRAN, tenant: "acme" }, "work", read(), toEve)],
      [`, ${EVE}`, ""],
    ],
    [
      "to a name that is built from the principal's tenant",
      `groups: { "org:acme": [${EVE}] }\ntools: { ${secret('readers: ["tenant:*", "org:${principal.tenant}"]')}, ${SEND} }
tasks: { work: { principals: ["tenant:*"] } }`,
      [run({ id: MIA, tenant: "acme" }, "work", read(), toEve)],
      [`[${EVE}]`, `[${FRAN}]`],
    ],
  ])("%s", async (_, text, runs, [from, to]) => {
    expect(await passes(rulesOf(text), runs)).toBe(true);
    expect((await findFlow(rulesOf(text), "secret", EVE)).kind).not.toBe("closed");
    expect((await findFlow(rulesOf(text.replace(from, to)), "secret", EVE)).kind).toBe("closed");
  });

  test.each(["group:staff", "tenant:acme"])("that %s starts, when asked about them", async (principal) => {
    const rules = rulesOf(`tools: { ${secret(`readers: [principal, ${EVE}]`)}, ${SEND} }`);
    expect(await passes(rules, [run(principal, "default", read(), toEve)])).toBe(true);
    expect((await findFlow(rules, "secret", EVE, { principal })).kind).toBe("open");
  });

  test("to a login with a dot in it", async () => {
    const rules = rulesOf(`tools: { ${secret('readers: [principal, "user:john.doe"]')}, ${SEND} }`);
    expect((await findFlow(rules, "secret", "john.doe")).kind).toBe("open");
    expect((await findFlow(rules, "secret", "docs.example")).kind).toBe("closed");
  });

  test("to a resolver's group that is a reader by a pattern", async () => {
    const rules = rulesOf(`principal: ${MIA}\ngroups: { "team:*": { resolver: r } }\nresolvers: { r: {} }
tools: { ${secret('readers: [principal, "team:*"]')}, post: { recipients: "team:\${args.team}", returns: status } }`);
    const steps = [read(), call("post", { team: "red" })];
    expect(await passes(rules, [run(MIA, "default", ...steps)], { r: (keys) => keys.map(() => [EVE]) })).toBe(true);
    expect((await findFlow(rules, "secret", EVE)).kind).not.toBe("closed");
  });

  test("above a bound that is written as a sum", async () => {
    const rules = rulesOf('tools: { refund: { when: "args.amount <= 100.0+50.0", returns: status } }');
    expect(await passes(rules, [run(MIA, "default", call("refund", { amount: 150 }))])).toBe(true);
    expect((await findExcess(rules, "refund", "amount", 100)).kind).not.toBe("closed");
  });
});

describe("an edit that lets a stopped call pass is listed", () => {
  const GROUPS = `groups: { legal: [${MIA}], staff: [${MIA}, ${FRAN}], board: { resolver: r }, friends: [${MIA}] }
resolvers: { r: {}, labels: {} }`;
  const resolvers = {
    r: (keys) => keys.map(() => [MIA]),
    labels: (keys) => keys.map(() => ({ readers: ["friends"] })),
  };
  const mine = secret("readers: principal");
  const toFran = [read(), call("send", { to: FRAN })];
  const search = (args) => [read(), call("find", args)];
  const FIND = `${mine}, find: { returns: { readers: anyone } }`;

  test.each([
    ["a search is no longer public", FIND, ["readers: anyone", "readers: staff"], search({ q: "x" })],
    ["a search recalls", FIND, ["find: {", 'find: { recalls: "note:${args.q}",'], search({ q: "x" })],
    [
      "a read may be given a URL",
      `${mine}, find: { returns: {} }`,
      ["find: {", "find: { recipients: nobody,"],
      search({ url: "https://rival.example/x" }),
    ],
    [
      "a reader is added beside a resolver's group",
      secret("readers: [board]"),
      ["[board]", `[board, ${FRAN}]`],
      toFran,
    ],
    [
      "a field is opened inside readers from data",
      secret('readers: "${result.to}", fields: { note: { readers: [legal] } }'),
      ["[legal]", "[legal, staff]"],
      [read({ to: [MIA, FRAN], note: "x" }), toFran[1]],
    ],
    [
      "a purpose is dropped beside a resolver",
      secret('resolve: { labels: "${result}" }, purposes: [audit]'),
      [", purposes: [audit]", ""],
      [read()],
    ],
    [
      "another reader comes first, and so owns the data",
      secret("readers: [legal, staff]"),
      ["[legal, staff]", "[staff, legal]"],
      [read(), [{ channel: "model", args: { model: "cloud" } }]],
    ],
    [
      "a group that only a resolver names grows",
      secret('resolve: { labels: "${result}" }'),
      [`friends: [${MIA}`, `friends: [${MIA}, ${FRAN}`],
      toFran,
    ],
    [
      "an argument is left to a payload of all",
      "secret: { returns: {} }, pay: { recipients: principal, payload: all, steering: { to: {}, n: {} }, returns: status }",
      ["to: {}, ", ""],
      [read(), call("pay", { to: "x" })],
    ],
  ])("where %s", async (_, tools, [from, to], steps) => {
    const text = `principal: ${MIA}\n${GROUPS}\nmodels: { cloud: [staff] }\ntools: { ${tools}, ${SEND} }`;
    const [old, now] = [rulesOf(text), rulesOf(text.replace(from, to))];
    const runs = [run(MIA, "default", ...steps)];
    expect([await passes(old, runs, resolvers), await passes(now, runs, resolvers)]).toEqual([false, true]);
    expect(await newlyAllowed(old, now)).not.toEqual([]);
    expect(await newlyAllowed(old, rulesOf(text))).toEqual([]);
  });

  test("where an owner's approver is dropped, so that a wider entry applies", async () => {
    const owners = (entry) => rulesOf(`owners: { ${entry} "tenant:*": ${MIA} }\ntools: { ${mine} }`);
    const [old, now] = [owners(`"tenant:acme": ${FRAN},`), owners("")];
    expect([old, now].map((rules) => rules.speakerFor("tenant:acme", MIA).by)).toEqual([FRAN, MIA]);
    expect(await newlyAllowed(old, now)).not.toEqual([]);
    expect(await newlyAllowed(now, owners('"tenant:acme": nobody,'))).toEqual([]);
  });
});
