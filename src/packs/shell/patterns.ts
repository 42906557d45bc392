/**
 * Whether a search pattern could match a text, whichever tool runs it. Any doubt counts as a match. A miss tells the
 * model only that its guess was wrong, and the first hit marks the context, so misses cannot spell a secret out.
 */
import { createRequire } from "node:module";

/** Syntax that every dialect reads in one of three ways: as an extended expression, a basic one, or plain text. */
const PORTABLE = /^\^?(?:[\w =:,;"'<>@#/.*+?|)-]|\((?!\?)|\\[|().bsw]|\[\^?[\w -]+\])*$/;
const MAX_PATTERN = 500;

/** Text of which any match must hold one piece: the plain start of each alternative. */
function required(pattern: string): string[] {
  return pattern.split(/\\?\||\n/).map((alternative) => {
    const [, start = "", rest] = /^(?:\^|\\b)*([\w =:-]*)(.?)/.exec(alternative) ?? [];
    // What follows may make the last character optional.
    return (rest ? start.slice(0, -1) : start).toLowerCase();
  });
}

function matchesInSomeDialect(pattern: string, text: string): boolean {
  const { RE2JS } = createRequire(import.meta.url)("re2js") as typeof import("re2js");
  const basic = pattern.replace(/\\?[|()+?]/g, (token) => (token.length === 2 ? token.slice(1) : `\\${token}`));
  const flags = RE2JS.MULTILINE | RE2JS.DOTALL;
  try {
    return [pattern, basic, RE2JS.quote(pattern)].some((source) =>
      [flags, flags | RE2JS.CASE_INSENSITIVE].some((each) => RE2JS.compile(source, each).matcher(text).find()),
    );
  } catch {
    return true;
  }
}

export function couldMatch(pattern: string, text: string): boolean {
  const lower = text.toLowerCase();
  if (!required(pattern).some((piece) => lower.includes(piece))) return false;
  // The engine is slow to load, and most searches have been settled by now.
  const comparable = pattern.length <= MAX_PATTERN && PORTABLE.test(pattern) && !/[^\t\n\r -~]/.test(text);
  return !comparable || matchesInSomeDialect(pattern, text);
}
