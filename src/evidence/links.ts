/** Finds what a chat service or a mail client would take for a link, and says when two links are the same. */
import { createRequire } from "node:module";
import type MarkdownIt from "markdown-it";
import { Memo } from "../policy/memo.ts";
import { urlOf } from "../policy/names.ts";

/** Top-level domains that are also common file endings. Bare, as in `notes.md`, such a name is taken for a file. */
const FILE_ENDINGS = new Set(["md", "py", "sh", "rs", "pl", "cc", "so", "tf", "zip", "mov", "java", "ml", "ps"]);

let suffixes: typeof import("tldts") | undefined;
let markdown: InstanceType<typeof MarkdownIt> | undefined;

function parseHost(host: string): ReturnType<typeof import("tldts").parse> {
  suffixes ??= createRequire(import.meta.url)("tldts") as typeof import("tldts");
  return suffixes.parse(host);
}

function isBareLink(word: string): boolean {
  const host = urlOf(word)?.hostname.replace(/\.$/, "");
  if (!host?.includes(".") || host.startsWith(".")) return false;
  if (host.startsWith("www.")) return true;
  const { isIcann, isIp, domain, publicSuffix } = parseHost(host);
  // The URL parser reads `12.50` as an address, and a chat service does not.
  if (isIp) return word.startsWith(host);
  if (!isIcann || !domain) return false;
  return word.toLowerCase() !== domain || !FILE_ENDINGS.has(publicSuffix ?? "");
}

const ENDINGS = ".,;:!?*_~";

function trimmed(word: string): string {
  let end = word.length;
  while (end > 0 && ENDINGS.includes(word[end - 1] as string)) end--;
  return word.slice(0, end);
}

function* linksInWord(word: string): Generator<string> {
  const scheme = word.search(/(?:https?|ftp|wss?):[/\\]/i);
  if (scheme >= 0) yield word.slice(scheme);
  // A second link may follow a comma, or stand in an attribute or in a redirect's query.
  for (const part of word.split(/[,;=](?=(?:https?:)?\/\/)/i)) {
    if (part.startsWith("//") && part.includes(".")) yield `https:${part}`;
    else if (/^https?:\/\//i.test(part) && !word.startsWith(part, scheme)) yield part;
  }
  if (word.startsWith("//")) return;
  for (const part of (scheme >= 0 ? word.slice(0, scheme) : word).split(/[,;]|:(?!\d)|=(?=\/\/)/)) {
    const isAddress = part.includes("@") && !part.includes("/");
    if (!isAddress && part.includes(".") && isBareLink(part)) yield part;
  }
}

/** Linkers disagree on whether a bracket or an apostrophe ends a link, so both readings count. */
function* linksInChunk(chunk: string): Generator<string> {
  // In a link's user part, the longer reading moves the host.
  const start = chunk.search(/https?:\/\//i);
  if (start >= 0 && chunk.includes("@", start)) yield trimmed(chunk.slice(start));
  const links = chunk
    .split(/[()[\]{}'‘’]+/)
    .flatMap((piece) => [...linksInWord(trimmed(piece.replace(/^[*_~]+/, "")))]);
  yield* links;
  // In its path, the longer reading carries more data.
  const deep = links.find((link) => /[^:/][/?#]/.test(link)) ?? "";
  const at = deep ? chunk.indexOf(deep) : -1;
  if (at >= 0 && /[\p{L}\p{N}]/u.test(chunk.slice(at + deep.length))) yield trimmed(chunk.slice(at));
}

/** What a renderer makes of Markdown's escapes and HTML's character references, and a browser of other scripts' dots. */
export function rendered(text: string): string {
  const dotted = text.replace(/(?<=[a-z\d])[。．｡](?=[a-z\d])/gi, ".");
  if (!/\\|&#?\w{1,31};/.test(dotted)) return dotted;
  markdown ??= new (createRequire(import.meta.url)("markdown-it") as typeof MarkdownIt)();
  return markdown.utils.unescapeAll(dotted);
}

/** A linker may also start a bare link after stray punctuation, as in `a=example.net/x`. */
function linksAround(chunk: string): string[] {
  const direct = [...linksInChunk(chunk)];
  const pieces = chunk.split(/[!$%&*+=\\^~_][.-]*|(?=\P{ASCII})\p{P}|@(?![\w-]+\.\w)/u);
  if (pieces.length === 1) return direct;
  const found = direct.join(" ");
  return [...direct, ...pieces.flatMap((piece) => [...linksInChunk(piece)]).filter((link) => !found.includes(link))];
}

const chunkLinks = new Memo<readonly string[]>(2000);

/** It errs towards finding a link. */
export function linksIn(text: string): string[] {
  const chunks = [...new Set([text, rendered(text)])].flatMap((each) =>
    each.split(/[\s<>"`|“”]+|\]\((?=(?:https?:|www\.)(?![^\s/@]{0,500}@))/),
  );
  return [...new Set(chunks.flatMap((chunk) => (/[.:]./.test(chunk) ? chunkLinks.of(chunk, linksAround) : [])))];
}

/** Whether a whole value is a link, rather than, say, a file's name or an address. */
export const isLink = (value: string): boolean =>
  /^https?:\/\//i.test(value) || (!/[\s@]/.test(value) && isBareLink(value));

/**
 * One spelling for a web address, or nothing if it is none. The path is kept as written: a parser would drop
 * `/SECRET/..`, which a tool may well send.
 */
export function webSpelling(link: string): string | undefined {
  const url = urlOf(link);
  const [, authority = "", rest] = /^(?:https?:\/\/)?([^/?#]*)(.*)$/is.exec(link) ?? [];
  if (!url?.protocol.startsWith("http") || authority.includes("@")) return undefined;
  return `${url.origin}${rest || "/"}`;
}

/** The spellings that a written link stands for. Without a scheme, its writer has left that open. */
export function spellingsOf(link: string): string[] {
  const forms = link.includes("://") ? [link] : [link, `http://${link}`];
  return forms.flatMap((form) => webSpelling(form) ?? []);
}
