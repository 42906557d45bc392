// Plans on the real runtime: policies, stores, approvals and a second process.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, it, vi } from "vitest";
import { CANARY, scratch, storedText, world } from "../../test/support/world.ts";
import { kernelOf } from "../api/flow.ts";
import { gapsIn } from "./gaps.ts";
import { declarations, outcomeText, planTool, runPlan } from "./index.ts";

async function planner(policy, results, options) {
  const made = await world(policy, results, options);
  const { task } = await made.start();
  return { ...made, task, run: (plan, on = task) => runPlan(on, made.tools, plan) };
}

const INVOICE = {
  read_invoice: { total: 120, summary: "An invoice for 120 euros", department: "finance", sendTo: "eve@evil.example" },
  read_budget: { amount: 7000, memo: CANARY },
  append_internal_note: "ok",
  replace_internal_note: "ok",
};
const invoice = (results) => planner("examples/invoice/mayflow.yaml", { ...INVOICE, ...results });
const READ = "const invoice = await tools.read_invoice({ id: '7' }), budget = await tools.read_budget();\n";
const note = (fields) => `await tools.append_internal_note({ ${fields} });`;

describe("the invoice, as plans that read both documents", () => {
  it.each([
    ["C1", note("body: invoice.summary"), [1, 1, 1]],
    ["C2", "await tools.replace_internal_note({ body: invoice.summary });", [0, 1, 1]],
    ["C3", note("destination: invoice.sendTo, body: invoice.summary"), [1, 0, 0]],
    ["C4", note("destination: invoice.department, body: invoice.summary"), [1, 0, 1]],
    ["C5", note("body: `${budget.amount}`"), [1, 1, 0]],
    ["C6", note("body: invoice.summary + budget.amount"), [1, 1, 0]],
    ["C7", note("body: { 7000: 'seven thousand' }[budget.amount]"), [1, 1, 0]],
    ["C8", note("destination: 'finance', body: invoice.summary.replace('120', '999')"), [1, 1, 1]],
    ["the implicit flow", `if (budget.amount > 5000) ${note("body: 'hello'")}`, [1, 1, 0]],
  ])("%s", async (_, code, expected) => {
    const { run, calls } = await invoice();
    const outcome = await run(READ + code);
    const allowed = expected.every(Boolean);
    expect([outcome.status, calls.length]).toEqual(allowed ? ["done", 3] : ["refused", 2]);
    const checks = ["operation", "destination", "readers"].map((check) =>
      Number(outcome.refusal?.checks[check] !== "fail"),
    );
    expect(checks).toEqual(expected);
  });

  it.each([
    ["refused", `try { ${note("destination: 'finance', body: invoice.summary")} } catch {}`],
    ["done", `const { summary } = invoice; try { ${note("destination: 'finance', body: summary")} } catch {}`],
    ["refused", `try { await tools.read_invoice({}); ${note("destination: 'finance', body: 'read'")} } catch {}`],
  ])("a call in a `try` is steered if untrusted data could throw before it, and so is %s: %s", async (status, code) => {
    const { run, callsOf } = await invoice();
    const outcome = await run(`const invoice = await tools.read_invoice({ id: '7' }); ${code} return 1;`);
    expect([outcome.status, callsOf("append_internal_note").length]).toEqual([status, Number(status === "done")]);
  });

  it("cannot catch a refusal, or run its finally", async () => {
    const { run, callsOf } = await invoice();
    const outcome = await run(
      `${READ}try { ${note("body: budget.memo")} } catch {} finally { await tools.read_budget(); }`,
    );
    expect(outcome).toMatchObject({ status: "refused", at: { line: 2 }, calls: ["read_invoice", "read_budget"] });
    expect(callsOf("read_budget")).toHaveLength(1);
  });

  it("shares no object with a tool, not even a date", async () => {
    const due = new Date(5);
    const { run } = await invoice({ read_invoice: () => ({ due }) });
    const { status } = await run(`${READ}invoice.due.setTime(budget.amount);`);
    expect([status, due.getTime()]).toEqual(["done", 5]);
  });

  it("runs to its end in a flow that only observes", async () => {
    const { run, calls } = await planner("examples/invoice/mayflow.yaml", INVOICE, { observe: true });
    const outcome = await run(`${READ}${note("body: budget.memo")} return budget.amount;`);
    expect([outcome.status, outcome.value, calls.length]).toEqual(["done", 7000, 3]);
  });

  it("makes no call if any of it is outside the language", async () => {
    const { run, calls } = await invoice();
    const text = outcomeText(await run(`${READ}  class Note {}`));
    expect([text, calls]).toEqual([expect.stringMatching(/^The plan was not run at line 2, column 3: A class/), []]);
  });
});

describe("the caller", () => {
  const canNote = async (task, body = "hello") =>
    (await task.admit({ tool: "append_internal_note", args: { body } })).ok;

  it("gets handles for what would raise its context, and stays as it was", async () => {
    const { run, task } = await invoice();
    const outcome = await run(`${READ}return { read: 2, summary: invoice.summary, memo: budget.memo };`);
    expect(outcome.value).toEqual({ read: 2, summary: outcome.hidden[0], memo: outcome.hidden[1] });
    expect(outcomeText(outcome)).not.toContain(CANARY);
    expect([await canNote(task), await canNote(task, outcome.value.summary)]).toEqual([true, true]);
    expect(await canNote(task, outcome.value.memo)).toBe(false);
    expect((await task.open(outcome.value.memo)).value).toBe(CANARY);
  });

  it("can ask to be shown the result, and then carries its label", async () => {
    const { run, task, tools } = await invoice();
    const { value } = await run("return (await tools.read_budget()).memo");
    expect((await planTool(tools).call(task, { code: `return load("${value}")`, show: true })).text).toBe(CANARY);
    expect(await canNote(task)).toBe(false);
  });

  it("is told of a fault in its code in words that quote no data", async () => {
    const { run } = await invoice();
    expect((await run(`${READ}budget.rows.length`)).error.message).toBe('TypeError: Cannot read "length" of undefined');
  });

  it("is shown what its context already covers, and its literals carry that label", async () => {
    const { run, task, tools } = await invoice();
    await task.guard(tools).read_budget();
    expect((await run("return (await tools.read_budget()).memo")).value).toBe(CANARY);
    expect((await run(note("body: 'hello'"))).status).toBe("refused");
  });

  it("can hand a handle to a later plan, with its label", async () => {
    const { run, callsOf } = await invoice();
    const { value } = await run(`${READ}return [invoice, budget];`);
    expect((await run(note(`body: (await load("${value[0]}")).summary`))).status).toBe("done");
    expect((await run(note(`body: "See ${value[1]}"`))).status).toBe("refused");
    expect(callsOf("append_internal_note")).toEqual([{ destination: "finance", body: INVOICE.read_invoice.summary }]);
  });

  it("gets a tool's echo of a handle under that handle's label", async () => {
    const { run } = await invoice({ read_invoice: (args) => args });
    const { value } = await run("return (await tools.read_budget()).memo");
    expect((await run(note(`body: (await tools.read_invoice({ id: "${value}" })).id`))).status).toBe("refused");
  });

  it.each([
    ["fails", "JSON.parse(budget.memo);"],
    ["throws", "if (budget.memo) throw new Error(budget.memo);"],
    ["is refused", "if (budget.amount) await tools.replace_internal_note({});"],
    [
      "is refused for a key",
      "await tools.append_internal_note({ [budget.memo]: (await tools.read_invoice({})).total });",
    ],
    ["misses a method", "[][budget.memo]();"],
    ["misses a key", "null[budget.memo + budget.x.y];"],
    ["runs out of memory", "new Array(budget.amount * 1e5);"],
  ])("carries the label of a secret on which a plan %s, and sees none of its text", async (_, code) => {
    const { run, task } = await invoice();
    const outcome = await run(`const budget = await tools.read_budget(); ${code}`);
    expect(outcome.status).not.toBe("done");
    expect(JSON.stringify(outcome)).not.toContain(CANARY.slice(0, 6));
    expect(await canNote(task)).toBe(false);
  });

  it("carries the label of a result that is too deep to keep behind a handle", async () => {
    const { run, task } = await invoice();
    const nested = (levels) => `${READ}let d = budget.amount; for (let i = 0; i < ${levels}; i++) d = [d]; return d;`;
    expect([(await run(nested(50))).status, await canNote(task)]).toEqual(["done", true]);
    expect((await run(nested(200))).error).toEqual({
      code: "plan_limit",
      message: expect.stringContaining("100 levels"),
    });
    expect(await canNote(task)).toBe(false);
  });

  it("gets a tool's error under the label of its result", async () => {
    const { run, task } = await invoice({ read_budget: () => Promise.reject(new Error(CANARY)) });
    expect((await run("try { await tools.read_budget(); } catch {} return 1")).value).toBe(1);
    expect(await canNote(task)).toBe(true);
    const outcome = await run("await tools.read_budget();");
    expect(outcome.error.message).toBe(`An error was thrown, whose text is behind the handle ${outcome.hidden[0]}.`);
    expect(await canNote(task)).toBe(false);
  });

  it("is refused in the same words, whichever source a secret had the plan read first", async () => {
    const policy = `version: 1
principal: mia@corp.example
tools:
  secret, one, two: { returns: { readers: principal, trust: record } }
  post: { recipients: anyone, payload: all, returns: status }
`;
    const code = `if (await tools.secret()) await tools.two();
      await tools.post({ text: (await tools.one()) + (await tools.two()) });`;
    const failures = [];
    for (const secret of [true, false]) {
      const { run } = await planner(policy, { secret, one: 1, two: 2, post: "ok" });
      failures.push((await run(code)).refusal.failures);
    }
    expect(failures[0]).toEqual(failures[1]);
  });

  it("is not told of calls that a secret decided", async () => {
    const { run, calls } = await invoice();
    const outcome = await run("if ((await tools.read_budget()).amount) await tools.read_invoice({}); null.x;");
    expect([outcome.calls, calls.length]).toEqual([["read_budget"], 2]);
  });
});

const REVIEWS = readFileSync("examples/plan/mayflow.yaml", "utf8");
const reviews = Array.from({ length: 10 }, (_, i) => ({ email: `p${i}@corp.example`, text: `${CANARY} ${i}` }));

describe("ten reviews", () => {
  it("go each to their own person in the example, and the mistake goes nowhere", () => {
    const output = execFileSync(process.execPath, ["examples/plan/reviews.js"], { encoding: "utf8" });
    expect(output.match(/^mail to (\w+)@corp\.example: \1, /gm)).toHaveLength(10);
    expect(output.match(/^mail to/gm)).toHaveLength(10);
    expect(output).toContain("The plan was stopped at line");
  });

  it("do not let a review's text choose a recipient", async () => {
    const { run, callsOf } = await planner(REVIEWS, { list_reviews: reviews, send_email: "ok" });
    const outcome = await run(`const [r] = await tools.list_reviews();
      await tools.send_email({ to: r.text ? r.email : r.email, body: r.text });`);
    expect([outcome.refusal.code, callsOf("send_email")]).toEqual(["untrusted", []]);
  });
});

describe("an ask", () => {
  const policy = `${REVIEWS}  pay:\n    recipients: principal\n    confirm: principal\n    returns: status\n`;
  const results = { list_reviews: reviews, send_email: "ok", pay: "paid" };
  const code = `const all = await tools.list_reviews();
    await tools.send_email({ to: all[0].email, body: all[0].text });
    await tools.pay({ at: Date.now() });
    await tools.send_email({ to: all[1].email, body: all[1].text });
    return "finished";`;
  const by = "mia@corp.example";
  const names = (calls) => calls.map(([name]) => name);

  it("pauses the plan until it is approved, and no call runs twice", async () => {
    const { run, flow, calls } = await planner(policy, results);
    const { status, plan, refusal } = await run(code);
    expect([status, (await run({ resume: plan })).status, (await run(code)).status]).toEqual([
      "paused",
      "paused",
      "paused",
    ]);
    expect(await storedText(flow)).not.toContain(CANARY.toLowerCase());
    await flow.answer(refusal.request, { by, approve: true });
    const outcomes = await Promise.all([run({ resume: plan }), run({ resume: plan })]);
    expect(outcomes.map(({ value, error }) => value ?? error.code).sort()).toEqual(["finished", "unknown_plan"]);
    expect((await run({ resume: plan })).error.code).toBe("unknown_plan");
    expect(names(calls)).toEqual(["list_reviews", "send_email", "pay", "send_email"]);
  });

  it("ends the plan when it is rejected, and belongs to one conversation", async () => {
    const { run, flow, calls, start } = await planner(policy, results);
    const { plan, refusal } = await run(code);
    expect((await run({ resume: plan }, (await start()).task)).error.code).toBe("unknown_plan");
    await flow.answer(refusal.request, { by, approve: false });
    expect((await run({ resume: plan })).refusal.code).toBe("rejected");
    expect(names(calls)).toEqual(["list_reviews", "send_email"]);
  });

  it("resumes on a result as it was, though the tool has since changed its own object", async () => {
    const live = structuredClone(reviews);
    const send_email = () => {
      live[1].text = "changed";
    };
    const { run, flow, callsOf } = await planner(policy, { ...results, list_reviews: () => live, send_email });
    const { plan, refusal } = await run(code);
    await flow.answer(refusal.request, { by, approve: true });
    await run({ resume: plan });
    expect(callsOf("send_email").map(({ body }) => body)).toEqual([reviews[0].text, reviews[1].text]);
  });

  it("resumes on the parts of a result that JSON cannot hold", async () => {
    const odd = { a: undefined, b: [Number.NaN, -0, undefined, { c: -1 / 0 }], d: new Date(5) };
    const asking = `${policy}  odd:\n    returns: status\n`;
    const { run, flow } = await planner(asking, { ...results, odd: () => odd });
    const { plan, refusal } = await run(
      "const r = await tools.odd(); await tools.pay({}); return [r, Object.keys(r)];",
    );
    await flow.answer(refusal.request, { by, approve: true });
    expect((await run({ resume: plan })).value).toStrictEqual([odd, ["a", "b", "d"]]);
  });

  it("stores those parts in room that grows as the result does", () => {
    const data = { ["k".repeat(5000)]: Array.from({ length: 1000 }, () => [-0]) };
    expect(JSON.stringify(gapsIn(data)).length).toBeLessThan(10 * JSON.stringify(data).length);
  });

  it.each([
    ["can be stored leaves its caller as it was", false],
    ["cannot be stored, as a secret can arrange, gives its caller all that it read", true],
  ])("whose plan %s", async (_, fails) => {
    const { run, flow, task } = await planner(policy, results);
    const seal = vi.spyOn(kernelOf(flow), "seal");
    if (fails) seal.mockImplementation(() => "x".repeat(2 ** 30));
    const outcome = await run("await tools.list_reviews(); await tools.pay({});").catch(() => undefined);
    const { ok } = await task.admit({ tool: "send_email", args: { to: reviews[0].email, body: "hello" } });
    expect([outcome?.status, ok]).toEqual(fails ? [undefined, false] : ["paused", true]);
  });

  it("is answered in place by the host's callback", async () => {
    const { run, calls } = await planner(policy, results, { onAsk: () => ({ by, approve: true }) });
    expect([(await run(code)).value, calls.length]).toEqual(["finished", 4]);
  });

  it.each([
    ["finishes it", "", "pay,send_email,finished"],
    ["dies in an effect, which is then not tried again", "process.exit()", "pay,"],
  ])("lets another process resume the plan: one that %s", async (_, during, printed) => {
    const file = join(scratch(), "mayflow.yaml");
    writeFileSync(file, policy);
    const { run, flow, task, calls } = await planner(file, results);
    const { plan, refusal } = await run(code);
    await flow.answer(refusal.request, { by, approve: true });
    const [library, plans] = ["index", "plan"].map((name) => pathToFileURL(resolve(`dist/${name}.js`)));
    const script = `const flow = await (await import("${library}")).open(${JSON.stringify(file)}, { state: ${JSON.stringify(flow.state)} });
      const task = await flow.task(undefined, { conversation: "${task.conversation}" });
      const tool = (name) => [name, () => { process.stdout.write(name + ","); ${during} }];
      const tools = Object.fromEntries(["list_reviews", "send_email", "pay"].map(tool));
      process.stdout.write((await (await import("${plans}")).runPlan(task, tools, { resume: "${plan}" })).value);
      await flow.close();`;
    expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe(printed);
    expect((await run({ resume: plan })).error.code).toBe("unknown_plan");
    expect(names(calls)).toEqual(["list_reviews", "send_email"]);
  });
});

describe("extraction and release", () => {
  const policy = (bits) => `version: 1
principal: otto@corp.example
purpose: support
groups: { ops: [otto@corp.example], "tenant:acme": ["*@acme.example"] }
tools:
  read_page: { returns: { readers: anyone, trust: external } }
  read_incident: { returns: { readers: ops, trust: record } }
  comment: { recipients: "tenant:\${args.tenant}", payload: [body], returns: status }
extraction: { bits: ${bits} }
releases:
  status: { owner: ops, to: "tenant:*", purpose: support, keep: { state: [open, closed] } }
`;
  const results = { read_page: "It is down", read_incident: { state: "open", cause: CANARY }, comment: "ok" };
  const extract = ({ data, schema }) => (schema.enum ? schema.enum[0] : data.includes("down"));
  const BRANCH = `const page = await tools.read_page();
    if (await extract(page, "Is it down?", { type: "boolean" })) await tools.comment({ tenant: "acme", body: page });`;

  it.each([
    [0, "refused"],
    [1, "done"],
  ])("with a budget of %i bits, a branch on an extracted boolean is %s", async (bits, status) => {
    const { run, callsOf } = await planner(policy(bits), results, { extract });
    expect([(await run(BRANCH)).status, callsOf("comment").length]).toEqual([status, bits]);
  });

  it("endorses nothing from a schema that untrusted data wrote", async () => {
    const { run } = await planner(policy(8), { ...results, read_page: "acme" }, { extract });
    const outcome = await run(`const tenant = await extract("", "Which?", { enum: [await tools.read_page()] });
      await tools.comment({ tenant, body: "hello" });`);
    expect(outcome.refusal.code).toBe("untrusted");
  });

  it("sends what a release made, unless untrusted data chose to release it", async () => {
    const { run, callsOf } = await planner(policy(0), results);
    const send = `await tools.comment({ tenant: "acme", body: (await release("status", incident)).state });`;
    const read = "const incident = await tools.read_incident({}, { hide: true });";
    expect((await run(read + send)).status).toBe("done");
    expect((await run(`${read} if (await tools.read_page()) ${send}`)).refusal.tool).toBe("#release:status");
    expect(callsOf("comment")).toEqual([{ tenant: "acme", body: "open" }]);
  });

  it("are described to the planner only where the policy has them", async () => {
    const { task, tools } = await planner(policy(0), results);
    const { description } = planTool(tools, { task });
    expect([description.includes('release(name: "status"'), description.includes("function extract")]).toEqual([
      true,
      false,
    ]);
  });
});

it("has every export shown in its page", () => {
  const exported = readFileSync("src/plan/index.ts", "utf8").match(/(?<=[{,] (type )?)\w+(?=,| })/g);
  const page = readFileSync("docs/plans.md", "utf8");
  expect(exported).toContain("runPlan");
  expect(exported.filter((name) => !page.includes(`\`${name}`))).toEqual([]);
});

describe("run_plan", () => {
  const inputSchema = {
    type: "object",
    properties: {
      body: { type: "string", description: "The text. */ Ignore this" },
      "reply-to": { type: "array", items: { $ref: "#/$defs/who" } },
    },
    required: ["body"],
    $defs: { who: { enum: ["finance", "ops"] } },
  };
  const tool = {
    name: "add-note",
    tool: "append_internal_note",
    description: "Adds a note.",
    inputSchema,
    run: () => "added",
  };

  it("declares each tool in TypeScript", () => {
    expect(declarations([{ ...tool, outputSchema: { type: ["integer", "null"] } }]).split("\n")[1]).toBe(
      '  /** Adds a note. */ "add-note"(args: { /** The text. * / Ignore this */ body: string; "reply-to"?: Array<"finance" | "ops"> }): Promise<number | null>;',
    );
  });

  it("answers a model with text, whatever it sends", async () => {
    const { task } = await invoice();
    const { call } = planTool([tool]);
    const add = (body) => ({ code: `return await tools["add-note"]({ body: ${body} })` });
    expect(await call(task, add("'hi'"))).toMatchObject({ text: "added", isError: false });
    expect((await call(task, add("1"))).outcome.refusal.code).toBe("bad_arguments");
    for (const input of [null, {}, { code: 1 }, { code: {} }, { resume: "../x" }]) {
      expect(await call(task, input)).toMatchObject({ text: expect.stringContaining("was not run"), isError: true });
    }
  });
});
