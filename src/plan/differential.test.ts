// The interpreter against Node itself. PLAN_RUNS sets how many programs are generated.
import { describe, expect, it } from "vitest";
import { asNode, runOn, runOnNode } from "../../test/plan/host.js";
import { dice, program, source } from "../../test/plan/programs.js";

const RUNS = Number(process.env.PLAN_RUNS ?? 400);

const PEOPLE = `const people = [
  { name: "Ada Lovelace", team: "ops", pay: 1200.5, tags: ["a", "b"] },
  { name: "bo", team: "dev", pay: 90, tags: [] },
  { name: "Cy", team: "ops", pay: 300, tags: ["b"] },
];`;

const WRITTEN = [
  "return people.filter((p) => p.pay > 100).map(({ name, ...rest }) => `${name}: ${JSON.stringify(rest)}`).join('\\n')",
  "return people.reduce((by, p) => { (by[p.team] ||= []).push(p.name); return by; }, {})",
  "return [...people].sort((a, b) => b.pay - a.pay || a.name.localeCompare(b.name)).map((p) => p.name)",
  "return [[10, 9, 1].sort(), [3, 1, 2].toSorted().toReversed(), [1, [2, [3]]].flat(Infinity), [1, 2].concat(3, [4])]",
  "return [...new Set(people.flatMap((p) => p.tags))].concat([...new Map(people.map((p) => [p.team, p.pay]))])",
  "const m = new Map([['a', 1]]); const seen = []; m.forEach((v, k) => seen.push(k, v)); return [seen, m.size]",
  "return Object.entries({ b: 1, 2: 0, a: 2 }).map(([k, v], i) => k + v + i)",
  "return [people[0].pay.toFixed(2), (1234567.891).toLocaleString('en-US', { style: 'currency', currency: 'EUR' })]",
  "return 'total: $120.50 due'.match(/(?<=\\$)(?<whole>\\d+)\\.(\\d\\d)/).groups.whole",
  "return ['a-b-c'.replace('-', '$&$$'), 'a-b-c'.replaceAll('-', '+'), 'ab'.replace(/(a)(b)/, '$2$1$3'), 'ab'.replaceAll('', '.')]",
  "return 'one two'.replace(/\\b\\w/g, (c, at) => c.toUpperCase() + at)",
  "const re = /(\\w)=(\\d)/g, all = []; let m; while ((m = re.exec('a=1 b=2'))) all.push([m[1], m.index]); return all",
  "return [[...'a1b22'.matchAll(/\\d+/g)].map((m) => m[0]), 'a, b;c'.split(/[,;]\\s*/), new RegExp('^A', 'i').test('ab')]",
  "const d = new Date('2026-03-01T10:00:00Z'); d.setUTCDate(d.getUTCDate() - 1); return [d.toISOString().slice(0, 10), d > new Date(0), d - 0, { d }]",
  "const t = 'a,b,a'; return [t.indexOf('a', 1), t.includes('b', 3), t.lastIndexOf('a'), t.lastIndexOf('a', 3), t.indexOf('', 9)]",
  "return [parseInt('12px'), Number('1e3'), ['1', 'x', ''].map(Number), [0, 1, null].filter(Boolean), Number.isInteger(2)]",
  "return [' a '.trim().padStart(3, '*'), 'abc'.at(-1), 'abc'.substring(1), 'abc'[5], 'a'.concat(1), 'é'.normalize('NFD').length]",
  "return JSON.stringify({ a: [1, { b: undefined }], f: () => 1 }, null, 2)",
  "const fs = []; for (let i = 0; i < 3; i++) fs.push(() => i); for (var j = 0; j < 2; j++) fs.push(() => j); return fs.map((f) => f())",
  "outer: for (const a of [1, 2, 3]) { for (const b of [1, 2]) { if (b > a) continue outer; if (a > 2) break outer; await tools.say({ value: [a, b] }); } }",
  "const fact = function go(n) { return n < 2 ? 1 : n * go(n - 1); }; return [fact(10), early()]; function early() { return 1; }",
  "function f() { try { try { return 1; } finally { people.pop(); } } finally { people.pop(); } } return [f(), people.length]",
  "try { null.x; } catch (e) { return [e instanceof TypeError, e instanceof Error, e.name, `${new Error('x')}`]; }",
  "const [a, , b = 5, ...c] = [1, 2, undefined, 4]; const { x: { y } = { y: 2 }, ['k' + 1]: z } = { k1: 3 }; return [a, b, c, y, z]",
  "const o = { f: (x) => x + 1, g() { return 2; } }; return [o.f(1), o['g'](), o.none?.deep.er, people?.[0]?.name]",
  "let i = 0; const a = [i++, i++, i]; a[i++] += i; return [a, i + (i = 10) + i]",
  "const all = await Promise.all(people.map(async (p) => `${p.name} ${await tools.say({ value: p.pay })}`)); return all",
  "const all = await Promise.allSettled([tools.say({ value: 1 }), tools.fail()]); return all.map((r) => [r.status, r.value, r.reason?.message])",
  "const pending = [1, 2].map((n) => (n > 1 ? tools.fail() : tools.say({ value: n }))); return (await Promise.allSettled(pending)).map((r) => r.status)",
  "return await tools.fail().then(() => 1).catch((e) => e.message).finally(() => 3)",
  "for (let n = 0; ; n++) { try { if (n < 2) await tools.fail(); return n; } catch { continue; } }",
  "return [Array.from('ab'), Array.from({ length: 2 }, (_, i) => i), new Array(2).fill(0), Array.isArray([]), [...[5].entries()]]",
  "const a = [1, 2, 3, 4]; return [a.splice(1, 2, 'x'), a, a.splice(-1), a.lastIndexOf(1), a.findLast((n) => n), a.reduceRight((s, n) => s + n)]",
  "const o = JSON.parse('{\"__proto__\": {\"x\": 1}}'); return [Object.keys(o), o.x, Object.hasOwn(o, 'x'), o.hasOwnProperty('y')]",
  "return [1 / 0 > 1, '2' * '3', '2' + 3, [] + {}, null == undefined, 0 == '', 7 % 4, 2 ** 5, -'3', ~5, 1 << 4, void 0]",
  "return [new URL('https://a.example:8080/x?y=1').hostname, encodeURIComponent('a b'), structuredClone(people)[1], btoa('hi')]",
  "const usd = new Intl.NumberFormat('en-US', { style: 'currency', currency: 'USD' }); return [people.map((p) => usd.format(p.pay)), [1e4].map(usd.format)]",
  "return [undefined, { month: 'long' }, { dateStyle: 'full' }, { timeStyle: 'short' }, { hour: 'numeric' }].map((o) => new Intl.DateTimeFormat('de', o).format(new Date(0)))",
  "const q = new URLSearchParams({ q: 'a b&c', n: 2 }); return [`?${q}`, q.toString(), '' + new URLSearchParams(new Map([['a', 'é']])), `${new URLSearchParams()}`]",
  "return ['pay', 'x'].map((key) => Object.prototype.hasOwnProperty.call(people[0], key))",
  "const o = { b: 1, 10: 1, 2: 1, '-1': 1, '01': 1 }; o[1] = o.a = 0; return [o, Object.keys(o), { ...o }]",
  "const f = (a, b, ...c) => [a, b, c], g = (a) => { let kept; return [a, kept]; }; return [f(1, 2, 3), f(4), g(5, 6), g()]",
  "const all = []; for (const n of [1, 2]) { let once; if (n < 2) once = n; all.push(once); } return all",
  "let n = 1; const f = (n) => () => n++, g = ({ n: m }, k = n) => m + k + n++; return [f(5)(), g({ n: 2 }), n]",
  "const [p] = people, q = { ...p, pay: 1, z: 2 }; p.pay++; return [p, q, { ...q, 1: 0 }, { a: 1, b: 2, a: 3 }, people.map((r) => ({ ...r }))]",
  'const rows = JSON.parse(\'[{"a":1,"b":{"a":2}},{"b":3},{"b":4,"a":null}]\'); delete rows[2].b; return [rows, rows.map((r) => r.a)]',
  "const wide = Object.fromEntries(Array.from({ length: 150 }, (_, i) => ['k' + i, [i]])); return structuredClone([wide, { ...wide, k0: 1 }])",
  "const key = ['a'], o = { a: 1, b: 2 }; o[key] += Math.abs(-2); return [o, o[key], people[-0].name, people[0.5], people[-1]]",
  "const re = /a/g, once = /a/; return ['aba'.match(re), 'b'.match(re), 'aba'.replace(re, ''), re.lastIndex, once.test('a'), once.test('a'), 'é😀'.match(/./gu)]",
  "return [5, 'a ', null, new Date(0), { trim: () => 1 }].map((v) => v?.trim?.() ?? v?.toISOString?.() ?? v)",
  "let n = 0; return [{}, [1], 'a', new Set([1])].map((v) => [v.map?.((x) => x + 1).length, v.at?.(n++), n])",
  "const all = new Set([1]); for (const n of all) if (n < 4) all.add(n + 1); all.forEach((n) => n < 6 && all.add(n + 1)); return [...all]",
  "const m = new Map([[1, 1], [2, 2], [3, 3]]), seen = []; for (const [k, v] of m) { m.delete(2); m.set(3, k); seen.push(v); } m.forEach((v) => { seen.push(v); m.clear(); }); return seen",
  "const re = /a/g; return ['xa', 'a', 'a'].map((line) => (re.test(line) ? line.replace(re, 'b') : line))",
  "const re = /a/g; return [(t) => t.match(re), (t) => t.replaceAll(re, () => 1), (t) => [...t.matchAll(re)], (t) => t.search(re), (t) => t.split(re)].map((f) => { re.lastIndex = 1; return [f('aba'), re.lastIndex]; })",
  "const re = /a/y; re.lastIndex = 1; return ['baa'.replace(re, 'x'), re.lastIndex, 'baa'.match(re), 'baa'.match(re), re.lastIndex]",
  "const re = /(?<e>a)/imsu; return [re.ignoreCase, re.multiline, re.dotAll, re.unicode, re.sticky, 'ab'.replace(re, '$<e>$<n-1>!')]",
  "const jobs = []; for (const n of [1, 2]) jobs.push(n > 1 ? tools.fail() : tools.say({ value: n })); return [(await Promise.allSettled(jobs)).map((r) => r.status), { jobs: jobs.length }]",
  "const f = async () => { const p = [tools.fail()]; return (await Promise.allSettled(p))[0].status; }, g = () => { const p = [1].map((n) => n); return p; }; return [await f(), g()]",
  "return ['{\"a\":1}', '2'].map(JSON.parse)",
  "const key = {}, from = { m: new Map([[key, key]]), s: new Set([1]), d: new Date(0), e: new Error('x'), re: /a/g, key }; from.self = from; const to = structuredClone(from); to.s.add(2); to.d.setTime(5); return [to.m.get(to.key) === to.key, to.key === key, [...to.s], from.s.size, to.d, from.d, `${to.e}`, to.re.test('a'), from.re.lastIndex, to.self === to]",
  "const a = [1, NaN, 1, undefined]; return [undefined, -9, -2, 0.5, 2, 9].flatMap((at) => [1, NaN, undefined].map((n) => [a.includes(n, at), a.indexOf(n, at), a.lastIndexOf(n, at), a.lastIndexOf(n)]))",
  "return ['a-b-c'.replace(/(?<d>-)/g, `[$\\`|$'|$<d>|$<constructor>|$01|$10]`), 'ab'.replace('', '$1'), 'é😀'.replaceAll('', '.')]",
  "const o = { 2147483648: 1, ['to' + 'String']: 2 }; o[5] = null; o.u = undefined; return [o, Object.keys(o), 'u' in o, o.valueOf === 1]",
  "const q = [1, 2, 3]; q.length = '2'; return [`${q} ${q.shift()} ${q}`, new URL('https://a.example/x', undefined).href]",
];

describe("a plan gives what Node gives", () => {
  it.each(WRITTEN)("%s", async (code) => {
    const expected = await runOnNode(PEOPLE + code);
    expect(expected.threw).toBeUndefined();
    expect(asNode(await runOn(PEOPLE + code))).toEqual(expected);
  });

  it("for generated programs", { timeout: 3_600_000 }, async () => {
    let finished = 0;
    for (let seed = 0; seed < RUNS; seed++) {
      const code = program(seed);
      const sources = { a: source("a", seed), b: source("b", ~seed) };
      const expected = await runOnNode(code, sources);
      expect(asNode(await runOn(code, sources, { cleared: ["a", "b"] })), code).toEqual(expected);
      if (!expected.threw) finished++;
    }
    expect(finished).toBeGreaterThan(RUNS / 2);
  });

  it("for generated changes to a list", async () => {
    const roll = dice(3);
    const places = ["0", "0", "1", "2", "-1", "-2", "9", "-9", "undefined", "null", "'1'", "0.5"];
    const forms = `shift() pop() push(@) unshift(@) unshift(@,@,@) splice() splice(#) splice(#,#) splice(#,#,@,@) at(#)
      slice(#) slice(#,#) fill(@,#,#) indexOf(@,#) lastIndexOf(@,#) reverse() sort() join() length>>=1`.split(/\s+/);
    const change = () =>
      forms[roll(forms.length)].replace(/[#@]/g, (hole) => (hole === "@" ? roll(9) : places[roll(places.length)]));
    for (let run = 0; run < RUNS / 4; run++) {
      const steps = Array.from({ length: 20 }, () => `seen.push("" + (q.${change()}), q[0], q[-1], q.length);`);
      const code = `const q = [1, 2, 3, 4], seen = []; ${steps.join("\n")} return [q, seen];`;
      expect(asNode(await runOn(code)), code).toEqual(await runOnNode(code));
    }
  });

  it("for generated regular expressions", { timeout: 3_600_000 }, async () => {
    const roll = dice(7);
    const pick = (options) => options[roll(options.length)];
    const atoms = ["a", "b", "A", ".", "[ab]", "\\s", "[^a]", "\\b", "^", "$"];
    // A repeat of something that may be empty is left out: there RE2 picks another of the possible matches.
    const forms = ["##", "##", "#|#", "(#)", "(?:[ab]a)@", "(.)@", "a@", "(?<=a|^)", "(?<!\\s)"];
    const piece = (depth) =>
      (depth > 3 ? pick(atoms) : pick([...forms, pick(atoms)]))
        .replace(/@/, () => pick(["*", "+", "?", "*?", "+?", "{2}", "{1,2}", "{0,2}?", "{1,}"]))
        .replace(/#/g, () => piece(depth + 1));
    for (let run = 0; run < RUNS; run++) {
      const pattern = `/(${piece(1)})${piece(1)}/${pick(["", "g", "i", "gm", "u"])}`;
      const text = JSON.stringify(Array.from({ length: roll(8) }, () => pick([..."aab A\n"])).join(""));
      const code = `const t = ${text}; return [t.match(${pattern}), t.split(${pattern}), t.replace(${pattern}, "<$1>")]`;
      expect(asNode(await runOn(code)), code).toEqual(await runOnNode(code));
    }
  });
});

it.each([
  "x; let x = 1;",
  "for (const n of [1, 2]) { if (n > 1) x = 0; let x = 1; }",
  "for (const n of [1, 2]) switch (n) { case 1: let x = 1; default: x; }",
  "const f = () => x; f(); let x;",
  "return ((a, b = c, c) => b)(1, undefined, 3);",
  "return ((a, [b], c, ...d) => [a, b, c, d])(1, [2], 3, 4);",
  "const fs = [(n) => n + 1, (n) => n * 2]; return [fs[0](3), fs[fs.length - 1](3)];",
  "const url = new URL('/x?q=1', 'https://a.example'); return [url, url.toString(), `${url}`, url.host, url.source];",
  "return [/-/, /(?<dash>-)/].map((sought) => 'a-b'.replace(sought, (...given) => given.length));",
  "return new Set([1]).map((n) => n);",
  "return new Map([[1, 1]]).some((n) => n);",
  "return 'abc'.filter((c) => c);",
  "return 'abc'.forEach((c) => c);",
  "return (5).replace('5', '6');",
  "return ['a'].replaceAll('a', 'b');",
  "return null?.a ?? null.toString?.();",
])("gives what Node gives for %s", async (code) => {
  expect(asNode(await runOn(code))).toEqual(await runOnNode(code));
});
