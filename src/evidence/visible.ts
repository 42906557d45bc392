/** Text for a person to judge: nothing in it can hide, reorder or move the cursor. */

const codePoint = (character: string): string =>
  `‹U+${(character.codePointAt(0) as number).toString(16).toUpperCase().padStart(4, "0")}›`;

/** On one line. Control and invisible characters are spelt out, and a long run of spaces is counted. */
export const visibleLine = (text: string): string =>
  text
    // Not a constant: Unicode's classes are slow to build, and every hook loads this file.
    .replace(/[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]|(?! )\p{Zs}/gu, codePoint)
    .replace(/ {9,}/g, (run) => `‹${run.length} spaces›`);

/** Keeps line breaks, but counts a run of blank lines, behind which text could hide. */
export function visibleText(text: string): string {
  const lines: string[] = [];
  let blank = 0;
  for (const line of [...text.split("\n").map(visibleLine), undefined]) {
    if (line?.trim() === "") {
      blank++;
      continue;
    }
    lines.push(...(blank > 2 ? [`‹${blank} blank lines›`] : Array<string>(blank).fill("")));
    blank = 0;
    if (line !== undefined) lines.push(line);
  }
  return lines.join("\n");
}
