// A plan cannot reach the host, and cannot use more than its limits.
import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { asNode, runOn } from "../../test/plan/host.js";
import { scratch } from "../../test/support/world.ts";
import { compilePlan } from "./compile/index.ts";
import { limitsOf } from "./limits.ts";

describe("what is outside the language is refused at its position, with what to write", () => {
  it.each([
    ["x = 1", "x", "Declare it with `let`"],
    ["const a = 1; a++", "a++", "is a constant"],
    ["return [].constructor", "[]", "no `constructor`"],
    ["const { ['__proto__']: p } = {}", "['__", "no `__proto__`"],
    ["return process.env", "process", "only through `tools`"],
    ["return globalThis['pro' + 'cess']", "globalThis", "only through `tools`"],
    ["return new Function('return 1')", "new", "only through `tools`"],
    ["return eval('1')", "eval", "only through `tools`"],
    ["await import('node:fs')", "import", "only through `tools`"],
    ["return Object.getPrototypeOf({})", "Object", "is not available"],
    ["return Object['keys' + '']", "Object", "is not available"],
    ["return (() => 1).call(null)", "(() => 1).call", "The method `call`"],
    ["async () => { await tools.say({}); }", "async", "not the function itself"],
    ["function f() { return this; } f()", "this", "Pass the object"],
    ["function f() { return arguments; } f()", "arguments", "rest parameter"],
    ["class A {}", "class", "plain objects"],
    ["return { get a() { return 1; } }", "get", "Use a field"],
    ["function* f() {}", "function", "Return an array"],
    ["await new Promise((r) => r())", "new", "Use `await`"],
    ["const p = [1]; await Promise.allSettled(p); return p", "Promise", "no other use"],
    ["const p = [1]; return ((p) => Promise.allSettled(p))([2])", "Promise", "no other use"],
    ["const p = []; p.push(...[1]); await Promise.allSettled(p)", "...", "Push each call"],
    ["const o = null; return o?.at(0).catch(() => 1)", "o?", "Use `await`"],
    ["return JSON.stringify(1, (k, v) => v)", "(k", "Map the value"],
    ["return JSON.parse('1', function (k, v) {})", "function", "Map the value"],
    ["return new URL('a:b').searchParams.get('c')", "new", "Split its `search`"],
    ["return new Map().keys().next()", "new", "use `[0]`"],
    ["return Map.groupBy([], String)", "Map", "Object.groupBy"],
    ["return Math.random()", "Math", "Use a counter"],
    ["return 'a'.toUppercase()", "'a'", 'Did you mean "toUpperCase"'],
    ["await tools.sya({})", "tools", 'Did you mean "say"'],
    ["const n: number = 1", ":", "with no types"],
    ["return /\\B(?=\\d{3}$)/", "/\\B", "toLocaleString"],
    ["return /(a)\\1/", "/(a", "no lookahead or back-reference"],
    ["return /a{99999}/", "/a", "too large"],
  ])("%s", (code, at, advice) => {
    const refusal = { position: code.indexOf(at), message: expect.stringContaining(advice) };
    expect(() => compilePlan(code, ["say"])).toThrow(expect.objectContaining(refusal));
  });

  it.each([
    ["long", `${"1;".repeat(50_001)}`, /over 100000 characters/],
    ["nested", `${"[".repeat(500)}${"]".repeat(500)}`, /nested over/],
    ["nested beyond the parser", `${"(".repeat(40_000)}1${")".repeat(40_000)}`, /nested over/],
    ["a long chain", `1${"+1".repeat(2000)}`, /nested over/],
    ["full of long repeats", `[${"/a{900}/,".repeat(5000)}]`, /too large/],
    ["copied by finally", `${"try {} finally {".repeat(40)}${"}".repeat(40)}`, /too large/],
  ])("code that is %s", (_, code, message) => {
    expect(() => compilePlan(code, [])).toThrow(message);
  });
});

describe("a key that is computed", () => {
  it("finds nothing of the host's on any kind of value", async () => {
    const code = `const found = [];
      const values = [{}, [], "s", 1, true, () => 1, Math.max, tools, tools.say, new Map(), new Date(0), /a/, new Error("e"), "a".match(/a/)];
      for (const value of values) for (const key of ["constructor", "__proto__", "prototype", "toString", "valueOf", "call", "raw", "inner", "program", "items", "fields", "run", "code"])
        if (value[key] !== undefined || value[[key]] !== undefined) found.push(key);
      return found;`;
    expect(asNode(await runOn(code)).result).toBe("[]");
  });

  it("calls nothing of the host's", async () => {
    const code = `const called = [];
      for (const value of ["s", [], 1, new Date(0), /a/]) for (const key of ["constructor", "__lookupGetter__", "compile", "big"])
        try { value[key]("return 1"); called.push(key); } catch {}
      return called;`;
    expect(asNode(await runOn(code)).result).toBe("[]");
  });

  it("pollutes no prototype, in the plan or in a tool's arguments", async () => {
    const { said } = await runOn(`const key = "__pro" + "to__", o = {};
      o[key] = { polluted: 1 }; Object.assign({}, o); await tools.say({ value: [o, {}.polluted, o.polluted] });`);
    expect(JSON.stringify(said[0].value)).toBe('[{"__proto__":{"polluted":1}},null,null]');
    expect([said[0].value[0].polluted, {}.polluted]).toEqual([undefined, undefined]);
  });
});

describe("a plan is stopped at its limits, and cannot catch that", () => {
  const limits = { steps: 1_000_000, memory: 2 ** 25, calls: 50 };
  const BIG = "const big = 'x'.repeat(2 ** 20);";
  const TREE = "let tree = [1]; for (let i = 0; i < 60; i++) tree = [tree, tree];";

  it.each([
    ["steps", "for (;;);"],
    ["steps", "for (;;) try { null.x; } catch {}"],
    ["steps", "'a'.repeat(5000).match(/a*b|a/g);"],
    ["steps", `${BIG} const other = 'x'.repeat(2 ** 20); for (;;) big === other;`],
    ["steps", `${BIG} big.indexOf('x'.repeat(2 ** 19) + 'y');`],
    ["steps", "for (;;) (1).toLocaleString('de', { style: 'percent' });"],
    ["steps", "const url = new URL('https://a.example/' + 'x'.repeat(1e5)); for (let i = 0; i < 1000; i++) url < url;"],
    ["steps", "const s = new Set(Array(2e4).keys()); for (let i = 0; i < 2e4; i++) for (const first of s) break;"],
    ["memory", `const s = new Set([1]); for (const n of s) for (;;) { ${"s.clear(); ".repeat(20)}}`],
    ["memory", `${TREE} JSON.stringify(tree);`],
    ["steps", `${TREE} tree.flat(99);`],
    ["steps", `${TREE} String(tree);`],
    ["memory", `${TREE} await tools.say({ value: tree });`],
    ["nested", "const f = () => f(); f();"],
    ["nested", "const o = {}; o.o = o; JSON.stringify(o);"],
    ["nested", "JSON.parse('['.repeat(5000) + ']'.repeat(5000));"],
    ["one string", "let s = 'x'; for (;;) s += s;"],
    ["one string", "'x'.repeat(1e9);"],
    ["one string", "''.padEnd(1e9);"],
    ["one string", `${BIG} new Array(1000).fill(big).join();`],
    ["one string", `${BIG} 'x'.repeat(1000).replaceAll('x', big);`],
    ["memory", "new Array(1e9);"],
    ["memory", "Array.from({ length: 1e9 });"],
    ["memory", "[].length = 1e9;"],
    ["memory", "[][1e9] = 1;"],
    ["memory", "let a = [1]; for (;;) a = [...a, ...a];"],
    ["memory", `${BIG} const keep = []; for (let i = 0; ; i++) { const s = big + i; s[0]; keep.push(s); }`],
    ["memory", `${BIG} JSON.stringify(new Array(1000).fill(big));`],
    ["memory", `${BIG} for (;;) console.log(big);`],
    ["calls", "for (;;) await tools.say({});"],
  ])("%s: %s", async (limit, code) => {
    const { end, said } = await runOn(
      `try { ${code} } catch {} finally { await tools.say({ value: "after" }); }`,
      {},
      { limits },
    );
    expect(end.halt).toMatchObject({ code: "plan_limit", message: expect.stringContaining(limit) });
    expect(said.filter(({ value }) => value === "after")).toEqual([]);
  });

  it("before a small heap runs out, whatever it fills it with", { timeout: 60_000 }, () => {
    const hoard = (make) => `const kept = []; for (let i = 0; ; i++) { ${make} kept.push(x); }`;
    const plans = [
      hoard("const x = { ['k' + i]: 1 };"),
      hoard("const x = {}; x[1000] = 1;"),
      hoard("const x = []; x.push(i);"),
      `const text = "€".repeat(200); ${hoard("const x = text + i; x[0];")}`,
      `const f = () => { ${Array.from({ length: 4000 }, (_, i) => `let a${i} = ${i} / 7;`).join("")} f(); }; f();`,
      "Object.entries('x'.repeat(2e6));",
      "JSON.stringify(new Array(5e4).fill({ 1000: 1 }));",
      "JSON.stringify(new Array(2).fill('€' + '\\x01'.repeat(6e6)));",
      "JSON.parse('[' + '{},'.repeat(3e6) + '0]');",
      "'ab,'.repeat(4e6).split(',');",
      "'\\ufdfa'.repeat(6e6).normalize('NFKD');",
    ];
    const script = `import { readFileSync } from "node:fs"; import { open } from "mayflow"; import { runPlan } from "mayflow/plan";
      const flow = await open("examples/plan/mayflow.yaml", { state: ${JSON.stringify(scratch())} }), task = await flow.task();
      for (const code of JSON.parse(readFileSync(0))) console.log((await runPlan(task, {}, code)).error.message);
      await flow.close();`;
    const args = ["--max-old-space-size=128", "--max-semi-space-size=8", "--input-type=module", "-e", script];
    const printed = execFileSync(process.execPath, args, { input: JSON.stringify(plans), encoding: "utf8" });
    expect(printed.trim().split("\n")).toEqual(plans.map(() => expect.stringMatching(/limit of \d+ MB of memory/)));
  });

  it("while an expression that would backtrack without end takes few steps", async () => {
    const run = await runOn("return /(a+)+$/.test('a'.repeat(5000) + '!');", {}, { limits });
    expect(asNode(run).result).toBe("false");
  });

  it("which no mistake in the option switches off", () => {
    expect(limitsOf({ steps: undefined, calls: 0 })).toMatchObject({ steps: 50_000_000, calls: 0 });
    for (const given of [{ steps: Number.NaN }, { steps: "9" }, { step: 9 }]) {
      expect(() => limitsOf(given)).toThrow(expect.objectContaining({ code: "misuse" }));
    }
  });

  it("while ordinary work on 20,000 records fits the defaults", async () => {
    const code = `const rows = Array.from({ length: 20000 }, (_, i) => ({ id: i, n: (i * 7919) % 1000 }));
      let text = ""; for (const { id, n } of rows.toSorted((a, b) => a.n - b.n)) text += \`\${id},\${n}\\n\`;
      return text.trim().split(/\\n/).length;`;
    expect(asNode(await runOn(code)).result).toBe("20000");
  });
});
