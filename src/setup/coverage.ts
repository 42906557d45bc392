/** Compares a policy with the tools that its servers really have: tools with no contract, and rules that match nothing. */
import { MayflowError } from "../core/errors.ts";
import { fieldsOf, type Tool } from "../hosts/mcp/protocol.ts";
import { namedArguments } from "../policy/check-tools.ts";
import { compilePolicy } from "../policy/compile.ts";
import type { Rules } from "../policy/rules.ts";
import { policyFile } from "../policy/schema.ts";
import { Faults, parseSource, type Spot } from "../policy/source.ts";
import { hint } from "../policy/spelling.ts";
import { namesInKey } from "../policy/vocabulary.ts";

/** The tools of each server that could be listed. */
export type Listing = ReadonlyMap<string, readonly Tool[]>;

export const argumentsOf = ({ inputSchema }: Tool): string[] => Object.keys(fieldsOf(inputSchema?.properties));

export function uncoveredTools(rules: Rules, listing: Listing): string[] {
  const fate = rules.policy.unlisted === "deny" ? "denied" : "taken for a public sink";
  return [...listing].flatMap(([server, tools]) => {
    const names = tools.map(({ name }) => name).filter((name) => !rules.contractFor(server, name));
    return names.length > 0
      ? [`${server}: ${names.join(", ")}. Each is ${fate} until it has an entry under servers.${server}.tools.`]
      : [];
  });
}

function checkArguments(names: Iterable<string>, tool: Tool, spot: Spot): void {
  // A schema that lists no properties says nothing about them.
  if (!tool.inputSchema?.properties) return;
  const real = argumentsOf(tool);
  for (const name of names)
    if (!real.includes(name)) spot.fault(`"${tool.name}" has no argument "${name}".${hint(name, real)}`);
}

/**
 * Each as `FILE:LINE:COLUMN: ...`. A pack covers several versions of its server, so only the policy's own rules count.
 * `configured` names every server that some gateway starts.
 */
export function idleRules(
  file: string,
  text: string,
  rules: Rules,
  listing: Listing,
  configured: readonly string[],
): string[] {
  const faults = new Faults();
  const { value: written, spot: root } = parseSource(file, text, policyFile, faults);

  try {
    for (const { name: server, pack } of rules.policy.servers) {
      const spot = written.servers?.[server] ? root.at("servers", server) : root.at("use");
      if (pack !== "coding" && !configured.includes(server))
        spot.fault(`no client here has a server "${server}".${hint(server, configured)}`);
      const tools = listing.get(server);
      const keys = Object.keys(written.servers?.[server]?.tools ?? {});
      if (!tools || keys.length === 0) continue;
      const shipped = pack ? compilePolicy(pack, `version: 1\nuse: [${pack}]`).policy.contracts : [];
      const real = new Map(tools.map((tool) => [tool.name, tool]));
      for (const key of keys) {
        for (const name of namesInKey(key)) {
          const tool = real.get(name);
          const inPack = namedArguments(shipped.find((each) => each.tool === name));
          const own = namedArguments(rules.contractFor(server, name)).filter((each) => !inPack.includes(each));
          if (tool) checkArguments(own, tool, spot.at("tools", key));
          else spot.at("tools", key).fault(`"${server}" has no tool "${name}".${hint(name, real.keys())}`);
        }
      }
    }
    const inProcess = new Map(
      Object.keys(written.tools ?? {}).flatMap((key) => namesInKey(key).map((name) => [name, key])),
    );
    for (const [server, tools] of listing) {
      for (const tool of tools) {
        const stray = inProcess.get(tool.name);
        if (stray)
          root
            .at("tools", stray)
            .fault(`this does not cover ${server}'s "${tool.name}": move it under servers.${server}.tools.`);
        for (const { name, pins } of rules.policy.tasks) {
          const pinned = pins.filter(({ key }) => key === `${server}/${tool.name}`).map(({ argument }) => argument);
          checkArguments(pinned, tool, root.at("tasks", name, "pin"));
        }
      }
    }
    faults.throwAny();
    return [];
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    return error.message.split("\n");
  }
}
