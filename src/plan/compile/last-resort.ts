/**
 * Finds the handler that a model puts around its whole plan only to report a failure. An error that reaches it is
 * treated as if nothing had caught it, so which handler is picked here bears on precision and not on soundness.
 */
import type { AnyNode, CallExpression, Program, TryStatement } from "acorn";
import { isInside, type Maybe, type Mentions } from "./syntax.ts";

function reportsItsError({ handler, finalizer }: TryStatement, mentions: Mentions): boolean {
  if (finalizer || handler?.param?.type !== "Identifier") return false;
  return (mentions.get(handler.param.name) ?? []).some(({ node }) => isInside(node, handler.body));
}

/** The call that a statement makes, awaits or returns. */
function callIn(node: Maybe): CallExpression | undefined {
  if (node?.type === "ExpressionStatement") return callIn(node.expression);
  if (node?.type === "ReturnStatement" || node?.type === "AwaitExpression") return callIn(node.argument);
  return node?.type === "CallExpression" ? node : undefined;
}

/** The body of a function that only this call runs: `main()` or `(async () => { ... })()`, also before a `then`. */
function bodyOf(call: CallExpression | undefined, program: Program, mentions: Mentions): AnyNode | undefined {
  let callee: Maybe = call?.callee;
  if (callee?.type === "Identifier") {
    const { name } = callee;
    const [run] = call?.arguments ?? [];
    if ((name === "$then" || name === "$catch") && run && "params" in run)
      return bodyOf(callIn(run.body), program, mentions);
    if (mentions.get(name)?.length !== 2) return undefined;
    const declared = program.body
      .flatMap<AnyNode>((node) => (node.type === "VariableDeclaration" ? node.declarations : node))
      .find((node) => "id" in node && node.id?.type === "Identifier" && node.id.name === name);
    callee = declared?.type === "VariableDeclarator" ? declared.init : declared;
  }
  return callee && "params" in callee ? callee.body : undefined;
}

/** Gives the `try` that is such a handler. In `main().catch(report)`, it makes the `catch` one instead. */
export function findLastResort(program: Program, mentions: Mentions): AnyNode | undefined {
  const powers = ["tools", "extract", "release", "load"].flatMap((name) => mentions.get(name) ?? []);
  const holdsEveryCall = (body: AnyNode) => powers.length > 0 && powers.every(({ node }) => isInside(node, body));
  let last: Maybe = program.body.at(-1);
  const call = callIn(last);
  const main = bodyOf(call, program, mentions);
  if (call?.callee.type === "Identifier" && call.callee.name === "$catch" && main && holdsEveryCall(main)) {
    const [, handler] = call.arguments;
    const ignoresItsError = handler && "params" in handler && handler.params.length === 0;
    if (!ignoresItsError) call.callee.name = "$report";
  }
  if (main?.type === "BlockStatement") last = main.body.at(-1);
  return last?.type === "TryStatement" && reportsItsError(last, mentions) && holdsEveryCall(last.block)
    ? last
    : undefined;
}
