/** The entry of the hook's own bundle. Few events need the parsers of the hosts' settings. */
import { runHook } from "../hosts/hooks/process.ts";

export const run = (words: readonly string[]): Promise<never> =>
  runHook(words, async (...where) => (await import("../setup/clients.ts")).findClients(...where));
