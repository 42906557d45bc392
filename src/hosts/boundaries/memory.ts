/** The host's own memory, cache, table or folder. What is written keeps its label, for any later reader in any process. */

import { portOf, type Task } from "../../api/task.ts";
import { MayflowError } from "../../core/errors.ts";
import { label } from "../../core/label.ts";
import { canonicalJson } from "../../data/data.ts";
import { FROM_CONTEXT, type Handle, Reported, type Result } from "../../kernel/port.ts";

/** Wherever the values are kept. A `Map` will do. A place is ASCII with slashes, and safe as a relative path. */
export interface Backing<T> {
  get(place: string): T | undefined | Promise<T | undefined>;
  set(place: string, value: T): unknown;
  /** Only `Memory.delete` needs it. */
  delete?(place: string): unknown;
}

export interface MemoryOptions {
  /** One domain for the principal's whole tenant. Default: one for each principal. */
  readonly shared?: boolean;
}

export interface Memory<T> {
  /** What each place of this domain starts with, to narrow a query by. */
  readonly prefix: string;
  set(key: string, value: T | Handle<T>): Promise<Result<undefined>>;
  get(key: string): Promise<Result<T | undefined>>;
  /** Removes the value. That is a write, so the place keeps its label: that it is empty may tell something too. */
  delete(key: string): Promise<Result<undefined>>;
  /** Of the entries that a query found, the values that are in this domain and may be read here. */
  select(entries: Iterable<readonly [place: string, value: T]>): Promise<T[]>;
}

/** Many caches and tables say `null`. */
const isMissing = (value: unknown): boolean => value === undefined || value === null;

/** One level of a place. No name can add a level, climb out of one, or be taken for a handle. */
const level = (name: string): string =>
  encodeURIComponent(Buffer.from(name).toString()).replace(/^\.|(?<=mfh)_/g, (found) =>
    found === "." ? "%2E" : "%5F",
  ) || "%";

/**
 * @example
 * const notes = guardMemory(task, "notes", new Map());
 * await notes.set("tone", "Be brief.");
 */
export function guardMemory<T>(
  task: Task,
  domain: string,
  backing: Backing<T>,
  { shared }: MemoryOptions = {},
): Memory<T> {
  const port = portOf(task);
  const { kernel, principal, tenant } = port;
  if (shared && !principal.tenant) throw new MayflowError("misuse", "A shared memory needs a principal with a tenant.");
  const prefix = `${level(tenant)}/${shared ? "shared" : level(principal.id)}/${level(domain)}/`;
  const written = port.table<string>("written/");
  const digestOf = (value: unknown): string => kernel.digest(canonicalJson(value));
  const unlabelled = label("external", [{ owner: principal.id, readers: [principal.id], source: "#memory-read" }]);

  function read(place: string, fetch: Backing<T>["get"]): Promise<Result<T | undefined>> {
    const run = async (): Promise<unknown> => {
      const value = await fetch(place);
      const isOurs = isMissing(value) || (await written.get(kernel.digest(place))) === digestOf(value);
      // A value that something else put there has no label, and unlabelled is never public.
      return isOurs ? value : new Reported({ value }, { kind: "stricter", label: unlabelled });
    };
    const call = { channel: "memory-read", args: { place } };
    return port.call(call, FROM_CONTEXT, "shown", run) as Promise<Result<T | undefined>>;
  }

  /** `store` changes the backing. The row that says the value is ours follows it. */
  function write(key: string, value: unknown, store: (place: string, value: T) => unknown): Promise<Result<undefined>> {
    const place = prefix + level(key);
    return task.call({ channel: "memory-write", args: { place, value } }, async (checked) => {
      await store(place, checked.value as T);
      await written.put(kernel.digest(place), isMissing(checked.value) ? undefined : digestOf(checked.value));
    }) as Promise<Result<undefined>>;
  }

  return {
    prefix,
    set: (key, value) => write(key, value, (place, checked) => backing.set(place, checked)),
    get: (key) => read(prefix + level(key), (place) => backing.get(place)),
    async delete(key) {
      if (!backing.delete) throw new MayflowError("misuse", "This memory's backing has no delete(place) method.");
      return write(key, null, (place) => backing.delete?.(place));
    },
    async select(entries) {
      const values: T[] = [];
      for (const [place, value] of entries) {
        const result = place.startsWith(prefix) ? await read(place, () => value) : undefined;
        if (result?.ok && result.value !== undefined) values.push(result.value);
      }
      return values;
    },
  };
}
