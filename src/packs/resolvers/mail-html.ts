/** Whether a mail client could load something for a message's HTML. It has many ways, so only plain formatting passes. */
import type { Resolver } from "../../kernel/port.ts";
import { texts } from "../settings.ts";

const anyOf = (words: string): string => `(?:${words.split(/\s+/).join("|")})`;

const TAG = anyOf(`html head meta title body div span p br hr h[1-6] a b i u s em strong small big sub sup mark del ins
  code pre kbd tt q cite abbr blockquote font center ul ol li dl dt dd table caption colgroup col thead tbody tfoot tr th
  td header footer main section article`);
const ATTRIBUTE = anyOf(`href target rel class id title lang dir charset name content role align valign width height
  border cellpadding cellspacing colspan rowspan scope bgcolor color face size start type`);
const BLANK = "[ \\t\\r\\n]";
const VALUE = `(?:"[^"]*"|'[^']*'|[\\w%#.-]+)`;
/** A style names an address only inside a function, whose name may be spelt with escapes. */
const style = (quote: string): string => `style=${quote}(?:[^${quote}(&\\\\]|(?<=rgba?)\\()*${quote}`;
const PLAIN = new RegExp(
  `^(?:[^a-z!/]|$|!doctype html>|/?${TAG}(?:${BLANK}+(?:${ATTRIBUTE}=${VALUE}|${style('"')}|${style("'")}))*${BLANK}*/?>)`,
  "i",
);

/** Each `<` is judged alone, so no comment or quotation can hide one. */
function mayLoad(html: string): boolean {
  const [, ...tags] = html.split("<");
  return !tags.every((tag) => PLAIN.test(tag));
}

export const resolve: Resolver = (keys: { html: unknown }[]) => keys.map(({ html }) => texts(html).some(mayLoad));
