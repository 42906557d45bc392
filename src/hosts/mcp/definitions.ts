/**
 * Remembers how each server was launched and how it described itself at first. Definitions reach a model with no
 * label, so whatever is changed or added later is held until a person accepts it: by then it could quote any data.
 */

import { hash } from "node:crypto";
import { MayflowError } from "../../core/errors.ts";
import { canonicalJson } from "../../data/data.ts";
import { collect, type Kernel, type Table } from "../../kernel/port.ts";
import { unavailable } from "./failures.ts";
import { isFields, LIMITS, type Tool } from "./protocol.ts";
import type { ServerConfig } from "./servers/config.ts";

type DefinitionKind = "launch" | "instructions" | "extensions" | "tools" | "prompts" | "resourceTemplates";

interface Remembered {
  readonly name: string;
  /**
   * The digests of the accepted forms, the latest first. One server may describe a tool in a few ways to a few clients.
   * There is none while an added definition is held.
   */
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
  /** Null if the server has added it. */
  readonly accepted: unknown;
  /** Nobody has checked this text. It is for a person's eyes, never a model's. */
  readonly held: unknown;
}

const FORMS_KEPT = 4;

const digestOf = (value: unknown): string => hash("sha256", canonicalJson(value), "base64url");

/** In a schema, only these lists mean something by their order. */
const ORDERED = ["prefixItems", "items", "default", "const", "enumNames"];

/** The same definition with the other lists of its schemas sorted. Many servers build those from sets. */
function inOrder(value: unknown, key = "", inSchema = false): unknown {
  if (Array.isArray(value) && inSchema && !ORDERED.includes(key)) {
    const items = new Map(value.map((item) => inOrder(item, "", true)).map((item) => [canonicalJson(item), item]));
    return [...items.keys()].sort().map((text) => items.get(text));
  }
  if (!isFields(value)) return value;
  const within = inSchema || key === "inputSchema" || key === "outputSchema";
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, inOrder(each, name, within)]));
}

const isSame = (a: unknown, b: unknown): boolean => digestOf(inOrder(a)) === digestOf(inOrder(b));

const isAccepted = ({ digests, accepted }: Remembered, definition: unknown): boolean =>
  digests.includes(digestOf(definition)) || (digests.length > 0 && isSame(accepted, definition));

const keyOf = (server: string, kind: DefinitionKind): string => `${encodeURIComponent(server)}/${kind}`;

const acceptedIn = (row: readonly Remembered[]): string => row.flatMap(({ digests }) => digests[0] ?? []).join();

export class Definitions {
  readonly #kernel: Kernel;
  readonly #table: Table<unknown>;
  readonly #warn: (message: string) => void;
  /** The rows in which this process has found something held, as they then stood. */
  readonly #holding = new Map<string, Pick<Held, "server" | "kind"> & { readonly digests: string }>();
  /** The rows that this process made. */
  readonly #firstSeenHere = new Set<string>();

  constructor(kernel: Kernel, warn: (message: string) => void = () => {}) {
    this.#kernel = kernel;
    this.#table = kernel.table("definition/");
    this.#warn = warn;
  }

  /** A row is sealed, since a launch may hold a password, and what is held any data. Version 0.1 did not seal it. */
  #opened(key: string, stored: unknown = []): Remembered[] {
    const row = typeof stored === "string" ? this.#kernel.unseal(stored) : stored;
    if (Array.isArray(row) && row.every((each) => typeof each?.name === "string" && Array.isArray(each.digests)))
      return row;
    const cure = "Restore the store from a backup.";
    throw new MayflowError("store_corrupt", `The store's row definition/${key} is damaged. ${cure}`);
  }

  /**
   * Accepts a server's first list, and gives the names of what has been changed or added since. Servers often finish
   * their lists just after they start, so the first list may grow until the server `hasBeenCalled`.
   */
  async vet(
    server: string,
    kind: DefinitionKind,
    seen: readonly (readonly [string, unknown])[],
    hasBeenCalled = false,
  ): Promise<ReadonlyMap<string, "changed" | "added">> {
    const key = keyOf(server, kind);
    const { held, digests } = await this.#table.change(async (rows) => {
      const row = await rows.read(key);
      if (row === undefined) this.#firstSeenHere.add(key);
      // Each servers file has a launch of its own, which a person wrote.
      const mayGrow = row === undefined || kind === "launch" || (this.#firstSeenHere.has(key) && !hasBeenCalled);
      const known = new Map(this.#opened(key, row).map((each) => [each.name, each]));
      const held = new Map<string, "changed" | "added">();
      let [changed, newlyHeld] = [typeof row !== "string", 0];
      for (const [name, definition] of seen) {
        const before = known.get(name);
        if (before && isAccepted(before, definition)) continue;
        if (!before && known.size >= LIMITS.listEntries) held.set(name, "changed");
        else if (!before && mayGrow) {
          known.set(name, { name, digests: [digestOf(definition)], accepted: definition });
          changed = true;
        } else {
          held.set(name, before?.digests.length ? "changed" : "added");
          if (before?.held !== undefined && isSame(before.held, definition)) continue;
          known.set(name, { name, digests: [], accepted: null, ...before, held: definition });
          newlyHeld++;
        }
      }
      // A change that was taken back could otherwise be got rid of only by accepting it.
      for (const { held: waiting, ...rest } of known.values()) {
        if (waiting === undefined || held.has(rest.name) || (kind === "launch" && rest.name !== seen[0]?.[0])) continue;
        if (rest.digests.length > 0) known.set(rest.name, rest);
        else known.delete(rest.name);
        changed = true;
      }
      if (changed || newlyHeld > 0) rows.write(key, this.#kernel.seal([...known.values()]));
      if (newlyHeld > 0) rows.record("definition-held", "gateway", { server, kind, count: newlyHeld });
      return { held, digests: acceptedIn([...known.values()]) };
    });
    if (held.size > 0 && this.#holding.get(key)?.digests !== digests) {
      const review = `mayflow approvals --state ${this.#kernel.files.state ?? "STATE"}`;
      this.#warn(`Server "${server}" has changed its ${kind}. Review what is held with \`${review}\`.`);
    }
    if (held.size > 0) this.#holding.set(key, { server, kind, digests });
    else this.#holding.delete(key);
    return this.#kernel.options.observe ? new Map() : held;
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
  async newlyAccepted(): Promise<Pick<Held, "server" | "kind">[]> {
    const holding = [...this.#holding];
    const rows = holding.length > 0 ? await this.#table.getAll(holding.map(([key]) => key)) : [];
    return holding
      .filter(([key, { digests }], i) => acceptedIn(this.#opened(key, rows[i])) !== digests)
      .map(([, each]) => each);
  }

  /** The tools that a gateway has seen this server offer, less what is held. */
  async acceptedTools(server: string): Promise<Tool[]> {
    const key = keyOf(server, "tools");
    return this.#opened(key, await this.#table.get(key)).flatMap(({ accepted }) => (accepted as Tool | null) ?? []);
  }

  async held(): Promise<Held[]> {
    const rows = await collect(this.#table.entries());
    return rows.flatMap(([key, row]) => {
      const [server = "", kind] = key.split("/");
      return this.#opened(key, row)
        .filter(({ held }) => held !== undefined)
        .map(({ name, accepted, held }) => {
          const id = hash("sha256", canonicalJson([`definition/${key}`, name, held])).slice(0, 16);
          return { id, server: decodeURIComponent(server), kind: kind as DefinitionKind, name, accepted, held };
        });
    });
  }

  /** `by` is the person who has reviewed it. No tool of the gateway leads here. */
  async accept({ server, kind, name, held }: Held, by: string): Promise<void> {
    const key = keyOf(server, kind);
    const digest = digestOf(held);
    await this.#table.change(async (rows) => {
      const accepted = (each: Remembered): Remembered =>
        each.name === name ? { name, digests: [digest, ...each.digests].slice(0, FORMS_KEPT), accepted: held } : each;
      rows.write(key, this.#kernel.seal(this.#opened(key, await rows.read(key)).map(accepted)));
      rows.record("definition-accepted", by, { server, kind, digest: this.#kernel.digest(digest) });
    });
  }
}
