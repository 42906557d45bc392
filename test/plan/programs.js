// Generates small programs that always end. They read two sources, `a` and `b`, and report with `say`.
import { ownedBy } from "./host.js";

/** A seeded source of numbers below `n`. */
export function dice(seed) {
  let state = Math.imul(seed + 1, 0x9e3779b1) || 1;
  return (n) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % n;
  };
}

export function source(owner, seed) {
  const roll = dice(seed);
  const value = {
    n: roll(4),
    yes: roll(2) === 0,
    text: ["", "p", "q", "1", "{", "p,q"][roll(6)],
    list: Array.from({ length: roll(4) }, () => roll(3)),
    maybe: roll(2) ? null : { p: roll(2) },
  };
  return [value, ownedBy(owner)];
}

const PRELUDE = `const a = await tools.a(), b = await tools.b();
let x = 0, y = 1, z = "p";
const o = { p: 0, q: 1 }, u = { p: 2 }, l = [0, 1], k = [], m = new Map([[0, 1]]), s = new Set(), re = /[p1]/g;
const box = { inner: { p: 0 }, list: [1] }, day = new Date(0);
let r = o, g = () => 0;
`;

const STATE = ["x", "y", "z", "o", "u", "o.p", "o.q", "o.t", "u.p", "l", "l[0]", "l[2]", "k.length", "k[0]", "[...m]"];
const REPORTS = [...STATE, "s.size", "re.lastIndex", "box.inner.p", "box.list", "r.p", "day.getTime()", "0"];

/** Each `#c` in a form is filled with a new piece of kind `c`. */
const FORMS = {
  v: ["x", "y", "z"],
  o: ["o", "u", "r", "box.inner", "(#c ? o : u)"],
  l: ["l", "k", "box.list", "(#c ? l : k)"],
  L: [
    "#l",
    "#l",
    "#s.list",
    "[#e, #e]",
    "Object.keys(#o)",
    "Object.values(#o)",
    "[...#L, #e]",
    "#L.slice(#n)",
    "#L.concat(#e)",
    "#L.map((i) => #e)",
    "#L.filter((i) => #c)",
    "#L.flatMap((i) => (#c ? [i, i] : i))",
    "[...s]",
    "[...m.keys()]",
    'String(#e).split(",")',
    "#L.toSorted((i, j) => (i > j) - (i < j))",
    "Array.from({ length: #n }, (_, i) => i)",
  ],
  s: ["a", "b", "b"],
  n: ["0", "1", "2", "#s.n", "#s.list.length"],
  k: ['"p"', '"q"', '"t"', "#s.text", '(#c ? "p" : "t")'],
  c: ["#s.yes", "#s.yes", "#s.n > 1", "#s.maybe", "#e", "#e === #e", "#e < #e", "!(#c)", "#k in #o", "x", "true"],
  e: [
    "0",
    "1",
    '"q"',
    "null",
    "#v",
    "#v",
    "#n",
    "#k",
    "#o.p",
    "#o[#k]",
    "#l[#n]",
    "#l.length",
    "(#e + #e)",
    "(#e - #e)",
    "(#e == #e)",
    "(#c ? #e : #e)",
    "(#e && #e)",
    "(#e || #e)",
    "(#e ?? #e)",
    "(typeof #e)",
    "`${#e}-`",
    "#s.maybe?.p",
    "#s.maybe.p",
    "#L.length",
    "#L[0]",
    "#L.join()",
    "#L.includes(#e)",
    "#L.indexOf(#e)",
    "#L.at(-1)",
    "#L.find((i) => #c)",
    "#L.some((i) => #c)",
    "#L.reduce((t, i) => t + i, 0)",
    "Math.max(0, ...#L)",
    "JSON.parse(#s.text)",
    "JSON.stringify(#o)",
    "m.get(#n)",
    "s.has(#n)",
    "({ ...#o, q: #e }).p",
    "({ p: 5, [#k]: #e }).p",
    "({ p: 5, ...#s.maybe }).p",
    "Object.fromEntries([[#k, 1]]).p",
    "g()",
    "f(#e)",
    "(#v = #e)",
    "(#v++)",
    "#l.pop()",
    "re.test(#k)",
    "#k.replace(/p/, () => #e)",
    '"ab".repeat(#n)',
    "((i = #e) => i)(#o[#k])",
    "((...all) => all.length)(...#L)",
  ],
  S: [
    "#v = #e;",
    "#v = #e;",
    "#v += #e;",
    "#v ||= #e;",
    "#o.p = #e;",
    "#o.t = #e;",
    "#o[#k] = #e;",
    "delete #o[#k];",
    "r = #o;",
    "#l.push(#e);",
    "#l.push(...#L);",
    "#l[0] = #e;",
    "#l.shift();",
    "#l.reverse();",
    "#l.unshift(#e);",
    "#l.splice(#n, 1);",
    "#l.sort((i, j) => (i < j) - (i > j));",
    "#l.length = 0;",
    "m.set(#n, #e);",
    "s.add(#n);",
    "m.delete(#n);",
    "day.setTime(#n);",
    "Object.assign(#o, { q: #e });",
    "[x, y] = [y, #e];",
    "({ p: x = 7 } = #o);",
    "box.inner = { p: #e };",
    "g = () => #e;",
    "{ const alias = #o; #S alias.p = #e; }",
    "{ let own = 0; #S own = #e; #v = own; }",
    "put(#o, #e);",
    "#e;",
    "f(#e);",
    "if (#c) { #B }",
    "if (#c) { #B }",
    "if (#c) { #B }",
    "if (#c) { #B } else { #B }",
    "if (#c) #X",
    "if (#c) #X",
    "for (const item of [...#L].slice(0, 3)) { #O }",
    "for (let i = 0; i < #n; i++) { #O }",
    "for (const key in { ...#o }) { #O }",
    "{ let i = 0; do { #O } while (++i < #n); }",
    "for (const each of [o, u]) { #O each.q = #e; }",
    "[...#L].forEach((item) => { #F });",
    "try { #B } catch { #B }",
    "try { #B } catch { #B }",
    "try { #B } finally { #B }",
    "try { #B } catch { #B } finally { #B }",
    "switch (#e) { case 0: #B case 1: #B break; default: #B }",
    "#R",
    "#R",
  ],
};

export function program(seed) {
  const roll = dice(seed);
  const pick = (options) => options[roll(options.length)];

  function piece(kind, depth, place) {
    if (kind === "O") return piece("B", depth, { ...place, loop: true });
    if (kind === "F") return piece("B", depth, { ...place, loop: false, sync: true });
    if (kind === "B") return Array.from({ length: 1 + roll(2) }, () => piece("S", depth, place)).join(" ");
    if (kind === "R") return place.sync ? "y++;" : `await tools.say({ value: ${pick(REPORTS)} });`;
    if (kind === "X")
      return pick(["return x;", 'throw new Error("no");', ...(place.loop ? ["break;", "continue;"] : [])]);
    const allowed = FORMS[kind].filter((form) => {
      const calls = /\b[fg]\(/.test(form);
      const nests = kind === "S" ? /#[BSOF]/.test(form) : /#[ecLkol]/.test(form);
      return !(calls && place.inFunction) && !(nests && depth > (kind === "S" ? 2 : 3));
    });
    const form = pick(allowed.length > 0 ? allowed : FORMS[kind].slice(0, 1));
    const inner = form.startsWith("g = ") ? { ...place, inFunction: true } : place;
    return form.replace(/#(\w)/g, (_, next) => piece(next, depth + 1, inner));
  }

  const helper = piece("B", 1, { sync: true, inFunction: true });
  const body = Array.from({ length: 1 + roll(4) }, () => piece("S", 0, {}));
  const reports = REPORTS.map((report) => `await tools.say({ value: ${report} });`);
  const functions = `function f(given) { ${helper} return given; }\nconst put = (target, value) => { target.p = value; };`;
  return `${PRELUDE}${functions}\n${body.join("\n")}\n${reports.join("")}\nreturn { x, o };`;
}
