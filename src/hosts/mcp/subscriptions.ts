/** Who wants to hear of changes. A notice is always the gateway's own words, so it carries nothing that needs a label. */
import { CHANGING, type Fields, fieldsOf, type Reply } from "./protocol.ts";
import type { Pending } from "./servers/connection.ts";
import type { Server } from "./servers/server.ts";

type Changing = (typeof CHANGING)[number];

interface Listener {
  readonly lists: readonly Changing[];
  readonly uris: Map<string, Server>;
  notify(method: string, params?: Fields): void;
}

const RELISTEN_MS = 5000;

/** What `subscriptions/listen` asks for, or is granted. */
export const filterOf = (lists: readonly Changing[], uris: readonly string[]): Fields => ({
  ...Object.fromEntries(lists.map((list) => [`${list}ListChanged`, true])),
  ...(uris.length > 0 && { resourceSubscriptions: uris }),
});

export class Subscriptions {
  readonly #listeners = new Map<object, Listener>();
  /** The open `subscriptions/listen` of each modern server. */
  readonly #streams = new Map<Server, Pending>();

  add(owner: object, lists: readonly Changing[], notify: Listener["notify"]): void {
    this.#listeners.set(owner, { lists, uris: new Map(), notify });
  }

  remove(owner: object): void {
    for (const uri of this.#listeners.get(owner)?.uris.keys() ?? []) this.unsubscribe(owner, uri);
    this.#listeners.delete(owner);
  }

  /** The URI goes to the server, so the caller has had that admitted. */
  async subscribe(owner: object, server: Server, uri: string): Promise<Reply> {
    const { modern } = await server.start();
    this.#listeners.get(owner)?.uris.set(uri, server);
    if (!modern) return server.ask("resources/subscribe", { uri });
    this.#listen(server);
    return { result: {} };
  }

  unsubscribe(owner: object, uri: string): void {
    const uris = this.#listeners.get(owner)?.uris;
    const server = uris?.get(uri);
    uris?.delete(uri);
    if (!server?.welcome || this.#urisOf(server).includes(uri)) return;
    if (server.welcome.modern) this.#listen(server);
    else server.tell("resources/unsubscribe", { uri });
  }

  /** A server that has just started knows of no subscription. */
  restore(server: Server): void {
    if (server.welcome?.modern) this.#listen(server);
    else for (const uri of this.#urisOf(server)) server.tell("resources/subscribe", { uri });
  }

  listChanged(list: Changing): void {
    for (const { lists, notify } of this.#listeners.values()) {
      if (lists.includes(list)) notify(`notifications/${list}/list_changed`);
    }
  }

  /** A server may name a part of what was subscribed to. The client hears only the URI that it gave. */
  updated(server: Server, updated: unknown): void {
    if (typeof updated !== "string") return;
    for (const { uris, notify } of this.#listeners.values()) {
      for (const [uri, from] of uris) {
        const within = updated === uri || updated.startsWith(uri.endsWith("/") ? uri : `${uri}/`);
        if (from === server && within) notify("notifications/resources/updated", { uri });
      }
    }
  }

  #urisOf(server: Server): string[] {
    const all = [...this.#listeners.values()].flatMap(({ uris }) => [...uris]);
    return [...new Set(all.filter(([, from]) => from === server).map(([uri]) => uri))];
  }

  #listen(server: Server): void {
    const { welcome } = server;
    const lists = CHANGING.filter((list) => fieldsOf(welcome?.capabilities[list]).listChanged);
    const notifications = filterOf(lists, this.#urisOf(server));
    const earlier = this.#streams.get(server);
    this.#streams.delete(server);
    if (Object.keys(notifications).length > 0) {
      const stream = server.request("subscriptions/listen", { notifications });
      this.#streams.set(server, stream);
      const again = () => this.#streams.get(server) === stream && server.welcome === welcome && this.#listen(server);
      const later = () => void setTimeout(again, RELISTEN_MS).unref();
      stream.reply.then(({ error }) => error || later(), later);
    }
    earlier?.cancel("it was replaced");
  }
}
