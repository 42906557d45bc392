/** Reads recorded runs from a file or a stream: one a line, or one JSON document. */
import { isUtf8 } from "node:buffer";
import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";
import { MayflowError } from "../core/errors.ts";
import { excessInResult } from "../data/json-size.ts";
import { isRecord, own } from "../policy/evaluate.ts";
import { BadRun, parseJson, type Run } from "./run.ts";
import { fromTranscript } from "./transcripts.ts";

const MAX_RUN_BYTES = 128 * 1024 * 1024;
const CHUNK = 1024 * 1024;
const JSON_RULES = "write one run a line, or one document a file, with no comment, trailing comma, NaN or Infinity";

/** A run, and its place as `FILE:LINE`. */
export interface Located {
  readonly run: Run;
  readonly place: string;
}

export const badTrace = (place: string, why: string): MayflowError =>
  new MayflowError("bad_trace", `${place}: ${why.replace(/\.$/, "")}.`);

function stepsOf({ steps, answer }: Record<string, unknown>): Pick<Run, "steps" | "answer"> {
  if (!Array.isArray(steps)) throw new BadRun('a run needs a list of "steps", or the "messages" or "input" of an API');
  return {
    answer,
    steps: steps.map((step, i) => {
      if (!isRecord(step) || typeof step.tool !== "string") throw new BadRun(`step ${i + 1} has no "tool"`);
      const { turn, server, tool, args, text, value, error } = step;
      const channel = typeof step.channel === "string" && tool === `#${step.channel}` ? step.channel : undefined;
      return { turn, channel, server: typeof server === "string" ? server : undefined, tool, args, text, value, error };
    }),
  };
}

/** A run with no id is named by its place. */
export function parseRun(saved: unknown, place: string): Run {
  const run = Array.isArray(saved) ? { messages: saved } : saved;
  try {
    if (!isRecord(run)) throw new BadRun("a run is an object");
    const [prompt, principal, tenant, purpose] = ["prompt", "principal", "tenant", "purpose"].map((key) => {
      const value = run[key] ?? undefined;
      if (value !== undefined && typeof value !== "string") throw new BadRun(`"${key}" must be text`);
      return value;
    });
    const task = typeof run.task === "string" ? run.task : undefined;
    const isTranscript = !("steps" in run) && ("messages" in run || "input" in run);
    const recorded = isTranscript ? fromTranscript(run) : stepsOf(run);
    return { id: run.id ?? place, prompt, principal, tenant, purpose, task, ...recorded };
  } catch (error) {
    throw error instanceof BadRun ? badTrace(place, error.message) : error;
  }
}

function bytesOf(file: string): AsyncIterable<Buffer> {
  if (file === "-") return process.stdin;
  const stream = createReadStream(file, { highWaterMark: CHUNK });
  // A failure of either stream reaches whoever reads the second.
  return file.endsWith(".gz") ? pipeline(stream, createGunzip({ chunkSize: CHUNK }), () => {}) : stream;
}

/** Each line that is not blank, with its number. Trimming also drops a byte order mark. */
export async function* linesOf(file: string, name: string): AsyncGenerator<[text: string, line: number]> {
  let [line, size] = [1, 0];
  let parts: Buffer[] = [];
  const add = (part: Buffer): void => {
    parts.push(part);
    size += part.length;
    if (size > MAX_RUN_BYTES) throw badTrace(`${name}:${line}`, "a run has at most 128 MB");
  };
  const take = (): string => {
    const bytes = parts.length === 1 ? (parts[0] as Buffer) : Buffer.concat(parts);
    [parts, size] = [[], 0];
    if (!isUtf8(bytes)) throw badTrace(`${name}:${line}`, "this is not UTF-8: save it as UTF-8, or name it *.gz");
    return bytes.toString().trim();
  };
  try {
    for await (const chunk of bytesOf(file)) {
      let start = 0;
      for (let end = chunk.indexOf(10); end >= 0; start = end + 1, end = chunk.indexOf(10, start), line++) {
        add(chunk.subarray(start, end));
        const text = take();
        if (text) yield [text, line];
      }
      add(chunk.subarray(start));
    }
  } catch (cause) {
    if (cause instanceof MayflowError) throw cause;
    const { code, message } = cause as NodeJS.ErrnoException;
    const why = code === "ENOENT" ? "there is no such file" : code === "EISDIR" ? "it is a folder" : message;
    throw new MayflowError("unreadable_file", `${name}:${line}: cannot read the runs: ${why}.`, { cause });
  }
  const last = take();
  if (last) yield [last, line];
}

/** A list is one transcript if it starts with a message, and otherwise a list of runs. */
function runsIn(saved: unknown, place: string): Located[] {
  if (!Array.isArray(saved) || own(saved[0], "role") !== undefined) return [{ run: parseRun(saved, place), place }];
  return saved.flatMap((each, i) => ({ run: parseRun(each, `${place}: run ${i + 1}`), place }));
}

/** `-` is standard input. If the first line is no JSON by itself, the whole file is taken as one document. */
export async function* readRuns(file: string): AsyncGenerator<Located> {
  const name = file === "-" ? "(stdin)" : file;
  const notJson = (place: string, text: string): MayflowError =>
    badTrace(place, `this ${excessInResult(text) ?? `is not JSON: ${JSON_RULES}`}`);
  let document: { place: string; text: string } | undefined;
  let first = true;
  for await (const [text, line] of linesOf(file, name)) {
    const place = `${name}:${line}`;
    const saved = document ? undefined : parseJson(text);
    if (saved !== undefined) yield* runsIn(saved, place);
    else if (first && /^[[{]/.test(text)) document = { place, text };
    else if (document && document.text.length <= MAX_RUN_BYTES) document.text += `\n${text}`;
    else
      throw document
        ? badTrace(document.place, "this line is not JSON, and the file is too large for one document")
        : notJson(place, text);
    first = false;
  }
  if (!document) return;
  const saved = parseJson(document.text);
  if (saved === undefined) throw notJson(document.place, document.text);
  yield* runsIn(saved, document.place);
}
