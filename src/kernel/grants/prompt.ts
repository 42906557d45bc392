/** Keeps the trusted messages of a conversation, which may vouch for a value. */

import { Words } from "../../evidence/words.ts";
import type { Keys } from "../../store/keys.ts";
import type { Attempt } from "../state/contexts.ts";

export interface PromptRow {
  /** How many tasks have brought a prompt. */
  readonly count: number;
  /** The prompts, the latest first. */
  readonly sealed: string;
}

/** Older prompts stop vouching once this many characters have come since. */
const KEPT = 64 * 1024;

export const promptKey = (scope: string): string => `prompt/${scope}`;

export async function addPrompt({ engine: { keys }, tx, context: { scope } }: Attempt, text: string): Promise<void> {
  const row = await tx.read<PromptRow>(promptKey(scope));
  let room = KEPT - text.length;
  const earlier = (row ? keys.unseal<string[]>(row.sealed) : []).filter((each) => {
    room -= each.length + 1;
    return room >= 0 && each !== text;
  });
  tx.write(promptKey(scope), {
    count: (row?.count ?? 0) + 1,
    sealed: keys.seal([text, ...earlier.slice(0, 50)]),
  } satisfies PromptRow);
}

/** Splitting a prompt into words costs more than the rest of a decision, so an engine keeps those in recent use. */
const opened = new WeakMap<Keys, Map<string, Words[]>>();
const KEPT_OPEN = 32;

function open(keys: Keys, { sealed }: PromptRow): Words[] {
  const rows = opened.get(keys) ?? new Map<string, Words[]>();
  const prompts = rows.get(sealed) ?? keys.unseal<string[]>(sealed).map((text) => new Words(text));
  if (rows.size >= KEPT_OPEN) rows.clear();
  opened.set(keys, rows.set(sealed, prompts));
  return prompts;
}

/** The latest first. A fork has its ancestors'. */
export async function loadPrompts({ engine: { keys }, tx, context: { scopes } }: Attempt): Promise<Words[]> {
  const rows = await tx.readAll<PromptRow>(scopes.toReversed().map(promptKey));
  return rows.flatMap((row) => (row ? open(keys, row) : []));
}
