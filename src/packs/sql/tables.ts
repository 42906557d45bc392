/** Which tables a piece of SQL reads and writes, by PostgreSQL's own parser. What is not known to be harmless is not. */
import { parse } from "libpg-query";
import { functionsIn } from "./calls.ts";
import { FILE_FUNCTIONS, PURE_FUNCTIONS } from "./functions.ts";
import { insertedKeys, type Node, selectedKeys } from "./rows.ts";

export interface Use {
  /** As `SCHEMA.TABLE`. */
  readonly table: string;
  /** The values of a column in all the rows that are touched, where the statement fixes them. */
  keys(column: string): string[] | undefined;
}

interface Tables {
  readonly reads: Use[];
  readonly writes: (Use & { readonly onlyAdds: boolean })[];
  /** It runs something that could touch any table. */
  undetermined: boolean;
  /** It reads or writes the files of the database's machine. */
  touchesFiles: boolean;
}

const WRITES = ["InsertStmt", "UpdateStmt", "DeleteStmt"];
const PLAIN_TRANSACTIONS = ["TRANS_STMT_BEGIN", "TRANS_STMT_START", "TRANS_STMT_COMMIT", "TRANS_STMT_ROLLBACK"];

const tableOf = ({ schemaname = "public", relname }: Node): string => `${schemaname}.${relname}`;

function noteWrite(kind: string, statement: Node, top: Node, found: Tables): void {
  const { relation, onConflictClause, targetList = [] } = statement;
  const onlyAdds = kind === "InsertStmt" && onConflictClause?.action !== "ONCONFLICT_UPDATE";
  const keys = (column: string) => {
    if (kind === "InsertStmt") return onlyAdds ? insertedKeys(statement, column) : undefined;
    const moves = targetList.some((target: Node) => target.ResTarget.name === column);
    return moves ? undefined : selectedKeys(top, relation, column);
  };
  found.writes.push({ table: tableOf(relation), keys, onlyAdds });
  found.reads.push({ table: tableOf(relation), keys });
}

/** `names` are those of the WITH queries in scope, which hide tables. `top` is the outermost statement. */
function walk(node: unknown, names: ReadonlySet<string>, top: Node, found: Tables): void {
  if (typeof node !== "object" || node === null) return;
  // A lock names only what the query has named already, perhaps by an alias.
  const { withClause, lockingClause: _, ...rest } = node as Node;
  let inScope = names;
  if (withClause) {
    const queries: Node[] = withClause.ctes.map((each: Node) => each.CommonTableExpr);
    const all = new Set([...names, ...queries.map(({ ctename }) => ctename)]);
    const earlier = new Set(names);
    for (const { ctename, ctequery } of queries) {
      walk(ctequery, withClause.recursive ? all : earlier, top, found);
      earlier.add(ctename);
    }
    inScope = all;
  }
  for (const [kind, inner] of Object.entries(rest)) {
    if (kind === "RangeVar" && (inner.schemaname || !inScope.has(inner.relname))) {
      found.reads.push({ table: tableOf(inner), keys: (column) => selectedKeys(top, inner, column) });
    } else if (WRITES.includes(kind)) noteWrite(kind, inner, top, found);
    else if (kind === "TransactionStmt") found.undetermined ||= !PLAIN_TRANSACTIONS.includes(inner.kind);
    else if (kind === "CopyStmt" && inner.filename) found.touchesFiles = found.undetermined = true;
    else if (kind === "intoClause" || (/^[A-Z]\w*Stmt$/.test(kind) && kind !== "SelectStmt" && kind !== "ExplainStmt"))
      found.undetermined = true;
    walk(inner, inScope, top, found);
  }
}

export async function tablesIn(sql: string): Promise<Tables> {
  const found: Tables = { reads: [], writes: [], undetermined: false, touchesFiles: false };
  try {
    // The parser would stop at a NUL, and a driver might not.
    if (sql.includes("\0")) return { ...found, undetermined: true };
    for (const { stmt } of (await parse(sql)).stmts ?? []) {
      const functions = functionsIn(stmt);
      found.undetermined ||= !functions.every((name) => PURE_FUNCTIONS.has(name));
      found.touchesFiles ||= functions.some((name) => FILE_FUNCTIONS.test(name));
      walk(stmt, new Set(), Object.values(stmt ?? {})[0] ?? {}, found);
    }
    return found;
  } catch {
    return { ...found, undetermined: true };
  }
}
