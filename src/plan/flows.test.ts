// Each way to turn a secret into control flow, and the honest plans that lie nearest to them.
import { isDeepStrictEqual } from "node:util";
import { describe, expect, it } from "vitest";
import { ownedBy, ownersOf, runOn } from "../../test/plan/host.js";
import { BOTTOM } from "../core/label.ts";

const START = `const b = await tools.b(), big = b.amount > 5;
let x = 0; const o = { v: 0, other: 0 }, list = [0, 0], out = []; const say = (value) => tools.say({ value });`;

const both = (code) =>
  Promise.all(
    [1, 9].map((amount) => runOn(`${START}\n${code}`, { b: [{ amount, rows: Array(amount).fill(1) }, ownedBy("b")] })),
  );

describe("whichever way the secret goes, no call is made without its label after", () => {
  it.each([
    "if (big) await say(1); else await say(2);",
    "if (big) x = 1; await say(x);",
    "let y = 1; if (big) x = 1; if (!x) y = 0; await say(y);",
    "big && (x = 1); await say(x);",
    "(big ? null : 1) ?? (x = 1); await say(x);",
    "(big ? o : null)?.[(x = 1)]; await say(x);",
    "const { v = (x = 1) } = big ? o : {}; await say(x);",
    "switch (b.amount) { case 9: x = 1; } await say(x);",
    "for (let i = 0; i < b.amount - 1; i++) x++; await say(x);",
    "for (const i of [1, 2]) { if (big) break; x = i; } await say(x);",
    "for (const i of [1, 2]) { if (big) continue; await say(i); }",
    "done: { if (big) break done; x = 1; } await say(x);",
    "if (big) return; await say(1);",
    "if (big) throw new Error('no'); await say(1);",
    "const check = () => { if (big) throw 1; }; check(); await say(1);",
    "const stop = () => { throw 1; }; if (big) stop(); await say(1);",
    "if (big) await Promise.reject(1); await say(1);",
    "(() => { if (big) return; x = 1; })(); await say(x);",
    "try { if (big) throw 1; x = 1; } catch {} await say(x);",
    "try { if (big) null.x; await say(1); } catch {}",
    "const n = big ? null : o; try { n.v; await say(1); } catch (e) { return e.message; }",
    "try { JSON.parse(big ? '{' : '1'); } catch { x = 1; } await say(x);",
    "try { 'a'.repeat(5 - b.amount); x = 1; } catch {} finally { await say(x); }",
    "try { if (big) await tools.fail(); } catch { x = 1; } await say(x);",
    "try { try { (big ? null : o).v; } finally { out.push(1); } x = 1; } catch {} await say(x);",
    "const f = () => { (big ? null : o).v; x = 1; }; try { f(); } catch {} await say(x);",
    "await (async () => { (big ? null : o).v; })().catch(() => { x = 1; }); await say(x);",
    "const [r] = await Promise.allSettled([big ? tools.fail() : 1]); await say(r.status);",
    "if (big) out.push(1); await say(out.length);",
    "if (big) o.w = 1; await say(Object.keys(o));",
    "if (big) delete o.v; await say('v' in o);",
    "const alias = o; if (big) alias.v = 1; await say(o.v);",
    "if (big) { const alias = [o][0]; alias.v = 1; } await say(o.v);",
    "let at = {}; if (big) { at = o; at.v = 1; } await say(o.v);",
    "const set = (to) => { to.v = 1; }; if (big) set(o); await say(o.v);",
    "const all = [() => x++]; if (big) all.forEach((f) => f()); await say(x);",
    "const api = { bump() { x++; } }; if (big) api.bump(); await say(x);",
    "const make = () => { let n = 0; return [() => n++, () => n]; }; const [up, get] = make(); if (big) up(); await say(get());",
    "(big ? () => x++ : () => {})(); await say(x);",
    "(big ? o : {}).v = 1; await say(o.v);",
    "let at = big ? { v: 0 } : null; at ??= o; at.v = 1; await say(o.v);",
    "(big ? out : []).push(1); await say(out.length);",
    "list[big ? 0 : 1] = 1; await say(list[0]);",
    "await say(['no', 'yes'][Number(big)]);",
    "b.rows.slice(1).forEach(() => x++); await say(x);",
    "[1, 2].some(() => { x++; return big; }); await say(x);",
    "await say([1, 2].filter(() => big).length);",
    "const pair = [1, 2]; pair.sort(() => (big ? -1 : 1)); await say(pair[0]);",
    "const seen = new Set(); if (big) seen.add(1); await say(seen.size);",
    "const re = /9/g; re.test(String(b.amount)); await say(re.lastIndex);",
    "String(b.amount).replace(/9/, () => x++); await say(x);",
    "out.push(...b.rows.slice(1), 7); await say(out[0]);",
    "await say({ v: 1, ...(big && o) }.v);",
    "await tools[big ? 'say' : 'say']({ value: 1 });",
    "await say(`${new URLSearchParams({ n: b.amount })}`);",
    "await say(new Intl.NumberFormat('en', { minimumFractionDigits: b.amount }).format(1));",
    "await say({ ...(big ? { v: 1 } : { v: 2 }), w: 0 }.v);",
    "await say(Object.keys({ ...(big ? { v: 1 } : {}), w: 0 }));",
    "out.push(1); out.push(b.amount); await say(out[1]);",
    "const f = (n) => n, g = (n) => { let m; return m ?? n; }; f(1); await say(g(b.amount));",
    "(big ? 'a' : 1).at?.((x = 1)); await say(x);",
    "try { (big ? [1] : new Set()).map(() => x++); } catch {} await say(x);",
    "try { (big ? null : 'a').trim?.(); x = 1; } catch {} await say(x);",
    "const s = new Set([1]); for (const n of s) { if (big) s.add(2); x++; } await say(x);",
    "const s = new Set([1, 2]); s.forEach(() => { if (big) s.delete(2); x++; }); await say(x);",
    "const m = new Map([[1, 0], [2, 0]]); for (const [k, v] of m) { m.set(2, b.amount); x = v; } await say(x);",
    "for (const n of big ? new Set([1]) : new Set()) x = n; await say(x);",
    "const re = /9/g; re.test(String(b.amount)); await say([...'9'.matchAll(re)].length);",
    "const re = /9/y; String(b.amount).match(re); await say(re.lastIndex);",
    "await say(structuredClone(new Map([[1, b.amount]])).get(1));",
    "const to = structuredClone([o, big ? o : {}]); to[1].v = 1; await say(to[0].v);",
    "if (big) o.w = 1; await say(Object.keys(structuredClone([o])[0]));",
    "list.includes(1); list[0] = b.amount; await say(list.includes(9));",
    "list.includes(1); list.push(b.amount); await say(list.includes(9));",
    "list.includes(1); if (big) list[0] = 1; await say(list.includes(1));",
    "out.push(o); JSON.stringify(out); o.v = b.amount; await say(Math.max(out.length, JSON.stringify(out).length));",
    "await tools.say({ value: 1, extra: big ? 1 : undefined });",
  ])("%s", async (code) => {
    const said = (await both(code)).flatMap((run) => run.said);
    expect(said.length).toBeGreaterThan(0);
    expect(said.filter(({ owners }) => owners.length === 0)).toEqual([]);
  });
});

describe("what the secret could not have touched stays public, and the caller learns nothing, after", () => {
  it.each([
    "if (big) x = 1; await say(1);",
    "x = b.amount; x = 1; await say(x);",
    "if (big) o.v = 1; await say(o.other);",
    "if (big) o.added = 1; await say(o.other);",
    "if (big) list.push(1); await say(list[0]);",
    "await say([b.amount, 1][1]);",
    "await say([b.amount, 1].map((n) => n * 2)[1]);",
    "await say(Object.keys({ amount: b.amount }));",
    "await say({ ...b, v: 1 }.v);",
    "const by = { a: { n: 0, all: [] } }; if (big) { const k = 'a'; by[k].n++; } by.a.all.push(1); await say(1);",
    "out.push(b.amount); out.push(1); await say(out[1]);",
    "const f = (n) => n; f(b.amount); await say(f(1));",
    "const usd = new Intl.NumberFormat('en'); b.rows.map((n) => usd.format(n)); await say(usd.format(1));",
    "for (const n of b.rows) { if (n) continue; x++; } await say(1);",
    "const size = () => { if (big) return 'big'; return 'small'; }; size(); await say(1);",
    "try { JSON.parse(big ? '{' : '1'); } catch { x = 1; } await say(1);",
    "for (const n of [1]) { let line = ''; if (big) line += '!'; } await say(o.v);",
    "const totals = b.rows.reduce((by, n) => { by[n] = (by[n] ?? 0) + 1; return by; }, {}); await say(1);",
    "const by = {}; for (const n of b.rows) { if (!by[n]) by[n] = []; by[n].push(n); } await say(1);",
    "const by = new Map(); b.rows.forEach((n) => by.set(n, (by.get(n) || 0) + 1)); await say(1);",
    "const rows = b.rows.map((n) => ({ n })).filter((r) => r.n).sort((p, q) => p.n - q.n); for (const r of rows) r.seen = 1; await say(1);",
    "for (const n of b.rows) out.push({ n }); out.sort((p, q) => p.n - q.n); out.forEach((r, i) => { r.rank = i; }); await say(1);",
    "const m = new Map([[1, 0], [2, 0]]); for (const [k] of m) { m.set(k, b.amount); x++; } await say(x);",
    "await say([1, b.amount].map(Number)[0]);",
    "await say(new Map([[1, 1], [2, b.amount]]).get(1));",
    "await say([[1], [b.amount]].flat().concat([b]).slice(0, 1).at(0));",
    "const to = structuredClone({ b, all: [] }); if (big) to.all.push(1); to.b.amount++; await say(1);",
    "if (big) console.log('big'); await say(1);",
    "String(b.amount).match(/9/y); await say(1);",
    "const on = { all: [() => { x = 1; }] }; if (big) on.all[out.length + 0](); await say(o.other);",
    "try { Object.assign(o, b); } catch {} await say(1);",
    "const { rows } = b; try { const copy = { ...rows }; x = 1; } catch {} await say(x);",
    "(() => { if (!b.rows) return; const to = o; to.v = 1; })(); await say(o.other);",
  ])("%s", async (code) => {
    for (const { said, tells, end } of await both(code)) {
      expect([end.kind, said.map(({ owners }) => owners), ownersOf(tells)]).toEqual(["returned", [[]], []]);
    }
  });
});

it.each([
  ["names a method that there is", "const name = b ? 'trim' : 'none';", "text[name]();"],
  ["is a list that gets flattened", "const lists = [b ? [] : 0, list];", "lists.flat();"],
])("foresees the same in a `try` whether or not a secret %s", async (_, before, inside) => {
  const code = `const { text, list, key } = await tools.a(), b = await tools.b(), o = { other: 0 }; ${before}
    try { ${inside} o[key] = 1; } catch {} await tools.say({ value: o.other });`;
  const a = [{ text: "", list: [], key: "v" }, ownedBy("a")];
  const [one, two] = await Promise.all([true, false].map((flag) => runOn(code, { a, b: [flag, ownedBy("b")] })));
  expect(one.said).toHaveLength(1);
  expect(one.said).toEqual(two.said);
});

it.each([
  ["opens one more path to a function", "const all = [a && shared, b && shared, c && shared];"],
  ["orders the paths to a function", "const all = {}; if (b) all.y = 0; all.x = a && shared; all.y = c && shared;"],
])("foresees the same whether or not a secret %s", async (_, paths) => {
  const code = `const a = await tools.a(), b = await tools.b(), c = a && (await tools.c()), d = await tools.d();
    const o = { v: c }, key = c && "v", shared = { change() { o[key] = 1; } }; ${paths}
    if (!d) all[d + 1].change();
    await tools.say({ value: o.v });`;
  const known = Object.fromEntries(["a", "c", "d"].map((name) => [name, [true, ownedBy(name)]]));
  const [one, two] = await Promise.all([true, false].map((flag) => runOn(code, { ...known, b: [flag, ownedBy("b")] })));
  expect(one.said).toHaveLength(1);
  expect([one.said, one.tells]).toEqual([two.said, two.tells]);
});

it("reads a field of a record that the read itself has just made foresight raise", async () => {
  const code = "const at = b.amount ? o : null; try { x = at.other; o.v = 1; } catch {} await say(x);";
  for (const { said } of await both(code)) expect(said).toEqual([{ value: 0, owners: ["b"] }]);
});

describe("items with labels of their own", () => {
  const names = Array.from({ length: 70 }, (_, i) => `p${i}`);
  const parts = new Map(names.map((name, i) => [i, { label: ownedBy(name) }]));
  const rows = [names.map((name, i) => ({ name, score: i % 5 })), { label: ownedBy("all"), shape: BOTTOM, parts }];

  it.each([
    "for (const r of rows) await tools.say({ value: r });",
    "let text, sent = 0; for (let i = 0; i < rows.length; i++) { text = 'Hi'; if (rows[i].score > 2) { text += '!'; sent++; } await tools.say({ value: text }); }",
    "await Promise.all(rows.map(async ({ name, score }) => tools.say({ value: score > 2 ? name : `${name}?` })));",
    "const log = []; for (const r of rows) { if (!r.name) continue; try { await tools.say({ value: r.name }); log.push(r.name); } catch (e) { log.push(e.message); } }",
    "for (const [i, r] of rows.entries()) { const lines = [r.name]; if (r.score) lines.push(i); await tools.say({ value: lines.join() }); }",
    "for (const r of rows) { if (r.score > 2) r.good = true; } for (const r of rows.slice()) await tools.say({ value: r });",
    "const base = { hi: 'Hi' }; function draft(from) { const d = { ...from }; return d; } for (const r of rows) { if (r.name) { const d = draft(base); d.hi += r.name; await tools.say({ value: d }); } }",
    "for (const mail of rows.map((r) => ({ to: r.name, body: r.name.replace(/p/g, 'P') }))) await tools.say({ value: mail });",
  ])("stay apart in %s", async (code) => {
    const { said } = await runOn(`const rows = await tools.rows(); ${code}`, { rows });
    expect(said.map(({ owners }) => owners)).toEqual(names.map((name) => [name]));
  });

  it.each([
    "const by = {}; for (const r of rows) { if (!r.name) continue; const k = r.score; (by[k] ??= { all: [] }).all.push(r); }",
    "const by = new Map(); rows.forEach((r) => { if (!r.name) return; const k = r.score; if (!by.has(k)) by.set(k, []); by.get(k).push(r); });",
    "const by = {}; for (const r of rows) { if (!r.name) continue; const k = r.name.trim(); (by[k] ??= []).push(r); }",
    "const out = rows.map(() => ({})); let at = 0; for (const r of rows) if (r.name) out[at++].seen = true;",
    "const runs = [[]]; for (const r of rows) { if (r.score) runs.push([r]); else runs.at(-1).push(r); }",
    "for (const r of rows) { if (!r.name) break; r.seen = true; }",
    "for (const r of rows) { if (!r.name) break; r.name.trim(); } return { trim: true };",
    "const how = 'trim'; rows.some((r) => !r.name[how]());",
    "const jobs = rows.map((r) => ({ r, run: () => 1 })); for (const job of jobs) { if (!job.r.name) return; job.run(); }",
    "const by = new Map(), how = 'trim'; for (const r of rows) if (r.name) { by.set(r, r.name); by.get(r)[how](); }",
    "rows.map((r) => r.score).filter((score, at, all) => all.indexOf(score) === at);",
    "let sum = 0; for (const r of rows) console.log((sum += r.score));",
    "const text = rows.map((r) => r.name.padEnd(100, '.')).join(), re = /p\\d+/g; while (re.exec(text));",
    "let rest = rows.map((r) => `${r.name.padEnd(500)},`).join(''); while (rest) rest = rest.slice(rest.indexOf(',') + 1);",
  ])("take steps and memory that grow as their number does in %s", async (code) => {
    const many = Array.from({ length: 1000 }, (_, i) => ({ name: `p${i}`, score: i % 5 }));
    const labels = { ...rows[1], parts: new Map(many.map(({ name }, i) => [i, { label: ownedBy(name) }])) };
    const limits = { steps: 1000 * many.length };
    const { end } = await runOn(`const rows = await tools.rows(); ${code}`, { rows: [many, labels] }, { limits });
    expect(end.kind).toBe("returned");
  });

  it.each([
    "while (q.length) q.shift();",
    "while (q.length) q.splice(0, 2);",
    "while (q.length) q.splice(-1);",
    "for (const n of q.slice()) q.unshift(n);",
    "for (const n of q.slice()) { q.unshift(q.pop()); q.push(q.shift()); q.slice(0, 2); q.fill(q.at(-1), 0, 1); }",
  ])("take as few steps each in a long list as in a short one in %s", async (code) => {
    const { end } = await runOn(`const q = Array(10000).fill(1); ${code}`, {}, { limits: { steps: 300_000 } });
    expect(end.kind).toBe("returned");
  });

  describe("join all at once in a container that is searched for many of them", () => {
    const GROUP = `const by = { all: [] };
      for (const r of rows.slice(0, count)) if (r.score < 9) { const k = "all"; by[k].push(1); }
      await tools.say({ value: by.all });`;
    const ownersAfter = async (code, sources) => (await runOn(code, { rows, ...sources })).said[0].owners;

    it.each([
      [15, 15],
      [20, 70],
    ])("so after %i it has the labels of %i", async (count, expected) => {
      const owners = await ownersAfter(`const rows = await tools.rows(), count = ${count}; ${GROUP}`);
      expect(owners).toEqual(names.slice(0, expected).sort());
    });

    it.each(["await tools.more();", "if (await tools.secret()) await tools.rows();"])(
      "but not with another list, nor with one that a secret fetched: %s",
      async (fetch) => {
        const more = [
          [1],
          { label: ownedBy("more"), shape: BOTTOM, parts: new Map([[0, { label: ownedBy("more") }]]) },
        ];
        const code = `const rows = await tools.rows(), count = 20; ${fetch} ${GROUP}`;
        expect(await ownersAfter(code, { more, secret: [true, ownedBy("secret")] })).toEqual(names.toSorted());
      },
    );
  });

  const SEND = "for (const r of await tools.rows()) await tools.say({ value: r.name });";
  const TRY = `try { ${SEND} } catch (e) { return e.message; }`;

  it.each([
    TRY,
    `async function main() { ${TRY} } return await main();`,
    `(async () => { ${TRY} })();`,
    `const main = async () => { ${SEND} }; main().catch(console.error);`,
    `async function main() { ${TRY} } await main().then(console.log).catch((e) => e.message);`,
  ])("stay apart under a handler that only reports the plan's failure: %s", async (code) => {
    const { said, tells } = await runOn(code, { rows });
    expect([said.map(({ owners }) => owners), ownersOf(tells)]).toEqual([names.map((name) => [name]), []]);
  });

  it.each([
    `async function main() { ${TRY} } await main(); await main();`,
    `async function main() { ${SEND} } main().catch((e) => tools.say({ value: e }));`,
    `async function main() { ${SEND} } main().catch(() => {});`,
  ])("join under a handler that the plan could go on after: %s", async (code) => {
    expect((await runOn(code, { rows })).said[1].owners).toEqual(["p0", "p1"]);
  });

  it("join in exactly the values that they went into", async () => {
    const code = `const rows = await tools.rows(); let sum = 0;
      for (let i = rows.length - 1; i >= 0; i -= 2) sum += rows[i].score;
      await tools.say({ value: sum });`;
    const [{ owners }] = (await runOn(code, { rows })).said;
    expect(owners).toEqual(names.filter((_, i) => i % 2).sort());
  });
});

describe("a plan that ends on a secret tells its caller of that secret", () => {
  it.each([
    "if (big) null.x;",
    "while (big);",
    "if (big) throw 1;",
    "(big ? null : o).v;",
    "(big ? tools.say : load)('handle');",
    "'x'.repeat(b.amount * 2e6);",
  ])("%s", async (code) => {
    const sources = { b: [{ amount: 9 }, ownedBy("b")] };
    const { end, tells } = await runOn(`${START}${code}`, sources, { limits: { steps: 10_000 } });
    expect([end.kind === "returned", ownersOf(tells)]).toEqual([false, ["b"]]);
  });

  it("or that rewinds a pattern because of it", async () => {
    const runs = await both("const re = /a/g; re.test('a'); if (big) 'a'.match(re); await say(re.lastIndex);");
    expect(runs.map(({ said, tells }) => [said, ownersOf(tells)])).toEqual([
      [[{ value: 1, owners: [] }], []],
      [[{ value: 0, owners: ["b"] }], ["b"]],
    ]);
  });

  it("or that runs out of memory on a list whose length is secret", async () => {
    const list = Array(1000).fill(0);
    const parts = new Map(list.map((_, i) => [i, { label: BOTTOM }]));
    const sources = { list: [list, { label: ownedBy("b"), parts }] };
    const { end, tells } = await runOn("await tools.list();", sources, { limits: { memory: 10_000 } });
    expect([end.kind, ownersOf(tells)]).toEqual(["halted", ["b"]]);
  });

  it("or that takes too long to word errors within errors", async () => {
    const code = `${START} let e = "";
      for (let i = 0; i < 2 * b.amount; i++) e = Object.assign(new Error(), { name: e, message: e });
      console.log(e);`;
    const limits = { steps: 10_000 };
    const runs = await Promise.all([1, 9].map((amount) => runOn(code, { b: [{ amount }, ownedBy("b")] }, { limits })));
    expect(runs.map(({ end, tells }) => [end.kind, ownersOf(tells)])).toEqual([
      ["returned", []],
      ["halted", ["b"]],
    ]);
  });

  it("or on which the engine itself gives up", async () => {
    const code = `${START} let deep = []; for (let i = 0; i < (big ? 20000 : 1); i++) deep = [deep];
      try { console.log(deep); await say(1); } catch {}`;
    const limits = { depth: 100_000 };
    const runs = await Promise.all([1, 9].map((amount) => runOn(code, { b: [{ amount }, ownedBy("b")] }, { limits })));
    expect(runs.map(({ said, tells }) => [said, ownersOf(tells)])).toEqual([
      [[{ value: 1, owners: [] }], []],
      [[], ["b"]],
    ]);
  });

  it("but not when it fails for a public reason", async () => {
    for (const { end, tells } of await both("null.x;")) expect([end.kind, ownersOf(tells)]).toEqual(["threw", []]);
  });

  it("and shows no log line that the secret wrote or caused", async () => {
    for (const { logs } of await both("console.log('is', b.amount); if (big) console.log('big');")) {
      expect(logs).toEqual(["is (hidden)"]);
    }
  });
});

describe("whether a result is a handle tells an unrestricted caller nothing, after", () => {
  const run = (code, flag) =>
    runOn(
      `const secret = await tools.secret(), other = await tools.other(); let x = 0; const o = { v: 0 }, p = []; ${code}`,
      { secret: [flag, ownedBy("secret")], other: [false, ownedBy("other")] },
    );

  it.each([
    "if (secret) { const fs = []; fs.push(() => { if (other) throw 1; }); fs.pop()(); } return 1;",
    "if (secret) { const fs = []; fs.push(() => {}); (other ? fs[0] : fs[0])(); } return 1;",
    "const f = secret ? (to) => { to.v = 1; } : () => {}; if (other) f(o); return o.v;",
    "const f = secret ? (g) => g() : () => {}; if (other) f(() => { x = 1; }); return x;",
    "[][secret ? 'forEach' : 'includes'](() => { x = 1; }); return x;",
    "const to = secret ? p : null; try { to.unshift(1); } catch {} return p.length;",
    "const make = () => () => { x = 1; }, on = secret ? [] : null; try { on.forEach(make()); } catch {} return x;",
    "const on = secret ? [] : { reduce: load }; on.reduce(() => { x = 1; }, 0); return x;",
    "const re = /a/g; re.test('a'); 'a'[secret ? 'match' : 'includes'](re); return re.lastIndex;",
    "const re = /a/g; re.test('a'); (secret ? 'a' : { match: extract }).match(re, 'Say', {}); return re.lastIndex;",
    "const re = /a/y; try { $matches('a', re, secret); } catch {} return re.lastIndex;",
    "let f; (() => { f = () => { to.v = o && 1; }; if (secret) return; const to = o; })(); if (other) f(); return o.v;",
    "switch (secret) { case true: const to = o; default: if (other) to.v = 1; } return o.v;",
    "const by = { o }; switch (secret) { case true: const k = 'o'; default: if (other) by[k].v = 1; } return o.v;",
    "const from = secret ? [] : {}; try { ({ ...from }); x = 1; } catch {} return x;",
    "const from = secret ? 'a' : 1; try { const { ...rest } = from; x = 1; } catch {} return x;",
  ])("%s", async (code) => {
    const runs = await Promise.all([true, false].map((flag) => run(code, flag)));
    const [one, two] = runs.map(({ end: { result }, tells }) => [
      result?.kind === "shown" ? result : result?.kind,
      ownersOf(tells),
    ]);
    const told = [one, two].some(([, owners]) => owners.includes("secret"));
    expect(told || isDeepStrictEqual(one, two), JSON.stringify([one, two])).toBe(true);
  });
});

it.each([
  "try { await tools.b().then((b) => b.x.y); } catch (e) { return e; }",
  "async function main() { try { (await tools.b()).x.y; } catch (e) { return e; } } main();",
  "async function main() { (await tools.b()).x.y; } main().catch((e) => e);",
])("an error that reaches a handler around the whole plan tells the caller of its cause: %s", async (code) => {
  const { end, tells } = await runOn(code, { b: [{}, ownedBy("b")] });
  expect([end.kind, ownersOf(tells)]).toEqual(["returned", ["b"]]);
});
