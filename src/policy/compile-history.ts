/** Compiles a contract's conditions on earlier calls: `after`, `limit` and `ground`. */
import type { Entry, Unit } from "./contract-entry.ts";
import { milliseconds } from "./duration.ts";
import { Expressions } from "./expressions.ts";
import type { Grounding, Limit, Mark } from "./types.ts";
import { listed, plainKey } from "./vocabulary.ts";

export function compileAfter({ raw, spotOf }: Entry, unit: Unit): Mark[] {
  return listed(raw.after, spotOf("after")).map(([each, spot]) => {
    const { tool, key, its = key, per = "tenant" } = typeof each === "string" ? { tool: each } : each;
    if (its && !key) spot.fault('"its" needs a "key": the value in this call that the earlier call\'s must equal.');
    const earlier = unit.vocabulary.tool(tool, spot.at("tool"), unit.server);
    const mark = { id: `${earlier} ${its ?? ""} ${per}`, tool: earlier, per };
    const expressions = new Expressions(["args", "result"]);
    const left = { ...mark, key: its ? expressions.value(its, spot.at("its")) : undefined };
    unit.links.push((branchesOf) => {
      for (const branch of branchesOf(earlier)) {
        branch.marks = [...branch.marks.filter(({ id }) => id !== mark.id), left];
        branch.cel ||= expressions.cel;
        branch.inspects = expressions.inspectedWith(branch.inspects);
        branch.named = expressions.namedWith(branch.named);
      }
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
      spot.note(
        'this limit is counted separately for each tenant, and for each person who is in no tenant. To have those people share one count, add "per: tenant".',
      );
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

export function compileGround({ raw, spotOf }: Entry, { vocabulary, expressions, server, links }: Unit): Grounding[] {
  return Object.entries(raw.ground ?? {}).map(([name, { in: written, check }]) => {
    const spot = spotOf("ground").at(name);
    const sources = listed(written, spot.at("in")).map(([tool, at]) =>
      tool === "prompt" ? tool : vocabulary.tool(tool, at, server),
    );
    links.push((branchesOf) => {
      for (const branch of sources.flatMap(branchesOf)) branch.grounds = true;
    });
    return { argument: expressions.inspect(plainKey(name, spot)), sources, check: check ?? ["figures", "quotes"] };
  });
}
