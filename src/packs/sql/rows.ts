/** Whether a statement is confined to the rows in which one column has a value that the statement spells out. */

// biome-ignore lint/suspicious/noExplicitAny: the parser's tree has hundreds of shapes, and an unexpected one throws
export type Node = Record<string, any>;

/** Of tables and conditions. Following equalities takes time that grows faster than their number. */
const MOST_PARTS = 100;

function constant(node: Node | undefined): string | undefined {
  const value = node?.A_Const;
  return value?.ival ? String(value.ival.ival ?? 0) : (value?.sval?.sval ?? value?.fval?.fval);
}

export function insertedKeys({ cols = [], selectStmt }: Node, column: string): string[] | undefined {
  const position = cols.findIndex((each: Node) => each.ResTarget.name === column);
  const keys = selectStmt?.SelectStmt.valuesLists?.map((row: Node) => constant(row.List.items[position]));
  return keys?.includes(undefined) ? undefined : keys;
}

const conjuncts = (node: Node | undefined): Node[] =>
  node?.BoolExpr?.boolop === "AND_EXPR" ? node.BoolExpr.args.flatMap(conjuncts) : node ? [node] : [];

/** A cast or a function may be tried on other rows first, and its error would quote them. */
function isHarmless({ A_Expr: comparison, NullTest: test, ColumnRef: flag }: Node): boolean {
  if (!comparison) return Boolean(flag ?? test?.arg.ColumnRef);
  const simple = [comparison.lexpr, comparison.rexpr].every((side) => side?.ColumnRef ?? side?.A_Const);
  return simple && comparison.kind === "AEXPR_OP" && /^(=|<>|[<>]=?)$/.test(comparison.name[0].String.sval);
}

/** Collects the tables and conditions of plain inner joins. False for any other kind of source. */
function gather({ RangeVar: table, JoinExpr: join }: Node, tables: Node[], conditions: Node[]): boolean {
  if (table) return tables.push(table) > 0 && !table.alias?.colnames;
  if (join?.jointype !== "JOIN_INNER" || join.alias) return false;
  conditions.push(...conjuncts(join.quals));
  return gather(join.larg, tables, conditions) && gather(join.rarg, tables, conditions);
}

/** Only for a table that the outermost statement names itself: a filter outside a subquery may be pushed into it. */
export function selectedKeys(statement: Node, table: Node, column: string): string[] | undefined {
  const tables: Node[] = statement.relation ? [statement.relation] : [];
  const conditions = conjuncts(statement.whereClause);
  const sources: Node[] = statement.fromClause ?? statement.usingClause ?? [];
  if (!sources.every((source) => gather(source, tables, conditions)) || !tables.includes(table)) return undefined;
  if (tables.length + conditions.length > MOST_PARTS) return undefined;
  // The planner may move a condition of HAVING into WHERE.
  if (statement.havingClause || !conditions.every(isHarmless)) return undefined;

  const nameOf = (each: Node): string => each.alias?.aliasname ?? each.relname;
  const columnOf = (side: Node): string | undefined => {
    const steps: unknown[] = side.ColumnRef?.fields.map((field: Node) => field.String?.sval) ?? [];
    if (steps.length === 1 && tables.length === 1) steps.unshift(nameOf(table));
    return steps.length === 2 ? JSON.stringify(steps) : undefined;
  };
  const equalities = conditions.flatMap(({ A_Expr: each }) =>
    each?.name[0].String.sval === "=" ? [[each.lexpr, each.rexpr] as const, [each.rexpr, each.lexpr] as const] : [],
  );
  const equal = new Set([JSON.stringify([nameOf(table), column])]);
  for (const known of equal) {
    for (const [, other] of equalities.filter(([side]) => columnOf(side) === known)) {
      const key = constant(other);
      if (key !== undefined) return [key];
      equal.add(columnOf(other) ?? known);
    }
  }
  return undefined;
}
