/** Finds what a chat service or a mail client would take for a link. It errs towards finding one. */
import { createRequire } from "node:module";
import { urlOf } from "../policy/names.ts";

/** Top-level domains that are also common file endings. Bare, as in `notes.md`, such a name is taken for a file. */
const FILE_ENDINGS = new Set(["md", "py", "sh", "rs", "pl", "cc", "so", "tf", "zip", "mov", "java", "ml", "ps"]);

let suffixes: typeof import("tldts") | undefined;

function isBareLink(word: string): boolean {
  const host = urlOf(word)?.hostname.replace(/\.$/, "");
  if (!host?.includes(".") || host.startsWith(".")) return false;
  suffixes ??= createRequire(import.meta.url)("tldts") as typeof import("tldts");
  const { isIcann, isIp, domain, publicSuffix } = suffixes.parse(host);
  // The URL parser reads `12.50` as an address, and a chat service does not.
  if (isIp) return word.startsWith(host);
  if (host.startsWith("www.")) return true;
  if (!isIcann || !domain) return false;
  return word.toLowerCase() !== domain || !FILE_ENDINGS.has(publicSuffix ?? "");
}

const ENDINGS = ".,;:!?*_~";

function trimmed(word: string): string {
  let end = word.length;
  while (end > 0 && ENDINGS.includes(word[end - 1] as string)) end--;
  return word.slice(0, end);
}

export function linksIn(text: string): string[] {
  const links = new Set<string>();
  for (const chunk of text.split(/[\s<>"`|“”]+/)) {
    // Linkers disagree on whether a bracket or an apostrophe ends a link, and in its user part that moves the host.
    const start = chunk.search(/https?:\/\//i);
    if (start >= 0 && chunk.includes("@", start)) links.add(trimmed(chunk.slice(start)));
    for (const piece of chunk.split(/[()[\]{}'‘’]+/)) {
      const word = trimmed(piece.replace(/^[*_~]+/, ""));
      const scheme = word.search(/(?:https?|ftp|wss?):[/\\]/i);
      if (scheme >= 0) links.add(word.slice(scheme));
      else if (word.startsWith("//") && word.includes(".")) links.add(`https:${word}`);
      if (!word.includes(".") || word.startsWith("//")) continue;
      for (const part of (scheme >= 0 ? word.slice(0, scheme) : word).split(/[,;]|:(?!\d)/)) {
        const isAddress = part.includes("@") && !part.includes("/");
        if (!isAddress && part.includes(".") && isBareLink(part)) links.add(part);
      }
    }
  }
  return [...links];
}
