/** Finds a tool's entry in the text of a stored policy, or of its packs. */
import { isMap, isScalar, LineCounter, type Pair, parseDocument } from "yaml";
import { type PolicyRow, storedPolicy } from "./archive.ts";
import type { Log } from "./log.ts";

export interface PolicyEntry {
  readonly tool: string;
  readonly file: string;
  readonly line: number;
  readonly text: string;
}

/** One key may name several tools, with commas between them. */
function pairAt(node: unknown, [name, ...rest]: readonly string[]): Pair | undefined {
  const isNamed = ({ key }: Pair): boolean =>
    isScalar(key) &&
    String(key.value)
      .split(/\s*,\s*/)
      .includes(name as string);
  const pair = isMap(node) ? node.items.find(isNamed) : undefined;
  return pair && rest.length > 0 ? pairAt(pair.value, rest) : pair;
}

function entryIn(file: string, source: string, tool: string, path: readonly string[]): PolicyEntry | undefined {
  const lineCounter = new LineCounter();
  const pair = pairAt(parseDocument(source, { lineCounter }).contents, path);
  const [key, value = key] = [pair?.key, pair?.value].map((node) => (node as { range?: number[] })?.range);
  if (!key || !value) return undefined;
  const { line, col } = lineCounter.linePos(key[0] as number);
  const text = source.slice(key[0], value[1]).replace(new RegExp(`\\r?\\n {0,${col - 1}}`, "g"), "\n");
  return { tool, file, line, text: text.trimEnd() };
}

function entryOf({ file = "the policy", text, packs }: PolicyRow, tool: string): PolicyEntry | undefined {
  const [, server, kind = "", name = ""] = /^(?:([^/]*)\/)?(#release:|#)?(.*)$/s.exec(tool) ?? [];
  const path = [{ "#release:": "releases", "#": "channels" }[kind] ?? "tools", name];
  const own = entryIn(file, text, tool, server ? ["servers", server, ...path] : path);
  return packs.reduce((found, [pack, source]) => found ?? entryIn(`packs/${pack}.yaml`, source, tool, path), own);
}

export async function entriesOf(
  { store }: Log,
  version: string,
  tools: readonly (string | undefined)[],
): Promise<PolicyEntry[]> {
  const row = await storedPolicy(store, version);
  return [...new Set(tools)].flatMap((tool) => (row && tool && entryOf(row, tool)) || []);
}
