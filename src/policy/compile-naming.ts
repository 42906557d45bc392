/** Compiles the policy's keys for named sites, named senders and the principal's contacts. */
import type { Compiling } from "./compile-label.ts";
import { branchesOf } from "./rule-shape.ts";
import type { PolicyFile, RawContract } from "./schema.ts";
import type { Spot } from "./source.ts";
import type { LinkSources, Naming, Policy } from "./types.ts";
import type { Vocabulary } from "./vocabulary.ts";

type NamingKeys = Pick<PolicyFile, "contacts" | "shared-hosts">;

/** What `vouch` may list besides trusted fields. */
export const BY_PROMPT = ["prompt", "named-site", "named-sender"];

export function compileLinkSources(
  { page, messages }: RawContract,
  spotOf: (key: keyof LinkSources) => Spot,
  { expressions }: Compiling,
): LinkSources {
  const at = (key: string): Spot => spotOf("messages").at(key);
  for (const key of ["from", "text"] as const) {
    if (messages && !messages[key].includes("item"))
      at(key).fault(`say where each message has it, as in "\${item.${key === "from" ? "sender" : "body"}}".`);
  }
  return {
    page: page === undefined ? undefined : expressions.varying(page, spotOf("page")),
    messages: messages && {
      from: expressions.value(messages.from, at("from"), ["item"]),
      text: expressions.value(messages.text, at("text"), ["item"]),
      test: messages.if === undefined ? undefined : expressions.condition(messages.if, at("if"), ["item"]),
    },
  };
}

function compileContacts(raw: NamingKeys["contacts"], spot: Spot, vocabulary: Vocabulary): Naming["contacts"] {
  if (typeof raw?.resolver === "string") return { resolver: vocabulary.resolver(raw.resolver, spot.at("resolver")) };
  return (
    raw &&
    Object.entries(raw as Record<string, string[]>).map(([address, names]) => {
      const id = vocabulary.fixed(address, spot.at(address));
      if (!vocabulary.isOnePerson(id)) spot.at(address).fault(`"${address}" is not one person.`);
      return [id, names];
    })
  );
}

export function compileNaming(file: NamingKeys, root: Spot, vocabulary: Vocabulary): Naming {
  const sharedHosts = file["shared-hosts"]?.map((host, i) =>
    vocabulary.fixed(`host:${host}`, root.at("shared-hosts", i)).replace(/^host:(?:\*\.|www\.)?/, ""),
  );
  return { contacts: compileContacts(file.contacts, root.at("contacts"), vocabulary), sharedHosts };
}

/** A rule that accepts a named site or sender would never pass without a tool, or a directory, to feed it. */
export function checkNamedSources({ contracts, contacts }: Policy, uses: readonly (readonly [string, Spot])[]): void {
  const branches = contracts.flatMap(branchesOf);
  for (const [name, spot] of uses) {
    if (name === "named-site" && !branches.some(({ page }) => page))
      spot.fault('"named-site" needs a tool whose contract says which "page" it returns.');
    if (name === "named-sender" && !(contacts && branches.some(({ messages }) => messages)))
      spot.fault('"named-sender" needs "contacts", and a tool whose contract describes its "messages".');
  }
}
