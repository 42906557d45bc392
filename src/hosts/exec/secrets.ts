/** Lets a command use a secret, or get by without it, while its value stays out of the output. */
import { closeSync, constants, openSync, readFileSync, readSync } from "node:fs";
import { isSecretVariable, secretValues } from "../../packs/credentials.ts";
import { smallText } from "../../packs/paths.ts";

/** A value too short to hide a secret in. */
export const isPlainValue = (value: string): boolean =>
  /^(\d{0,5}|true|false|development|production|test)$/i.test(value);

/**
 * A stand-in that keeps only the names of variables, plain values and registries' addresses. It has the size of the real
 * file, since git takes another size for a change. Its bytes are in Latin-1. Nothing for a folder or a large file.
 */
export function placeholderFor(file: string): string | undefined {
  if (smallText(file) === undefined) return undefined;
  return readFileSync(file, "latin1").replace(/.+/g, (line) => {
    if (/^(@[\w-]+:)?registry=https:\/\/[\w.-]+\/?$/.test(line)) return line;
    const [, name, value = ""] =
      /^((?:\xef\xbb\xbf)?(?:export )?(?:[A-Z][A-Z0-9_]*|[a-z-]+))=([^=].*)$/.exec(line) ?? [];
    const isKept = isPlainValue(value) && !isSecretVariable(name ?? "");
    return name ? `${name}=${isKept ? value : "x".repeat(value.length)}` : "#".repeat(line.length);
  });
}

/** A setting's value, or a line by itself, that is too odd to be a word. Whatever its name, it may be the secret. */
const ODD = /(?<=^|[=:][ \t]*["']?)(?=[^\s"']*[\dA-Z])[\w+/.~-]{12,}={0,2}(?=["',]*\s*$)/gm;
const asBytes = (text: string): string => Buffer.from(text).toString("latin1");
const MASK = "[hidden by mayflow]";
const PIECE = 8 << 20;
const LONGEST_WORD = 4096;

/** The values of the secrets that a conversation's commands could reach, each with its file. */
export class Values {
  /** As bytes, in Latin-1. */
  readonly #files = new Map<string, string>();
  readonly #odd = new Set<string>();
  #longestFirst: string[] = [];
  readonly #guessed = new Set<string>();
  /** A stranger may choose what is printed, and must not learn from the masking how near a guess came. */
  mayBeProbed = false;

  /** Odd values are masked only once a command can read them, since they may also be words of the project's own. */
  learn(files: readonly string[], areReadable: boolean): void {
    for (const file of files) {
      const text = smallText(file)?.trim() ?? "";
      for (const value of [...secretValues(text), ...(text.length >= 16 && areReadable ? [text] : [])])
        this.#files.set(asBytes(value), file);
      for (const value of areReadable ? (text.match(ODD) ?? []) : []) this.#odd.add(value);
    }
    const masked = [...this.#files.keys(), ...this.#odd].filter(
      (value) => !value.includes("\n") || value.includes("PRIVATE KEY"),
    );
    this.#longestFirst = masked.sort((a, b) => b.length - a.length);
  }

  /** For a conversation that has the secrets' label. */
  stopMasking(): void {
    this.#longestFirst = [];
  }

  /** The file of a secret that these bytes hold. */
  foundIn(bytes: Buffer): string | undefined {
    return [...this.#files].find(([value]) => bytes.includes(value, 0, "latin1"))?.[1];
  }

  /** Whether a plain file of any size holds a secret. */
  areIn(file: string, size: number): boolean {
    const overlap = Math.max(0, ...[...this.#files.keys()].map(({ length }) => length));
    const piece = Buffer.allocUnsafe(Math.min(size, PIECE + overlap));
    const fd = openSync(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
    try {
      for (let at = 0; at < size; at += PIECE)
        if (this.foundIn(piece.subarray(0, readSync(fd, piece, 0, piece.length, at)))) return true;
      return false;
    } finally {
      closeSync(fd);
    }
  }

  /** The files whose values have been masked since the last call, where the mask may have confirmed a guess. */
  takeGuessed(): string[] {
    const files = [...this.#guessed];
    this.#guessed.clear();
    return files;
  }

  /** Masks a stream. An end that could be the start of a value is held back, until more comes or nothing is passed. */
  masker(): (chunk?: Buffer) => Buffer {
    let held = "";
    return (chunk) => {
      let text = held + (chunk?.toString("latin1") ?? "");
      const values = this.#longestFirst.filter((value) => !this.mayBeProbed || this.#files.has(value));
      let cut = text.length;
      // What is held back shows as a delay, so then it is the last word, whatever that is.
      if (chunk && this.mayBeProbed && values.length > 0)
        while (cut > text.length - LONGEST_WORD && /[^ \t\r\n]/.test(text[cut - 1] ?? "")) cut--;
      for (const value of chunk && !this.mayBeProbed ? values : []) {
        let at = text.indexOf(value[0] as string, text.length - value.length + 1);
        while (at >= 0 && at < cut && !value.startsWith(text.slice(at))) at = text.indexOf(value[0] as string, at + 1);
        if (at >= 0 && at < cut) cut = at;
      }
      // The cut must not fall inside a value that is already whole.
      for (let before = -1; before !== cut; ) {
        before = cut;
        for (const value of values) {
          const at = text.indexOf(value, cut - value.length + 1);
          if (at >= 0 && at < cut) cut = at;
        }
      }
      [text, held] = [text.slice(0, cut), text.slice(cut)];
      for (const value of values) {
        if (this.mayBeProbed && text.includes(value)) this.#guessed.add(this.#files.get(value) as string);
        text = text.replaceAll(value, MASK);
      }
      return Buffer.from(text, "latin1");
    };
  }
}
