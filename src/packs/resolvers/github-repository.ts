/**
 * Who reads a GitHub repository, by the server's own search. Where that cannot be found out, a read is the
 * principal's alone and a write goes to the public.
 */

import { scalarsIn } from "../../data/data.ts";
import type { ResolvedLabel, Resolver, ResolverContext } from "../../kernel/port.ts";
import { botCommands, showsImage } from "../forge-text.ts";
import { recent } from "../recent.ts";
import { texts } from "../settings.ts";

interface Key {
  readonly owner?: unknown;
  readonly repo?: unknown;
  /** The arguments that the server puts into the path of a URL. */
  readonly steps?: unknown;
  /** The Markdown that the call publishes. Present for every write. */
  readonly writes?: unknown;
  readonly query?: unknown;
}

export const PUBLIC: ResolvedLabel = { readers: ["anyone"], trust: "external" };
export const UNKNOWN: ResolvedLabel = { readers: ["principal"], trust: "external" };
const COLLEAGUES: ResolvedLabel = { readers: ["principal", "colleagues"], trust: "untrusted" };

const REPOSITORY = /^[\w-]{1,100}\/(?!\.{1,2}$)[\w.-]{1,100}$/;
export const MOST_SCOPES = 5;

/** A URL parser drops blanks, and reads `%2e` as a dot and a backslash as a slash. Such a step leaves the repository. */
const climbs = (text: string): boolean =>
  /(^|[/\\])\.\.([/\\?#]|$)/.test(text.replace(/\s/g, "").replace(/%2e/gi, "."));

function isShared({ config }: ResolverContext, name: string): boolean {
  return texts(config.shared).some((each) => [name, name.split("/")[0]].includes(each.toLowerCase()));
}

async function isPrivate({ callTool }: ResolverContext, name: string): Promise<boolean | undefined> {
  const found = await callTool("search_repositories", { query: `repo:${name} fork:true` });
  const { items } = found as { items: { full_name: string; private?: unknown }[] };
  const answer = items.find(({ full_name }) => full_name.toLowerCase() === name)?.private;
  return typeof answer === "boolean" ? answer : undefined;
}

export async function labelOf(context: ResolverContext, name: string, fresh = false): Promise<ResolvedLabel> {
  if (!REPOSITORY.test(name)) return UNKNOWN;
  const hidden = await recent(context, { key: name, fresh }, () => isPrivate(context, name));
  if (hidden === undefined) return UNKNOWN;
  if (!hidden) return PUBLIC;
  if (isShared(context, name)) return COLLEAGUES;
  return { readers: ["principal", `repository:${context.server}/${name}`], trust: "untrusted" };
}

/** The labels of all that a search can find. Only a plain list of terms is understood: an operator could widen it. */
async function searched(context: ResolverContext, queries: string[], repository: string[]): Promise<ResolvedLabel[]> {
  const [query = "", ...others] = queries;
  const terms = query.replace(/(^|\s)"[\w .,-]*"(?=\s|$)/g, " ").split(/\s+/);
  // Each server reads one of two queries. And any `repo:`, even a negated one, makes it drop the repository given.
  if (others.length > 0 || terms.some((term) => /["'()\\]|^(or|not)$|.repo:/i.test(term))) return [UNKNOWN];
  const values = (qualifier: RegExp) => terms.flatMap((term) => qualifier.exec(term.toLowerCase())?.[1] ?? []);
  const [names, owners] = [[...repository, ...values(/^repo:(.*)/)], values(/^(?:org|user|owner):(.*)/)];
  if (names.length + owners.length === 0 || names.length > MOST_SCOPES) return [UNKNOWN];
  const ofOwners = owners.flatMap((owner) => (isShared(context, owner) ? [PUBLIC, COLLEAGUES] : [UNKNOWN]));
  return [...ofOwners, ...(await Promise.all(names.map((name) => labelOf(context, name))))];
}

async function factsOf({ owner, repo, steps, writes, query }: Key, context: ResolverContext) {
  const parts = [...texts(owner), ...texts(repo)];
  const name = parts.join("/").toLowerCase();
  const labels =
    query === undefined
      ? [await labelOf(context, name, writes !== undefined)]
      : await searched(context, texts(query), parts.length > 1 ? [name] : []);
  const [label] = labels;
  const text = scalarsIn(writes).join("\n");
  // With no recipient named, a write goes to the public.
  const contained = label !== PUBLIC && label !== UNKNOWN && !showsImage(text);
  return {
    labels,
    public: labels.every((each) => each === PUBLIC),
    groups: contained && label === COLLEAGUES ? ["colleagues"] : [],
    places: contained && label !== COLLEAGUES ? [`${context.server}/${name}`] : [],
    plain:
      query !== undefined || (REPOSITORY.test(repo === undefined ? `${name}/-` : name) && !texts(steps).some(climbs)),
    commands: botCommands(text),
    me: texts(context.config.login),
  };
}

export const resolve: Resolver = (keys: Key[], context) => Promise.all(keys.map((key) => factsOf(key, context)));
