/** What is known of a shell's state at one point of a script. */
import { UNKNOWN } from "./unknown.ts";

const MAX_FOLDERS = 6;

export class Scope {
  /** Each folder that may be the working one. */
  folders: readonly string[];
  variables: Map<string, string>;

  constructor(folders: readonly string[], variables?: ReadonlyMap<string, string>) {
    this.folders = folders;
    this.variables = new Map(variables);
  }

  copy(folders = this.folders): Scope {
    return new Scope(folders, this.variables);
  }

  moveTo(folders: readonly string[]): void {
    const distinct = [...new Set(folders)];
    this.folders = distinct.length > MAX_FOLDERS ? [UNKNOWN] : distinct;
  }

  /** Keeps only what holds whether or not the branch that led to `other` was taken. */
  merge(other: Scope): this {
    this.moveTo([...this.folders, ...other.folders]);
    for (const name of [...this.variables.keys(), ...other.variables.keys()]) {
      if (this.variables.get(name) !== other.variables.get(name)) this.variables.set(name, UNKNOWN);
    }
    return this;
  }
}
