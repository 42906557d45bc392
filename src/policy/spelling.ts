/** The likely spelling of a mistyped name. */

/** Edits from one word to another, where swapping two neighbours counts as one. */
function distance(a: string, b: string): number {
  let before: number[] = [];
  let last = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        (last[j] as number) + 1,
        (row[j - 1] as number) + 1,
        (last[j - 1] as number) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? (before[j - 2] as number) + 1 : Number.POSITIVE_INFINITY,
      );
    }
    [before, last] = [last, row];
  }
  return last[b.length] as number;
}

/** ` Did you mean "x"?`, or nothing when no candidate is close. */
export function hint(word: string, candidates: Iterable<string>): string {
  let best: string | undefined;
  let least = Math.min(4, Math.max(2, Math.floor(word.length / 3) + 1));
  for (const candidate of candidates) {
    if (word.length > 100 || Math.abs(candidate.length - word.length) >= least) continue;
    // "trusted" is no slip for its opposite.
    if (candidate === `un${word}`) continue;
    const edits = distance(word.toLowerCase(), candidate.toLowerCase());
    if (edits < least) [best, least] = [candidate, edits];
  }
  return best === undefined ? "" : ` Did you mean "${best}"?`;
}
