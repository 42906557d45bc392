/** Compiles the small sections of a policy: people, contacts, groups, resolvers and tasks. */
import { compileLabel } from "./compile-label.ts";
import { milliseconds } from "./duration.ts";
import { Expressions } from "./expressions.ts";
import { PRINCIPAL } from "./names.ts";
import type { PolicyFile, RawResolver } from "./schema.ts";
import type { Source, Spot } from "./source.ts";
import type { Contract, Policy, ResolverRule, TaskRule } from "./types.ts";
import { keyFor, plainKey, RESERVED, type Vocabulary } from "./vocabulary.ts";

export function compilePeople(file: PolicyFile, spot: Spot, vocabulary: Vocabulary): string[][] {
  const taken = new Set<string>();
  return Object.entries(file.people ?? {}).map(([name, aliases]) => {
    const others = aliases.map((alias, i) => vocabulary.person(alias, spot.at(name, i)));
    const names = [...new Set([vocabulary.person(name, spot.at(name)), ...others])];
    for (const each of names) {
      if (taken.has(each)) spot.at(name).fault(`"${each}" is listed for two people. Keep it for one of them.`);
      taken.add(each);
    }
    return names;
  });
}

export function compileContacts(raw: PolicyFile["contacts"], spot: Spot, vocabulary: Vocabulary): Policy["contacts"] {
  if (typeof raw?.resolver === "string") return { resolver: vocabulary.resolver(raw.resolver, spot.at("resolver")) };
  const entries = raw && Object.entries(raw as Record<string, string[]>);
  return entries?.map(([address, names]) => [vocabulary.person(address, spot.at(address)), names]);
}

export function compileGroups(
  raw: PolicyFile["groups"],
  spot: Spot,
  vocabulary: Vocabulary,
  server?: string,
): Pick<Policy, "groups" | "directories"> {
  const groups: [string, string[]][] = [];
  const directories: [string, string][] = [];
  for (const [name, members] of Object.entries(raw ?? {})) {
    const at = spot.at(name);
    if (RESERVED.includes(name)) at.fault(`"${name}" already has a meaning: give the group another name.`);
    const group = vocabulary.fixed(name, at);
    if (!Array.isArray(members))
      directories.push([group, vocabulary.resolver(members.resolver, at.at("resolver"), server)]);
    else if (group.includes("*"))
      at.fault("a name with * stands for many groups, so write { resolver: NAME } to look up the members of each.");
    else if (members.some((member) => RESERVED.includes(member)))
      at.fault(`a group cannot hold ${RESERVED.join(", ")}.`);
    else groups.push([group, vocabulary.fixedNames(members, at)]);
  }
  return { groups, directories };
}

export function compileResolver(name: string, raw: RawResolver, spot: Spot, pack?: string): ResolverRule {
  const { module, builtin, tool, server = pack, args = {}, value = "${result}" } = raw;
  if ([module, builtin, tool].filter(Boolean).length > 1)
    spot.fault('state at most one of "module", "builtin" and "tool".');
  if (tool && !server) spot.fault('say which "server" has that tool.');
  if (!tool && (raw.args || raw.value !== undefined)) spot.fault('"args" and "value" need a "tool" to call.');
  const expressions = new Expressions(["key", "config"]);
  let from: ResolverRule["from"] = { kind: "host" };
  if (module) from = { kind: "module", path: module };
  if (builtin) from = { kind: "builtin", name: builtin };
  if (tool) {
    from = {
      kind: "tool",
      tool,
      args: expressions.value(args, spot.at("args")),
      value: expressions.value(value, spot.at("value"), ["result"]),
    };
  }
  return { name: keyFor(pack, name), timeout: milliseconds(raw.timeout ?? "5s"), server, from };
}

export function compileTask(
  name: string,
  { value: file, spot: root }: Source<PolicyFile>,
  vocabulary: Vocabulary,
  contracts: readonly Contract[],
): TaskRule {
  const [raw, spot] = [file.tasks?.[name] ?? {}, root.at("tasks", name)];
  const [prompt, promptSpot] = raw.prompt ? [raw.prompt, spot.at("prompt")] : [file.prompt, root.at("prompt")];
  const expressions = new Expressions([]);
  const pins = Object.entries(raw.pin ?? {}).flatMap(([tool, values]) => {
    const key = vocabulary.tool(tool, spot.at("pin", tool));
    if (contracts.some((each) => each.key === key && each.dispatch))
      spot.at("pin", tool).fault('a call with "dispatch" is judged as the tool that it runs: pin that one.');
    return Object.entries(values).map(([argument, value]) => ({
      key,
      argument: plainKey(argument, spot.at("pin", tool, argument)),
      value: expressions.value(value, spot.at("pin", tool, argument)),
    }));
  });
  if (raw.principals?.includes(PRINCIPAL))
    spot.at("principals").fault('"principal" means whoever runs the task. To say who may run it, name them.');
  const audience =
    raw.audience === undefined ? undefined : vocabulary.names(raw.audience, spot.at("audience"), expressions);
  return {
    name,
    purpose: raw.purpose,
    tools: raw.tools && vocabulary.tools(raw.tools, spot.at("tools")),
    principals: raw.principals && vocabulary.fixedNames(raw.principals, spot.at("principals")),
    trust: raw.trust ?? "task",
    audience,
    prompt: prompt && compileLabel(prompt, promptSpot, { vocabulary, expressions, server: undefined }, []),
    pins,
    cel: expressions.cel,
  };
}
