/** An anonymous browser's pages are public, but a link or a redirect may have led it to an internal one. */
import type { Resolver } from "../../kernel/port.ts";
import { addressFacts } from "./web-address.ts";

/** How the server names the open page, and each tab. */
const ADDRESS = /^- (?:Page URL: (http\S+)|\d+: .*\]\((http\S+)\))/gm;

export const resolve: Resolver = (texts: string[], { config }) =>
  texts.map((text) => {
    if (config.anonymous !== true || config.confined === true) return null;
    const urls = [...text.matchAll(ADDRESS)].map(([, page, tab]) => page ?? tab);
    const hosts = [...new Set(urls.flatMap((url) => addressFacts(url, config).internal))];
    if (hosts.length === 0) return null;
    return { readers: hosts.length === 1 ? ["principal", `host:${hosts[0]}`] : ["principal"] };
  });
