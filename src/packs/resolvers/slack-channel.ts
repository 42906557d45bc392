/** Who reads a Slack channel. One that is not known to be open to the workspace alone is an audience of its own. */

import { linksIn } from "../../evidence/links.ts";
import type { Resolver, ResolverContext } from "../../kernel/port.ts";
import { urlOf } from "../../policy/names.ts";
import { recent } from "../recent.ts";
import { texts } from "../settings.ts";

interface Key {
  readonly id?: string;
  readonly workspace?: true;
  /** The texts of a message, if the call writes. */
  readonly posts?: unknown;
}

interface Channel {
  readonly id: string;
  readonly name?: string;
  readonly is_private?: boolean;
  readonly is_shared?: boolean;
  readonly is_ext_shared?: boolean;
  readonly is_pending_ext_shared?: boolean;
}

interface Page {
  readonly channels?: readonly Channel[];
  readonly response_metadata?: { readonly next_cursor?: string };
}

const MOST_PAGES = 25;

/** Markdown lets the address of a link, inline or by reference, be spelt with character references or escapes. */
function hidesLinks(text: string): boolean {
  const addresses = text
    .split(/\][(:]/)
    .slice(1)
    .map((rest) => rest.trimStart().split(/\s/, 1)[0] as string);
  return addresses.some((address) => /&#|&\w{1,32};|\\/.test(address));
}

async function findChannel({ callTool }: ResolverContext, id: string): Promise<Channel | null | undefined> {
  let cursor: string | undefined;
  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const page = (await callTool("slack_list_channels", { limit: 200, ...(cursor && { cursor }) })) as Page;
    if (!page.channels) return undefined;
    const found = page.channels.find((channel) => channel.id === id || `#${channel.name}` === id);
    cursor = page.response_metadata?.next_cursor;
    if (found || !cursor) return found ?? null;
  }
  return null;
}

async function audienceOf({ id = "", workspace, posts }: Key, context: ResolverContext) {
  if (workspace || texts(context.config.internal).includes(id)) return { id, open: true, outsiders: false };
  const channel = await recent(context, { key: id, fresh: posts !== undefined }, () => findChannel(context, id));
  const outsiders = !channel || channel.is_shared || channel.is_ext_shared || channel.is_pending_ext_shared;
  return { id: channel?.id ?? id, open: channel?.is_private === false, outsiders };
}

async function factsOf(key: Key, context: ResolverContext) {
  const { server, config } = context;
  const { id, open, outsiders } = await audienceOf(key, context);
  const inWorkspace = open && !outsiders;
  const shared = config.shared === true;
  const channel = `${server}/${id}`;
  const everybody = shared ? "colleagues" : `slack:${server}`;
  const text = texts(key.posts).join("\n");
  const sites = texts(config.sites);
  return {
    label: {
      // The workspace's open channels share one label, so that reading many of them restricts no more than one.
      readers: ["principal", ...(open ? [everybody] : []), ...(inWorkspace ? [] : [`slack:${channel}`])],
      trust: outsiders ? "external" : "untrusted",
    },
    mine: { readers: ["principal"], trust: "external" },
    groups: inWorkspace && shared ? ["colleagues"] : [],
    places: inWorkspace ? (shared ? [] : [server]) : [channel],
    linksElsewhere: linksIn(text).some((link) => !sites.includes(urlOf(link)?.hostname ?? "")),
    hidesLinks: hidesLinks(text),
  };
}

export const resolve: Resolver = (keys: Key[], context) => Promise.all(keys.map((key) => factsOf(key, context)));
