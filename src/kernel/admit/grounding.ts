/** Grounding: an argument's figures, names and quotations must occur in the inputs named. */

import { covers, type Label } from "../../core/label.ts";
import { scalarsIn } from "../../data/data.ts";
import { occursIn } from "../../evidence/grounding.ts";
import { own } from "../../policy/evaluate.ts";
import type { LabelId } from "../../store/records.ts";
import { loadPrompts } from "../grants/prompt.ts";
import type { Attempt } from "../state/contexts.ts";
import type { Prepared } from "./prepare.ts";

interface Input {
  readonly label: LabelId;
  readonly sealed: string;
}

/** A context keeps this many of each tool's latest results, and of the older ones no more than this many characters. */
const KEPT_RESULTS = 50;
const KEPT_SIZE = 1024 * 1024;

const inputsKey = ({ engine }: Attempt, scope: string, source: string): string =>
  `inputs/${scope}/${engine.keys.digest(source)}`;

export async function keepInput(attempt: Attempt, source: string, value: unknown, label: Label): Promise<void> {
  const { engine, tx, context } = attempt;
  const key = inputsKey(attempt, context.scope, source);
  let room = KEPT_SIZE;
  const earlier = ((await tx.read<Input[]>(key)) ?? []).slice(0, KEPT_RESULTS - 1).filter(({ sealed }) => {
    room -= sealed.length;
    return room >= 0;
  });
  const { labels, keys } = engine;
  tx.write(key, [
    { label: labels.saveAsDifference(tx, label, [context.stored]), sealed: keys.seal(scalarsIn(value).join("\n")) },
    ...earlier,
  ]);
}

/** An input counts only if the call already carries its label. Otherwise the verdict would tell of what it holds. */
async function textsOf(attempt: Attempt, source: string, sent: Label): Promise<string[]> {
  const { engine, tx, context } = attempt;
  if (source === "prompt") return (await loadPrompts(attempt)).map(({ text }) => text);
  const rows = await tx.readAll<Input[]>(context.scopes.map((scope) => inputsKey(attempt, scope, source)));
  const texts: string[] = [];
  for (const { label, sealed } of rows.flatMap((row) => row ?? [])) {
    if (covers(sent, await engine.labels.load(label))) texts.push(engine.keys.unseal(sealed));
  }
  return texts;
}

/** Adds what fails to the call's faults. `sent` is the label that its verdict carries. */
export async function checkGrounding(prepared: Prepared, sent: Label): Promise<void> {
  for (const { argument, sources, check } of prepared.contract.ground) {
    const texts: string[] = [];
    for (const source of sources) texts.push(...(await textsOf(prepared, source, sent)));
    const claim = scalarsIn(own(prepared.args, argument)).join("\n");
    for (const kind of check.filter((each) => !occursIn(texts, each, claim))) {
      const rule = `its ${kind} must occur in ${sources.join(" or ")}`;
      prepared.faults.push({ check: "conditions", code: "ungrounded", argument, rule });
    }
  }
}
