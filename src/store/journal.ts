/**
 * Transactions on the store. Work reads rows, decides, and notes its changes and records; they are committed together
 * if no row that it read has moved, and otherwise the work is done again. Nothing is held locked meanwhile.
 */
import { MayflowError } from "../core/errors.ts";
import { rolledBack } from "./checked-store.ts";
import { type Keys, verifySigned } from "./keys.ts";
import type { LogRecord } from "./records.ts";
import type { SearchIndex } from "./search-index.ts";
import { CHECKPOINT, type Change, checkpointKey, emptyHead, FORMAT, type Head, type Store } from "./store.ts";
import { parseRow, Transaction } from "./transaction.ts";

export { NO_TENANT } from "./store.ts";

const CHECKPOINT_EVERY = 1000;
const MAX_ATTEMPTS = 200;
const NONE: ReadonlyMap<string, undefined> = new Map();

/** What somebody would most want gone from the log, and so is signed in its own commit: a refusal, or a person's act. */
const isNotable = (record: LogRecord): boolean =>
  record.kind === "event" || (record.kind === "decision" && record.verdict !== "allow");

/** Each record says which version the rows had reached, so the rows cannot be put back without the log. */
export const versionIn = (body: string): number => Number(/"rows":(\d+)}$/.exec(body.slice(-30))?.[1] ?? 0);

/** One tenant's log, as this process knows it. */
interface Lane {
  waiting: LogRecord[];
  writing?: Promise<void>;
  /** Until a commit has succeeded, and after one has failed, nothing is put off. */
  healthy: boolean;
  checked: boolean;
  unsigned: boolean;
  signedAt: number;
}

export class Journal {
  /** Told of records once they are in the store. */
  onWritten: ((records: readonly LogRecord[]) => void) | undefined;
  /** Kept up to date as the logs grow. */
  index: SearchIndex | undefined;
  readonly #store: Store;
  readonly #keys: Keys | undefined;
  readonly #lanes = new Map<string, Lane>();
  #soon: NodeJS.Immediate | undefined;
  #toSign: NodeJS.Timeout | undefined;
  /** The last signing in the background. The store must not be closed under it. */
  #signing: Promise<void> | undefined;

  /** Without keys there is no log: records are dropped. */
  constructor(store: Store, keys?: Keys) {
    this.#store = store;
    this.#keys = keys;
  }

  get logs(): boolean {
    return this.#keys !== undefined;
  }

  #lane(tenant: string): Lane {
    let lane = this.#lanes.get(tenant);
    if (!lane) {
      lane = { waiting: [], healthy: false, checked: false, unsigned: false, signedAt: 0 };
      this.#lanes.set(tenant, lane);
    }
    return lane;
  }

  async transact<T>(tenant: string, work: (tx: Transaction) => Promise<T>): Promise<T> {
    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      const tx = new Transaction(this.#store);
      const result = await work(tx);
      if (tx.put.size === 0 && (tx.records.length === 0 || !this.logs)) return result;
      const lane = this.#lane(tenant);
      if (tx.lazy && !tx.durable && tx.put.size === 0 && lane.healthy) {
        lane.waiting.push(...tx.records);
        this.#soon ??= setImmediate(() => this.#background(false));
        return result;
      }
      if (lane.writing || lane.waiting.length > 0) await this.flush(tenant);
      if (await this.#commit(tenant, lane, tx)) {
        for (const then of tx.onCommit) then();
        return result;
      }
      if (attempt > 1) await new Promise((resolve) => setTimeout(resolve, Math.random() * Math.min(attempt, 25)));
    }
    throw new MayflowError(
      "store_unavailable",
      "Other processes kept changing this context. Nothing was done; try again.",
    );
  }

  /** Whether a record has yet to be handed to the store, and so can still be added to. */
  isWaiting(tenant: string, record: LogRecord): boolean {
    return this.#lane(tenant).waiting.includes(record);
  }

  /** Resolves once this record is in the store. */
  async written(tenant: string, record: LogRecord): Promise<void> {
    const { writing } = this.#lane(tenant);
    if (this.isWaiting(tenant, record)) await this.flush(tenant);
    else if (writing) await writing.catch(() => this.flush(tenant));
  }

  /** Writes the records that have been put off so far. However busy the log is, that takes at most two writes. */
  async flush(tenant: string): Promise<void> {
    const lane = this.#lane(tenant);
    // A write that fails puts its records back, so the next one answers for them.
    if (lane.writing) await lane.writing.catch(() => {});
    if (lane.waiting.length > 0) lane.writing ??= this.#write(tenant, lane);
    await lane.writing;
  }

  async #write(tenant: string, lane: Lane): Promise<void> {
    const records = lane.waiting;
    lane.waiting = [];
    try {
      await this.#commit(tenant, lane, { expect: NONE, put: NONE, records, durable: false });
    } catch (error) {
      lane.waiting = [...records, ...lane.waiting];
      throw error;
    } finally {
      lane.writing = undefined;
    }
  }

  /** Writes all that was put off and, if asked, signs each log's head. */
  async drain(sign: boolean): Promise<void> {
    if (sign && this.#signing) await this.#signing;
    clearImmediate(this.#soon);
    this.#soon = undefined;
    if (sign) {
      clearTimeout(this.#toSign);
      this.#toSign = undefined;
    }
    // Side by side, so that one tenant's slow log holds up no other's.
    const lanes = [...this.#lanes].filter(
      ([, lane]) => lane.writing || lane.waiting.length > 0 || (sign && lane.unsigned),
    );
    await Promise.all(
      lanes.map(async ([tenant, lane]) => {
        await this.flush(tenant);
        if (!sign || !lane.unsigned) return;
        if (this.#store.remote) return this.#signApart(tenant, lane);
        lane.signedAt = 0;
        await this.#commit(tenant, lane, { expect: NONE, put: NONE, records: [], durable: false });
      }),
    );
  }

  #checkpointRow({ tenant, seq, hash }: Head): [string, string] {
    this.index?.grown({ tenant, seq, hash });
    const claims = { tenant, seq, hash, at: Date.now(), format: FORMAT };
    return [checkpointKey(tenant), JSON.stringify(this.#keys?.sign(CHECKPOINT, claims))];
  }

  /** Signs the head without holding the log, which other nodes go on writing to. */
  async #signApart(tenant: string, lane: Lane): Promise<void> {
    const key = checkpointKey(tenant);
    lane.unsigned = false;
    try {
      for (let done = false; !done; ) {
        // The head is read second, so it is no earlier than the checkpoint that it replaces.
        const expect = new Map([[key, (await this.#store.get([key]))[0]]]);
        const [head = emptyHead(tenant)] = await this.#store.entries({ tenant, descending: true, limit: 1 });
        const put = new Map([this.#checkpointRow(head)]);
        done = await this.#store.commit({ expect, put, tenant, records: [], durable: false });
      }
    } catch (error) {
      lane.unsigned = true;
      throw error;
    }
  }

  #background(sign: boolean): void {
    // The lane is now unhealthy, so the next call meets the same error before its tool runs.
    const drained = this.drain(sign).catch(() => {});
    if (sign) this.#signing = drained;
  }

  /** Signing a log that has been rewritten would hide the rewriting, so the last checkpoint must still hold. */
  async #checkLog(tenant: string, keys: Keys): Promise<void> {
    const [last] = await this.#store.entries({ tenant, descending: true, limit: 1 });
    const key = checkpointKey(tenant);
    const token = parseRow<string>(key, (await this.#store.get([key]))[0]);
    if (!last && !token) return;
    if (last && versionIn(last.body) > (this.#store.version?.() ?? 0)) throw rolledBack();
    const signed = typeof token === "string" ? verifySigned<Head>(CHECKPOINT, token, keys.publicKey()) : undefined;
    const [entry] = signed ? await this.#store.entries({ tenant, after: signed.seq - 1, limit: 1 }) : [];
    if (!entry || entry.hash !== signed?.hash) {
      throw new MayflowError(
        "store_corrupt",
        'The log does not match its signed checkpoint. Run "mayflow audit verify", and restore the store from a backup.',
      );
    }
  }

  async #commit(
    tenant: string,
    lane: Lane,
    { expect, put, records, durable, prune }: Omit<Change, "tenant" | "records"> & { records: readonly LogRecord[] },
  ): Promise<boolean> {
    const keys = this.#keys;
    const logs = keys !== undefined && (records.length > 0 || lane.unsigned);
    const at = Date.now();
    // A log must have a checkpoint from its first commit on.
    const due = this.#store.remote ? lane.signedAt === 0 : durable || at - lane.signedAt >= CHECKPOINT_EVERY;
    const signs = logs && (due || records.some(isNotable));
    try {
      if (keys && !lane.checked) await this.#checkLog(tenant, keys);
      lane.checked = true;
      const rows = (this.#store.version?.() ?? 0) + Number(put.size > 0);
      const committed = await this.#store.commit({
        expect,
        put,
        tenant,
        durable,
        prune,
        records: logs
          ? records.map((record) => ({ id: record.id, body: `${JSON.stringify(record).slice(0, -1)},"rows":${rows}}` }))
          : [],
        checkpoint: signs ? (head) => this.#checkpointRow(head) : undefined,
      });
      if (!committed || !logs) return committed;
      this.onWritten?.(records);
      lane.healthy = true;
      lane.unsigned = !signs;
      if (signs) lane.signedAt = at;
      else this.#toSign ??= setTimeout(() => this.#background(true), CHECKPOINT_EVERY).unref();
      return true;
    } catch (error) {
      lane.healthy = false;
      throw error;
    }
  }
}
