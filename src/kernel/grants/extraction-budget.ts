/** The budget of bits within which the policy endorses what was extracted from untrusted data. */

import type { Attempt } from "../state/contexts.ts";
import { type PromptRow, promptKey } from "./prompt.ts";

/** Spends bits of the endorsement budget, if it has that many. It refills with each prompt of the person's, and a fork shares it. */
export async function spendBits({ rules, tx, context }: Attempt, bits: number): Promise<boolean> {
  const budget = rules.policy.extraction?.bits ?? 0;
  const prompts = await tx.readAll<PromptRow>(context.scopes.map(promptKey));
  const latest = Math.max(prompts.findLastIndex(Boolean), 0);
  const key = `bits/${context.scopes[latest]}/${prompts[latest]?.count ?? 0}`;
  const spent = ((await tx.read<number>(key)) ?? 0) + bits;
  if (budget === 0 || spent > budget) return false;
  tx.write(key, spent);
  return true;
}
