/** Compiles a contract's conditions on earlier calls: `after` and `limit`. */
import type { Entry, Unit } from "./contract-entry.ts";
import { milliseconds } from "./duration.ts";
import { Expressions } from "./expressions.ts";
import type { Limit, Mark } from "./types.ts";
import { listed } from "./vocabulary.ts";

export function compileAfter({ raw, spotOf }: Entry, unit: Unit): Mark[] {
  return listed(raw.after, spotOf("after")).map(([each, spot]) => {
    const { tool, key, its = key, per = "tenant" } = typeof each === "string" ? { tool: each } : each;
    if (its && !key) spot.fault('"its" needs a "key" to be compared with.');
    const earlier = unit.vocabulary.tool(tool, spot.at("tool"), unit.server);
    const mark = { id: `${earlier} ${its ?? ""} ${per}`, tool: earlier, per };
    const expressions = new Expressions(["args", "result"]);
    unit.links.marks.push({
      mark: { ...mark, key: its ? expressions.value(its, spot.at("its")) : undefined },
      expressions,
    });
    if (!key) return mark;
    // A fixed key makes sense beside an `its` that varies, as "approved" does beside a result's status.
    const at = spot.at("key");
    return { ...mark, key: its?.includes("${") ? unit.expressions.value(key, at) : unit.expressions.varying(key, at) };
  });
}

export function compileLimits({ raw, spotOf }: Entry, { expressions, key: tool }: Unit): Limit[] {
  const limits = listed(raw.limit, spotOf("limit"));
  for (const [{ key, per }, spot] of limits) {
    if (!key && !per)
      spot.note('each tenant has a count, as has each principal with none. For those to share one, add "per: tenant".');
  }
  return limits.map(([{ max, total, key, per, every }, spot]) => ({
    id: [tool, total, key, per ?? "tenant", every].join(" "),
    rule: `at most ${max} ${total ? `in total of ${total}` : max === 1 ? "call" : "calls"}${key ? ` for each ${key}` : ""}${every ? ` every ${every}` : ""}`,
    max,
    amount: total ? expressions.varying(total, spot.at("total")) : undefined,
    key: key ? expressions.varying(key, spot.at("key")) : undefined,
    per: per ?? "tenant",
    // A key names a thing, such as an order, that must not be acted on twice whoever asks.
    ...(!per && !key && { apart: true }),
    every: every ? milliseconds(every) : undefined,
  }));
}
