/** Compiles one tool's contract. What it asks of other tools' contracts goes into `links`, to be added afterwards. */
import { compileAfter, compileGround, compileLimits } from "./compile-history.ts";
import { compileLabel, RETURNS } from "./compile-label.ts";
import { compileSchema } from "./compile-schema.ts";
import { compileSteering } from "./compile-steering.ts";
import type { Entry, Link, Unit } from "./contract-entry.ts";
import { kindOfContract } from "./contracts.ts";
import { Expressions } from "./expressions.ts";
import { knownArguments } from "./known-arguments.ts";
import { isPublic } from "./rule-shape.ts";
import type { RawContract } from "./schema.ts";
import type { Spot } from "./source.ts";
import { soundsLikeWrite } from "./tool-definitions.ts";
import type { Contract, Expression } from "./types.ts";
import { eachName, keyFor, listed, plainKey, type Vocabulary } from "./vocabulary.ts";

const VARIABLES = ["args", "lookup", "config", "env"];

const UNNAMED_ARGUMENTS =
  'an argument that this contract does not name could be another recipient, as "bcc" is, so a call with one is treated as going to the public. List the other arguments under "not-recipients", or write "not-recipients: []" if there are none.';

function argumentsIn(expression: Expression): string[] {
  if (expression.kind === "list") return expression.items.flatMap(argumentsIn);
  const direct = expression.kind === "path" && expression.path.length === 2 && expression.path[0] === "args";
  return direct ? expression.path.slice(1) : [];
}

type Branch = Omit<Contract, "lookup" | "cases" | "inspects" | "cel">;

function compileMessages(raw: NonNullable<RawContract["messages"]>, spot: Spot, expressions: Expressions) {
  const field = (key: "from" | "text", example: string): Expression => {
    if (!raw[key].includes("item")) spot.at(key).fault(`say where each message has it, as in "\${item.${example}}".`);
    return expressions.value(raw[key], spot.at(key), ["item"]);
  };
  const test = raw.if === undefined ? undefined : expressions.condition(raw.if, spot.at("if"), ["item"]);
  return { from: field("from", "sender"), text: field("text", "body"), test };
}

function compileBranch(entry: Entry, unit: Unit): Branch {
  const { raw, spotOf, server, tool } = entry;
  const { vocabulary, expressions } = unit;
  const kind = kindOfContract(tool);
  const sentTo = raw.recipients === "nobody" ? undefined : raw.recipients;
  const sends = [sentTo, raw.payload, raw.steering, raw.previews, raw.reads, raw.keeps, raw.trust];
  const effect =
    raw.effect ?? (raw.returns === undefined || raw.returns === "status" || sends.some((key) => key !== undefined));
  if (!effect && raw.steering)
    spotOf("steering").fault(
      'with "effect: false" any text may choose the arguments, so "steering" would do nothing. Remove one of them.',
    );
  const named = raw.recipients ?? (raw.returns === "guarded" && !effect ? [] : undefined);
  const recipients = named === undefined ? undefined : vocabulary.names(named, spotOf("recipients"), expressions);
  if (effect && raw.recipients === "nobody")
    spotOf("recipients").fault(
      'a tool that changes something and has no recipient is treated as sending to the public. If nobody else sees it, write "principal".',
    );
  const returns =
    typeof raw.returns === "string" ? RETURNS[raw.returns] : compileLabel(raw.returns ?? {}, spotOf("returns"), unit);
  if (!effect && !recipients && !raw.recalls && kind === "tool" && isPublic(returns)) {
    const cure =
      returns.trust === "task"
        ? 'If it only wraps guarded calls, write "returns: guarded"'
        : 'If no outside service sees them, add "recipients: nobody"';
    spotOf("returns").note(
      `this tool reads public data, so its arguments are treated as public too, like a web search's query. ${cure}.`,
    );
  }
  if (raw.effect === undefined && !effect && !recipients && kind === "tool" && soundsLikeWrite({ name: tool })) {
    spotOf("returns").note(
      `"${tool}" sounds as if it changes something, but with only "returns" it counts as a read, whose arguments are not checked. Add "effect: true", or "effect: false" if it only reads.`,
    );
  }
  const places = (key: "keeps" | "recalls") =>
    listed(raw[key], spotOf(key)).map(([place, spot]) => vocabulary.computed(place, spot, expressions));
  const inspected = (name: string, spot: Spot): string => expressions.inspect(plainKey(name, spot));
  return {
    kind,
    key: unit.key,
    server,
    tool,
    effect: effect !== false,
    irreversible: effect === "irreversible",
    trust: raw.trust ?? "verified",
    recipients,
    payload:
      raw.payload === "all" ? "all" : listed(raw.payload, spotOf("payload")).map(([name, at]) => plainKey(name, at)),
    steering: compileSteering(entry, unit),
    previews: listed(raw.previews, spotOf("previews")).map(([name, spot]) => inspected(name, spot)),
    ownersWord: raw["owners-word"] ?? false,
    reads: raw.reads && compileLabel(raw.reads, spotOf("reads"), unit, []),
    returns,
    page: raw.page === undefined ? undefined : expressions.varying(raw.page, spotOf("page")),
    messages: raw.messages && compileMessages(raw.messages, spotOf("messages"), expressions),
    classify: raw.classify && vocabulary.resolver(raw.classify, spotOf("classify"), server),
    attested: raw.attested ?? false,
    when: listed(raw.when, spotOf("when")).map(([each, spot]) => {
      const { test, says } = typeof each === "string" ? { test: each, says: each } : each;
      return { test: expressions.condition(test, spot), rule: says };
    }),
    max: raw.max && eachName(raw.max, spotOf("max")).map(([name, most, spot]) => [inspected(name, spot), most]),
    after: compileAfter(entry, unit),
    marks: [],
    limits: compileLimits(entry, unit),
    ground: compileGround(entry, unit),
    grounds: false,
    ask: raw.ask === "nobody" ? raw.ask : vocabulary.ask(raw.ask, spotOf("ask")),
    confirm: vocabulary.ask(raw.confirm, spotOf("confirm")),
    keeps: places("keeps"),
    recalls: places("recalls"),
    dispatch: raw.dispatch,
    schema: raw.schema,
    addresses: (recipients ?? []).flatMap((name) =>
      typeof name === "string" || name.kind ? [] : argumentsIn(name.value),
    ),
  };
}

export function compileContract(entry: Entry, vocabulary: Vocabulary, links: Link[]): Contract {
  const { raw, spotOf, server } = entry;
  for (const key of raw.dispatch ? (Object.keys(raw) as (keyof RawContract)[]) : []) {
    if (key !== "dispatch")
      spotOf(key).fault(`a call with "dispatch" is judged as the tool that it runs: put "${key}" there.`);
  }
  const variables = [raw, ...(raw.cases ?? [])].some(({ previews }) => previews) ? [...VARIABLES, "links"] : VARIABLES;
  const expressions = new Expressions(variables, { lookup: Object.keys(raw.lookup ?? {}), config: entry.settings });
  const unit = { vocabulary, expressions, server, links, key: keyFor(server, entry.tool) };
  const lookup = Object.entries(raw.lookup ?? {}).map(
    ([name, each]) => [name, vocabulary.lookup(each, spotOf("lookup").at(name), expressions, server)] as const,
  );
  const base = compileBranch(entry, unit);
  const branches = (raw.cases ?? []).map((branch, i) => {
    const spot = spotOf("cases").at(i);
    const override = {
      ...entry,
      raw: { ...raw, ...branch },
      spotOf: (key: keyof RawContract) => (key in branch ? spot.at(key) : spotOf(key)),
    };
    const test = expressions.condition(branch.if, spot.at("if"));
    if (!raw.previews && test.kind === "cel" && test.variables.includes("links"))
      spot
        .at("if")
        .fault(
          'this condition reads "links", so the contract needs "previews" beside "cases", and not only inside one.',
        );
    return { test, contract: compileBranch(override, unit) };
  });
  const stated = raw["not-recipients"];
  let known: Contract["known"];
  // mayflow writes a channel's arguments itself, so none of them is unknown.
  if (stated !== "all" && base.kind === "tool") {
    const others = listed(stated, spotOf("not-recipients")).map(([name, at]) => plainKey(name, at));
    known = knownArguments([base, ...branches.map(({ contract }) => contract)], lookup, expressions, others);
  }
  if (known && !stated) spotOf("recipients").note(UNNAMED_ARGUMENTS);
  // Only now: that a schema lists an argument does not say whether it names a recipient.
  const schemaKeys = raw.schema && compileSchema(raw.schema, spotOf("schema"), expressions);
  // Which branch applies depends on what any of them reads, so all share one list.
  const shared = {
    lookup,
    known,
    schemaKeys,
    cases: [],
    inspects: expressions.inspectedWith([]),
    named: expressions.namedWith(),
    cel: expressions.cel,
  };
  return {
    ...base,
    ...shared,
    cases: branches.map(({ test, contract }) => ({ test, contract: { ...contract, ...shared } })),
  };
}
