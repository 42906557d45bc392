/** Makes changes to clients' settings, each after a backup and a note of how to undo it. */
import { hash } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { type Fields, fieldsOf } from "../hosts/mcp/protocol.ts";
import { type Edit, edited, inverse, listAt, type Path, set, valueAt } from "./edit.ts";
import { gatewayOptions, variableFor } from "./launch.ts";
import { editedText, readSettings, replaceFile, settingsFault } from "./settings-file.ts";
import { backupsFolder, setUpPath } from "./state-folder.ts";

export interface Step {
  readonly file: string;
  readonly about: string;
  readonly edits: readonly Edit[];
  /** Where it leaves a gateway's entry. If something else is there by then, undoing leaves that alone. */
  readonly gateway?: Path;
}

/** Version 0.1 gave each guarded server another name, and noted this to undo that. */
type Rename = { readonly kind: "rename"; readonly path: Path; readonly to: string };

interface Change {
  readonly file: string;
  /** Absent if there was no such file. */
  readonly backup?: string;
  readonly written: string;
  readonly undo: readonly Step[];
}

const journalOf = (state: string): string => setUpPath(state, "setup", "changes.json");
const changesIn = (state: string): Change[] => listAt(readSettings(journalOf(state)), ["changes"]) as Change[];
const note = (state: string, changes: readonly Change[]) =>
  replaceFile(journalOf(state), JSON.stringify({ changes }, null, 2));

/** The files that a person has let `init` change. */
export const changedFiles = (state: string): string[] => changesIn(state).map(({ file }) => file);

export function backUp(state: string, file: string): string | undefined {
  if (!existsSync(file)) return undefined;
  const content = readFileSync(file);
  const backup = join(backupsFolder(state), `${hash("sha256", content).slice(0, 12)}-${basename(file)}`);
  replaceFile(backup, content);
  return backup;
}

export function byFile(steps: readonly Step[]): [file: string, steps: Step[]][] {
  const files = new Set(steps.map(({ file }) => file));
  return [...files].map((file) => [file, steps.filter((step) => step.file === file)]);
}

export const editsOf = (steps: readonly Step[]): Edit[] => steps.flatMap(({ edits }) => edits);

/** Gives the steps' opposites. Each file is read again, since its client may have saved it while the person was answering. */
export function makeChanges(state: string, steps: readonly Step[]): Step[] {
  return byFile(steps).flatMap(([file, own]) => {
    let data: unknown = readSettings(file);
    const undoing = (edit: Edit): Edit => {
      const opposite = inverse(data, edit);
      data = edited(data, edit);
      return opposite;
    };
    const undo = own.map((step) => ({ ...step, edits: step.edits.map(undoing).reverse() })).reverse();
    const text = editedText(file, editsOf(own));
    note(state, [...changesIn(state), { file, backup: backUp(state, file), written: hash("sha256", text), undo }]);
    replaceFile(file, text);
    return undo;
  });
}

/** The edits of undoing, for settings that have changed since: they keep a renewed token, and overwrite no other server. */
function upToDate(file: string, steps: readonly Step[]): Edit[] {
  const settings = readSettings(file);
  let data: unknown = settings;
  function editsFor(edit: Edit | Rename, env: Fields): Edit[] {
    const { path } = edit;
    if (edit.kind === "rename") {
      if (valueAt(data, path.with(-1, edit.to)) === undefined)
        return [set(path.with(-1, edit.to), valueAt(data, path)), set(path)];
      const clash = `"${path.at(-1)}" cannot get its name back, since there is another "${edit.to}" now`;
      throw settingsFault(`${file}: ${clash}. Remove one of them, and run this again.`);
    }
    if (edit.kind !== "set" || !edit.value || !/^(http_)?headers$/.test(path.at(-1) as string)) return [edit];
    const headers = Object.entries(edit.value).map(([name, old]) => [name, env[variableFor(name)] ?? old]);
    return [set(path, Object.fromEntries(headers))];
  }
  return steps.flatMap(({ gateway, edits }) => {
    const entry = fieldsOf(gateway && valueAt(settings, gateway));
    if (gateway && !gatewayOptions(entry)) return [];
    return edits.flatMap((noted) => {
      const made = editsFor(noted, fieldsOf(entry.env));
      data = made.reduce(edited, data);
      return made;
    });
  });
}

function undo(state: string, { file, backup: noted, written, undo: steps }: Change): void {
  // The backups may have been moved since.
  const backup = noted && join(backupsFolder(state), basename(noted));
  if (!existsSync(file)) return;
  const untouched = hash("sha256", readFileSync(file)) === written;
  if (untouched && !backup) rmSync(file);
  else if (untouched && backup && existsSync(backup)) replaceFile(file, readFileSync(backup));
  else {
    const text = editedText(file, upToDate(file, steps));
    backUp(state, file);
    replaceFile(file, text);
  }
}

/** Undoes every run, the latest first, and gives the files. One that has changed since keeps its other changes. */
export function undoChanges(state: string): string[] {
  const changes = changesIn(state);
  const files = new Set(changes.map(({ file }) => file));
  for (let last = changes.pop(); last; last = changes.pop()) {
    undo(state, last);
    note(state, changes);
  }
  return [...files];
}
