/**
 * Remembers a server's answers for a minute, since services limit their rate. Use it for the label of a read only:
 * who would receive a write is asked afresh.
 */
import type { ResolverContext } from "../kernel/port.ts";

const LASTS_MS = 60_000;
const MOST = 1000;

/** By a server's settings, which are one object for each server of each loaded policy. */
const answers = new WeakMap<object, Map<string, { readonly until: number; readonly answer: unknown }>>();

/** Gives `undefined` if the server cannot say, and does not remember that. */
export async function recent<T>(
  { config, principal }: ResolverContext,
  { key, fresh }: { readonly key: string; readonly fresh: boolean },
  ask: () => Promise<T | undefined>,
): Promise<T | undefined> {
  const known = answers.get(config) ?? new Map();
  answers.set(config, known);
  const id = `${principal.id}\n${key}`;
  const last = known.get(id);
  if (!fresh && last && Date.now() < last.until) return last.answer as T;
  const answer = await ask().catch(() => undefined);
  if (known.size >= MOST) known.clear();
  if (answer === undefined) known.delete(id);
  else known.set(id, { until: Date.now() + LASTS_MS, answer });
  return answer;
}
