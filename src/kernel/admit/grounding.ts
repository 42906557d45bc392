/** Grounding: an argument's figures, names and quotations must occur in the inputs named. It proves occurrence, not truth. */

import { covers, type Label } from "../../core/label.ts";
import type { Fault } from "../../core/question.ts";
import { scalarsIn } from "../../data/data.ts";
import { own } from "../../policy/evaluate.ts";
import type { Contract, Grounding } from "../../policy/types.ts";
import { loadPrompts } from "../grants/prompt.ts";
import type { Attempt } from "../state/contexts.ts";
import type { LabelId } from "../state/records.ts";
import type { Args } from "../types.ts";

interface Input {
  readonly label: LabelId;
  readonly sealed: string;
}

/** A context keeps this many of each tool's latest results, and of the older ones no more than this many characters. */
const KEPT_RESULTS = 50;
const KEPT_SIZE = 1024 * 1024;

const inputsKey = ({ session }: Attempt, scope: string, source: string): string =>
  `inputs/${scope}/${session.engine.keys.digest(source)}`;

export async function keepInput(attempt: Attempt, source: string, value: unknown, label: Label): Promise<void> {
  const { session, tx, context } = attempt;
  const key = inputsKey(attempt, context.scope, source);
  let room = KEPT_SIZE;
  const earlier = ((await tx.read<Input[]>(key)) ?? []).slice(0, KEPT_RESULTS - 1).filter(({ sealed }) => {
    room -= sealed.length;
    return room >= 0;
  });
  const { labels, keys } = session.engine;
  tx.write(key, [
    { label: labels.saveAsDifference(tx, label, [context.stored]), sealed: keys.seal(scalarsIn(value).join("\n")) },
    ...earlier,
  ]);
}

/** An input counts only if the call already carries its label. Otherwise the verdict would tell of what it holds. */
async function textsOf(attempt: Attempt, source: string, sent: Label): Promise<string[]> {
  const { session, tx, context } = attempt;
  const { engine } = session;
  if (source === "prompt") return (await loadPrompts(engine, tx, context)).map(({ text }) => text);
  const rows = await tx.readAll<Input[]>(context.scopes.map((scope) => inputsKey(attempt, scope, source)));
  const texts: string[] = [];
  for (const { label, sealed } of rows.flatMap((row) => row ?? [])) {
    if (covers(sent, await engine.labels.load(label))) texts.push(engine.keys.unseal(sealed));
  }
  return texts;
}

const tidy = (text: string): string => text.normalize("NFKC").replace(/\s+/g, " ");

/** `1,200.50` and `1200.5` are one figure. */
function figuresIn(text: string): string[] {
  return (text.match(/\p{Nd}+(?:[.,]\p{Nd}+)*/gu) ?? []).map((figure) => {
    const plain = /^\d{1,3}(,\d{3})+(\.\d+)?$/.test(figure) ? figure.replaceAll(",", "") : figure;
    return /^\d{1,15}(\.\d{1,15})?$/.test(plain) ? String(Number(plain)) : plain;
  });
}

const wordsIn = (text: string): string[] => text.match(/[\p{L}\p{M}]+/gu) ?? [];

/** Capitalised words, but for those that open a sentence. */
const namesIn = (text: string): string[] =>
  text.split(/[.!?:\n]/).flatMap((sentence) =>
    wordsIn(sentence)
      .slice(1)
      .filter((word) => /^\p{Lu}./u.test(word)),
  );

/**
 * A mark that opens in English or French closes only a German quotation, so that a stray one cannot hide the next.
 * A closing single mark before a letter is an apostrophe. Straight single marks cannot be told from those at all.
 */
const QUOTE = /"[^"]+"|“[^“”]+”|„[^“„”]+[“”]|«[^«»]+»|»(?! )[^«»]+(?<! )«|[「『][^「『」』]+[」』]|‘[^‘]+?’(?!\p{L})/gu;

const quotesIn = (text: string): string[] =>
  (text.match(QUOTE) ?? []).map((quote) => quote.slice(1, -1).trim().replace(/[.,]$/, ""));

const straight = (text: string): string => text.replace(/[‘’]/g, "'");

function occurs(kind: Grounding["check"][number], claim: string, inputs: string): boolean {
  if (kind === "quotes") {
    const source = straight(inputs);
    return [...new Set(quotesIn(tidy(claim)))].every((quote) => source.includes(straight(quote)));
  }
  const known = new Set(kind === "figures" ? figuresIn(inputs) : wordsIn(inputs.toLowerCase()));
  const claimed =
    kind === "figures" ? figuresIn(tidy(claim)) : namesIn(claim.normalize("NFKC")).map((name) => name.toLowerCase());
  return claimed.every((each) => known.has(each));
}

export async function checkGrounding(attempt: Attempt, contract: Contract, args: Args, sent: Label): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const { argument, sources, check } of contract.ground) {
    const texts: string[][] = [];
    for (const source of sources) texts.push(await textsOf(attempt, source, sent));
    const inputs = texts.flat().map(tidy).join("\n");
    const claim = scalarsIn(own(args, argument)).join("\n");
    for (const kind of check.filter((each) => !occurs(each, claim, inputs))) {
      faults.push({
        check: "conditions",
        code: "ungrounded",
        argument,
        rule: `its ${kind} must occur in ${sources.join(" or ")}`,
      });
    }
  }
  return faults;
}
