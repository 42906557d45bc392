/** The real paths of mayflow's own files, which no pack lets a tool touch. */

import { configFolder } from "../data/config-folder.ts";
import type { ResolverContext } from "../kernel/port.ts";
import { packagePath } from "../policy/package.ts";
import { realPath } from "./paths.ts";

export const codeInUse: readonly string[] = ["dist", "packs"].map((folder) => realPath(packagePath(folder), "/"));

/** The policy, the state folder, the configuration beside it, and whatever else the host protects. */
export const filesInUse = ({ files: { policy, state, protect = [] } }: ResolverContext): string[] =>
  [policy, state, state && configFolder(state), ...protect]
    .filter((path) => path !== undefined)
    .map((path) => realPath(path, process.cwd()));
