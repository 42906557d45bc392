/** What a policy declares, for resolving the names that its rules use. A name that resolves to nothing is a fault. */
import { ANYONE } from "../core/label.ts";
import type { Clearance } from "../core/party.ts";
import { milliseconds } from "./duration.ts";
import { type Expressions, meantExpression } from "./expressions.ts";
import { canonical, kindOf, PRINCIPAL, patternsOf } from "./names.ts";
import type { RawAsk, RawCleared } from "./schema.ts";
import type { Spot } from "./source.ts";
import { hint } from "./spelling.ts";
import type { Ask, ComputedName, Lookup, Name } from "./types.ts";

const NOBODY = "nobody";
export const RESERVED = [ANYONE, NOBODY, PRINCIPAL];
/** Each of one or more values, with its place. */
export function listed<T>(raw: T | readonly T[] | undefined, spot: Spot): [T, Spot][] {
  if (raw === undefined) return [];
  return Array.isArray(raw) ? raw.map((item, i) => [item, spot.at(i)]) : [[raw as T, spot]];
}

/** The name of one argument or field. Written as a path or a list, it would match none, and its rule would do nothing. */
export function plainKey(name: string, spot: Spot): string {
  if (/,|\[\]|^\*$|\w\.\w/.test(name))
    spot.fault(`"${name}" is taken as one key, not a path or a list. If its name does hold a dot, write "\\." for it.`);
  return name.replaceAll("\\.", ".");
}

/** One key may name several tools, arguments or fields, as `to, cc` does. */
export const namesInKey = (key: string): string[] => key.split(",").map((name) => name.trim());

/** Each name in such keys, with its rule. Of two rules for one name, one would do nothing. */
export function eachName<T>(rules: Readonly<Record<string, T>> | undefined, spot: Spot): [string, T, Spot][] {
  const seen = new Set<string>();
  return Object.entries(rules ?? {}).flatMap(([names, rule]) =>
    namesInKey(names).map((name): [string, T, Spot] => {
      if (seen.has(name)) spot.at(names).fault(`"${name}" has two rules: write one.`);
      seen.add(name);
      return [name, rule, spot.at(names)];
    }),
  );
}

/** A model's name or pattern. In place of one that matches nothing, a wider entry would apply. */
export function modelName(name: string, spot: Spot): string {
  if (/^model:|\*.*\*/.test(name)) spot.fault(`no model matches "${name}". Write one name, with at most one "*".`);
  return name;
}

const HOST = /^host:(\[[\da-f:]+\]|[^\s/:,;@?#]*[^\s/:,;@?#.])$/;

export const keyFor = (server: string | undefined, tool: string): string => (server ? `${server}/${tool}` : tool);

export class Vocabulary {
  readonly groups = new Set<string>();
  readonly resolvers = new Set<string>();
  readonly #keys = new Set<string>();
  readonly #byTool = new Map<string, string[]>();

  declareTool(server: string | undefined, tool: string): void {
    const key = keyFor(server, tool);
    this.#keys.add(key);
    this.#byTool.set(tool, [...(this.#byTool.get(tool) ?? []), key]);
  }

  /** The key of the tool that a name means, seen from a server, if it means exactly one. */
  findTool(name: string, server?: string): string | undefined {
    const keys = this.#byTool.get(name) ?? [];
    return [keyFor(server, name), name].find((key) => this.#keys.has(key)) ?? (keys.length === 1 ? keys[0] : undefined);
  }

  tool(name: string, spot: Spot, server?: string): string {
    const key = this.findTool(name, server);
    const clash = this.#byTool.get(name);
    if (!key && clash) spot.fault(`several servers have "${name}": write ${clash.join(" or ")}.`);
    else if (!key)
      spot.fault(`no tool "${name}" has a contract.${hint(name, [...this.#byTool.keys(), ...this.#keys])}`);
    return key ?? name;
  }

  /** The keys of the tools in a list, where `server/*` stands for all of a server's. */
  tools(names: readonly string[] | undefined, spot: Spot): string[] {
    return listed(names, spot).flatMap(([name, at]) => {
      const all = name.endsWith("/*") ? [...this.#keys].filter((key) => key.startsWith(name.slice(0, -1))) : [];
      return all.length > 0 ? all : [this.tool(name, at)];
    });
  }

  resolver(name: string, spot: Spot, server?: string): string {
    const key = [keyFor(server, name), name].find((each) => this.resolvers.has(each));
    if (!key) spot.fault(`no resolver "${name}" is declared under "resolvers".${hint(name, this.resolvers)}`);
    return key ?? name;
  }

  lookup(raw: Record<string, unknown>, spot: Spot, expressions: Expressions, server?: string, more?: string[]): Lookup {
    const entries = Object.entries(raw);
    if (entries.length !== 1) spot.fault("write one resolver and its key, as { RESOLVER: KEY }.");
    const [name, key] = entries[0] ?? ["", ""];
    return { resolver: this.resolver(name, spot.at(name), server), key: expressions.value(key, spot.at(name), more) };
  }

  /** A name that the policy spells out. */
  fixed(name: string, spot: Spot): string {
    if (RESERVED.includes(name)) return name;
    const id = canonical(name, (group) => this.groups.has(group));
    const kind = kindOf(name);
    const meant = meantExpression(kind ? name.slice(kind.length + 1) : name, ["args", "item", "result", "principal"]);
    if (name.includes("${")) spot.fault('"${...}" cannot be used here. Write a fixed name.');
    else if (meant) spot.fault(`"${name}" would be taken as plain text. Did you mean "${kind && `${kind}:`}${meant}"?`);
    else if (kindOf(id) === "user" && !kind && !name.includes("*")) {
      const words = [...RESERVED, ...[...this.groups].map((group) => group.replace(/^group:/, ""))];
      const advice = name === "public" ? ' Did you mean "anyone"?' : hint(name, words);
      spot.fault(
        `there is no group "${name}".${advice || ` Declare it under "groups", or write a login as "user:${name}".`}`,
      );
    } else if (kind === "group" && !this.groups.has(id) && !this.groups.has("group:*") && !id.includes("*"))
      spot.fault(`there is no group "${name}".${hint(id, this.groups) || ' Declare it under "groups".'}`);
    else if (kind === "host" && !HOST.test(id))
      spot.fault("write one host alone, such as docs.example: no scheme, port or path.");
    else if (kind && /^[^:]*:(\s|$|\/\/)|\s$|[,;] *([a-z][a-z0-9-]*:|\S+@)/.test(name))
      spot.fault("write one KIND:NAME here, with no blank after the colon, and several as a list.");
    else if (!kindOf(id) && /[\s,;<>]/.test(name)) spot.fault("write one plain address here, and several as a list.");
    else if (id.includes("*") && !/^(\*@|host:\*\.)[^*]+$|^\*@\*\.[^*]+\.[^*]+$|^[a-z][a-z0-9-]*:\*$/.test(id)) {
      spot.fault(`"${name}" is no pattern that can match: use *@DOMAIN, *@*.DOMAIN, KIND:* or host:*.DOMAIN.`);
    }
    return id;
  }

  /** A name that the policy spells out, and that is neither a pattern nor a group. */
  person(name: string, spot: Spot): string {
    const id = this.fixed(name, spot);
    if (id.includes("*") || !/[@:]/.test(id) || this.groups.has(id))
      spot.fault(`"${name}" is not one person. Write an address, or a login as KIND:NAME.`);
    return id;
  }

  fixedNames(raw: string | readonly string[] | undefined, spot: Spot): string[] {
    return listed(raw, spot).map(([name, at]) => this.fixed(name, at));
  }

  computed(raw: string, spot: Spot, expressions: Expressions, more?: string[]): ComputedName {
    const kind = kindOf(raw);
    return { kind, value: expressions.value(kind ? raw.slice(kind.length + 1) : raw, spot, more) };
  }

  #name(raw: string, spot: Spot, expressions: Expressions, more?: string[]): Name {
    if (!raw.includes("${")) return this.fixed(raw, spot);
    const name = kindOf(raw)
      ? this.computed(raw, spot, expressions, more)
      : { kind: "", value: expressions.value(raw, spot, more, "people") };
    const parts = name.value.kind === "text" ? name.value.parts : [];
    if (parts.some((part) => part.kind === "literal" && String(part.value).includes(",")))
      spot.fault("this would be taken as one name: write several as a list.");
    return name;
  }

  names(raw: string | readonly string[], spot: Spot, expressions: Expressions, more?: string[]): Name[] {
    return listed(raw, spot)
      .filter(([name]) => name !== NOBODY)
      .map(([name, at]) => this.#name(name, at, expressions, more));
  }

  /** An owner or a pattern of owners, which may also be `*` or `KIND:START*`. */
  owner(name: string, spot: Spot): string {
    if (name === ANYONE) spot.fault('the public owns nothing: for every owner, write "*".');
    return /^([a-z][a-z0-9-]*:[^*]*)?\*$/.test(name) ? name : this.fixed(name, spot);
  }

  clearance(raw: RawCleared | undefined, spot: Spot): Clearance {
    if (raw === "all") return {};
    const owners = (names: string[]): string[] => listed(names, spot).map(([name, at]) => this.owner(name, at));
    return raw === undefined || Array.isArray(raw) ? { only: owners(raw ?? []) } : { except: owners(raw.except) };
  }

  ask(raw: RawAsk | undefined, spot: Spot): Ask | undefined {
    if (raw === undefined || raw === NOBODY) return undefined;
    const {
      by,
      count = 1,
      others = false,
      expires = "1h",
      lasts = "call",
    } = typeof raw === "string" ? { by: raw } : raw;
    const id = this.fixed(by, spot.at("by"));
    if (by === ANYONE || by === NOBODY) spot.fault("name a person or a group as approver.");
    const isList = id.includes("*") || [id, ...patternsOf(id)].some((group) => this.groups.has(group));
    const one = by === PRINCIPAL || (["", "user"].includes(kindOf(id)) && !isList);
    if ((one && count > 1) || (by === PRINCIPAL && others))
      spot.fault(`"${by}" is one person, and "count" and "others" need several. Name a group.`);
    return { by: id, count, others, expires: milliseconds(expires), lasts };
  }
}
