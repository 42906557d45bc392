/**
 * The places that one call of the memory server reads and writes. A note that was saved through mayflow has just the
 * label that it was saved with. Any other is of unknown origin, so each note is also a place, to tell the two apart.
 */

import { hash } from "node:crypto";
import type { ResolvedLabel, Resolver, ResolverContext } from "../../kernel/port.ts";
import { texts } from "../settings.ts";

interface Graph {
  readonly entities?: readonly { name: string; entityType: string; observations: readonly string[] }[];
  readonly relations?: readonly { from: string; to: string; relationType: string }[];
  readonly observations?: readonly { entityName: string; contents: readonly string[] }[];
}

type Key = Graph & { readonly whole?: true; readonly names?: unknown };

const SAVED_HERE: ResolvedLabel = { readers: ["anyone"], trust: "record" };
const UNKNOWN_ORIGIN: ResolvedLabel = { readers: ["principal"], trust: "untrusted" };

const digest = (...parts: string[]): string => hash("sha256", JSON.stringify(parts), "base64url");

const namesIn = ({ entities = [], relations = [], observations = [] }: Graph): string[] => [
  ...entities.map(({ name }) => name),
  ...relations.flatMap(({ from, to }) => [from, to]),
  ...observations.map(({ entityName }) => entityName),
];

const notesIn = ({ entities = [], relations = [], observations = [] }: Graph): string[] => [
  ...entities.flatMap(({ name, entityType, observations: said }) => [
    digest("type", name, entityType),
    ...said.map((text) => digest("observation", name, text)),
  ]),
  ...relations.map(({ from, to, relationType }) => digest("relation", from, to, relationType)),
  ...observations.flatMap(({ entityName, contents }) =>
    contents.map((text) => digest("observation", entityName, text)),
  ),
];

async function factsOf(key: Key, { server, callTool, isKept }: ResolverContext) {
  const names = [...new Set([...texts(key.names), ...namesIn(key)])];
  const all = `${server}/entities`;
  const placeOf = (name: string) => `${all}/${digest(name)}`;
  const notes = (graph: Graph) => notesIn(graph).map((note) => `${server}-notes/${note}`);
  const look = async () => {
    const graph = (await (key.whole ? callTool("read_graph", {}) : callTool("open_nodes", { names }))) as Graph;
    if (!Array.isArray(graph.entities)) return undefined;
    const kept = await isKept(notes(graph).map((note) => `note:${note}`));
    return { savedHere: !kept.includes(false), related: key.names ? namesIn(graph).map(placeOf) : [] };
  };
  const found = await look().catch(() => undefined);
  return {
    label: found?.savedHere ? SAVED_HERE : UNKNOWN_ORIGIN,
    reads: key.whole ? [all] : names.map(placeOf),
    writes: [...names.map(placeOf), ...notes(key)],
    related: found?.related ?? [all],
  };
}

export const resolve: Resolver = (keys: Key[], context) => Promise.all(keys.map((key) => factsOf(key, context)));
