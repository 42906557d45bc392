/** What a server has changed about itself, as a person reviews it. Nobody has checked that text, so all of it is spelt out. */

import { visibleLine } from "../evidence/visible.ts";
import type { Held } from "../hosts/mcp/definitions.ts";

const KINDS = {
  launch: "launch in",
  instructions: "instructions",
  extensions: "extension",
  tools: "tool",
  prompts: "prompt",
  resourceTemplates: "template",
};

/** Each leaf of a definition as one line, with its path. */
function linesOf(value: unknown, path = ""): string[] {
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) {
    return [`${path && `${path}: `}${JSON.stringify(value)}`];
  }
  return Object.entries(value).flatMap(([key, each]) => linesOf(each, path ? `${path}.${key}` : key));
}

export function changeText({ id, server, kind, name, accepted, held }: Held): string {
  const [before, after] = [new Set(accepted === null ? [] : linesOf(accepted)), new Set(linesOf(held))];
  const lines = [
    `Change ${id}: server ${server}, ${KINDS[kind]} ${name}`.trimEnd(),
    ...[...before].filter((line) => !after.has(line)).map((line) => `  - ${line}`),
    ...[...after].filter((line) => !before.has(line)).map((line) => `  + ${line}`),
  ];
  return lines.map(visibleLine).join("\n");
}
