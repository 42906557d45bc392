/** What the servers offer, under the names that clients see. A slow or broken server delays a listing only once. */
import type { Definitions } from "./definitions.ts";
import { reasonOf } from "./failures.ts";
import { PORTABLE, qualifiedName } from "./names.ts";
import { type Fields, LISTS, type ListKind } from "./protocol.ts";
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

export class Catalog {
  /** The resources that a client was last shown. If any other's name chose a server, a model could test guesses at it. */
  shown: ReadonlyMap<unknown, Server> = new Map();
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
  async list(kind: ListKind, servers = [...this.#shelves.keys()]): Promise<Entry[]> {
    const readings = servers.map((server) => ({ server, done: this.read(server, kind) }));
    await Promise.all(readings.map(({ server, done }) => server.welcome && done));
    return this.offered(kind);
  }

  #isOutdated(server: Server, kind: ListKind): boolean {
    const { reading, stale, from } = this.#shelf(server, kind);
    return !from || from !== server.welcome || !!reading || !!stale;
  }

  /** A model chooses when to look a name up, so to ask a server each time would let it signal to that server. */
  #current(kind: ListKind): Promise<Entry[]> {
    const outdated = [...this.#shelves.keys()].filter((server) => this.#isOutdated(server, kind));
    return this.list(kind, outdated);
  }

  #entry(kind: ListKind, shownAs: string): Entry | undefined {
    return [...this.#shelves.values()].map((shelves) => shelves[kind]?.entries.get(shownAs)).find(Boolean);
  }

  /** The entry as its server offers it now. A restarted server may offer something else under the name. */
  async find(kind: ListKind, shownAs: string): Promise<Entry | undefined> {
    const entry = this.#entry(kind, shownAs);
    const mayBeAccepted = entry?.held && (await this.#options.definitions.newlyAccepted()).length > 0;
    if (!entry) await this.#current(kind);
    else if (mayBeAccepted || this.#isOutdated(entry.server, kind)) await this.read(entry.server, kind);
    return this.#entry(kind, shownAs);
  }

  /** The server of a resource: the one that it was shown from, else that of the closest template, else of its scheme. */
  async serverOf(uri: string): Promise<Server | undefined> {
    const candidates = [...this.#shelves.keys()].filter(({ welcome }) => !welcome || welcome.capabilities.resources);
    if (candidates.length < 2) return candidates[0];
    if (this.shown.has(uri)) return this.shown.get(uri);
    const [templates, resources] = await Promise.all([this.#current("resourceTemplates"), this.#current("resources")]);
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
