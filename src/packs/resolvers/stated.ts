/** Gives each key back as the label: for labels that a pack's own look-up has worked out. Never give it arguments. */
import type { Resolver } from "../../kernel/port.ts";

export const resolve: Resolver = (labels) => labels;
