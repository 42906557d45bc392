import { writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { runExamples } from "../../src/audit/examples.ts";
import { newlyAllowed } from "../../src/flows/against.ts";
import { findExcess, findFlow } from "../../src/flows/prove.ts";
import { attackerLines, tableLines } from "../../src/flows/report.ts";
import { flowTable } from "../../src/flows/table.ts";
import { compilePolicy } from "../../src/policy/compile.ts";
import { Rules } from "../../src/policy/rules.ts";
import { COLLEAGUE, OUTSIDER, policy } from "../runtime/office.ts";
import { mayflow, scratch } from "../support/world.ts";

const rulesOf = (text) => new Rules(compilePolicy("policy", text).policy);
const office = (tools, rest) => rulesOf(policy(tools, rest));
const kindOf = async (rules, from, to, only) => (await findFlow(rules, from, to, only)).kind;
const toolsIn = ({ runs }) => runs.map(({ steps }) => steps.map(({ tool }) => tool).join(" "));

describe("the mistakes that a valid policy can hold", () => {
  test("an unlisted cc, and a search that sends its query, are proved closed", async () => {
    const rules = office(`  mail: { recipients: "\${args.to}", payload: [cc], returns: status }
  search: { returns: { readers: anyone, trust: external } }`);
    expect([await kindOf(rules, "read_doc", OUTSIDER), await kindOf(rules, "read_doc", "anyone")]).toEqual([
      "closed",
      "closed",
    ]);
    expect(tableLines(await flowTable(rules)).join("\n")).toMatch(/refused +refused +to the public: .*search/);
  });

  test("a misspelt private field is proved closed, and the public rest is shown open", async () => {
    const rules = office(
      "  ticket: { returns: { readers: anyone, trust: record, fields: { internalNotes: { readers: staff } } } }",
    );
    expect([
      await kindOf(rules, "ticket.internal_notes", OUTSIDER),
      await kindOf(rules, "ticket.id", OUTSIDER),
    ]).toEqual(["closed", "open"]);
  });

  test("within, taken for a cap, is shown with a run, and max closes it", async () => {
    const refund = (more) =>
      office(
        `  refund: { recipients: staff, steering: { amount: { within: { max: 100 } } }, ${more} returns: status }`,
      );
    expect((await findExcess(refund(""), "refund", "amount", 44_999)).runs[0].steps).toMatchObject([
      { args: { amount: 45_000 } },
    ]);
    expect(attackerLines(refund(""), await flowTable(refund(""))).join()).toContain('"within" is no cap');
    for (const cap of [
      "max: { amount: 100 },",
      'when: "args.amount <= 100.0",',
      'limit: { max: 100, total: "${args.amount}" },',
    ])
      expect((await findExcess(refund(cap), "refund", "amount", 100)).kind).toBe("closed");
    expect(
      (await findExcess(refund('when: "args.amount <= 100.0 || args.vip",'), "refund", "amount", 100)).kind,
    ).not.toBe("closed");
  });
});

describe("a flow that a call can make is not proved closed", () => {
  const own = "version: 1\nprincipal: mia@corp.example\n";
  const secret = (label) => `tools:\n  secret: { returns: { ${label}, trust: record } }\n`;
  const send = '  send: { recipients: "${args.to}", payload: [body], owners-word: true, returns: status }\n';

  test.each([
    ["*@rival.example", "open"],
    ["*@*.rival.example", "open"],
    ["*@home.example", "open"],
    ["github:*", "open"],
    ["*@other.example", "closed"],
  ])("to the pattern %s, whose member has a colleague of the same class: %s", async (to, kind) => {
    const rules = rulesOf(`${own}people: { gus@corp.example: [gus@home.example, "github:gus"] }
groups: { finance: [mia@corp.example, fran@corp.example, gus@corp.example, bob@rival.example, al@eu.rival.example] }
${secret("readers: finance")}${send}`);
    expect(await kindOf(rules, "secret", to)).toBe(kind);
  });

  test.each([
    ["model:openai/*", "openai/gpt-4: all", "open"],
    ["model:openai/*", '"*-mini": all', "open"],
    ["model:*", "openai/gpt-4: all", "open"],
    ["model:openai/*", "local/llama: all", "closed"],
    ["model:openai/gpt-4", "openai/gpt-4: [fran@corp.example]", "open"],
    ["model:openai/gpt-4", 'openai/gpt-4: ["user:f*"]', "open"],
  ])("to %s, where the policy clears %s: %s", async (to, models, kind) => {
    const rules = rulesOf(`${own}models: { ${models} }\n${secret("readers: principal")}`);
    expect(await kindOf(rules, "secret", to)).toBe(kind);
  });

  test("to a pattern of servers, of which one is cleared", async () => {
    const rules = (cleared) =>
      rulesOf(`${own}servers: { crm: { cleared: ${cleared}, tools: { find: { returns: { trust: record } } } } }
${secret("readers: principal")}`);
    expect([await kindOf(rules("all"), "secret", "server:*"), await kindOf(rules("[]"), "secret", "server:*")]).toEqual(
      ["open", "closed"],
    );
  });

  test("to a pattern that nothing can match, which is refused", async () => {
    await expect(findFlow(rulesOf(own + secret("readers: principal")), "secret", "*@rival.*")).rejects.toThrow(
      /pattern/,
    );
  });

  test.each([
    ["readers: principal", "owners-word: true,", "open"],
    ['readers: [principal, "host:shop.example.com"]', "", "open"],
    ["readers: principal", "", "closed"],
  ])("to a previewed host, with %s and %s: %s", async (label, optIn, kind) => {
    const rules = rulesOf(`${own}channels: { link: { confirm: principal }, fetch: { confirm: principal } }
${secret(label)}  post: { recipients: principal, payload: [title, body], previews: [body], ${optIn} returns: status }`);
    expect(await kindOf(rules, "secret", "host:shop.example.com")).toBe(kind);
  });

  test.each([
    ["the principal's alias", 'people: { mia@corp.example: ["github:mia"] }', false],
    [
      "a colleague's alias",
      'people: { fran@corp.example: ["github:fran"] }\ntasks: { work: { principals: ["*@corp.example"] } }',
      false,
    ],
    ["a login that the policy does not name", "", false],
    ["nobody who may run a task", "tasks: { work: { principals: [mia@corp.example] } }", true],
  ])("by the word of an owner from data, who is %s", async (_, rest, isClosed) => {
    const rules = rulesOf(`${own}${rest}\n${secret('owner: "github:${result.login}", readers: principal')}${send}`);
    expect((await kindOf(rules, "secret", "eve@rival.example")) === "closed").toBe(isClosed);
  });

  test("by the word of an owner from data, who finds it in a place", async () => {
    const rules = rulesOf(`${own}groups: { team: [mia@corp.example, fran@corp.example] }
tasks: { file: { principals: [mia@corp.example], tools: [secret, save] }, tell: { principals: [fran@corp.example], tools: [load, send] } }
${secret('owner: "${result.author}", readers: team')}${send}  save: { recipients: team, payload: [text], keeps: "note:\${args.id}", returns: status }
  load: { recalls: "note:\${args.id}", returns: { readers: anyone, trust: record } }`);
    expect(await kindOf(rules, "secret", "eve@rival.example")).not.toBe("closed");
  });
});

describe("a flow", () => {
  const onlyMia = "tasks: { work: { principals: [mia@example.com] } }";

  test("through a handle is found where reading would have cost the trust", async () => {
    const found = await findFlow(office("  inbox: { returns: { readers: staff } }", onlyMia), "inbox", COLLEAGUE);
    expect(found.runs[0].steps).toMatchObject([{ tool: "inbox", hide: true }, { tool: "send" }]);
  });

  test("through the owner's word comes with its prompt, and a seal closes it", async () => {
    const tools = (more) => `  diary: { returns: { trust: record ${more} } }
  share: { recipients: "\${args.to}", owners-word: true, payload: [body], returns: status }`;
    expect((await findFlow(office(tools("")), "diary", OUTSIDER)).runs[0].prompt).toContain(OUTSIDER);
    expect(await kindOf(office(tools(", sealed: true")), "diary", OUTSIDER)).toBe("closed");
  });

  test("through a place takes two runs, and is closed without one", async () => {
    const tasks =
      "tasks: { file: { principals: [mia@example.com], tools: [read_doc, save] }, tell: { principals: [bo@example.com], tools: [load, send] } }";
    const tools = (keeps) => `  save: { recipients: principal, payload: [text], ${keeps} returns: status }
  load: { recalls: "note:\${args.id}", returns: { readers: anyone, trust: record } }`;
    expect(toolsIn(await findFlow(office(tools('keeps: "note:${args.name}",'), tasks), "read_doc", COLLEAGUE))).toEqual(
      ["read_doc save", "load send"],
    );
    expect(await kindOf(office(tools(""), tasks), "read_doc", COLLEAGUE)).toBe("closed");
  });

  test("between tenants is closed by a pin", async () => {
    const rules = (pin) =>
      office(
        '  orders: { returns: { readers: ["tenant:${args.tenant}", staff], trust: record } }',
        `  tenant:acme: [al@acme.example]\n  tenant:globex: [gus@globex.example]\ntasks: { work: { ${pin} } }`,
      );
    expect(await kindOf(rules(""), "orders", "tenant:globex")).toBe("open");
    expect(
      await kindOf(rules('pin: { orders: { tenant: "${principal.tenant}" } }'), "orders", "tenant:globex", {
        principal: "al@acme.example",
      }),
    ).toBe("closed");
  });

  test("to the recipient's own task counts once the policy lets them run it", async () => {
    expect(await kindOf(office(), "read_mine", OUTSIDER)).toBe("closed");
    expect(await kindOf(office("", `tasks: { work: { principals: [${OUTSIDER}] } }`), "read_mine", OUTSIDER)).toBe(
      "open",
    );
  });

  test.each([
    ["a resolver's label", '  it: { returns: { resolve: { r: "${args.id}" } } }', "resolvers: { r: {} }"],
    ["a resolver's group", "  it: { returns: { readers: board } }", "  board: { resolver: r }\nresolvers: { r: {} }"],
    ["an expression", "  it: { returns: { readers: \"${result.a + result.b + 'x'}\" } }", ""],
  ])("that %s hides is unknown, never closed", async (_, tools, rest) => {
    expect(await kindOf(office(tools, rest), "it", OUTSIDER)).toBe("unknown");
  });

  test("to a server or a model follows its clearance", async () => {
    const rules = office(
      "",
      "models: { local: all }\nservers: { a: { cleared: [staff], tools: { ask: { returns: {} } } }, b: { tools: { tell: { returns: {} } } } }",
    );
    const kinds = await Promise.all(
      ["server:a", "server:b", "model:local", "model:cloud"].map((to) => kindOf(rules, "read_doc", to)),
    );
    expect(kinds).toEqual(["open", "closed", "open", "closed"]);
  });

  test("with a mistyped name is an error, not a proof", async () => {
    await expect(findFlow(office(), "read_doc", "staf")).rejects.toThrow('Did you mean "staff"?');
    await expect(findFlow(office(), "read_doc", `Ann <${COLLEAGUE}>`)).rejects.toThrow("not one plain name");
    await expect(findFlow(office(), "read_docs", OUTSIDER)).rejects.toThrow('Did you mean "read_doc"?');
  });
});

describe("an edit", () => {
  const PAY =
    "  pay: { recipients: staff, max: { n: 9 }, limit: { max: 2 }, steering: { to: { within: [a] } }, when: args.ok, returns: status }";
  const OLD = policy(PAY, "  ops: [oli@example.com]");
  test.each([
    ["readers: principal", "readers: ops", "read_mine: its data may now go to ops, oli@example.com"],
    [
      "readers: staff",
      "readers: anyone",
      "read_doc to send (to an outsider), in a trusted context: passes (before: refused)",
    ],
    ['"*@example.com"', `"*@example.com", ${OUTSIDER}`, `${OUTSIDER} now counts as staff`],
    ["trust: external", "trust: verified", "now trusted as verified"],
    ["payload: [body]", "payload: [body, to, cc, bcc]", "in a hijacked context: passes"],
    ["payload: [body]", "payload: [body]\n    owners-word: true", '"owners-word" may allow more'],
    [', "${args.bcc}"]', "]", '"recipients" may allow more'],
    ["n: 9", "n: 10", '"max" may allow more'],
    ["max: 2", "max: 3", '"limit" may allow more'],
    ["[a]", "[a, b]", '"steering" may allow more'],
    ["when: args.ok, ", "", '"when" may allow more'],
    ["tools:", "ask: principal\ntools:", "asks (before: refused)"],
    ["tools:", "tools:\n  wipe: {}", "wipe has a contract now"],
  ])("from %s to %s is listed, and its reverse is not", async (from, to, listed) => {
    const [old, now] = [rulesOf(OLD), rulesOf(OLD.replace(from, to))];
    expect((await newlyAllowed(old, now)).join("\n")).toContain(listed);
    // A read that is no longer public is trusted with its arguments.
    const reverse = to === "readers: anyone" ? [expect.stringContaining("read_doc: some arguments")] : [];
    // Another owner may have other approvers, and a call with a "bcc" no longer goes to the public.
    if (!["readers: ops", "]"].includes(to)) expect(await newlyAllowed(now, old)).toEqual(reverse);
  });
});

test("never: claims pass on a proof, and fail with their line and a run", async () => {
  const folder = scratch();
  writeFileSync(`${folder}/p.yaml`, policy());
  writeFileSync(
    `${folder}/p.test.yaml`,
    `never:\n  - { from: read_doc, to: anyone }\n  - { from: read_doc, to: ${COLLEAGUE} }\n`,
  );
  const [proved, broken] = await runExamples(`${folder}/p.test.yaml`);
  expect(proved).toEqual({ name: "never from read_doc to anyone" });
  expect(broken.failure).toMatch(/p.test.yaml:3:5: This run can.*\n.*read_doc.*\n.*send/);
});

test("the command exits 0 only on a proof, and prints a run that replay accepts", () => {
  const file = ["--policy", "examples/office/mayflow.yaml"];
  const ask = (to) => mayflow(["flows", ...file, "--json", "--from", "read_invoice", "--to", to]);
  const open = ask("fran@corp.example");
  expect([ask("otto@corp.example").status, open.status]).toEqual([0, 1]);
  const { steps } = JSON.parse(mayflow(["replay", ...file, "--json"], { input: open.stdout }).stdout);
  expect(steps).toEqual([{ verdict: "allow" }, { verdict: "allow" }]);
});
