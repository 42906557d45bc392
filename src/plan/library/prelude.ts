/**
 * The library's functions that call back into the plan. They are written in the plan's own language, so their loops
 * and branches are tracked by the same rules as any other, and a callback can call a tool.
 */

const each = (body: string): string => `{ let i = 0, n = list.length; for (; i < n; i++) ${body} }`;
const eachBack = (body: string): string => `for (let i = list.length - 1; i >= 0; i--) ${body}`;

const finding = (loop: typeof each, found: string, otherwise: string): string =>
  `(list, f) => { ${loop(`{ const item = list[i]; if (f(item, i, list)) return ${found}; }`)} return ${otherwise}; }`;

const replacing = (all: boolean): string => `(text, sought, by) => {
  if (typeof by !== "function") return $replace(text, sought, ${all}, by);
  let result = "", from = 0;
  for (const match of $matches(text, sought, ${all})) {
    const named = match.groups ? [match.groups] : [];
    result += text.slice(from, match.index) + by(...match, match.index, text, ...named);
    from = match.index + match[0].length;
  }
  return result + text.slice(from);
}`;

const CATCHING = "(run, f) => { try { return run(); } catch (error) { return f(error); } }";

/** A name that starts with `#` is a method, whose receiver is its first parameter. */
export const PRELUDE: Readonly<Record<string, string>> = {
  "#map": `(list, f) => { const result = []; ${each("result.push(f(list[i], i, list));")} return result; }`,
  "#filter": `(list, f) => {
    const result = [];
    ${each("{ const item = list[i]; if (f(item, i, list)) result.push(item); }")}
    return result;
  }`,
  "#flatMap": "(list, f) => list.map(f).flat()",
  "#forEach": `(list, f) => {
    if (list instanceof Array) ${each("f(list[i], i, list);")}
    else if (list instanceof Set) for (const item of list) f(item, item, list);
    else for (const [key, value] of list) f(value, key, list);
  }`,
  "#find": finding(each, "item", "undefined"),
  "#findIndex": finding(each, "i", "-1"),
  "#findLast": finding(eachBack, "item", "undefined"),
  "#findLastIndex": finding(eachBack, "i", "-1"),
  "#some": finding(each, "true", "false"),
  "#every": `(list, f) => { ${each("if (!f(list[i], i, list)) return false;")} return true; }`,
  "#reduce": `(list, f, ...given) => {
    let i = given.length > 0 ? 0 : 1;
    let result = given.length > 0 ? given[0] : $first(list);
    const n = list.length;
    for (; i < n; i++) result = f(result, list[i], i, list);
    return result;
  }`,
  "#reduceRight": `(list, f, ...given) =>
    list.toReversed().reduce((result, item, i) => f(result, item, list.length - 1 - i, list), ...given)`,
  "#sort": "(list, f) => $replaceItems(list, $sorted(list, f))",
  "#toSorted": "(list, f) => $sorted(list, f)",
  "#replace": replacing(false),
  "#replaceAll": replacing(true),
  "Array.from": `(source, f) => {
    const sized = typeof source === "object" && !Array.isArray(source) && "length" in source;
    const list = sized ? new Array(Math.max(0, Math.trunc(source.length) || 0)) : $list(source);
    return f === undefined ? list : list.map(f);
  }`,
  "Object.groupBy": `(source, f) => {
    const list = $list(source), groups = {};
    ${each("(groups[f(list[i], i)] ??= []).push(list[i]);")}
    return groups;
  }`,
  "new Intl.NumberFormat": "(locale, options) => ({ format: (n) => Number(n).toLocaleString(locale, options) })",
  "new Intl.DateTimeFormat": `(locale, options) => ({
    format: (at = Date.now()) => options?.hour ?? options?.minute ?? options?.second ?? options?.timeStyle
      ? new Date(at).toLocaleString(locale, options)
      : new Date(at).toLocaleDateString(locale, options),
  })`,
  "Promise.reject": "(error) => { throw error; }",
  /** A stable merge sort, which puts `undefined` last. */
  $sorted: `(list, f) => {
    const compare = f ?? ((a, b) => ("" + a < "" + b ? -1 : 0));
    let from = $list(list);
    if (from.includes(undefined)) from = from.filter((item) => item !== undefined);
    const n = from.length;
    for (let width = 1; width < n; width *= 2) {
      const to = [];
      for (let start = 0; start < n; start += 2 * width) {
        const middle = Math.min(start + width, n), end = Math.min(middle + width, n);
        let i = start, j = middle;
        while ((i < middle) & (j < end)) {
          if (compare(from[j], from[i]) < 0) to.push(from[j++]);
          else to.push(from[i++]);
        }
        while (i < middle) to.push(from[i++]);
        while (j < end) to.push(from[j++]);
      }
      from = to;
    }
    while (from.length < list.length) from.push(undefined);
    return from;
  }`,
  $then: `(run, f, g) => {
    let value;
    if (g === undefined) value = run();
    else try { value = run(); } catch (error) { return g(error); }
    return typeof f === "function" ? f(value) : value;
  }`,
  $catch: CATCHING,
  /** A `catch` around the whole plan. */
  $report: CATCHING,
  $finally: "(run, f) => { try { return run(); } finally { f(); } }",
  $settle: `(run) => {
    try { return { status: "fulfilled", value: run() }; } catch (reason) { return { status: "rejected", reason }; }
  }`,
  $settling: "(f) => (item, i, list) => $settle(() => f(item, i, list))",
};
