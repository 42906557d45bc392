/**
 * The locks of one commit, in the one order that every commit takes them, so that two cannot deadlock. They are
 * advisory, since a row that is absent cannot be locked, and rows share 1,024 of them, since the server's are limited.
 */
import { NODES } from "../row-tree.ts";

/** FNV-1a. Two names that share a number only wait for each other. */
function numberOf(name: string): number {
  let hash = 0x811c9dc5;
  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x01000193);
  return hash >>> 2;
}

const STRIPES = 1024;

/** Each is its number, negated if it may be shared. The logs come first. */
export function locksFor(tenants: readonly string[], reads: Iterable<string>, writes: Iterable<string>): number[] {
  const stripeOf = (key: string): number => 1 + (numberOf(key) % STRIPES);
  const exclusive = new Set([
    ...tenants.map((tenant) => 1 + STRIPES + numberOf(tenant)),
    // Whoever writes a node of the tree holds the lock of its root.
    ...[...writes].filter((key) => !key.startsWith(NODES)).map(stripeOf),
  ]);
  const all = new Set([...exclusive, ...Array.from(reads, stripeOf)]);
  return [...all].sort((a, b) => b - a).map((lock) => (exclusive.has(lock) ? lock : -lock));
}
