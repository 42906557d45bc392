/** Gives the label that the coding pack's settings hold under each name. */
import { own } from "../../policy/evaluate.ts";
import type { Resolver } from "../../runtime/types.ts";

export const resolve: Resolver = (names: string[], { config }) => names.map((name) => own(config.labels, name));
