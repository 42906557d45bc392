/**
 * What one principal's threads leave in the store. Every key is a keyed digest that includes the principal, so nobody
 * finds another's rows, or can test a guess at what another said. Whatever holds data is sealed.
 */
import { join, joinAll, type Label } from "../../core/label.ts";
import { giveWay } from "../../data/give-way.ts";
import type { Kernel, LabelId, Port, Principal, Table, TableChange } from "../../kernel/port.ts";
import type { Entry } from "./entry.ts";

/** The reply that issued an id, or that ended a prefix. */
export interface Source {
  readonly conversation: string;
  readonly context: string;
  /** It changes when the context is reset. */
  readonly scope: string;
  readonly label: LabelId;
  /** The model's history up to here differs from the client's. */
  readonly differs: boolean;
  /** Whose text has held a passage of ours. */
  readonly quoting: readonly Entry["role"][];
  /** The key under which the reply waits for a retry. */
  readonly kept?: Key<"reply">;
}

/** More than one conversation issued it, so it names none. */
export const SEVERAL = "several";

/** Data, and a label that covers it. `mayflow audit prune` and `erase` find it by these, and leave `sealed` empty. */
export interface Content {
  readonly at: number;
  readonly label: LabelId;
  readonly sealed: string;
}

interface RowTypes {
  /** The join of the labels that a part, or a passage, was ever written under. */
  label: LabelId;
  source: Source | typeof SEVERAL;
  /** One context has taken this part in. For a result that the model got in another form: that form. */
  seen: true | Content;
  /** What the model wrote and was told, where the client got something else. */
  view: Content;
  /** A call as the model wrote it, and its ticket. */
  call: Content;
  /** What a request needs to continue from a reply that the provider has stored. */
  stored: Content;
  /** A reply that may not have reached its client. */
  reply: Content & { readonly wasSent?: boolean };
}

export type Key<K extends keyof RowTypes> = `${K}/${string}`;

const AT_ONCE = 2000;

export class Rows {
  readonly kernel: Kernel;
  readonly table: Table<unknown>;
  /** The principal, and then their other names: an edit of the policy may have changed which comes first. */
  readonly #whose: readonly string[];

  constructor(kernel: Kernel, { id, tenant }: Principal) {
    this.kernel = kernel;
    this.table = kernel.table("thread/", tenant);
    const aliases = kernel.rules.policy.people.find((names) => names.includes(id)) ?? [];
    this.#whose = [...new Set([id, ...aliases])].map((name) => JSON.stringify([name, tenant]));
  }

  key<K extends keyof RowTypes>(kind: K, name: string, whose = this.#whose[0]): Key<K> {
    return `${kind}/${this.kernel.digest(`${whose}${kind} ${name}`)}`;
  }

  /** For each part or passage, the labels that it has been written under. */
  async labels(names: readonly string[]): Promise<LabelId[][]> {
    const found = await Promise.all(
      this.#whose.map((whose) => this.read(names.map((name) => this.key("label", name, whose)))),
    );
    return names.map((_, i) => found.flatMap((ids) => ids[i] ?? []));
  }

  async read<K extends keyof RowTypes>(keys: readonly Key<K>[]): Promise<(RowTypes[K] | undefined)[]> {
    const rows: unknown[] = [];
    for (let i = 0; i < keys.length; i += AT_ONCE) {
      if (i > 0) await giveWay();
      rows.push(...(await this.table.getAll(keys.slice(i, i + AT_ONCE))));
    }
    return rows as (RowTypes[K] | undefined)[];
  }

  seal(data: unknown, label: LabelId): Content {
    return { at: Date.now(), label, sealed: this.kernel.seal(data) };
  }

  /** Nothing if there is no such row, or its data has been erased. */
  unseal<T>(row: Content | undefined): T | undefined {
    return row?.sealed ? this.kernel.unseal<T>(row.sealed) : undefined;
  }

  async readSealed<T>(key: Key<"call" | "stored">): Promise<T | undefined> {
    return this.unseal((await this.read([key]))[0]);
  }

  /** The join of those that are there. */
  async joined(ids: readonly (LabelId | undefined)[]): Promise<Label> {
    const distinct = [...new Set(ids)].filter((id) => id !== undefined);
    return joinAll(await Promise.all(distinct.map((id) => this.kernel.storedLabel(id))));
  }
}

/** Changes that are gathered, and then committed together. */
export class Changes {
  readonly #rows: Rows;
  readonly #port: Port;
  #puts = new Map<string, unknown>();
  #labels = new Map<string, Label>();
  #sources = new Map<string, Source>();

  constructor(rows: Rows, port: Port) {
    this.#rows = rows;
    this.#port = port;
  }

  /** `undefined` deletes the row. */
  put<K extends keyof RowTypes>(key: Key<K>, row: RowTypes[K] | undefined): void {
    this.#puts.set(key, row);
  }

  raise(name: string, label: Label): void {
    const key = this.#rows.key("label", name);
    this.#labels.set(key, join(label, this.#labels.get(key) ?? label));
  }

  issue(key: Key<"source">, source: Source): void {
    this.#sources.set(key, source);
  }

  async commit(): Promise<void> {
    const [puts, labels, sources] = [this.#puts, this.#labels, this.#sources];
    [this.#puts, this.#labels, this.#sources] = [new Map(), new Map(), new Map()];
    if (puts.size + labels.size + sources.size === 0) return;
    await this.#rows.table.change(async (rows) => {
      await rows.readAll([...sources.keys(), ...labels.keys()]);
      for (const [key, row] of puts) rows.write(key, row);
      for (const [key, source] of sources) {
        const earlier = (await rows.read(key)) as RowTypes["source"] | undefined;
        const isOnly = earlier === undefined || (earlier !== SEVERAL && earlier.context === source.context);
        rows.write(key, isOnly ? source : SEVERAL);
      }
      await this.#raiseAll(rows, labels);
    });
  }

  async #raiseAll(rows: TableChange<unknown>, labels: ReadonlyMap<string, Label>): Promise<void> {
    const joins = new Map<Label, Map<LabelId | undefined, LabelId>>();
    for (const [key, label] of labels) {
      const had = (await rows.read(key)) as LabelId | undefined;
      const known = joins.get(label) ?? new Map<LabelId | undefined, LabelId>();
      const id = known.get(had) ?? (await this.#port.storeLabel(join(await this.#rows.joined([had]), label)));
      joins.set(label, known.set(had, id));
      if (id === had) continue;
      rows.write(key, id);
      // If this row were lost, its words could be pasted into a clean context.
      if (label.restrictions.length > 0 || label.trust !== "task") rows.waitForDisk();
    }
  }
}
