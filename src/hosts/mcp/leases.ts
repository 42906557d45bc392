/** A listener's sets of servers and its clients' sessions. Each ends when it is idle, and no principal can crowd out another's. */
import { randomUUID } from "node:crypto";
import type { Client } from "./clients/client.ts";
import { RpcError } from "./failures.ts";
import type { Gateway } from "./gateway.ts";
import { CODE } from "./protocol.ts";

interface Lease {
  users: number;
  usedAt: number;
}
export type Instance = Lease & { readonly gateway: Promise<Gateway>; readonly principal: string };
export type Session = Lease & { readonly client: Client; readonly caller: string; readonly instance: Instance };

const IDLE_MS = 30 * 60_000;
/** One principal may have half of each. */
const MOST_INSTANCES = 256;
const MOST_SESSIONS = 10_000;

/** Keeps these from ending as idle, until the function that it gives is called. */
export function use(...leases: readonly (Lease | undefined)[]): () => void {
  const count = (change: number) => {
    for (const lease of leases)
      if (lease) Object.assign(lease, { users: lease.users + change, usedAt: performance.now() });
  };
  count(1);
  return () => count(-1);
}

const isStale = ({ users, usedAt }: Lease): boolean => users <= 0 && usedAt < performance.now() - IDLE_MS;

/** Those of which one must give way to a new lease: none while there is room. */
function crowding<T>(leases: ReadonlyMap<string, T>, most: number, isOwn: (lease: T) => boolean): [string, T][] {
  if (leases.size < most / 2) return [];
  const own = [...leases].filter(([, lease]) => isOwn(lease));
  return own.length >= most / 2 ? own : leases.size >= most ? [...leases] : [];
}

export class Leases {
  readonly #instances = new Map<string, Instance>();
  readonly #sessions = new Map<string, Session>();
  readonly #sweeper = setInterval(() => this.#closeThose(isStale), 60_000).unref();

  instance(key: string, principal: string, start: () => Promise<Gateway>): Instance {
    const known = this.#instances.get(key);
    if (known) return known;
    const crowd = crowding(this.#instances, MOST_INSTANCES, (each) => each.principal === principal);
    const idle = crowd.map(([, each]) => each).filter(({ users }) => users <= 0);
    const [oldest] = idle.sort((a, b) => a.usedAt - b.usedAt);
    if (oldest) void this.#closeThose((lease) => lease === oldest);
    else if (crowd.length > 0)
      throw new RpcError(CODE.internal, "The gateway is serving too many callers. Try again later.");
    const instance = { gateway: start(), principal, users: 0, usedAt: performance.now() };
    instance.gateway.catch(() => this.#instances.delete(key));
    this.#instances.set(key, instance);
    return instance;
  }

  session(id: string): Session | undefined {
    return this.#sessions.get(id);
  }

  /** Gives the session's id. */
  openSession(session: Session): string {
    const isOwn = ({ instance }: Session): boolean => instance.principal === session.instance.principal;
    const [oldest] = crowding(this.#sessions, MOST_SESSIONS, isOwn);
    if (oldest) this.closeSession(oldest[0]);
    const id = randomUUID();
    this.#sessions.set(id, session);
    return id;
  }

  closeSession(id: string): void {
    this.#sessions.get(id)?.client.close();
    this.#sessions.delete(id);
  }

  async #closeThose(isDone: (lease: Lease) => boolean): Promise<void> {
    for (const [id, session] of this.#sessions) if (isDone(session) || isDone(session.instance)) this.closeSession(id);
    const closing = [...this.#instances].filter(([, instance]) => isDone(instance));
    for (const [key] of closing) this.#instances.delete(key);
    await Promise.allSettled(closing.map(async ([, { gateway }]) => (await gateway).close()));
  }

  close(): Promise<void> {
    clearInterval(this.#sweeper);
    return this.#closeThose(() => true);
  }
}
