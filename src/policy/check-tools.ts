/** Compares a policy with the tools that it is for: what it names that is not there, and what it misses. */
import { isRecipientName, lettersOf } from "./argument-names.ts";
import { compilePolicy } from "./compile.ts";
import { own } from "./evaluate.ts";
import { isKnown } from "./known-arguments.ts";
import { branchesOf, sendsToThePublic } from "./rule-shape.ts";
import type { Rules } from "./rules.ts";
import { type PolicyFile, policyFile } from "./schema.ts";
import { Faults, parseSource, type Source } from "./source.ts";
import { hint } from "./spelling.ts";
import { namesHost, propertiesOf, soundsLikeWrite, type ToolDefinition } from "./tool-definitions.ts";
import type { Contract, LabelRule } from "./types.ts";
import { keyFor, namesInKey } from "./vocabulary.ts";

const namedArguments = (contract: Contract | undefined): string[] =>
  (contract ? branchesOf(contract) : []).flatMap(({ payload, inspects, steering, dispatch }) => [
    ...[payload, inspects].flatMap((names) => (names === "all" ? [] : names)),
    ...steering.filter(({ value }) => !value).map(({ name }) => name),
    ...Object.values(dispatch ?? {}),
  ]);

const meant = (name: string, real: readonly string[]): string =>
  hint(real.find((each) => lettersOf(each) === lettersOf(name)) ?? name, real);

const argumentsOf = (tool?: ToolDefinition): string[] => propertiesOf(tool?.inputSchema).map(([name]) => name);

/** Here and for fields, a schema that lists no properties says nothing about them. */
function missingArguments(names: readonly string[], tool: ToolDefinition): string[] {
  const real = argumentsOf(tool);
  const missing = own(tool.inputSchema, "properties") ? names.filter((name) => !real.includes(name)) : [];
  return missing.map((name) => `"${tool.name}" has no argument "${name}".${meant(name, real)}`);
}

function missingFields(rule: LabelRule, schema: unknown): string[] {
  if (rule.each) return missingFields(rule.each, own(schema, "items") ?? own(schema, "additionalProperties"));
  const real = new Map(propertiesOf(schema));
  return (real.size > 0 ? (rule.fields ?? []) : []).flatMap(([name, field]) =>
    real.has(name)
      ? missingFields(field, real.get(name))
      : [`gives no field "${name}".${meant(name, [...real.keys()])}`],
  );
}

/** What a tool's definition shows that its contract has overlooked. */
function* oversights({ policy }: Rules, contract: Contract, tool: ToolDefinition): Generator<string> {
  const { key, effect, known, recipients, returns, dispatch } = contract;
  const pins = policy.tasks.flatMap((task) => task.pins.filter((pin) => pin.key === key));
  const isFixed = effect && recipients?.every((name) => typeof name === "string") && contract.cases.length === 0;
  for (const [name, schema] of dispatch || sendsToThePublic(contract) ? [] : propertiesOf(tool.inputSchema)) {
    if (pins.some(({ argument }) => argument === name)) continue;
    const isAddress = namesHost(name, schema) || (effect && isRecipientName(name));
    if (known && !isKnown(known, name, ""))
      yield `also takes "${name}", and a call with it is treated as going to the public. List it under "recipients" or "not-recipients".`;
    else if (isAddress && (isFixed || !recipients) && !namedArguments(contract).includes(name))
      yield `takes "${name}", which seems to say where it sends. Name it under "recipients", or else under "steering".`;
  }
  for (const branch of branchesOf(contract)) yield* missingFields(branch.returns, tool.outputSchema);
  if (!effect && !recipients && !returns.status && !dispatch && soundsLikeWrite(tool))
    yield 'seems to change something, but its contract says that it only reads. Add "effect: true", or "recipients: nobody" if it does only read.';
}

/** Checks what the file says of one server's tools, or of the top-level ones. A pack covers several versions, so its own rules do not count. */
function checkSection(
  { value, spot: root }: Source<PolicyFile>,
  rules: Rules,
  server: string | undefined,
  tools: readonly ToolDefinition[],
  findMore?: typeof oversights,
): void {
  const [keys, spot] = server
    ? [Object.keys(value.servers?.[server]?.tools ?? {}), root.at("servers", server, "tools")]
    : [Object.keys(value.tools ?? {}), root.at("tools")];
  const real = new Map(tools.map((tool) => [tool.name, tool]));
  const pack = rules.servers.get(server ?? "")?.pack;
  const shipped = pack && keys.length > 0 ? compilePolicy(pack, `version: 1\nuse: [${pack}]`).policy.contracts : [];
  for (const key of keys) {
    // One key may cover tools that take different arguments, so a name is missing only if all of them lack it.
    const taken = namesInKey(key).flatMap((name) => argumentsOf(real.get(name)));
    for (const name of namesInKey(key)) {
      const [tool, contract] = [real.get(name), rules.contracts.get(keyFor(server, name)) as Contract];
      const excused = [...taken, ...namedArguments(shipped.find((each) => each.tool === name))];
      const named = namedArguments(contract).filter((each) => !excused.includes(each));
      const more = tool && findMore && !pack ? [...findMore(rules, contract, tool)] : [];
      const found = tool
        ? [...missingArguments(named, tool), ...more.map((text) => `"${name}" ${text}`)]
        : [`${server ? `"${server}" has` : "there is"} no tool "${name}".${meant(name, [...real.keys()])}`];
      for (const text of found) spot.at(key).fault(text);
    }
  }
  for (const { name, pins } of rules.policy.tasks) {
    for (const tool of tools) {
      const pinned = pins.filter(({ key }) => key === keyFor(server, tool.name)).map(({ argument }) => argument);
      for (const text of missingArguments(pinned, tool)) root.at("tasks", name, "pin").fault(text);
    }
  }
}

/** For `mayflow check --tools`. Throws `policy_invalid`, with a line for each fault. */
export function checkTools(
  file: string,
  text: string,
  rules: Rules,
  tools: readonly ToolDefinition[],
  server?: string,
): void {
  const faults = new Faults();
  const source = parseSource(file, text, policyFile, faults);
  const contracts = tools.flatMap(({ name }) => rules.contractFor(server, name) ?? []);
  for (const each of new Set([server, ...contracts.map((contract) => contract.server)]))
    checkSection(source, rules, each, tools, oversights);
  for (const { name } of tools.filter(({ name }) => !rules.contractFor(server, name)))
    source.spot.at("tools").fault(`"${name}" has no contract. Add one, or have "mayflow draft" write it.`);
  faults.throwAny();
}

/** For `mayflow doctor`: a line for each rule that matches nothing. `configured` names every server that some gateway starts. */
export function idleRules(
  file: string,
  text: string,
  rules: Rules,
  listing: ReadonlyMap<string, readonly ToolDefinition[]>,
  configured: readonly string[],
): string[] {
  return Faults.collect((faults) => {
    const source = parseSource(file, text, policyFile, faults);
    const { value, spot: root } = source;
    for (const { name, pack } of rules.policy.servers) {
      const spot = value.servers?.[name] ? root.at("servers", name) : root.at("use");
      if (pack !== "coding" && !configured.includes(name))
        spot.fault(`no client here has a server "${name}".${hint(name, configured)}`);
    }
    for (const [server, tools] of listing) {
      checkSection(source, rules, server, tools);
      for (const key of Object.keys(value.tools ?? {}))
        for (const { name } of tools.filter(({ name }) => namesInKey(key).includes(name)))
          root
            .at("tools", key)
            .fault(`this does not cover ${server}'s "${name}": move it under servers.${server}.tools.`);
    }
  });
}
