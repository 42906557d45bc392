/** The embedded store: one SQLite file in WAL mode, private to its user, that several processes may share. */
import { closeSync, existsSync, openSync, type Stats, statSync } from "node:fs";
import { MayflowError } from "../core/errors.ts";
import { listQuery, type Query, rangeQuery, SQL } from "./sql.ts";
import { connect, type Database, failure, isBusy, MOVED, type Statement } from "./sqlite-driver.ts";
import {
  type Change,
  checkFormat,
  checkGrowth,
  type Entry,
  emptyHead,
  FORMAT,
  type Head,
  link,
  type Page,
  type Range,
  type Store,
} from "./store.ts";

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS mayflow_rows (key TEXT PRIMARY KEY, value TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS mayflow_log (
    tenant TEXT NOT NULL, seq INTEGER NOT NULL, id TEXT NOT NULL UNIQUE, hash TEXT NOT NULL, body TEXT NOT NULL,
    PRIMARY KEY (tenant, seq));
  PRAGMA user_version = ${FORMAT};`;

/**
 * Adds nothing if the place is taken, or if the entry before it is not the expected one, which leaves the hash null.
 * `INSERT ... SELECT` would say this more plainly, but makes a temporary table each time.
 */
const APPEND_AFTER = `
  INSERT OR IGNORE INTO mayflow_log (tenant, seq, id, hash, body)
  VALUES (?, ?, ?, (SELECT ? FROM mayflow_log WHERE tenant = ? AND seq = ? AND hash = ?), ?)`;

const GET_MANY =
  "SELECT (SELECT value FROM mayflow_rows WHERE key = wanted.value) AS value FROM json_each(?) AS wanted";

/** Milliseconds. An effect, and any change of a row, looks whether the file is in place however lately that was done. */
const LOOKS_EVERY = 1;

/**
 * A process of the version that wrote format 1 may still have the file open, and its writes would pass the tree by. So
 * an upgraded store takes writes only while this table has a row, which each commit puts in and takes out again.
 */
const UPGRADE = `
  CREATE TABLE IF NOT EXISTS mayflow_writer (format INTEGER);
  ${["INSERT", "DELETE"]
    .map(
      (write) => `CREATE TRIGGER IF NOT EXISTS older_${write} BEFORE ${write} ON mayflow_rows
        WHEN NOT EXISTS (SELECT 1 FROM mayflow_writer)
        BEGIN SELECT RAISE(ABORT, 'a newer mayflow has upgraded it: restart this process'); END;`,
    )
    .join(" ")}
  PRAGMA user_version = ${FORMAT};`;

const WRITES = ["INSERT ON mayflow_log", "INSERT ON mayflow_rows", "UPDATE ON mayflow_rows", "DELETE ON mayflow_rows"];

export class SqliteStore implements Store {
  readonly #file: string;
  readonly #db: Database;
  readonly #statements = new Map<string, Statement>();
  readonly #heads = new Map<string, Head>();
  readonly #opened: Stats;
  #wasUpgraded = false;
  #lookedAt = 0;
  #rowCommits = 0;
  #durable: boolean | undefined;
  #closed = false;

  /** `create` says whether a store may be made where there is none. */
  constructor(file: string, { create, patience = 10_000 }: { readonly create: boolean; readonly patience?: number }) {
    this.#file = file;
    try {
      // SQLite gives its journal the mode of this file. Closing a file drops the process's locks on it, hence the test.
      if (create && !existsSync(file)) closeSync(openSync(file, "a", 0o600));
      if (!existsSync(file))
        throw new MayflowError("store_corrupt", `The store ${file} is missing. Restore it from a backup.`);
      this.#opened = statSync(file);
      this.#db = connect(file);
      this.#db.exec(
        `PRAGMA busy_timeout = ${Math.round(patience)}; PRAGMA wal_autocheckpoint = 8000; PRAGMA secure_delete = ON`,
      );
      // Two processes that both turn on WAL fail at once, without waiting.
      for (const deadline = Date.now() + patience; !this.#prepare(create, Date.now() < deadline); );
    } catch (error) {
      throw failure(file, error);
    }
  }

  #prepare(create: boolean, mayRetry: boolean): boolean {
    try {
      const [{ user_version: format }] = this.#db.prepare("PRAGMA user_version").all() as [{ user_version: number }];
      if (format !== 0) {
        if (format === 1) this.#db.exec(`BEGIN IMMEDIATE; ${UPGRADE} COMMIT`);
        else checkFormat(this.#file, format);
        this.#wasUpgraded = this.#db.prepare("PRAGMA table_info(mayflow_writer)").all().length > 0;
        // A restored copy may have lost the mode.
        this.#db.exec("PRAGMA journal_mode = WAL");
        return true;
      }
      if (!create)
        throw new MayflowError("store_corrupt", `The store ${this.#file} has been emptied. Restore it from a backup.`);
      // A commit writes whole pages, and a record is small.
      this.#db.exec("PRAGMA page_size = 2048; PRAGMA journal_mode = WAL");
      this.#db.exec(`BEGIN IMMEDIATE; ${SCHEMA} COMMIT`);
      return true;
    } catch (error) {
      if (mayRetry && isBusy(error)) return false;
      throw error;
    }
  }

  #statement(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#db.prepare(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #guarded<T>(work: () => T): T {
    if (this.#closed) throw new MayflowError("misuse", "This flow has been closed.");
    try {
      return work();
    } catch (error) {
      // One driver leaves a failed statement unusable.
      this.#statements.clear();
      throw failure(this.#file, error);
    }
  }

  /** An open file goes on working once it is removed or renamed, while a new store in its place knows nothing of it. */
  #checkInPlace(unlessWithin = 0): void {
    // `performance` would load ten of Node's modules into each hook.
    const time = process.uptime() * 1000;
    if (time - this.#lookedAt < unlessWithin) return;
    const now = statSync(this.#file, { throwIfNoEntry: false });
    if (now?.ino === this.#opened.ino && now.dev === this.#opened.dev && now.size > 0) {
      this.#lookedAt = time;
      return;
    }
    throw new MayflowError(
      "store_corrupt",
      `The store ${this.#file} has been removed, replaced or emptied while in use. Put it back, or restart and begin new chats.`,
    );
  }

  #value(key: string): string | undefined {
    return (this.#statement(SQL.get).get(key) as { value: string } | undefined)?.value;
  }

  #all<T>([sql, ...parameters]: Query): T[] {
    return this.#guarded(() => this.#statement(sql).all(...parameters) as T[]);
  }

  /** The log's last entry. It throws if the last that this process wrote has gone. */
  #head(tenant: string): Head {
    const last = this.#statement(SQL.head).get(tenant) as Head | undefined;
    const head = last ? { tenant, seq: last.seq, hash: last.hash } : emptyHead(tenant);
    const written = this.#heads.get(tenant);
    if (written && written.hash !== head.hash) {
      const now = this.#statement(SQL.hashAt).get(tenant, written.seq) as Head | undefined;
      checkGrowth(this.#file, written, now?.hash, head);
    }
    return head;
  }

  /** Adds a change's first record, in one statement, if the log still ends where this process left it. */
  #appendFirst({ tenant, records: [record] }: Change): Head | undefined {
    const head = this.#heads.get(tenant);
    if (!head || !record) return undefined;
    const entry = link(head, record.id, record.body);
    const { seq, id, hash, body } = entry;
    const { changes } = this.#statement(APPEND_AFTER).run(tenant, seq, id, hash, tenant, head.seq, head.hash, body);
    return changes ? entry : undefined;
  }

  /** The rows to write, or nothing if one has moved. */
  #rowsFor({ expect, put, tree }: Change): ReadonlyMap<string, string | undefined> | undefined {
    for (const [key, value] of expect) if (this.#value(key) !== value) return undefined;
    if (!tree) return put;
    const reading = tree.read([...new Set([...expect.keys(), ...put.keys()])]);
    let step = reading.next();
    while (!step.done)
      step = reading.next(step.value.map((key) => (expect.has(key) ? expect.get(key) : this.#value(key))));
    return tree.withTree(step.value, put);
  }

  #apply(change: Change): Head | false {
    const { tenant, records, prune, checkpoint } = change;
    const put = this.#rowsFor(change);
    if (!put) return false;
    const first = this.#appendFirst(change);
    let head = first ?? this.#head(tenant);
    for (const { id, body } of records.slice(first ? 1 : 0)) {
      head = link(head, id, body);
      this.#statement(SQL.append).run(tenant, head.seq, id, head.hash, body);
    }
    if (prune) this.#statement(SQL.prune).run(tenant, Math.min(prune, head.seq - 1));
    for (const [key, value] of checkpoint ? [...put, checkpoint(head)] : put) {
      if (value === undefined) this.#statement(SQL.delete).run(key);
      else this.#statement(SQL.put).run(key, value);
    }
    return head;
  }

  #transaction(change: Change): Head | false {
    this.#statement("BEGIN IMMEDIATE").run();
    try {
      if (this.#wasUpgraded) this.#statement(`INSERT INTO mayflow_writer VALUES (${FORMAT})`).run();
      const head = this.#apply(change);
      if (this.#wasUpgraded) this.#statement("DELETE FROM mayflow_writer").run();
      this.#statement("COMMIT").run();
      return head;
    } catch (error) {
      try {
        this.#db.exec("ROLLBACK");
      } catch {
        // A full disk has already rolled it back.
      }
      throw error;
    }
  }

  async commit(change: Change): Promise<boolean> {
    return this.#guarded(() => {
      const { expect, put, tenant, records, durable, prune, checkpoint } = change;
      this.#checkInPlace(durable || put.size > 0 ? 0 : LOOKS_EVERY);
      if (put.size > 0) this.#rowCommits++;
      if (durable !== this.#durable) this.#db.exec(`PRAGMA synchronous = ${durable ? "FULL" : "NORMAL"}`);
      this.#durable = durable;
      // One record alone is one statement, which is atomic by itself.
      const isAlone = records.length === 1 && expect.size + put.size === 0 && !checkpoint && !prune;
      const head = (isAlone && this.#appendFirst(change)) || this.#transaction(change);
      if (head) this.#heads.set(tenant, head);
      return head !== false;
    });
  }

  stamp(): number {
    return this.#guarded(() => {
      this.#checkInPlace(LOOKS_EVERY);
      // This counts the commits of other connections only.
      const { data_version: others } = this.#statement("PRAGMA data_version").get() as { data_version: number };
      return others * 2 ** 24 + this.#rowCommits;
    });
  }

  async get(keys: readonly string[]): Promise<(string | undefined)[]> {
    if (keys.length <= 2) return this.#guarded(() => keys.map((key) => this.#value(key)));
    // Most of a look-up's time goes to taking and dropping the file's lock, which one statement does once.
    return this.#all<{ value: string | null }>([GET_MANY, JSON.stringify(keys)]).map(({ value }) => value ?? undefined);
  }

  async chain(key: string, limit: number): Promise<string[]> {
    return this.#all<{ value: string }>([SQL.chain, key, limit]).map(({ value }) => value);
  }

  async list(prefix: string, page?: Page): Promise<[string, string][]> {
    return this.#all<{ key: string; value: string }>(listQuery(prefix, page)).map(({ key, value }) => [key, value]);
  }

  async entries(range: Range): Promise<Entry[]> {
    return this.#all(rangeQuery(range));
  }

  async heads(): Promise<Head[]> {
    return this.#all<Head>([SQL.heads]).map(({ tenant, seq, hash }) => ({ tenant, seq, hash }));
  }

  async scrub(thorough: boolean): Promise<void> {
    if (thorough) this.#guarded(() => this.#db.exec("VACUUM"));
    if (this.#all<{ busy: number }>(["PRAGMA wal_checkpoint(TRUNCATE)"])[0]?.busy)
      throw failure(this.#file, new Error("it is busy, so what was removed can still be read in its files"));
  }

  /** Makes every later write fail, in processes that have the store open too. It can still be read. */
  retire(): void {
    const triggers = WRITES.map(
      (write, i) =>
        `CREATE TRIGGER IF NOT EXISTS moved_${i} BEFORE ${write} BEGIN SELECT RAISE(ABORT, '${MOVED}'); END;`,
    );
    this.#durable = undefined;
    this.#guarded(() => this.#db.exec(`PRAGMA synchronous = FULL; BEGIN IMMEDIATE; ${triggers.join(" ")} COMMIT`));
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    try {
      // One driver stays connected until its statements are collected, and the file alone would be stale till then.
      this.#db.exec("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
    } catch {
      // Another process is using the store, and will fold the log in.
    }
    this.#db.close();
  }
}
