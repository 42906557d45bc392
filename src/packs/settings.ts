/** Reads a pack's settings, which arrive as the policy's author wrote them. */
import { itemsOf, textOf } from "../policy/evaluate.ts";

/** One text or a list of them. Anything else throws, which denies the call. */
export const texts = (value: unknown): string[] => (typeof value === "string" ? [value] : itemsOf(value).map(textOf));
