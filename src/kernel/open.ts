/** Opens the store and the keys, and puts a policy in force. */
import { dirname, resolve } from "node:path";
import { MayflowError } from "../core/errors.ts";
import { compileText, loadPolicy, type ReadPolicy } from "../policy/load.ts";
import { Rules } from "../policy/rules.ts";
import { forgivingStore } from "../store/forgiving-store.ts";
import { Journal } from "../store/journal.ts";
import { LabelStore } from "../store/label-store.ts";
import { openState, type StateOptions } from "../store/open.ts";
import { checkResolvers } from "./resolvers.ts";
import type { Engine, HostOptions } from "./state/engine.ts";
import { activate, activePolicy, policyCache } from "./state/policies.ts";

export type OpenOptions = HostOptions & Omit<StateOptions, "existing">;

/** A policy file's path, or the YAML itself. */
export type PolicySource = string | { readonly yaml: string };

const warn = (message: string): void => void process.stderr.write(`mayflow: ${message}\n`);

async function enforce(engine: Engine, loaded: ReadPolicy): Promise<void> {
  const rules = new Rules(loaded.policy, loaded.listed);
  await checkResolvers({ engine, rules });
  await activate(engine.journal, loaded, engine.files.policy);
  engine.rules = rules;
  engine.candidate = undefined;
  if (rules.policy.candidate === undefined) return;
  const file = resolve(dirname(engine.files.policy ?? "."), rules.policy.candidate);
  // Its resolvers run too, so an agent must not be able to write it.
  engine.files = { ...engine.files, protect: [...new Set([...(engine.files.protect ?? []), file])] };
  try {
    const { policy, listed } = await loadPolicy(file, policyCache(engine.store, engine.journal));
    engine.candidate = new Rules(policy, listed);
  } catch (error) {
    if (!(error instanceof MayflowError)) throw error;
    warn(`The candidate policy is not being tried. ${error.message}`);
  }
}

async function start(
  options: HostOptions & StateOptions,
  build: (parts: Omit<Engine, "rules" | "files">, folder: string | undefined) => Promise<Engine>,
): Promise<Engine> {
  const { folder, store: opened, keys } = await openState(options);
  const store = options.observe ? forgivingStore(opened, warn) : opened;
  try {
    const [journal, labels] = [new Journal(store, keys), new LabelStore(store)];
    return await build({ store, keys, journal, labels, host: options, queues: new Map() }, folder);
  } catch (error) {
    await store.close();
    throw error;
  }
}

export function openEngine(policy: PolicySource, options: OpenOptions): Promise<Engine> {
  return start(options, async (parts, state) => {
    const cache = policyCache(parts.store, parts.journal);
    const isFile = typeof policy === "string";
    const loaded = await (isFile ? loadPolicy(policy, cache) : compileText("policy", policy.yaml, cache));
    const protect = options.protect?.map((path) => resolve(path));
    const engine = { ...parts, files: { policy: isFile ? resolve(policy) : undefined, state, protect } } as Engine;
    await enforce(engine, loaded);
    return engine;
  });
}

/** Opens a store that exists, under the policy last used with it. */
export function attachEngine(options: StateOptions): Promise<Engine> {
  return start({ ...options, existing: true }, async (parts, state) => {
    const { policy, file } = await activePolicy(parts.store);
    return { ...parts, rules: new Rules(policy), files: { policy: file, state } };
  });
}

/** If the file is broken this throws, and the last good policy stays in force. */
export async function reloadPolicy(engine: Engine): Promise<void> {
  if (!engine.files.policy) throw new MayflowError("misuse", "This policy did not come from a file.");
  await enforce(engine, await loadPolicy(engine.files.policy, policyCache(engine.store, engine.journal)));
}

/** Takes up the policy that another process has put in force. */
export async function followActivePolicy(engine: Engine): Promise<void> {
  const { policy, file } = await activePolicy(engine.store);
  if (policy.version !== engine.rules.policy.version) engine.rules = new Rules(policy);
  engine.files = { ...engine.files, policy: file };
}

export async function closeEngine({ journal, store, queues }: Engine): Promise<void> {
  await Promise.allSettled(queues.values());
  try {
    await journal.drain(true);
    await journal.index?.catchUp();
  } finally {
    await store.close();
  }
}
