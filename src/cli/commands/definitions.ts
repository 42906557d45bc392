/** `mayflow definitions`: shows what servers have changed about themselves, and lets a person accept it. */
import { Command } from "commander";
import { MayflowError } from "../../core/errors.ts";
import type { Held } from "../../mcp/definitions.ts";
import { visibleLine } from "../../runtime/visible.ts";
import { print, stateOption, withStore } from "../options.ts";

const KINDS = {
  launch: "launch in",
  instructions: "instructions",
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

function describe({ id, server, kind, name, accepted, held }: Held): string[] {
  const [before, after] = [new Set(linesOf(accepted)), new Set(linesOf(held))];
  return [
    `${id}  server ${server}, ${KINDS[kind]} ${name}`.trimEnd(),
    ...[...before].filter((line) => !after.has(line)).map((line) => `  - ${line}`),
    ...[...after].filter((line) => !before.has(line)).map((line) => `  + ${line}`),
    "",
  ].map(visibleLine);
}

export const command: Command = new Command("definitions")
  .description("review the tools, instructions and launch commands that changed, and are held")
  .addOption(stateOption())
  .option("--accept <id...>", "accept these changes")
  .action((options: { state?: string; accept?: string[] }) =>
    withStore(options, async (flow) => {
      const [{ Definitions }, { engineOf }, { operator }] = await Promise.all([
        import("../../mcp/definitions.ts"),
        import("../../runtime/flow.ts"),
        import("../../runtime/policies.ts"),
      ]);
      const definitions = new Definitions(engineOf(flow));
      const all = await definitions.held();
      if (!options.accept) {
        const next = `To accept, run this again with: --accept ${all.map(({ id }) => id).join(" ")}`;
        return print(...all.flatMap(describe), all.length > 0 ? next : "Nothing is held.");
      }
      const chosen = options.accept.map((id) => all.find((held) => held.id === id));
      if (chosen.includes(undefined)) {
        throw new MayflowError(
          "misuse",
          "An id is not that of a held change, so nothing was accepted. It may have changed again: list them.",
        );
      }
      for (const held of chosen as Held[]) await definitions.accept(held, operator());
      print(`Accepted ${chosen.length}. A running gateway picks this up by itself.`);
    }),
  );
