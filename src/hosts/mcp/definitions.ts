/** Remembers how each server was launched and how it described itself. What changes is held until a person accepts it. */
import { hash } from "node:crypto";
import { MayflowError } from "../../core/errors.ts";
import { canonicalJson } from "../../data/data.ts";
import type { Engine } from "../../kernel/state/engine.ts";
import { NO_TENANT } from "../../kernel/state/journal.ts";
import { NO_CONTEXT } from "../../kernel/state/records.ts";
import { parseRow } from "../../kernel/state/transaction.ts";
import { LIMITS } from "./protocol.ts";
import type { ServerConfig } from "./servers/config.ts";
import { unavailable } from "./servers/connection.ts";

type DefinitionKind = "launch" | "instructions" | "tools" | "prompts" | "resourceTemplates";

interface Remembered {
  readonly name: string;
  /** The digests of the accepted forms, the latest first. One server may describe a tool in a few ways to a few clients. */
  readonly digests: readonly string[];
  readonly accepted: unknown;
  readonly held?: unknown;
}

export interface Held {
  /** Names this very change, so that what is accepted is what was shown. */
  readonly id: string;
  readonly server: string;
  readonly kind: DefinitionKind;
  readonly name: string;
  readonly accepted: unknown;
  /** Nobody has checked this text. It is for a person's eyes, never a model's. */
  readonly held: unknown;
}

const PREFIX = "definition/";
const FORMS_KEPT = 4;

const digestOf = (value: unknown): string => hash("sha256", canonicalJson(value), "base64url");
const keyOf = (server: string, kind: DefinitionKind): string => `${PREFIX}${encodeURIComponent(server)}/${kind}`;

const acceptedIn = (row: readonly Remembered[]): string => row.map(({ digests }) => digests[0]).join();

function checked(key: string, row: unknown = []): Remembered[] {
  if (Array.isArray(row) && row.every((each) => typeof each?.name === "string" && Array.isArray(each.digests)))
    return row;
  throw new MayflowError("store_corrupt", `The store's row ${key} is damaged. Restore the store from a backup.`);
}

export class Definitions {
  readonly #engine: Engine;
  readonly #warn: (message: string) => void;
  /** The rows in which this process has found something held, as they then stood. */
  readonly #holding = new Map<
    string,
    { readonly server: string; readonly kind: DefinitionKind; readonly digests: string }
  >();

  constructor(engine: Engine, warn: (message: string) => void = () => {}) {
    this.#engine = engine;
    this.#warn = warn;
  }

  /** Accepts what is seen for the first time, and gives the names of what has changed since. */
  async vet(server: string, kind: DefinitionKind, seen: readonly (readonly [string, unknown])[]): Promise<Set<string>> {
    const key = keyOf(server, kind);
    const { held, digests } = await this.#engine.journal.transact(NO_TENANT, async (tx) => {
      const known = new Map(checked(key, await tx.read(key)).map((each) => [each.name, each]));
      const held = new Set<string>();
      const fresh: string[] = [];
      let changed = false;
      for (const [name, definition] of seen) {
        const digest = digestOf(definition);
        const before = known.get(name);
        if (before?.digests.includes(digest)) continue;
        if (before || known.size >= LIMITS.listEntries) held.add(name);
        if (before ? before.held !== undefined && digestOf(before.held) === digest : held.has(name)) continue;
        known.set(name, before ? { ...before, held: definition } : { name, digests: [digest], accepted: definition });
        if (before) fresh.push(name);
        changed = true;
      }
      // A change that was taken back could otherwise be got rid of only by accepting it. Each file has its own launch.
      for (const { held: waiting, ...rest } of known.values()) {
        if (waiting === undefined || held.has(rest.name) || (kind === "launch" && rest.name !== seen[0]?.[0])) continue;
        known.set(rest.name, rest);
        changed = true;
      }
      if (changed) tx.write(key, [...known.values()]);
      if (fresh.length > 0) tx.event(NO_CONTEXT, "definition-held", "gateway", { server, kind, count: fresh.length });
      return { held, digests: acceptedIn([...known.values()]) };
    });
    if (held.size > 0 && this.#holding.get(key)?.digests !== digests) {
      const review = `mayflow approvals --state ${this.#engine.files.state ?? "STATE"}`;
      this.#warn(`Server "${server}" has changed its ${kind}. Review what is held with \`${review}\`.`);
    }
    if (held.size > 0) this.#holding.set(key, { server, kind, digests });
    else this.#holding.delete(key);
    return this.#engine.host.observe ? new Set() : held;
  }

  /** Environment and headers are left out: they hold tokens, which are meant to change. */
  async vetLaunch(config: ServerConfig): Promise<void> {
    const launch =
      "url" in config
        ? { url: config.url }
        : { command: config.command, args: config.args ?? [], cwd: config.cwd ?? null };
    if ((await this.vet(config.name, "launch", [[config.file ?? "", launch]])).size === 0) return;
    throw unavailable("its launch has changed, and is held until a person accepts it with `mayflow approvals`");
  }

  /** Where a person has accepted something since this process found it held. */
  async newlyAccepted(): Promise<{ readonly server: string; readonly kind: DefinitionKind }[]> {
    const holding = [...this.#holding];
    const rows = holding.length > 0 ? await this.#engine.store.get(holding.map(([key]) => key)) : [];
    return holding
      .filter(([key, { digests }], i) => acceptedIn(checked(key, parseRow(key, rows[i]))) !== digests)
      .map(([, each]) => each);
  }

  async held(): Promise<Held[]> {
    const rows = await this.#engine.store.list(PREFIX);
    return rows.flatMap(([key, text]) => {
      const [, server = "", kind] = key.split("/");
      return checked(key, parseRow(key, text))
        .filter(({ held }) => held !== undefined)
        .map(({ name, accepted, held }) => {
          const id = hash("sha256", canonicalJson([key, name, held])).slice(0, 16);
          return { id, server: decodeURIComponent(server), kind: kind as DefinitionKind, name, accepted, held };
        });
    });
  }

  /** `by` is the person who has reviewed it. No tool of the gateway leads here. */
  async accept({ server, kind, name, held }: Held, by: string): Promise<void> {
    const key = keyOf(server, kind);
    const digest = digestOf(held);
    await this.#engine.journal.transact(NO_TENANT, async (tx) => {
      const accepted = (each: Remembered): Remembered =>
        each.name === name ? { name, digests: [digest, ...each.digests].slice(0, FORMS_KEPT), accepted: held } : each;
      tx.write(key, checked(key, await tx.read(key)).map(accepted));
      tx.event(NO_CONTEXT, "definition-accepted", by, { server, kind, digest: this.#engine.keys.digest(digest) });
    });
  }
}
