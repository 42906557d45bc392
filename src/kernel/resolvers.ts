/** Calls the resolvers that a policy names: in batches, and within their timeouts. */
import { dirname, resolve as resolvePath } from "node:path";
import { pathToFileURL } from "node:url";
import { MayflowError } from "../core/errors.ts";
import { mayRead, type Party } from "../core/party.ts";
import { evaluate, loadCel, own } from "../policy/evaluate.ts";
import type { ResolverRule } from "../policy/types.ts";
import type { Engine, OnBehalfOf, UnderPolicy } from "./state/engine.ts";
import { isKept } from "./state/places.ts";
import type { Args, Resolver } from "./types.ts";
import { Unfinished } from "./unfinished.ts";

export type { OnBehalfOf };

/** The server that carries a call, as a recipient of it. Nothing if it is cleared for all. */
export function carrierOf({ rules, principal }: UnderPolicy, server: string): Party | undefined {
  const cleared = rules.clearance(rules.servers.get(server)?.cleared ?? { only: [] }, principal.id);
  const id = `server:${server}`;
  return cleared.only || cleared.except ? { id, is: rules.memberships(id), server, cleared } : undefined;
}

async function askServer(
  onBehalfOf: OnBehalfOf,
  server: string,
  tool: string,
  args: Args,
  signal: AbortSignal,
): Promise<unknown> {
  const { callTool } = onBehalfOf.engine.host;
  const carrier = carrierOf(onBehalfOf, server);
  const use = { purpose: onBehalfOf.purpose, now: Date.now() };
  // Looking a key up sends it to the server, and this comes before the decision.
  if (carrier && !(onBehalfOf.keysLabel?.restrictions ?? []).every((each) => mayRead(carrier, each, use))) {
    throw new Unfinished(
      `the server "${server}" is not cleared for this data, so it cannot be asked who would read it`,
    );
  }
  if (!callTool)
    throw new Unfinished(`the server "${server}" is not connected, so it cannot be asked who would read it`);
  return callTool(server, tool, args, signal);
}

function toolResolver({ tool, args, value }: ResolverRule["from"] & { kind: "tool" }): Resolver {
  return async (keys, { callTool, config, principal }) => {
    await loadCel();
    const answer = async (key: unknown): Promise<unknown> => {
      const scope = { key, config, principal };
      return evaluate(value, { ...scope, result: await callTool(tool, evaluate(args, scope) as Args) });
    };
    const answers: unknown[] = [];
    for (let i = 0; i < keys.length; i += 8) answers.push(...(await Promise.all(keys.slice(i, i + 8).map(answer))));
    return answers;
  };
}

/** Importing a module again is quick, but not as quick as a decision. */
const imported = new WeakMap<ResolverRule, Resolver>();

async function functionOf({ host, files }: Engine, rule: ResolverRule): Promise<Resolver> {
  const { from } = rule;
  const given = own(host.resolvers, rule.name) as Resolver | undefined;
  if (given) return given;
  if (from.kind === "tool") return toolResolver(from);
  if (from.kind === "host") throw new Error("no function was given");
  if (!imported.has(rule)) {
    const module = await (from.kind === "builtin"
      ? import(`../packs/resolvers/${from.name}.ts`)
      : import(pathToFileURL(resolvePath(dirname(files.policy ?? "."), from.path)).href));
    imported.set(rule, module.resolve);
  }
  return imported.get(rule) as Resolver;
}

/** Fails at start-up, with the cause, for a resolver that could never answer. */
export async function checkResolvers({ engine, rules }: Pick<OnBehalfOf, "engine" | "rules">): Promise<void> {
  for (const rule of rules.policy.resolvers) {
    if (rule.from.kind !== "host" && rule.from.kind !== "module") continue;
    try {
      if (typeof (await functionOf(engine, rule)) !== "function") throw new Error('it exports no function "resolve"');
    } catch (cause) {
      const cure = `Pass it to open() under "resolvers", or name a "module" that exports "resolve".`;
      throw new MayflowError(
        "resolver_missing",
        `The resolver "${rule.name}" cannot be used: ${(cause as Error).message}. ${cure}`,
        { cause },
      );
    }
  }
}

const PLAIN = ["limit", "path_unresolved"];

function withinTimeout<T>(answers: T, { name, timeout }: ResolverRule, controller: AbortController): Promise<T> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    timer = setTimeout(() => {
      reject(new Unfinished(`the resolver "${name}" timed out`));
      controller.abort();
    }, timeout);
  });
  return Promise.race([answers, late]).finally(() => clearTimeout(timer));
}

/** One answer for each key, or `Unfinished`. */
export async function resolve(
  onBehalfOf: OnBehalfOf,
  name: string,
  keys: readonly unknown[],
): Promise<readonly unknown[]> {
  const rule = onBehalfOf.rules.resolvers.get(name) as ResolverRule;
  const controller = new AbortController();
  try {
    const run = await functionOf(onBehalfOf.engine, rule);
    // Most answer at once, and need neither a signal nor a timer, which would cost more than their work.
    const given = run([...keys], {
      get signal() {
        return controller.signal;
      },
      principal: onBehalfOf.principal,
      config: onBehalfOf.rules.servers.get(rule.server ?? "")?.config ?? {},
      files: onBehalfOf.engine.files,
      server: rule.server,
      servers: onBehalfOf.rules.policy.servers,
      isKept: (places) => isKept(onBehalfOf.engine, places),
      callTool: (tool, args) => askServer(onBehalfOf, rule.server ?? "", tool, args, controller.signal),
    });
    const answers = Array.isArray(given) ? given : await withinTimeout(given, rule, controller);
    if (Array.isArray(answers) && answers.length === keys.length) return answers;
    throw new Unfinished(`the resolver "${name}" did not give one answer for each key`);
  } catch (error) {
    if (error instanceof Unfinished) throw error;
    // A pack's own words for a limit, or for a loop of links, quote nothing.
    const plain = rule.from.kind === "builtin" && error instanceof MayflowError && PLAIN.includes(error.code);
    throw new Unfinished(`the resolver "${name}" failed${plain ? `. ${error.message.replace(/\.$/, "")}` : ""}`);
  }
}
