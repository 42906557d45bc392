/** The real paths of mayflow's own files, which no pack lets a tool touch. */

import { configFolder } from "../data/config-folder.ts";
import type { ResolverContext } from "../kernel/port.ts";
import { packagePath } from "../policy/package.ts";
import { realPath } from "./paths.ts";

export const codeInUse: readonly string[] = ["dist", "packs"].map((folder) => realPath(packagePath(folder), "/"));

/** Followed once for each host's files and loaded policy: doing it for each call took half of a file's look-up. */
const known = new WeakMap<object, { readonly servers: object; readonly real: readonly string[] }>();

/** The policy, the state folder, the configuration beside it, and whatever else the host protects. */
export function filesInUse({ servers, files }: ResolverContext): readonly string[] {
  const last = known.get(files);
  if (last?.servers === servers) return last.real;
  const { policy, state, protect = [] } = files;
  const given = [policy, state, state && configFolder(state), ...protect].filter((path) => path !== undefined);
  const real = given.map((path) => realPath(path, process.cwd()));
  known.set(files, { servers, real });
  return real;
}
