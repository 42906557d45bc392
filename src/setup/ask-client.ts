/** Checks `init`'s work with the clients themselves, and puts back what worked before it and no longer does. */
import { spawnSync } from "node:child_process";
import { stripVTControlCharacters } from "node:util";
import { makeChanges, type Step } from "./changes.ts";
import type { Client, Entry } from "./clients.ts";
import { same } from "./edit.ts";

/** The clients that can say from a command line how their servers are. */
const PROGRAMS: Partial<Record<Client, string>> = { "claude-code": "claude", codex: "codex", "gemini-cli": "gemini" };

export interface Listing {
  /** False if it refuses its settings. */
  readonly loads: boolean;
  readonly text: string;
}

/** Nothing, if the client is not installed or does not answer. It starts its servers, as it does for each chat. */
export function askClient(client: Client, project: string): Listing | undefined {
  const program = PROGRAMS[client];
  // Windows would look for the program in the project first, which may be a stranger's.
  if (!program || process.platform === "win32") return undefined;
  const options = { cwd: project, encoding: "utf8", input: "", timeout: 90_000 } as const;
  const { error, status, stdout, stderr } = spawnSync(program, ["mcp", "list"], options);
  return error ? undefined : { loads: status === 0, text: stripVTControlCharacters(`${stdout}\n${stderr}`) };
}

/** The end of the client's line about a server. Codex connects to none, and the others to none in an untrusted folder. */
const statusIn = (listing: Listing | undefined, { name }: Entry): string =>
  listing?.text
    .split("\n")
    .find((line) => line.replace(/^\P{ASCII} /u, "").startsWith(`${name}: `))
    ?.split(" - ")
    .at(-1) ?? "";

export const isConnected = (listing: Listing | undefined, entry: Entry): boolean =>
  /\bConnected\b/.test(statusIn(listing, entry));

function brokenEntries(before: Listing, after: Listing | undefined, entries: readonly Entry[]): readonly Entry[] {
  if (!after || !before.loads) return [];
  const fails = (entry: Entry) => isConnected(before, entry) && /Failed|Disconnected/.test(statusIn(after, entry));
  if (after.loads) return entries.filter(fails);
  const blamed = entries.filter(({ path, name }) => after.text.includes(`\`${[...path, name].join(".")}\``));
  return blamed.length > 0 ? blamed : entries;
}

/** `undoing` holds the opposite of each step that was made. Gives the entries that were put back. */
export function putBackWhatBroke(
  { state, project }: { readonly state: string; readonly project: string },
  client: Client,
  before: Listing,
  entries: readonly Entry[],
  undoing: readonly Step[],
): Entry[] {
  if (entries.length === 0) return [];
  const broken = brokenEntries(before, askClient(client, project), entries);
  if (broken.length === 0) return [];
  const isFor = (step: Step) =>
    broken.some(({ file, path, name }) => step.file === file && same(step.gateway, [...path, name]));
  makeChanges(state, undoing.filter(isFor));
  // A client that refuses its settings names only the first entry at fault.
  const rest = entries.filter((entry) => !broken.includes(entry));
  return [...broken, ...putBackWhatBroke({ state, project }, client, before, rest, undoing)];
}
