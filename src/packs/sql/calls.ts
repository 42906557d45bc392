/** The functions that a statement calls. PostgreSQL also reads `(value).name` as `name(value)`. */
import type { Node } from "./rows.ts";

/** The columns that the well-known functions give. No built-in function has such a name. */
const COLUMNS = ["key", "value", "ordinality"];

/** Stands for a call whose name cannot be told. */
const UNNAMED = "";

const namesOf = (steps: readonly Node[] = []): string[] => steps.flatMap((step) => step.String?.sval ?? []);

function collect(node: unknown, found: Map<string, Node[]>): void {
  if (typeof node !== "object" || node === null) return;
  for (const [kind, inner] of Object.entries(node)) {
    found.get(kind)?.push(inner);
    collect(inner, found);
  }
}

/** The row of a function in `FROM` may be a plain value, so any name after its alias but a column's is a call. */
function callsOnRows(sources: readonly Node[], references: readonly Node[]): string[] {
  const columns = new Map<string, string[]>();
  for (const { alias, functions } of sources) {
    const name = alias?.aliasname ?? namesOf(functions[0].List.items[0].FuncCall?.funcname).at(-1);
    if (name === undefined) return [UNNAMED];
    // Two sources may share an alias, in different subqueries.
    columns.set(
      name,
      namesOf(alias?.colnames).filter((column) => columns.get(name)?.includes(column) ?? true),
    );
  }
  return references.flatMap(({ fields }) => {
    const [source = "", name] = namesOf(fields);
    return name === undefined || COLUMNS.includes(name) || columns.get(source)?.includes(name) !== false ? [] : name;
  });
}

export function functionsIn(statement: unknown): string[] {
  const [calls, selections, sources, references]: [Node[], Node[], Node[], Node[]] = [[], [], [], []];
  const kinds = { FuncCall: calls, A_Indirection: selections, RangeFunction: sources, ColumnRef: references };
  collect(statement, new Map(Object.entries(kinds)));
  const plain = calls
    .map(({ funcname }) => namesOf(funcname))
    .map((path) => path.slice(path[0] === "pg_catalog" ? 1 : 0));
  return [
    ...plain.map((path) => path.join(".")),
    ...selections.flatMap(({ indirection }) => namesOf(indirection)).filter((name) => !COLUMNS.includes(name)),
    ...callsOnRows(sources, references),
  ];
}
