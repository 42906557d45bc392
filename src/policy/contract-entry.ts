/** What the files that compile a contract hand to each other. */
import type { Compiling } from "./compile-label.ts";
import type { RawContract } from "./schema.ts";
import type { Spot } from "./source.ts";
import type { Contract, Policy } from "./types.ts";

/** A contract as written. A policy may override single keys of a pack's, so each key has its own place. */
export interface Entry {
  readonly server: string | undefined;
  readonly tool: string;
  readonly raw: RawContract;
  readonly spotOf: (key: keyof RawContract) => Spot;
  readonly settings: readonly string[];
}

/** A contract and its cases, while the compiler may still add to them. Empty for a tool that has no contract. */
type Branches = { -readonly [K in keyof Contract]: Contract[K] }[];

/** What one rule asks of another tool's contract, or of the policy. It runs once all of that is compiled. */
export type Link = (branchesOf: (key: string) => Branches, policy: Policy) => void;

/** All that is at hand while the contract with this key is compiled. */
export type Unit = Compiling & { readonly links: Link[]; readonly key: string };
