import { readFileSync } from "node:fs";
import { MayflowError } from "../core/errors.ts";

/** A user's UTF-8 file as text, less any byte order mark. `what` names it in the error, as in "the policy". */
export function readText(file: string, what: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(file));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    const reasons: Record<string, string> = {
      ENOENT: "there is no such file",
      EISDIR: "it is a folder",
      ERR_ENCODING_INVALID_ENCODED_DATA: "it is not UTF-8; save it as UTF-8",
    };
    throw new MayflowError("unreadable_file", `${file}:1: cannot read ${what}: ${reasons[code ?? ""] ?? code}.`, {
      cause,
    });
  }
}
