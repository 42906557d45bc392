/** The names under which a client sees tools and prompts. Each depends on its own server alone, never on the others. */
import { hash } from "node:crypto";

export const PORTABLE = /^[\w-]{1,64}$/;

/**
 * `SERVER__NAME`, or a shortened form that ends in a digest where that would be too long, ambiguous or not portable.
 * Only the first form holds a double underscore, so no server can choose a name that collides with another's.
 */
export function qualifiedName(server: string, name: string): string {
  const joined = `${server}__${name}`;
  if (PORTABLE.test(joined) && joined.indexOf("__") === server.length) return joined;
  const readable = `${server.slice(0, 16)}_${name}`.replace(/[^a-zA-Z0-9-]+/g, "_").slice(0, 51);
  return `${readable}-${hash("sha256", JSON.stringify([server, name])).slice(0, 12)}`;
}
