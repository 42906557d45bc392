/** The CEL engine. It is slow to load, so the runtime imports it only for a contract that needs it. */
import { createRequire } from "node:module";
import { Environment } from "@marcbachmann/cel-js";
import type { RE2JS } from "re2js";

/** CEL's own `matches` backtracks, so the compiler rewrites calls of it to this linear-time one. */
export const LINEAR_MATCHES = "re2Matches";

const patterns = new Map<string, RE2JS>();

export function pattern(source: string): RE2JS {
  let compiled = patterns.get(source);
  if (!compiled) {
    const engine: typeof import("re2js") = createRequire(import.meta.url)("re2js");
    compiled = engine.RE2JS.compile(source);
    patterns.set(source, compiled);
  }
  return compiled;
}

export const environment: Environment = new Environment({
  unlistedVariablesAreDyn: true,
  homogeneousAggregateLiterals: false,
  enableOptionalTypes: true,
}).registerFunction(`string.${LINEAR_MATCHES}(string): bool`, (text: string, source: string) =>
  pattern(source).matcher(text).find(),
);
