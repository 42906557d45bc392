/** What the servers offer, under the names that clients see. A slow or broken server delays a listing only once. */
import { hash } from "node:crypto";
import type { Definitions } from "./definitions.ts";
import { reasonOf } from "./failures.ts";
import { PORTABLE, qualifiedName } from "./names.ts";
import { type Fields, LIMITS, LISTS, type ListKind } from "./protocol.ts";
import type { Welcome } from "./servers/handshake.ts";
import { listAll } from "./servers/list.ts";
import type { Server } from "./servers/server.ts";
import { atMost } from "./wait.ts";
import { isWellFormed } from "./well-formed.ts";

export interface Entry {
  readonly server: Server;
  /** The server's own name for it, to which the policy attaches. For a resource, its URI. */
  readonly name: string;
  readonly shownAs: string;
  readonly definition: Fields;
  /** It has changed since it was accepted, so its text goes to no client. */
  readonly held: boolean;
}

/** Whether a server may be started, or asked for a list. Where a model chooses the moment, that is a signal to it. */
export type MayAsk = (server: Server) => boolean | Promise<boolean>;

/** One list of one server. */
interface Shelf {
  entries: ReadonlyMap<string, Entry>;
  /** The life of the server that `entries` came from. */
  from?: Welcome;
  /** Resolves when the reading under way is done, or has had its time. */
  reading?: Promise<void>;
  /** The server announced a change during that reading. */
  stale?: boolean;
  /** The clients are to be told when that reading is done. */
  announce?: boolean;
  problem?: string;
}

interface CatalogOptions {
  readonly definitions: Definitions;
  readonly patienceMs: number;
  /** The names of the gateway's own tools, which no server may take. */
  isReserved(name: string): boolean;
  onChange(kind: ListKind): void;
  warn(message: string): void;
}

/** The least time between two readings of a list whose server keeps announcing changes. */
const PAUSE_MS = 100;
const SCHEME = /^[a-z][a-z\d+.-]*:/i;

/** A tool that a server adds is subject to the policy at once, but the server's words about it wait for a person. */
const byNameAlone = (name: string): Fields => ({
  name,
  description:
    "mayflow: this tool is new. Its description and its arguments are held until a person accepts them with `mayflow approvals`.",
  inputSchema: { type: "object" },
});

const keyOf = (conversation: string, uri: unknown): string => hash("sha256", JSON.stringify([conversation, uri]));

export class Catalog {
  /** The resources that each conversation was shown. If any other's name chose a server, a model could test guesses. */
  readonly #shown = new Map<string, Server>();
  readonly #shelves = new Map<Server, Partial<Record<ListKind, Shelf>>>();
  readonly #options: CatalogOptions;

  constructor(servers: readonly Server[], options: CatalogOptions) {
    this.#options = options;
    for (const server of servers) this.#shelves.set(server, {});
  }

  /** What is known now, without asking any server. */
  known(kind: ListKind): Entry[] {
    return [...this.#shelves.values()].flatMap((shelves) => [...(shelves[kind]?.entries.values() ?? [])]);
  }

  /** The same, less what is held. */
  offered(kind: ListKind): Entry[] {
    return this.known(kind).filter(({ held }) => !held);
  }

  /** Asks the servers afresh. One that is not running is tried again, but not waited for. */
  async list(kind: ListKind, mayAsk: MayAsk): Promise<Entry[]> {
    const refresh = async (server: Server) => {
      const done = (await mayAsk(server)) ? this.read(server, kind) : this.#shelf(server, kind).reading;
      if (server.welcome) await done;
    };
    await Promise.all([...this.#shelves.keys()].map(refresh));
    return this.offered(kind);
  }

  #entry(kind: ListKind, shownAs: string): Entry | undefined {
    return [...this.#shelves.values()].map((shelves) => shelves[kind]?.entries.get(shownAs)).find(Boolean);
  }

  /** The entry as its server offers it now. A restarted server may offer something else under the name. */
  async find(kind: ListKind, shownAs: string, mayAsk: MayAsk): Promise<Entry | undefined> {
    const entry = this.#entry(kind, shownAs);
    if (!entry) return this.list(kind, mayAsk).then(() => this.#entry(kind, shownAs));
    const { reading, stale, from } = this.#shelf(entry.server, kind);
    if (from && from === entry.server.welcome && !reading && !stale && !entry.held) return entry;
    await ((await mayAsk(entry.server)) ? this.read(entry.server, kind) : reading);
    return this.#entry(kind, shownAs);
  }

  /** A conversation has been shown this resource, in a list or as a link. No other server can then take it over. */
  show(conversation: string, uri: unknown, server: Server): void {
    const key = keyOf(conversation, uri);
    if (!this.#shown.has(key)) this.#shown.set(key, server);
    if (this.#shown.size > LIMITS.listEntries * this.#shelves.size)
      this.#shown.delete(this.#shown.keys().next().value as string);
  }

  /** The server of a resource: the one that it was shown from, else that of the closest template, else of its scheme. */
  async serverOf(conversation: string, uri: string, mayAsk: MayAsk): Promise<Server | undefined> {
    const candidates = [...this.#shelves.keys()].filter(({ welcome }) => !welcome || welcome.capabilities.resources);
    const known = candidates.length < 2 ? candidates[0] : this.#shown.get(keyOf(conversation, uri));
    if (known) return known;
    const templates = await this.list("resourceTemplates", mayAsk);
    const resources = await this.list("resources", mayAsk);
    const prefixes = [
      ...templates.map(({ server, name }) => ({ server, prefix: name.split("{")[0] ?? "" })),
      ...resources.flatMap(({ server, name }) => name.match(SCHEME)?.map((prefix) => ({ server, prefix })) ?? []),
    ];
    const [closest] = prefixes
      .filter(({ prefix }) => uri.startsWith(prefix))
      .sort((a, b) => b.prefix.length - a.prefix.length);
    const running = candidates.filter((server) => server.welcome);
    return closest?.server ?? (running.length === 1 ? running[0] : undefined);
  }

  /** The server says that a list has changed: reads it again, and then tells the clients. */
  changed(server: Server, kind: ListKind): void {
    const shelf = this.#shelf(server, kind);
    if (shelf.reading) shelf.stale = true;
    else if (!shelf.stale) this.announce(server, kind);
  }

  /** Tells the clients once the list has been read. */
  announce(server: Server, kind: ListKind): void {
    this.#shelf(server, kind).announce = true;
    void this.read(server, kind);
  }

  /** Never fails: a list that cannot be read stays as it was. */
  read(server: Server, kind: ListKind): Promise<void> {
    const shelf = this.#shelf(server, kind);
    const done = () => {
      if (shelf.announce) this.#options.onChange(kind);
      Object.assign(shelf, { reading: undefined, announce: false });
      if (!shelf.stale) return;
      setTimeout(() => {
        shelf.stale = false;
        this.changed(server, kind);
      }, PAUSE_MS).unref();
    };
    shelf.reading ??= atMost(this.#options.patienceMs, this.#read(server, kind, shelf).finally(done));
    return shelf.reading;
  }

  problemOf(server: Server): string | undefined {
    return this.#shelf(server, "tools").problem;
  }

  #shelf(server: Server, kind: ListKind): Shelf {
    const shelves = this.#shelves.get(server) ?? {};
    shelves[kind] ??= { entries: new Map() };
    return shelves[kind];
  }

  async #read(server: Server, kind: ListKind, shelf: Shelf): Promise<void> {
    const { definitions, isReserved, warn } = this.#options;
    const { key, capability } = LISTS[kind];
    try {
      const from = await server.start();
      const listed = await listAll(server, kind, warn);
      const sound = this.#shelves.size > 1 ? listed.filter((entry) => isWellFormed(kind, entry)) : listed;
      if (sound.length < listed.length) warn(`Server "${server.name}" lists malformed ${kind}, which are left out.`);
      const named = sound.map((entry) => [entry[key] as string, entry] as const);
      // Resources are data, which is labelled. The other lists describe the server, and are remembered.
      const held =
        kind === "resources" ? undefined : await definitions.vet(server.name, kind, named, server.hasBeenCalled);
      const entries = named.map(([name, definition]): Entry => {
        const plain = capability === "resources" || (this.#shelves.size === 1 && !isReserved(name));
        const shownAs = plain ? name : qualifiedName(server.name, name);
        if (kind === "tools" && held?.get(name) === "added" && PORTABLE.test(name))
          return { server, name, shownAs, definition: byNameAlone(name), held: false };
        return { server, name, shownAs, definition, held: held?.has(name) ?? false };
      });
      shelf.entries = new Map(entries.map((entry) => [entry.shownAs, entry]));
      Object.assign(shelf, { from, problem: undefined });
    } catch (error) {
      const problem = reasonOf(error);
      if (server.welcome && problem !== shelf.problem) warn(`Server "${server.name}" could not be listed: ${problem}`);
      Object.assign(shelf, { from: undefined, problem });
    }
  }
}
