// Short programs in which secrets choose the functions, receivers and method names, and the result shows every label.
import { dice } from "./programs.js";

const START = `const a = (await tools.a()).yes, b = (await tools.b()).yes;
let x = 0, y = 0, t = null, f = () => {}, g = (h) => h?.();
const o = { v: 0 }, q = { v: 0 }, p = [], r = [o], m = new Map(), make = () => () => { y = 1; };`;
const END = "return [x, y, o.v, q.v, 'w' in o, p.length, r.length, r[0] === o, m.size, t === null, typeof f];";

/** `<name>` stands for one of that name's forms. The first two of each form end the nesting. */
const FORMS = {
  secret: ["a", "b", "!b", "!a", "b"],
  thing: [
    "o",
    "p",
    "q",
    "r",
    "m",
    "t",
    "null",
    "r[0]",
    "[<thing>]",
    "({ v: <thing>, forEach: <function>, push: <function> })",
    "(<secret> ? <thing> : <thing>)",
    "(<secret> ? <thing> : <thing>)",
  ],
  function: [
    "f",
    "g",
    "make()",
    "tools.say",
    "((t) => { <statement> })",
    "((f) => { <statement> })",
    "(() => { <statement> })",
    "[<function>].pop()",
    "(<secret> ? <function> : <function>)",
  ],
  method: [
    ".push",
    ".forEach",
    ".unshift",
    ".includes",
    ".set",
    ".sort",
    ".map",
    "[<secret> ? 'forEach' : 'includes']",
    "[<secret> ? 'push' : 'includes']",
  ],
  argument: ["<thing>", "<function>", "...(<secret> ? [<thing>] : [])"],
  statement: [
    "x = 1;",
    "t.v = 1;",
    "f();",
    "t = <thing>;",
    "f = <function>;",
    "<thing>.v = 1;",
    "<thing>.w = 1;",
    "<thing>[<secret> ? 'v' : 0] = 1;",
    "delete <thing>.v;",
    "<function>(<argument>);",
    "<function>(<argument>);",
    "<thing><method>(<argument>);",
    "<thing><method>(<argument>);",
    "if (<secret>) { <statement> }",
    "if (<secret>) { <statement> <statement> }",
    "try { <statement> <statement> } catch { <statement> }",
    "try { <statement> } catch {}",
    "if (<secret>) throw 1;",
    "if (<secret>) return;",
    "for (const n of <thing>) { let t = n; <statement> }",
    "{ const n = <thing>; { let t = n; <statement> } }",
    "{ const n = <function>; { let f = n; <statement> } }",
    "{ const l = []; l.push(<function>); l[0](<argument>); }",
    "Object.assign(<thing>, <thing>);",
  ],
};

export function aliasing(seed) {
  const roll = dice(seed);
  const expand = (text, depth) =>
    text.replace(/<(\w+)>/g, (_, name) => {
      const forms = FORMS[name];
      return expand(forms[roll(depth > 3 ? 2 : forms.length)], depth + 1);
    });
  return expand(`${START}\nt = <thing>; f = <function>; <statement> <statement>\n${END}`, 0);
}
