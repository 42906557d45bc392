/**
 * Canonical names. A person is an address or `user:LOGIN`; all else is `KIND:NAME`. Only trusted text (the policy, a
 * resolver, the host) can spell a group or a pattern. Data goes through `fromData`, which yields literal identities.
 */
import { createRequire } from "node:module";
import { domainToASCII } from "node:url";
import { ANYONE } from "../core/label.ts";
import { Memo } from "./memo.ts";

export const PRINCIPAL = "principal";

/** Unicode's own lower case folds the Kelvin sign into `k`, which would make two mailboxes one. */
const lower = (text: string): string => text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
const asciiDomain = (domain: string): string => (/^[\x20-\x7e]*$/.test(domain) ? lower(domain) : domainToASCII(domain));
const literal = (text: string): string => text.replaceAll("%", "%25").replaceAll("*", "%2a");

export const kindOf = (name: string): string => /^([a-z][a-z0-9-]*):/.exec(name)?.[1] ?? "";

/** A name from trusted text. A bare word is a login, unless it is a declared group. */
export function canonical(name: string, isGroup: (name: string) => boolean): string {
  const kind = kindOf(name);
  if (kind === "host") return `host:${asciiDomain(name.slice("host:".length))}`;
  if (kind || name === ANYONE) return name;
  const at = name.lastIndexOf("@");
  if (at > 0) return `${lower(name.slice(0, at))}@${asciiDomain(name.slice(at + 1))}`;
  return isGroup(`group:${name}`) ? `group:${name}` : `user:${name}`;
}

/** The patterns that a name matches: `*@domain`, `*@*.domain`, `kind:*` and `host:*.suffix`. */
export function patternsOf(name: string): string[] {
  const kind = kindOf(name);
  if (!kind) {
    const labels = name.includes("@") ? name.slice(name.lastIndexOf("@") + 1).split(".") : [];
    const parents = labels.slice(1, -1).map((_, i) => `*@*.${labels.slice(i + 1).join(".")}`);
    return labels.length > 0 ? [`*@${labels.join(".")}`, ...parents] : [];
  }
  const patterns = [`${kind}:*`];
  if (kind !== "host") return patterns;
  for (let dot = name.indexOf("."); dot >= 0; dot = name.indexOf(".", dot + 1))
    patterns.push(`host:*${name.slice(dot)}`);
  return patterns;
}

function parseUrl(text: string): URL | undefined {
  const url = URL.parse(/^[a-z][a-z0-9+.-]*:\/\//i.test(text) ? text : `https://${text}`);
  // These are not fetched from the host that they name.
  if (url && /^(file|javascript|vbscript|data|blob):$/.test(url.protocol)) return undefined;
  // Parsers disagree on where a backslash or a blank ends the host, and a tool may use another parser than ours.
  const authority = text.replace(/^[a-z]+:\/\//i, "").split(/[/?#]/, 1)[0] as string;
  // `https:other.example` has a scheme to a browser, and none by the test above.
  if (/^[a-z][a-z0-9+.-]*:(?!\/\/|\d+(?:[/?#]|$))/i.test(text)) return undefined;
  return url?.hostname && url.hostname.length <= 253 && !/[\\\s]/.test(authority) ? url : undefined;
}

const urls = new Memo<Readonly<URL> | undefined>(2000);

/** A web address as a browser would read it. One without a scheme is taken as `https`. */
export const urlOf = (text: string): Readonly<URL> | undefined => urls.of(text, parseUrl);

const MAX_ADDRESS_LIST = 64 * 1024;
const parsed = new Memo<readonly string[] | undefined>(10_000);
let parser: typeof import("email-addresses") | undefined;

/** The parser takes far more than linear time, so it is given one short address or group at a time. */
const MAX_ADDRESS = 500;
/** Up to a comma, or Outlook's semicolon, that is outside quotes, comments and groups. */
const ADDRESS = /(?:"(?:[^"\\]|\\.){0,500}"|\([^()]{0,500}\)|:[^:;]{0,500};|[^,;])+/g;

function parseAddress(text: string): readonly string[] | undefined {
  // The parser drops a source route, as in `<@relay.example:ann@corp.example>`, which a mailer may follow.
  if (text.length > MAX_ADDRESS || /<[^<>]*:/.test(text)) return undefined;
  parser ??= createRequire(import.meta.url)("email-addresses") as typeof import("email-addresses");
  let list: ReturnType<typeof parser.parseAddressList>;
  try {
    list = parser.parseAddressList({ input: text, rfc6532: true });
  } catch {
    return undefined; // comments nested past the parser's stack
  }
  const mailboxes = list?.flatMap((entry) => (entry.type === "group" ? entry.addresses : [entry]));
  // Each of these lets a local part route mail to another host, pose as a name of another kind, or be decoded into either.
  if (!mailboxes || mailboxes.some(({ local }) => /[@%!:]|=\?/.test(local))) return undefined;
  return mailboxes.map(({ local, domain }) => literal(`${lower(local)}@${asciiDomain(domain)}`));
}

/** A list is read only if every piece is an address by itself, so a wrong cut can refuse it but never hide a mailbox. */
function parseAddresses(text: string): readonly string[] | undefined {
  const all: string[] = [];
  for (const [piece] of text.matchAll(ADDRESS)) {
    const found = piece.trim() === "" ? [] : parseAddress(piece);
    if (!found) return undefined;
    all.push(...found);
  }
  return all.length > 0 ? all : undefined;
}

/** The commonest spelling, which the parser reads as itself, in fifty times the time. It decides every other one. */
const PLAIN = /^[\w+-]+(?:\.[\w+-]+)*@[\w-]+(?:\.[\w-]+)*$/;

/** The mailboxes in an address or a list of them, or nothing if the text is not one. */
export function addressesIn(text: string): readonly string[] | undefined {
  if (text.length > MAX_ADDRESS_LIST) return undefined;
  if (text.length <= MAX_ADDRESS && PLAIN.test(text)) return [text.toLowerCase()];
  return parsed.of(text, parseAddresses);
}

/** The mailbox that a text is, if it holds nothing else. A display name or a comment could be anything. */
export function bareAddress(text: string): string | undefined {
  const address = text.toLowerCase();
  return text.includes("@") && addressesIn(text)?.join() === address ? address : undefined;
}

/** The identities that one piece of data names, or nothing if it cannot be read as any. */
export function fromData(kind: string, data: unknown): readonly string[] | undefined {
  if (typeof data !== "string" && typeof data !== "number") return undefined;
  const text = String(data);
  if (kind === "host") {
    const host = urlOf(text)?.hostname.replace(/\.$/, "");
    return host === undefined ? undefined : [`host:${literal(lower(host))}`];
  }
  if (kind) return [`${kind}:${literal(text)}`];
  if (text.trim() === "") return [];
  return text.includes("@") ? addressesIn(text) : [`user:${literal(text)}`];
}

/** A name as a sentence says it. */
export function spoken(name: string): string {
  if (name === ANYONE) return "the public";
  const kind = kindOf(name);
  if (!kind) return name;
  const rest = name.slice(kind.length + 1);
  return kind === "group" || kind === "user" ? rest : `${kind} ${rest}`;
}
