/** Who reads the tables that a query reads and writes. A table that the policy does not list is an audience of its own. */

import type { ResolvedLabel, Resolver, ResolverContext } from "../../kernel/port.ts";
import { isRecord } from "../../policy/evaluate.ts";
import { texts } from "../settings.ts";
import { tablesIn, type Use } from "../sql/tables.ts";

const STRICTEST: ResolvedLabel = { readers: ["principal"], sealed: true, trust: "external" };
const NO_TABLE: ResolvedLabel = { readers: ["anyone"], trust: "record" };

/** The catalogues that quote other tables' values, other sessions' queries, or passwords. */
const QUOTING =
  /^pg_toast\.|\.pg_(stats|statistic|stat_activity|stat_statements|authid|shadow|user_mapping|subscription$|largeobject$)/;

const qualified = (name: string): string => (name.includes(".") ? name : `public.${name}`);

/** A name that data chose must not nest or match more than itself. */
const step = (name: string): string => name.replace(/[^\w.-]/g, (odd) => `~${odd.charCodeAt(0)}~`);

function describe({ table, keys }: Use, { server, config }: ResolverContext) {
  const listed = (setting: string) => texts(config[setting]).map(qualified).includes(table);
  const threads = Object.entries(isRecord(config.threads) ? config.threads : {});
  const column = threads.find(([name]) => qualified(name) === table)?.[1];
  const place = `${server}/${step(table)}`;
  const trust = listed("trusted") ? "record" : "external";
  const whole = (readers: string[], more = {}) => [{ place, readers, trust, thread: false, ...more } as const];
  if (listed("secret") || QUOTING.test(table)) return whole([`table:${place}`], { sealed: true });
  if (column !== undefined) {
    const rows = keys(String(column))?.map(step);
    const each = (key: string) => whole([`thread:${server}/${key}`], { place: `${place}/${key}`, thread: true });
    return rows?.flatMap(each) ?? whole([]);
  }
  return whole([listed("shared") ? "group:colleagues" : listed("public") ? "anyone" : `table:${place}`]);
}

async function factsOf([sql = "", ...others]: string[], context: ResolverContext) {
  // Joined, one could turn the other into a comment.
  if (others.length > 0) throw new TypeError("expected one query");
  const tables = await tablesIn(sql);
  const read = tables.reads.flatMap((use) => describe(use, context));
  const written = tables.writes.flatMap((use) => describe(use, context));
  const labels = read.map(({ place: _, thread: __, readers, ...rest }) => ({
    ...rest,
    readers: ["principal", ...readers],
  }));
  // With no recipient named, a write goes to the public. Rows of threads that are not known could reach anybody.
  const open = tables.undetermined || written.some(({ readers: [reader = "anyone"] }) => reader === "anyone");
  const named = (kind: string) =>
    written.flatMap(({ readers: [reader = ""] }) =>
      !open && reader.startsWith(kind) ? reader.slice(kind.length) : [],
    );
  return {
    undetermined: tables.undetermined,
    touchesFiles: tables.touchesFiles,
    named: [NO_TABLE, ...labels],
    labels: tables.undetermined ? [STRICTEST] : [NO_TABLE, ...labels],
    reads: tables.undetermined ? [context.server] : read.map(({ place }) => place),
    writes: written.map(({ place }) => place),
    replies: tables.writes.every(({ onlyAdds }) => onlyAdds) && written.every(({ thread }) => thread),
    groups: named("group:"),
    tables: named("table:"),
    threads: named("thread:"),
  };
}

export const resolve: Resolver = (keys: { sql: unknown }[], context) =>
  Promise.all(keys.map(({ sql }) => factsOf(texts(sql), context)));
