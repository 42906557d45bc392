// Every operation, inside a `try`, on every value whose kind or parts a secret chose. A write by a key that `a` owns
// follows, and how much that labels shows which taints the operation risked, and in what order.
import { GLOBAL_NAMES, METHOD_NAMES } from "../../src/plan/library/index.ts";

const START = `const { text, list, n } = await tools.a(), b = (await tools.b()).yes;
const o = { other: 0 }, key = n ? "v" : "w"; let x = 0;`;

const CHOSEN = ["b ? [] : {}", "b ? text : n", "b ? list : null", "[b ? [] : 0, list]", "[b ? [] : null, list]"];

const SYNTAX = [
  "({ ...it });",
  "[...it];",
  "const { ...rest } = it;",
  "const [first, ...rest] = it;",
  "for (const item of it);",
  "for (const name in it);",
  "it[n];",
  "list[it];",
  "it[n] = 1;",
  "delete it[n];",
  "n in it;",
  "`${it}` + it;",
  "it.at?.(n);",
  "it.map(...list);",
  "list.concat(...it);",
  "tools.say({ value: it });",
  "tools.say({}, it);",
];

/** The library's own names are used, so a new function is covered as soon as it is added. */
const USES = [
  ...SYNTAX,
  ...[...METHOD_NAMES].map((name) => `it.${name}(1);`),
  ...GLOBAL_NAMES.filter((name) => /[A-Z]/.test(name)).map((name) => `${name}(it);`),
];

const around = (before, inside) =>
  `${START} ${before} try { ${inside} x = o[key] = 1; } catch {} await tools.say({ value: o.other }); return x;`;

export const RISKS = [
  ...USES.flatMap((use) => CHOSEN.map((value) => around(`const it = ${value};`, use))),
  ...[...METHOD_NAMES].flatMap((name) =>
    ["text", "list"].map((self) => around(`const name = b ? "${name}" : "none";`, `${self}[name]();`)),
  ),
];
