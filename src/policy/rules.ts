/** A compiled policy, indexed for the questions that each call asks of it. */
import { MayflowError } from "../core/errors.ts";
import { ANYONE } from "../core/label.ts";
import { type Clearance, matches } from "../core/party.ts";
import { Contracts, type Listed, withKinds } from "./contracts.ts";
import { Memo } from "./memo.ts";
import { addressesIn, canonical, fromData, kindOf, PRINCIPAL, patternsOf } from "./names.ts";
import type { Ask, Contract, Policy, ResolverRule, ServerRule, TaskRule } from "./types.ts";

const by = <T>(items: readonly T[], key: (item: T) => string): Map<string, T> =>
  new Map(items.map((item) => [key(item), item]));

export class Rules {
  readonly policy: Policy;
  readonly contracts: Contracts;
  readonly servers: ReadonlyMap<string, ServerRule>;
  readonly resolvers: ReadonlyMap<string, ResolverRule>;
  readonly tasks: ReadonlyMap<string, TaskRule>;
  readonly #granted = new Map<TaskRule, Set<string>>();
  readonly #aliases = new Map<string, readonly string[]>();
  readonly #groups = new Map<string, readonly string[]>();
  readonly #containers = new Map<string, string[]>();
  readonly #directories: ReadonlyMap<string, string>;
  readonly #memberships = new Memo<readonly string[]>(50_000);
  readonly #spellings = new Memo<readonly string[]>(10_000);
  readonly #directoriesIn = new Memo<readonly string[]>(50_000);

  constructor(policy: Policy, listed?: readonly Listed[]) {
    this.policy =
      listed || policy.contracts[0]?.kind ? policy : { ...policy, contracts: policy.contracts.map(withKinds) };
    this.contracts = new Contracts(listed ?? this.policy.contracts.map((each) => [each.key, each.tool, each]));
    this.servers = by(policy.servers, ({ name }) => name);
    this.resolvers = by(policy.resolvers, ({ name }) => name);
    this.tasks = by(policy.tasks, ({ name }) => name);
    for (const task of policy.tasks) this.#granted.set(task, new Set(task.tools));
    // A pack and the policy may both give members to one group.
    for (const [group, members] of policy.groups)
      this.#groups.set(group, [...(this.#groups.get(group) ?? []), ...members]);
    this.#directories = new Map(policy.directories);
    for (const names of policy.people) for (const name of names) this.#aliases.set(name, names);
    for (const [group, members] of policy.groups)
      for (const member of members)
        if (!this.#containers.get(member)?.push(group)) this.#containers.set(member, [group]);
  }

  /**
   * A server's tool has only the contract written for that server, so no server inherits another's. Without a server,
   * as in the library or a trace, a name means the one tool that has it.
   */
  contractFor(server: string | undefined, tool: string): Contract | undefined {
    if (server !== undefined) {
      const contract = this.contracts.get(`${server}/${tool}`);
      return contract?.server === server && contract.kind === "tool" ? contract : undefined;
    }
    const contract = this.contracts.get(tool) ?? this.contracts.ofTool(tool);
    return contract?.kind === "tool" ? contract : undefined;
  }

  channelFor(server: string | undefined, channel: string): Contract | undefined {
    const own = server === undefined ? undefined : this.contracts.get(`${server}/#${channel}`);
    return own ?? this.contracts.get(`#${channel}`);
  }

  /** Whether the policy lets this call run whatever its verdict. */
  onlyObserves(key: string, tenant: string | undefined): boolean {
    const { observe } = this.policy;
    return observe !== undefined && (observe.tools.includes(key) || observe.tenants.some((each) => each === tenant));
  }

  grants(task: TaskRule, key: string): boolean {
    return !task.tools || this.#granted.get(task)?.has(key) === true;
  }

  /** The canonical form of a name from trusted text. A person goes by the first of their names. */
  name(text: string): string {
    return this.person(canonical(text, (group) => this.#groups.has(group) || this.#directories.has(group)));
  }

  /** Whoever a host names. A user may have picked their own login, so a bare word never makes them a group. */
  identity(text: string): string {
    // In a mail header, `user:<ann@corp.example>;` would be a list that holds Ann.
    const [address, ...more] = text.includes("<") && !kindOf(text) ? (addressesIn(text) ?? []) : [];
    const id = this.name(address && more.length === 0 ? address : text);
    if (id === ANYONE || (kindOf(id) === "group" && id !== text)) {
      throw new MayflowError(
        "misuse",
        `"${text}" could be a group or a login. Write "group:${text}" or "user:${text}".`,
      );
    }
    return id;
  }

  /** An entry of an access list. It is never a pattern or the public, and a bare word is a group only if declared. */
  inAccessList(entry: unknown): readonly string[] | undefined {
    if (typeof entry !== "string") return fromData("", entry);
    const kind = kindOf(entry);
    if (kind) return fromData(kind, entry.slice(kind.length + 1));
    const isGroup = this.#groups.has(`group:${entry}`) || this.#directories.has(`group:${entry}`);
    return fromData(isGroup ? "group" : "", entry);
  }

  /** The tenant of someone whom the policy lists in exactly one. */
  tenantOf(id: string): string | undefined {
    const tenants = this.memberships(id).filter((each) => kindOf(each) === "tenant" && each !== "tenant:*");
    return tenants.length === 1 ? tenants[0]?.slice("tenant:".length) : undefined;
  }

  person(name: string): string {
    return this.#aliases.get(name)?.[0] ?? name;
  }

  /** Whether the policy itself spells this name, so that showing it reveals no data. */
  declares(name: string): boolean {
    return (
      name === ANYONE || [this.#groups, this.#containers, this.#aliases, this.#directories].some((map) => map.has(name))
    );
  }

  /** Every reader that a name counts as, by the policy alone: itself, its aliases, patterns and groups. */
  memberships(name: string): readonly string[] {
    return this.#memberships.of(name, () => {
      const found = new Set(this.#aliases.get(name) ?? [name]);
      for (const each of found) {
        // A mailing list at the company's domain may hold outsiders, so its address alone makes it no member.
        const isList = !kindOf(each) && (this.#groups.has(each) || this.directoryOf(each) !== undefined);
        for (const pattern of isList ? [] : patternsOf(each)) found.add(pattern);
        for (const group of this.#containers.get(each) ?? []) found.add(group);
      }
      return [...found];
    });
  }

  /** The resolver that lists this group's members, if one does. */
  directoryOf(group: string): string | undefined {
    if (this.#directories.size === 0 || this.#groups.has(group) || group.includes("*")) return undefined;
    return [group, ...patternsOf(group)].map((name) => this.#directories.get(name)).find(Boolean);
  }

  /** The groups at or inside this one whose members a resolver lists. */
  directoriesIn(group: string): readonly string[] {
    if (!this.#groups.has(group)) return this.directoryOf(group) ? [group] : [];
    return this.#directoriesIn.of(group, () => {
      const inside = new Set([group]);
      for (const each of inside) for (const member of this.#groups.get(each) ?? []) inside.add(member);
      return [...inside].filter((each) => this.directoryOf(each));
    });
  }

  /** An owner as labels name it, from the policy's word for it. */
  owner(name: string, principal: string): string {
    return name === PRINCIPAL ? principal : this.person(name);
  }

  /** Whether this name or pattern fits an owner, under any of their names. */
  goesBy(pattern: string, owner: string): boolean {
    return (this.#aliases.get(owner) ?? [owner]).some((name) => matches(pattern, name));
  }

  /** All that a label may call the owners whom a pattern fits. `KIND:?` is an owner whom the data failed to name. */
  #spellingsOf(pattern: string): readonly string[] {
    return this.#spellings.of(pattern, () => [
      pattern,
      `${kindOf(pattern) || "user"}:?`,
      ...[...this.#aliases.keys()].filter((name) => !matches(pattern, name) && this.goesBy(pattern, name)),
    ]);
  }

  /** Who may approve a release of this owner's data. */
  speakerFor(owner: string, principal: string): Ask | "nobody" | undefined {
    return this.policy.owners.find(([name]) => this.goesBy(this.owner(name, principal), owner))?.[1];
  }

  /** A clearance as it stands for this principal's calls. */
  clearance({ only, except }: Clearance, principal: string): Clearance {
    const owners = (names: readonly string[]): string[] => names.map((name) => this.owner(name, principal));
    if (only) return { only: owners(only) };
    return except ? { except: [...new Set(owners(except).flatMap((name) => this.#spellingsOf(name)))] } : {};
  }

  /** Whose data a model may be sent. Once the policy lists models, an unlisted one gets public data only. */
  modelClearance(model: string, principal: string): Clearance {
    const { models } = this.policy;
    return models ? this.clearance(models.find(([name]) => matches(name, model))?.[1] ?? { only: [] }, principal) : {};
  }
}
