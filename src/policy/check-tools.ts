/** Compares a policy with the tools that it is for: what it misses, and what it names that is not there. */

import { isRecipientName, lettersOf } from "./argument-names.ts";
import { own } from "./evaluate.ts";
import { isKnown } from "./known-arguments.ts";
import { branchesOf, sendsToThePublic } from "./rule-shape.ts";
import type { Rules } from "./rules.ts";
import { policyFile } from "./schema.ts";
import { Faults, parseSource } from "./source.ts";
import { hint } from "./spelling.ts";
import { namesHost, propertiesOf, soundsLikeWrite, type ToolDefinition } from "./tool-definitions.ts";
import type { Contract, LabelRule } from "./types.ts";
import { keyFor, namesInKey } from "./vocabulary.ts";

export function namedArguments(contract: Contract | undefined): string[] {
  const listed = (names: readonly string[] | "all") => (names === "all" ? [] : names);
  return (contract ? branchesOf(contract) : []).flatMap(({ payload, inspects, steering, dispatch }) => [
    ...listed(payload),
    ...listed(inspects),
    ...steering.filter(({ value }) => !value).map(({ name }) => name),
    ...Object.values(dispatch ?? {}),
  ]);
}

const meant = (name: string, real: readonly string[]): string =>
  hint(real.find((each) => lettersOf(each) === lettersOf(name)) ?? name, real);

/** A schema that lists no properties says nothing about them. */
function missingFields(rule: LabelRule, schema: unknown): string[] {
  if (rule.each) return missingFields(rule.each, own(schema, "items") ?? own(schema, "additionalProperties"));
  const real = new Map(propertiesOf(schema));
  return (real.size > 0 ? (rule.fields ?? []) : []).flatMap(([name, field]) =>
    real.has(name)
      ? missingFields(field, real.get(name))
      : [`gives no field "${name}".${meant(name, [...real.keys()])}`],
  );
}

function mismatches(contract: Contract, tool: ToolDefinition, pinned: readonly string[]): string[] {
  const given = propertiesOf(tool.inputSchema);
  const real = given.map(([name]) => name);
  const named = own(tool.inputSchema, "properties") ? [...namedArguments(contract), ...pinned] : [];
  const { effect, known, recipients, returns, dispatch } = contract;
  const unnamed = given.filter(([name]) => !pinned.includes(name) && !dispatch && !sendsToThePublic(contract));
  const isFixed = effect && recipients?.every((name) => typeof name === "string") && contract.cases.length === 0;
  return [
    ...named.filter((name) => !real.includes(name)).map((name) => `has no argument "${name}".${meant(name, real)}`),
    ...unnamed.flatMap(([name, schema]) => {
      if (known && !isKnown(known, name, ""))
        return `also takes "${name}", and a call with it goes to the public. List it under "recipients" or "not-recipients".`;
      const isAddress = namesHost(name, schema) || (effect && isRecipientName(name));
      return isAddress && (isFixed || !recipients) && !named.includes(name)
        ? `takes "${name}", which seems to say where it sends. Name it under "recipients", or else under "steering".`
        : [];
    }),
    ...branchesOf(contract).flatMap((branch) => missingFields(branch.returns, tool.outputSchema)),
    ...(!effect && !recipients && !returns.status && !dispatch && soundsLikeWrite(tool)
      ? [
          'seems to change something, but its contract makes it a read. Add "effect: true", or "recipients: nobody" if it is one.',
        ]
      : []),
  ];
}

/** Throws `policy_invalid`, with a line for each. The file's own contracts are compared: a pack covers several versions. */
export function checkTools(
  file: string,
  text: string,
  rules: Rules,
  tools: readonly ToolDefinition[],
  server?: string,
): void {
  const faults = new Faults();
  const { value, spot: root } = parseSource(file, text, policyFile, faults);
  const sections = [
    { name: undefined, written: value.tools, spot: root.at("tools") },
    ...Object.entries(value.servers ?? {}).map(([name, { tools }]) => ({
      name,
      written: tools,
      spot: root.at("servers", name, "tools"),
    })),
  ];
  const real = new Map(tools.map((tool) => [tool.name, tool]));
  const contracts = new Map(tools.map(({ name }) => [name, rules.contractFor(server, name)]));
  const covered = new Set([
    server,
    ...[...contracts.values()].flatMap((contract) => (contract ? [contract.server] : [])),
  ]);
  for (const { name: section, written = {}, spot } of sections.filter(({ name }) => covered.has(name))) {
    for (const key of Object.keys(written)) {
      // One key may cover tools that take different arguments, so a name is missing only if all of them lack it.
      const alike = namesInKey(key).flatMap((name) =>
        propertiesOf(real.get(name)?.inputSchema).map(([argument]) => `has no argument "${argument}".`),
      );
      for (const name of namesInKey(key)) {
        const [tool, contract] = [real.get(name), rules.contracts.get(keyFor(section, name)) as Contract];
        const pinned = rules.policy.tasks.flatMap(({ pins }) =>
          pins.flatMap((pin) => (pin.key === contract.key ? [pin.argument] : [])),
        );

        if (!tool) spot.at(key).fault(`there is no tool "${name}".${meant(name, [...real.keys()])}`);
        else if (!rules.servers.get(section ?? "")?.pack) {
          for (const text of mismatches(contract, tool, pinned))
            if (!alike.some((each) => text.startsWith(each))) spot.at(key).fault(`"${name}" ${text}`);
        }
      }
    }
  }
  for (const [name, contract] of contracts)
    if (!contract) root.at("tools").fault(`"${name}" has no contract. "mayflow draft" can write one.`);
  faults.throwAny();
}
