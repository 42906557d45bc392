/**
 * Whether an address is on the open web, by its name alone. No name is looked up: that would send it out before the
 * decision. An IP address, and a name under no registered top-level domain, count as internal.
 */

import { parse } from "tldts";
import type { Args, Resolver } from "../../kernel/port.ts";
import { urlOf } from "../../policy/names.ts";
import { texts } from "../settings.ts";

export function addressFacts(address: unknown, config: Args) {
  if (address === undefined) return { web: true, internal: [] };
  const url = typeof address === "string" ? urlOf(address) : undefined;
  const host = url?.hostname.replace(/\.$/, "") ?? "";
  const { isIcann, domain, publicSuffix } = parse(host);
  const ours = texts(config.internal).some((name) =>
    `.${host}`.endsWith(`.${name.toLowerCase().replace(/^\*\./, "")}`),
  );
  const open = isIcann && domain !== null && !publicSuffix?.endsWith("arpa") && !ours;
  return {
    web: url?.protocol === "http:" || url?.protocol === "https:",
    // With a password in it, an address opens a page that is not for everybody.
    internal: open && !url?.username && !url?.password ? [] : [host],
  };
}

export const resolve: Resolver = (keys: { url?: unknown }[], { config }) =>
  keys.map(({ url }) => addressFacts(url, config));
