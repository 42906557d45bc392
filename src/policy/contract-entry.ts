/** What the files that compile a contract hand to each other. */
import type { Compiling } from "./compile-label.ts";
import type { Expressions } from "./expressions.ts";
import type { RawContract } from "./schema.ts";
import type { Spot } from "./source.ts";
import type { Mark } from "./types.ts";

/** What contracts ask of other tools' contracts. It is added to those once all are compiled. */
export interface Links {
  readonly marks: { readonly mark: Mark; readonly expressions: Expressions }[];
  readonly vouches: { readonly key: string; readonly path: string[]; readonly name: string; readonly spot: Spot }[];
  readonly grounds: Set<string>;
  readonly named: [voucher: string, spot: Spot][];
}

/** A contract as written. A policy may override single keys of a pack's, so each key has its own place. */
export interface Entry {
  readonly server: string | undefined;
  readonly tool: string;
  readonly raw: RawContract;
  readonly spotOf: (key: keyof RawContract) => Spot;
  readonly settings: readonly string[];
}

/** All that is at hand while the contract with this key is compiled. */
export type Unit = Compiling & { readonly links: Links; readonly key: string };
