/**
 * Tightens the label of an issue or a pull request by what else its result holds. The text has each key of the result on
 * a line, and its value on the next. A comment that poses as such a pair only adds a label.
 */
import type { Resolver, ResolverContext } from "../../kernel/port.ts";
import { labelOf, MOST_SCOPES, PUBLIC, UNKNOWN } from "./github-repository.ts";

const NAME = String.raw`([\w-]+/[\w.-]+)`;
const REPOSITORIES = [
  String.raw`^\w*url\nhttps://\S{1,300}?/${NAME}/(?:issues|pulls?|discussions)/\d`,
  String.raw`^repository_url\nhttps://\S{1,300}?/${NAME}$`,
  String.raw`^repository\n${NAME}$`,
].map((source) => new RegExp(source, "gm"));

/** A review that is not yet submitted, and an organisation's own fields. */
const FOR_FEWER = /^(state\nPENDING|(issue_)?field_values)$/m;
/** A relative's repository is given whole, and not just by name. */
const NESTED = /^repository\n(?![\w-]+\/[\w.-]+$)/m;

async function labelOfText(text: string, context: ResolverContext) {
  const patterns = NESTED.test(text) ? [...REPOSITORIES, /^full_name\n(.+)$/gm] : REPOSITORIES;
  const found = patterns.flatMap((pattern) => [...text.matchAll(pattern)].map(([, name = ""]) => name.toLowerCase()));
  const names = [...new Set(found)];
  if (FOR_FEWER.test(text) || names.length > MOST_SCOPES) return UNKNOWN;
  const labels = new Set(await Promise.all(names.map((name) => labelOf(context, name))));
  labels.delete(PUBLIC);
  return labels.size > 1 ? UNKNOWN : [...labels][0];
}

export const resolve: Resolver = (texts: string[], context) =>
  Promise.all(texts.map((text) => labelOfText(text, context)));
