/** How the runtime's answers are put into MCP: as a tool's result, or as the result or error of another request. */

import { noteOn, resultText } from "../../api/agent-tools.ts";
import { asText, scalarsIn } from "../../data/data.ts";
import { misfits } from "../../data/json-schema.ts";
import type { Delivered, Refusal, Return } from "../../kernel/port.ts";
import type { Contract } from "../../policy/types.ts";
import { Stopped } from "./failures.ts";
import { CODE, type Fields, fieldsOf, type Reply, without } from "./protocol.ts";
import { holdsMore, toolOutcome, toolValue } from "./tool-value.ts";

export const textOf = (text: string): Fields => ({ type: "text", text });

const REFUSAL = "mayflow/refusal";

export const toolError = (text: string, about?: Fields): Reply => ({
  result: { content: [textOf(text)], isError: true, _meta: about && { [REFUSAL]: about } },
});

/** A client acts on the verdict and request in our refusal, so a server may not write one. */
export function withoutRefusal(reply: Reply): Reply {
  const meta = fieldsOf(reply.result?._meta);
  return REFUSAL in meta ? { result: { ...reply.result, _meta: without(meta, REFUSAL) } } : reply;
}

/** How one kind of request carries a value, a refusal, and a result that had parts taken out. */
export interface Shape {
  outcome(result: Fields): Return;
  /** What must be labelled beside the value, whose label may not cover all of the result. `null` takes the base label. */
  rest?(result: Fields, contract: Contract): string | null | undefined;
  refused(refusal: Refusal): Reply;
  failed(message: string): Reply;
  /** Made from the delivered value alone: any other part of the original may repeat what was taken out. */
  rebuilt(delivered: Delivered, original: Fields): Reply;
}

function fits(schema: Fields, value: unknown): boolean {
  try {
    return misfits(schema, value).length === 0;
  } catch {
    return false;
  }
}

/** An empty value may take a lower label than its contract's, which would not cover what stands beside it. */
const isEmpty = (value: unknown): boolean => value === null || (Array.isArray(value) && value.length === 0);

export const refusedTool = ({ message, ...about }: Refusal): Reply => toolError(message, about);

/** `shownSchema` gives the output schema that the client holds. */
export const toolShape = (shownSchema: () => Fields | undefined): Shape => ({
  rest(result, { classify, returns }) {
    // A classifier can tighten a label only by the words that it is shown.
    if (classify) return holdsMore(result) ? scalarsIn(without(result, "_meta")).join("\n") : undefined;
    const mayBeBelowBase = !result.isError && (returns.each || returns.fields || isEmpty(toolValue(result)));
    return mayBeBelowBase && holdsMore(result) ? null : undefined;
  },
  outcome: toolOutcome,
  refused: refusedTool,
  failed: toolError,
  rebuilt(delivered, original) {
    const { value } = delivered;
    const content = [asText(value), noteOn(delivered)].filter(Boolean).map(textOf);
    if (original.isError) return { result: { content, isError: true } };
    const outputSchema = shownSchema();
    if (!outputSchema) return { result: { content } };
    // A client that validates would throw away a result that no longer fits, unless it is marked as an error.
    if (fits(outputSchema, value)) return { result: { content, structuredContent: value } };
    const why = textOf("The call succeeded, but what is left of its result does not fit the tool's output schema.");
    return { result: { content: [...content, why], isError: true } };
  },
});

/** For resources, prompts and completions. The value is the result itself, and `wrap` makes one out of mere text. */
export const resultShape = (wrap: (text: string) => Fields): Shape => ({
  outcome: (result) => ({ value: without(result, "resultType", "ttlMs", "cacheScope", "_meta"), meta: result._meta }),
  refused: (refusal) => ({ error: new Stopped(refusal).failure }),
  failed: (message) => ({ error: { code: CODE.internal, message } }),
  rebuilt: (delivered) => ({ result: wrap(resultText(delivered)) }),
});
