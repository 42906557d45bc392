/**
 * Finds the handler that a model puts around its whole plan only to report a failure. An error that reaches it is
 * treated as if nothing had caught it, so which handler is picked here bears on precision and not on soundness.
 */
import type { AnyNode, CallExpression, Program, TryStatement } from "acorn";
import { walk } from "./walk.ts";

type Maybe = AnyNode | null | undefined;

const POWERS = new Set(["tools", "extract", "release", "load"]);

/** The offsets at which any of these names is written. */
function mentions(node: AnyNode, names: ReadonlySet<string>): number[] {
  const found: number[] = [];
  walk(node, (each) => {
    if (each.type === "Identifier" && names.has(each.name)) found.push(each.start);
  });
  return found;
}

const reportsItsError = ({ handler, finalizer }: TryStatement): boolean =>
  !finalizer &&
  handler?.param?.type === "Identifier" &&
  mentions(handler.body, new Set([handler.param.name])).length > 0;

/** The call that a statement makes, awaits or returns. */
function callIn(node: Maybe): CallExpression | undefined {
  if (node?.type === "ExpressionStatement") return callIn(node.expression);
  if (node?.type === "ReturnStatement" || node?.type === "AwaitExpression") return callIn(node.argument);
  return node?.type === "CallExpression" ? node : undefined;
}

/** The body of a function that only this call runs: `main()` or `(async () => { ... })()`, also before a `then`. */
function bodyOf(call: CallExpression | undefined, program: Program): AnyNode | undefined {
  let callee: Maybe = call?.callee;
  if (callee?.type === "Identifier") {
    const { name } = callee;
    const [run] = call?.arguments ?? [];
    if ((name === "$then" || name === "$catch") && run && "params" in run) return bodyOf(callIn(run.body), program);
    if (mentions(program, new Set([name])).length !== 2) return undefined;
    const declared = program.body
      .flatMap<AnyNode>((node) => (node.type === "VariableDeclaration" ? node.declarations : node))
      .find((node) => "id" in node && node.id?.type === "Identifier" && node.id.name === name);
    callee = declared?.type === "VariableDeclarator" ? declared.init : declared;
  }
  return callee && "params" in callee ? callee.body : undefined;
}

/** Gives the `try` that is such a handler. In `main().catch(report)`, it makes the `catch` one instead. */
export function findLastResort(program: Program): AnyNode | undefined {
  const holdsEveryCall = ({ start, end }: AnyNode): boolean => {
    const powers = mentions(program, POWERS);
    return powers.length > 0 && powers.every((at) => at >= start && at < end);
  };
  let last: Maybe = program.body.at(-1);
  const call = callIn(last);
  const main = bodyOf(call, program);
  if (call?.callee.type === "Identifier" && call.callee.name === "$catch" && main && holdsEveryCall(main)) {
    const [, handler] = call.arguments;
    const ignoresItsError = handler && "params" in handler && handler.params.length === 0;
    if (!ignoresItsError) call.callee.name = "$report";
  }
  if (main?.type === "BlockStatement") last = main.body.at(-1);
  return last?.type === "TryStatement" && reportsItsError(last) && holdsEveryCall(last.block) ? last : undefined;
}
