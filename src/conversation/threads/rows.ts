/**
 * What one principal's threads leave in the store, as one request reads it and gathers its changes. Every key is a
 * keyed digest that includes the principal, so nobody finds another's rows, or can test a guess at what another said.
 * Whatever holds data is sealed, and every row but the indexes' says when it was written.
 */
import { BOTTOM, joinAll, type Label } from "../../core/label.ts";
import { giveWay } from "../../data/give-way.ts";
import type { Kernel, LabelId, Port, Principal, Table, TableChange } from "../../kernel/port.ts";
import type { Entry } from "./entry.ts";
import { addTo, FINGERPRINT, findIn, type IndexNode, nodeKey } from "./label-index.ts";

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

/** Data, and a label that covers it. `mayflow audit erase` finds it by that, and leaves `sealed` empty. */
export interface Content {
  readonly label: LabelId;
  readonly sealed: string;
}

interface RowTypes {
  /** Empty if more than one conversation issued it: it then names none. */
  source: Partial<Source>;
  /**
   * One context has taken this part in. For a result that the model got in another form: that form. `quotes` says that
   * its author's text has held a passage of ours, for a request whose source is not found.
   */
  seen: Partial<Content> & { readonly quotes?: true };
  /** What the model wrote and was told, where the client got something else. */
  view: Content;
  /** A call as the model wrote it, and its ticket. */
  call: Content;
  /** What a request needs to continue from a reply that the provider has stored. */
  stored: Content;
  /** A reply that may not have reached its client. */
  reply: Content;
  /** The labels that whole parts were written under. */
  parts: IndexNode;
  passages: IndexNode;
}

export type Key<K extends keyof RowTypes> = `${K}/${string}`;
type Index = "parts" | "passages";

const AT_ONCE = 500;

function memoised<K, V>(make: (key: K) => V): (key: K) => V {
  const made = new Map<K, V>();
  return (key) => (made.has(key) ? made : made.set(key, make(key))).get(key) as V;
}

export class Rows {
  readonly kernel: Kernel;
  readonly table: Table<unknown>;
  /** The principal, and then their other names: an edit of the policy may have changed which comes first. */
  readonly #whose: readonly string[];
  #puts = new Map<string, object | undefined>();
  #sources = new Map<string, Source>();
  #raised: [index: Index, names: () => readonly string[], label: Label][] = [];

  constructor(kernel: Kernel, { id, tenant }: Principal) {
    this.kernel = kernel;
    this.table = kernel.table("thread/", tenant);
    const aliases = kernel.rules.policy.people.find((names) => names.includes(id)) ?? [];
    this.#whose = [...new Set([id, ...aliases])].map((name) => JSON.stringify([name, tenant]));
  }

  key<K extends keyof RowTypes>(kind: K, name: string, whose = this.#whose[0]): Key<K> {
    return `${kind}/${this.kernel.digest(`${whose}${kind} ${name}`)}`;
  }

  #fingerprint(name: string, whose = this.#whose[0]): string {
    return this.kernel.digest(`${whose}label ${name}`).slice(0, FINGERPRINT);
  }

  async read<K extends keyof RowTypes>(keys: readonly Key<K>[]): Promise<(RowTypes[K] | undefined)[]> {
    const rows: unknown[] = [];
    for (let i = 0; i < keys.length; i += AT_ONCE) {
      if (i > 0) await giveWay();
      rows.push(...(await this.table.getAll(keys.slice(i, i + AT_ONCE))));
    }
    return rows as (RowTypes[K] | undefined)[];
  }

  async hasPassages(): Promise<boolean> {
    return (await this.table.getAll(this.#whose.map((each) => nodeKey(this.key("passages", "", each))))).some(Boolean);
  }

  /** For each list of names, the join of all that they were written under. Nothing if none of them ever was. */
  async labels(index: Index, lists: readonly (readonly string[])[]): Promise<(Label | undefined)[]> {
    const ids = new Map(lists.flat().map((name): [string, LabelId[]] => [name, []]));
    for (const whose of ids.size > 0 ? this.#whose : []) {
      const wanted = new Map<string, LabelId[]>();
      for (const [name, found] of ids)
        if (wanted.set(this.#fingerprint(name, whose), found).size % AT_ONCE === 0) await giveWay();
      await findIn((keys) => this.read(keys as Key<Index>[]), this.key(index, "", whose), wanted);
    }
    const distinct = lists.map((names) => [...new Set(names.flatMap((name) => ids.get(name) ?? []))]);
    return Promise.all(distinct.map((each) => (each.length > 0 ? this.#joined(each) : undefined)));
  }

  async #joined(ids: readonly LabelId[]): Promise<Label> {
    return joinAll(await Promise.all(ids.map((id) => this.kernel.storedLabel(id))));
  }

  seal(data: unknown, label: LabelId): Content {
    return { label, sealed: this.kernel.seal(data) };
  }

  /** Nothing if there is no such row, or its data has been erased. */
  unseal<T>(row: Partial<Content> | undefined): T | undefined {
    return row?.sealed ? this.kernel.unseal<T>(row.sealed) : undefined;
  }

  async readSealed<T>(key: Key<"call" | "stored">): Promise<T | undefined> {
    return this.unseal((await this.read([key]))[0]);
  }

  /** `undefined` deletes the row. */
  put<K extends keyof RowTypes>(key: Key<K>, row: RowTypes[K] | undefined): void {
    this.#puts.set(key, row);
  }

  issue(key: Key<"source">, source: Source): void {
    this.#sources.set(key, source);
  }

  /** The names are asked for only at the commit, since cutting a long text into passages takes a while. */
  raise(index: Index, names: () => readonly string[], label: Label): void {
    this.#raised.push([index, names, label]);
  }

  /** Commits the changes so far. */
  async commit(port: Port): Promise<void> {
    const [puts, sources, raised, at] = [this.#puts, [...this.#sources], this.#raised.splice(0), Date.now()];
    [this.#puts, this.#sources] = [new Map(), new Map()];
    const storeLabel = memoised((label: Label) => port.storeLabel(label));
    const storeJoin = memoised(async (ids: string) => port.storeLabel(await this.#joined(ids.split(" "))));
    const added: Record<Index, string[]> = { parts: [], passages: [] };
    for (const [index, names, label] of raised) {
      const id = await storeLabel(label);
      for (const name of names()) if (added[index].push(this.#fingerprint(name) + id) % AT_ONCE === 0) await giveWay();
    }
    const write = async (rows: TableChange<unknown>): Promise<void> => {
      for (const [key, row] of puts) rows.write(key, row && { ...row, at });
      const earlier = (await rows.readAll(sources.map(([key]) => key))) as RowTypes["source"][];
      for (const [i, [key, source]] of sources.entries())
        rows.write(key, (earlier[i] ?? source).context === source.context ? { ...source, at } : { at });
      for (const index of ["parts", "passages"] as const)
        await addTo(rows as TableChange<IndexNode>, this.key(index, ""), added[index], (a, b) =>
          storeJoin(`${a} ${b}`),
        );
      // If such an entry were lost, its words could be pasted into a clean context.
      if (raised.some(([, , label]) => label !== BOTTOM)) rows.waitForDisk();
    };
    // All of a principal's commits change the same roots, so they would only make each other start again.
    await this.kernel.inOrder(`threads ${this.#whose[0]}`, () => this.table.change(write));
  }
}
