/** Gives the label that the coding pack's settings hold under each name. */

import type { Resolver } from "../../kernel/port.ts";
import { own } from "../../policy/evaluate.ts";

export const resolve: Resolver = (names: string[], { config }) => names.map((name) => own(config.labels, name));
