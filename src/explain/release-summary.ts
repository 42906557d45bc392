/** A release in words, from the policy alone: what it keeps, of what, and for whom. */
import type { ReleaseMethod, ReleaseRule } from "../policy/types.ts";
import { inProse, readerName, toolName } from "./wording.ts";

function output(method: ReleaseMethod): string {
  switch (method.kind) {
    case "redact":
      return `only ${method.keep.map(([field]) => `"${field}"`).join(", ")}${method.template ? ", as a sentence" : ""}`;
    case "aggregate":
      return `the ${method.measure}${method.field ? ` of "${method.field}"` : ""} over ${method.least} or more records`;
    case "disclose":
      return "the whole value";
    case "custom":
      return "a version that the operator's own code makes";
  }
}

export function releaseSummary({ method, from, lifts }: ReleaseRule): string {
  const source = from ? ` from ${inProse(from.map(toolName), "or")}` : "";
  const use =
    lifts.kind === "release" ? `for ${inProse(lifts.to.map(readerName))}` : "trusted enough to choose what a call does";
  return `${output(method)}${source}, ${use}`;
}
