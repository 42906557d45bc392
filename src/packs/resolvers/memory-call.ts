/**
 * The places that one call of the memory server reads and writes. A note that was saved through mayflow has just the
 * label that it was saved with. Any other is of unknown origin, so each note is also a place, to tell the two apart.
 */
import { hash } from "node:crypto";
import type { ResolvedLabel, Resolver, ResolverContext } from "../../runtime/types.ts";

interface Graph {
  readonly entities?: readonly { name: string; entityType: string; observations: readonly string[] }[];
  readonly relations?: readonly { from: string; to: string; relationType: string }[];
  readonly observations?: readonly { entityName: string; contents: readonly string[] }[];
}

type Key = Graph & { readonly whole?: true; readonly names?: readonly string[] };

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
  const names = [...new Set([...(key.names ?? []), ...namesIn(key)])];
  const entities = names.map((name) => `${server}/entities/${digest(name)}`);
  const notes = (graph: Graph) => notesIn(graph).map((note) => `${server}-notes/${note}`);
  const allSavedHere = async () => {
    const graph = (await (key.whole ? callTool("read_graph", {}) : callTool("open_nodes", { names }))) as Graph;
    return Array.isArray(graph.entities) && !(await isKept(notes(graph).map((note) => `note:${note}`))).includes(false);
  };
  return {
    label: (await allSavedHere().catch(() => false)) ? SAVED_HERE : UNKNOWN_ORIGIN,
    reads: key.whole ? [`${server}/entities`] : entities,
    writes: [...entities, ...notes(key)],
  };
}

export const resolve: Resolver = (keys: Key[], context) => Promise.all(keys.map((key) => factsOf(key, context)));
