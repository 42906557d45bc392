/** Reads all pages of one of a server's lists. */
import { unavailable } from "../failures.ts";
import { CODE, type Fields, isFields, LIMITS, LISTS, type ListKind } from "../protocol.ts";
import type { Server } from "./server.ts";

const MOST_PAGES = 1000;

/** Each entry once, in the server's order. Entries with no name are left out. */
export async function listAll(server: Server, kind: ListKind, warn?: (message: string) => void): Promise<Fields[]> {
  const { method, key, capability } = LISTS[kind];
  if (!(await server.start()).capabilities[capability]) return [];
  const entries = new Map<string, Fields>();
  const cursors = new Set<string>();
  for (let cursor: string | undefined; ; ) {
    const { result, error } = await server.ask(method, cursor === undefined ? {} : { cursor });
    const page = result?.[kind];
    // An empty cursor is a cursor, but some servers end their lists with one, and then refuse it or start again.
    if (error?.code === CODE.unknownMethod || (cursor === "" && !Array.isArray(page))) break;
    if (!Array.isArray(page)) throw unavailable(`it did not answer ${method} with a list`);
    for (const entry of page) {
      if (isFields(entry) && typeof entry[key] === "string" && !entries.has(entry[key])) entries.set(entry[key], entry);
    }
    cursor = typeof result?.nextCursor === "string" ? result.nextCursor : undefined;
    if (cursor === undefined || (cursors.has("") && cursors.has(cursor))) break;
    if (cursors.has(cursor) || cursors.size >= MOST_PAGES || entries.size >= LIMITS.listEntries) {
      const cause = cursors.has(cursor) ? "repeated a cursor" : "has too many pages";
      warn?.(`Server "${server.name}" ${cause} in ${method}; the list ends there.`);
      break;
    }
    cursors.add(cursor);
  }
  return [...entries.values()].slice(0, LIMITS.listEntries);
}
