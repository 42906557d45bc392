/** Where on a site a link lies, and which links a page or a message gives. */
import { urlOf } from "../policy/names.ts";
import { linksIn, rendered, spellingsOf, webSpelling } from "./links.ts";

/** Hosts on which anyone can publish, with their subdomains. A policy adds its own under `shared-hosts`. */
const SHARED_HOSTS = `
  github.com githubusercontent.com gitlab.com bitbucket.org codeberg.org sourceforge.net huggingface.co npmjs.com pypi.org
  crates.io docker.com unpkg.com jsdelivr.net google.com googleapis.com googleusercontent.com forms.gle amazonaws.com
  dropbox.com box.com live.com office.com notion.so notion.site airtable.com trello.com typeform.com figma.com medium.com
  substack.com dev.to pastebin.com hackmd.io wikipedia.org archive.org stackoverflow.com stackexchange.com ycombinator.com
  reddit.com x.com twitter.com bsky.app facebook.com instagram.com linkedin.com tiktok.com youtube.com youtu.be t.me
  discord.com slack.com amazon.com ebay.com etsy.com bit.ly t.co tinyurl.com webhook.site`
  .trim()
  .split(/\s+/);

/** A server may read any of these as a step up, or as a slash. */
const MAY_LEAVE_ITS_FOLDER = /(?:^|\/)\.\.?(?:\/|$)|[\\;\s]|%(?:2e|2f|5c|25)/i;

/** Past these, a text's further links vouch for nothing. */
const MOST_TEXT = 1024 * 1024;
const MOST_LINKS = 2000;
const MOST_STEPS = 32;

/**
 * The places that a link lies under, from its site down to itself: `shop.example`, `shop.example/cart`,
 * `shop.example/cart?id=1`. Empty if that is not certain.
 */
export function placesAbove(link: string): string[] {
  const url = urlOf(link);
  const spelling = webSpelling(link);
  if (!url || !spelling) return [];
  const [, path = "", query = ""] = /^([^?#]*)(.*)$/s.exec(spelling.slice(url.origin.length)) ?? [];
  const steps = path.split("/").filter(Boolean);
  if (MAY_LEAVE_ITS_FOLDER.test(path) || steps.length > MOST_STEPS) return [];
  const site = url.host.replace(/^www\./, "");
  const places = [site, ...steps.map((_, i) => [site, ...steps.slice(0, i + 1)].join("/"))];
  if (query) places.push(places.at(-1) + query);
  return places;
}

/** The site of a link, unless strangers are known to publish there too. */
export function siteOf(link: string, sharedHosts: readonly string[] = []): string | undefined {
  const host = `.${urlOf(link)?.hostname.replace(/\.$/, "")}`;
  return [...SHARED_HOSTS, ...sharedHosts].some((each) => host.endsWith(`.${each}`)) ? undefined : placesAbove(link)[0];
}

/** The place that may be browsed once this link is named: its site, or on a shared host only its own page. */
export const placeOpenedBy = (link: string, sharedHosts?: readonly string[]): string | undefined =>
  siteOf(link, sharedHosts) ?? placesAbove(link).slice(1).at(-1);

/** A link that holds another address may be a redirect, which would leave the site. */
export const mayRedirect = (link: string): boolean =>
  /(?:\/|%2f|%5c|\\){2}|https?(?::|%3a)|=www\./i.test(link.replace(/^https?:\/\//i, ""));

/** Each spelling of each link that a text gives in full. */
export const linksSpeltIn = (text: string): string[] =>
  linksIn(text.slice(0, MOST_TEXT)).slice(0, MOST_LINKS).flatMap(spellingsOf);

const TARGET = /\b(?:href|action)\s{0,9}=\s{0,9}["']([^"'\s]{1,2000})["']|\]\(([^()[\]\s]{1,2000})\)/gi;

/** The same for a page at this address, with its relative links. */
export function linksOnPage(text: string, address: string): string[] {
  const targets = [...text.slice(0, MOST_TEXT).matchAll(TARGET)].slice(0, MOST_LINKS);
  const resolved = targets.flatMap(([, html, markdown]) =>
    spellingsOf(address).flatMap(
      (base) => webSpelling(URL.parse(rendered(html ?? markdown ?? ""), base)?.href ?? "") ?? [],
    ),
  );
  return [...new Set([...linksSpeltIn(text), ...resolved])];
}

/** How mail clients begin what they forward or reply to: a ruled caption, a copy of the headers, or HTML's quotation. */
const QUOTED_FROM_HERE = /^[ \t]*(?:[-_]{2,}|begin forwarded|\*{0,2}from:)|wrote:[ \t]*\r?$|<blockquote|gmail_quote/im;

/** A message without what it quotes or forwards, which its sender did not write. */
export const ownWordsOf = (message: string): string =>
  (message.slice(0, MOST_TEXT).split(QUOTED_FROM_HERE, 1)[0] as string).replace(/^[ \t]*>.*$/gm, "");
