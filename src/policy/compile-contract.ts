/** Compiles one tool's contract. What it asks of other tools' contracts is noted in `Links`, and added afterwards. */
import { isAbsolute } from "node:path";
import { type Compiling, compileLabel, RETURNS } from "./compile-label.ts";
import { compileSchema } from "./compile-schema.ts";
import { kindOfContract } from "./contracts.ts";
import { Expressions } from "./expressions.ts";
import { knownArguments } from "./known-arguments.ts";
import { isPublic } from "./rule-shape.ts";
import type { RawContract, RawSteering } from "./schema.ts";
import type { Spot } from "./source.ts";
import { soundsLikeWrite } from "./tool-definitions.ts";
import type { Contract, Expression, Limit, Mark, Steering } from "./types.ts";
import { eachName, keyFor, listed, milliseconds, plainKey, type Vocabulary } from "./vocabulary.ts";
import { BY_PROMPT, compileLinkSources } from "./ways-out.ts";

export interface Links {
  readonly marks: { readonly mark: Mark; readonly expressions: Expressions }[];
  readonly vouches: { readonly key: string; readonly path: string[]; readonly name: string; readonly spot: Spot }[];
  readonly grounds: Set<string>;
  readonly named: [voucher: string, spot: Spot][];
}

/** A contract as written. A policy may override single keys of a pack's, so each key has its own place. */
export interface Entry {
  readonly server: string | undefined;
  readonly tool: string;
  readonly raw: RawContract;
  readonly spotOf: (key: keyof RawContract) => Spot;
  readonly settings: readonly string[];
}

type Unit = Compiling & { readonly links: Links; readonly key: string };

const VARIABLES = ["args", "lookup", "config", "env"];

function compileWithin(raw: NonNullable<RawSteering["within"]>, spot: Spot, unit: Unit): Steering["within"] {
  if (Array.isArray(raw)) return { kind: "values", values: raw, rule: `one of ${raw.join(", ")}` };
  if (typeof raw === "string") {
    return { kind: "test", test: unit.expressions.condition(raw, spot, ["value"]), rule: `such that ${raw}` };
  }
  const { min, max, folder, hosts, members } = raw;
  if ([min ?? max, folder, hosts, members].filter((each) => each !== undefined).length !== 1) {
    spot.fault('"within" takes one of: min and max, folder, hosts, members.');
  }
  if (folder !== undefined) {
    if (!isAbsolute(folder)) spot.at("folder").fault("write the folder's absolute path.");
    return { kind: "folder", folder, rule: `inside ${folder}` };
  }
  if (hosts) {
    const of = unit.vocabulary.fixedNames(
      hosts.map((host) => `host:${host}`),
      spot.at("hosts"),
    );
    return { kind: "members", as: "host", of, rule: `on ${hosts.join(", ")}` };
  }
  if (members) {
    const of = unit.vocabulary.fixedNames(members, spot.at("members"));
    return { kind: "members", as: "", of, rule: `in ${[members].flat().join(", ")}` };
  }
  // "Up to 100" is not meant to let in a payment of minus a million.
  const least = min ?? 0;
  if (max !== undefined && least > max) spot.fault(`no value lies between a "min" of ${least} and this "max".`);
  return { kind: "range", min: least, max, rule: max === undefined ? `at least ${least}` : `from ${least} to ${max}` };
}

function compileVoucher(name: string, spot: Spot, { vocabulary, links, server }: Unit): string {
  if (BY_PROMPT.includes(name)) {
    links.named.push([name, spot]);
    return name;
  }
  // A tool's name may hold dots itself, so the longest start that names one wins.
  const steps = name.split(".");
  let length = steps.length;
  while (length > 1 && !vocabulary.findTool(steps.slice(0, length).join("."), server)) length--;
  const key = vocabulary.tool(steps.slice(0, length).join("."), spot, server);
  const path = steps.slice(length);
  const voucher = [key, ...path].join(".");
  links.vouches.push({ key, path, name: voucher, spot });
  return voucher;
}

function compileSteering({ raw, spotOf }: Entry, unit: Unit): Steering[] {
  return eachName(raw.steering, spotOf("steering")).map(([written, rule, spot]) => {
    // The name of a derived value is only a caption.
    const name = rule.value ? written : plainKey(written, spot);
    if (Array.isArray(raw.payload) && raw.payload.includes(written) && !rule.value) {
      spot.fault(`"${name}" cannot be both payload and steering.`);
    }
    const isRange = typeof rule.within === "object" && "max" in rule.within;
    if (
      isRange &&
      !rule.value &&
      raw.max?.[written] === undefined &&
      ![raw.limit].flat().some((limit) => limit?.total) &&
      !raw.when
    )
      spot.note(`"within" is no cap: a trusted context may give any "${name}". For a cap, add "max: { ${name}: N }".`);
    if (!rule.value && (rule.vouch || rule.within !== undefined)) unit.expressions.inspects.add(name);
    return {
      name,
      trust: rule.trust,
      vouch: listed(rule.vouch, spot.at("vouch")).map(([source, at]) => compileVoucher(source, at, unit)),
      within: rule.within === undefined ? undefined : compileWithin(rule.within, spot.at("within"), unit),
      value: rule.value === undefined ? undefined : unit.expressions.varying(rule.value, spot.at("value")),
    };
  });
}

function compileAfter({ raw, spotOf }: Entry, unit: Unit): Mark[] {
  return listed(raw.after, spotOf("after")).map(([each, spot]) => {
    const { tool, key, its = key, per = "tenant" } = typeof each === "string" ? { tool: each } : each;
    if (its && !key) spot.fault('"its" needs a "key" to be compared with.');
    const earlier = unit.vocabulary.tool(tool, spot.at("tool"), unit.server);
    const mark = { id: `${earlier} ${its ?? ""} ${per}`, tool: earlier, per };
    const expressions = new Expressions(["args", "result"]);
    unit.links.marks.push({
      mark: { ...mark, key: its ? expressions.value(its, spot.at("its")) : undefined },
      expressions,
    });
    if (!key) return mark;
    // A fixed key makes sense beside an `its` that varies, as "approved" does beside a result's status.
    const at = spot.at("key");
    return { ...mark, key: its?.includes("${") ? unit.expressions.value(key, at) : unit.expressions.varying(key, at) };
  });
}

function compileLimits({ raw, spotOf }: Entry, { expressions, key: tool }: Unit): Limit[] {
  const limits = listed(raw.limit, spotOf("limit"));
  for (const [{ key, per }, spot] of limits) {
    if (!key && !per)
      spot.note('each tenant has a count, as has each principal with none. For those to share one, add "per: tenant".');
  }
  return limits.map(([{ max, total, key, per, every }, spot]) => ({
    id: [tool, total, key, per ?? "tenant", every].join(" "),
    rule: `at most ${max} ${total ? `in total of ${total}` : max === 1 ? "call" : "calls"}${key ? ` for each ${key}` : ""}${every ? ` every ${every}` : ""}`,
    max,
    amount: total ? expressions.varying(total, spot.at("total")) : undefined,
    key: key ? expressions.varying(key, spot.at("key")) : undefined,
    per: per ?? "tenant",
    // A key names a thing, such as an order, that must not be acted on twice whoever asks.
    ...(!per && !key && { apart: true }),
    every: every ? milliseconds(every) : undefined,
  }));
}

function argumentsIn(expression: Expression): string[] {
  if (expression.kind === "list") return expression.items.flatMap(argumentsIn);
  const direct = expression.kind === "path" && expression.path.length === 2 && expression.path[0] === "args";
  return direct ? expression.path.slice(1) : [];
}

type Branch = Omit<Contract, "lookup" | "cases" | "inspects" | "cel">;

function compileBranch(entry: Entry, unit: Unit): Branch {
  const { raw, spotOf, server, tool } = entry;
  const { vocabulary, expressions } = unit;
  const kind = kindOfContract(tool);
  const sentTo = raw.recipients === "nobody" ? undefined : raw.recipients;
  const sends = [sentTo, raw.payload, raw.steering, raw.previews, raw.reads, raw.keeps, raw.trust];
  const effect =
    raw.effect ?? (raw.returns === undefined || raw.returns === "status" || sends.some((key) => key !== undefined));
  if (!effect && raw.steering) spotOf("steering").fault('nothing steers a tool with "effect: false".');
  const named = raw.recipients ?? (raw.returns === "guarded" && !effect ? [] : undefined);
  const recipients = named === undefined ? undefined : vocabulary.names(named, spotOf("recipients"), expressions);
  if (effect && raw.recipients === "nobody")
    spotOf("recipients").fault(
      'an effect with no recipient goes to the public. If it stays private, write "principal".',
    );
  const returns =
    typeof raw.returns === "string" ? RETURNS[raw.returns] : compileLabel(raw.returns ?? {}, spotOf("returns"), unit);
  if (!effect && !recipients && !raw.recalls && kind === "tool" && isPublic(returns)) {
    const cure =
      returns.trust === "task"
        ? 'If it only wraps guarded calls, write "returns: guarded"'
        : 'If no outsider sees them, add "recipients: nobody"';
    spotOf("returns").note(`this reads a public source, so its arguments go to the public. ${cure}.`);
  }
  if (raw.effect === undefined && !effect && !recipients && kind === "tool" && soundsLikeWrite({ name: tool })) {
    spotOf("returns").note(
      `"${tool}" has only "returns", so it is a read, whose arguments are not checked. Say "effect: true" or "effect: false".`,
    );
  }
  const places = (key: "keeps" | "recalls") =>
    listed(raw[key], spotOf(key)).map(([place, spot]) => vocabulary.computed(place, spot, expressions));
  const inspected = (name: string, spot: Spot): string => {
    const key = plainKey(name, spot);
    expressions.inspects.add(key);
    return key;
  };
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
    ...compileLinkSources(raw, spotOf, unit),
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
    ground: Object.entries(raw.ground ?? {}).map(([argument, rule]) => {
      const sources = listed(rule.in, spotOf("ground").at(argument, "in")).map(([name, spot]) =>
        name === "prompt" ? name : vocabulary.tool(name, spot, server),
      );
      for (const source of sources) unit.links.grounds.add(source);
      return {
        argument: inspected(argument, spotOf("ground").at(argument)),
        sources,
        check: rule.check ?? ["figures", "quotes"],
      };
    }),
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

/** mayflow writes a channel's arguments itself, so none of them is unknown. */
function compileKnown(
  { raw, spotOf }: Entry,
  branches: readonly Branch[],
  lookup: Contract["lookup"],
  expressions: Expressions,
): Contract["known"] {
  const stated = raw["not-recipients"];
  if (stated === "all" || branches[0]?.kind !== "tool") return undefined;
  const names = listed(stated, spotOf("not-recipients")).map(([name, at]) => plainKey(name, at));
  const known = knownArguments(branches, lookup, expressions, names);
  if (known && !stated) {
    spotOf("recipients").note(
      'a call with an argument that this contract does not name also goes to the public, since it may be a "bcc". List the others that name no recipient under "not-recipients", or [] if there are none.',
    );
  }
  return known;
}

export function compileContract(entry: Entry, vocabulary: Vocabulary, links: Links): Contract {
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
      spot.at("if").fault('a case is chosen by the links in the contract\'s own "previews", and it has none.');
    return { test, contract: compileBranch(override, unit) };
  });
  const known = compileKnown(entry, [base, ...branches.map(({ contract }) => contract)], lookup, expressions);
  // Only now: that a schema lists an argument does not say whether it names a recipient.
  const schemaKeys = raw.schema && compileSchema(raw.schema, spotOf("schema"), expressions);
  // Which branch applies depends on what any of them reads, so all share one list.
  const shared = {
    lookup,
    known,
    schemaKeys,
    cases: [],
    inspects: expressions.inspects.has("*") ? ("all" as const) : [...expressions.inspects],
    cel: expressions.cel,
  };
  return {
    ...base,
    ...shared,
    cases: branches.map(({ test, contract }) => ({ test, contract: { ...contract, ...shared } })),
  };
}
