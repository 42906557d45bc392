/** A YAML file checked against a schema, with every fault traced to its line. */
import { type Document, isAlias, isMap, isScalar, isSeq, LineCounter, type Node, parseDocument, visit } from "yaml";
import * as z from "zod";
import { MayflowError } from "../core/errors.ts";
import { visibleLine } from "../evidence/visible.ts";
import { hint } from "./spelling.ts";

type Path = readonly PropertyKey[];

const MAX_BYTES = 4 * 1024 * 1024;
const MAX_DEPTH = 100;
const MAX_FAULTS = 100;

/** A place in a file, where a fault can be reported. */
export interface Spot {
  at(...path: PropertyKey[]): Spot;
  fault(message: string): void;
  /** Something valid that its author may not expect. Only `mayflow check` shows it. */
  note(message: string): void;
}

export interface Source<T> {
  readonly value: T;
  readonly spot: Spot;
}

/** Collects the faults of a policy and its packs, so that one run reports them all. */
export class Faults {
  readonly #lines = new Set<string>();
  /** Present only where notes are wanted, since finding a line takes time. */
  notes?: Set<string>;

  /** The faults that `work` finds, as lines. */
  static collect(work: (faults: Faults) => void): string[] {
    const faults = new Faults();
    try {
      work(faults);
    } catch (error) {
      if (!(error instanceof MayflowError)) throw error;
    }
    return [...faults.#lines];
  }

  add(line: string): void {
    // A fault quotes the file, which may hold characters that would move a terminal's cursor.
    this.#lines.add(visibleLine(line));
    if (this.#lines.size >= MAX_FAULTS) this.throwAny();
  }

  throwAny(): void {
    if (this.#lines.size > 0) throw new MayflowError("policy_invalid", [...this.#lines].join("\n"));
  }
}

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0] ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && String(key.value) === step) : undefined;
    node = pair ? pair.value : isSeq(node) ? node.items[step as number] : undefined;
    const mark = (pair ? pair.key : node) as Node | undefined;
    if (!mark) break;
    offset = mark.range?.[0] ?? offset;
  }
  return offset;
}

/** Zod shows the schema behind an issue only while it words the issue. So an unknown key's message lists the known ones. */
function knownKeys({ code, inst }: z.core.$ZodRawIssue): string | undefined {
  if (code !== "unrecognized_keys" && code !== "invalid_key") return undefined;
  if (inst instanceof z.ZodObject) return Object.keys(inst.shape).join(", ");
  return inst instanceof z.ZodRecord && inst.keyType instanceof z.ZodEnum ? inst.keyType.options.join(", ") : undefined;
}

const KINDS: Readonly<Record<string, string>> = {
  array: "a list",
  object: "a map",
  record: "a map",
  string: "text",
  boolean: "true or false",
  number: "a number",
  int: "a whole number",
};

function expected(issue: z.core.$ZodIssue): string[] {
  if (issue.code === "invalid_type") return [KINDS[issue.expected] ?? issue.expected];
  if (issue.code === "invalid_value") return issue.values.map((value) => JSON.stringify(value));
  return issue.code === "invalid_union" ? issue.errors.flat().flatMap(expected) : [];
}

/** An issue that says only that the value is of another kind than one branch of a union wants. */
const isWrongKind = (issue: z.core.$ZodIssue): boolean =>
  issue.path.length === 0 &&
  (issue.code === "invalid_union" ? issue.errors.flat().every(isWrongKind) : expected(issue).length > 0);

function report(issue: z.core.$ZodIssue, base: Path, root: Spot): void {
  const path = [...base, ...issue.path];
  const spot = root.at(...path);
  const name = path.length === 0 ? "the file" : `"${String(path.findLast((step) => typeof step === "string"))}"`;
  const branch = issue.code === "invalid_union" && issue.errors.find((issues) => !issues.every(isWrongKind));
  if (branch) {
    for (const inner of branch) report(inner, path, root);
  } else if (issue.code === "unrecognized_keys") {
    for (const key of issue.keys) {
      const advice = hint(key, issue.message.split(", ")) || ` Expected one of: ${issue.message}.`;
      spot.at(key).fault(`unknown key "${key}".${advice}`);
    }
  } else if (issue.code === "invalid_key") {
    spot.fault(`unknown key ${name}.${hint(String(path.at(-1)), issue.message.split(", "))}`);
  } else if (expected(issue).length > 0) {
    const wanted = [...new Set(expected(issue))];
    const words = wanted.filter((each) => each.startsWith('"')).map((each) => each.slice(1, -1));
    const given = typeof issue.input === "string" ? issue.input : "";
    const isQuoted = /^(true|false|[\d.]+)$/.test(given) && wanted.some((each) => /^true|number$|^\d/.test(each));
    const advice = isQuoted ? " Write it without quotes." : given && hint(given, words);
    spot.fault(`${name} ${issue.input === undefined ? "is missing: it " : ""}must be ${wanted.join(" or ")}.${advice}`);
  } else {
    spot.fault(`${name}: ${issue.message}.`);
  }
}

/** What editors and copying leave in a file, and the parser's own message would not name. */
const LEFTOVERS: readonly (readonly [RegExp, string])[] = [
  [/^```/m, "this ``` is left over from Markdown; remove it, and the one at the end."],
  [/(?<=^ {0,200})\t/m, "this line is indented with a tab; YAML needs spaces."],
  [/(?<=^ {0,200}|[:-])\u00a0/m, "this is a no-break space; YAML needs a plain one."],
  [/\r(?!\n)/, "this line ends with a carriage return alone; save the file with LF or CRLF."],
];

/** An alias may also point into itself. */
function checkDepth(value: unknown, depth: number): void {
  if (depth > MAX_DEPTH) throw new RangeError();
  if (typeof value === "object" && value !== null) for (const each of Object.values(value)) checkDepth(each, depth + 1);
}

/** Throws if the text is not YAML of this shape. Later faults are reported through the returned spot. */
export function parseSource<T>(file: string, text: string, schema: z.ZodType<T>, faults: Faults): Source<T> {
  if (text.length > MAX_BYTES)
    throw new MayflowError("policy_invalid", `${file}:1:1: the file is over the limit of 4 MB.`);
  const lineCounter = new LineCounter();
  const placed = (offset: number, message: string): string => {
    const { line, col } = lineCounter.linePos(offset);
    return `${file}:${Math.max(line, 1)}:${col}: ${message}`;
  };
  const faultAt = (offset: number, message: string): void => faults.add(placed(offset, message));
  // The parser's own check for duplicate keys takes time quadratic in the size of a map.
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
    uniqueKeys: false,
  });
  const spotAt = (path: Path): Spot => ({
    at: (...more) => spotAt([...path, ...more]),
    fault: (message) => faultAt(offsetOf(document, path), message),
    note: (message) => faults.notes?.add(placed(offsetOf(document, path), `note: ${message}`)),
  });
  const problems = [...document.errors, ...document.warnings];
  for (const [leftover, message] of LEFTOVERS) {
    const at = text.search(leftover);
    if (at >= 0 && (problems.length > 0 || text[at] === "\r")) faultAt(at, message);
  }
  faults.throwAny();
  for (const { pos, message } of problems) {
    const unquoted = text.slice(pos[0] - 1, pos[0] + 1) === "${";
    faultAt(pos[0], unquoted ? 'inside [ ] or { }, an expression needs quotes: "${...}".' : `${message}.`);
  }
  faults.throwAny();

  let result: z.ZodSafeParseResult<T> | undefined;
  try {
    visit(document, {
      Map(_, { items }) {
        const seen = new Set<string>();
        for (const { key } of items) {
          const name = isScalar(key) ? String(key.source ?? key.value) : undefined;
          const offset = (key as Node | null)?.range?.[0] ?? 0;
          if (name === undefined || name === "__proto__")
            faultAt(offset, 'a key must be a plain name, and not "__proto__".');
          else if (seen.has(name)) faultAt(offset, `duplicate key "${name}".`);
          else seen.add(name);
        }
      },
    });
    const value: unknown = document.toJS({ maxAliasCount: 10_000 });
    checkDepth(value, 0);
    result = schema.safeParse(value, { reportInput: true, jitless: true, error: knownKeys });
  } catch (error) {
    if (error instanceof MayflowError) throw error;
    faultAt(
      0,
      error instanceof RangeError ? `the file nests deeper than ${MAX_DEPTH} levels.` : `${(error as Error).message}.`,
    );
  }
  for (const issue of result?.error?.issues ?? []) report(issue, [], spotAt([]));
  faults.throwAny();
  return { value: result?.data as T, spot: spotAt([]) };
}
