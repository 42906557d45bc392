/** The file of `mayflow test`: a policy author's example flows, with the verdict that each step should get. */
import * as z from "zod";
import { Faults, parseSource, type Spot } from "../policy/source.ts";
import { readText } from "../policy/text.ts";

const text = z.string().min(1);
const data = z.record(z.string(), z.unknown());
const count = z.int().min(0);

const step = z.strictObject({
  tool: text.optional(),
  channel: text.optional(),
  server: text.optional(),
  args: data.optional(),
  env: data.optional(),
  hide: z.boolean().optional(),
  returns: z.unknown().optional(),
  throws: text.optional(),
  meta: data.optional(),
  as: z.string().regex(/^\w+$/, "use letters, digits and _").optional(),
  expect: z.enum(["allow", "ask", "deny", "withheld"]).optional(),
  code: text.optional(),
  withheld: count.optional(),
  hidden: count.optional(),
  "approved-by": z.array(text).min(1).optional(),
});

/** The first stub whose key is equal answers. One with no key answers any. */
const stubs = z.record(z.string(), z.array(z.strictObject({ key: z.unknown().optional(), answer: z.unknown() })));

/** What a flow inherits from its file. */
const setting = {
  principal: z.union([text, z.strictObject({ id: text, tenant: text.optional() })]).optional(),
  task: text.optional(),
  purpose: text.optional(),
  env: data.optional(),
  resolvers: stubs.optional(),
  lookups: stubs.optional(),
};

const flow = z.strictObject({ name: text, ...setting, prompt: text.optional(), steps: z.array(step).min(1) });
const only = { principal: text.optional(), task: text.optional() };
const never = z.union([
  z.strictObject({ from: text, to: text, ...only }),
  z.strictObject({ tool: text, above: z.record(text, z.number()), ...only }),
]);
const exampleFile = z.strictObject({
  policy: text.optional(),
  ...setting,
  flows: z.array(flow).min(1).optional(),
  never: z.array(never).min(1).optional(),
});

export type ExampleStep = z.infer<typeof step>;
export type ExampleFlow = z.infer<typeof flow>;
export type ExampleFile = z.infer<typeof exampleFile>;
export type Never = z.infer<typeof never>;
export type Stubs = z.infer<typeof stubs>;

function checkStep(each: ExampleStep, spot: Spot): void {
  const { expect = "allow" } = each;
  if ((each.tool === undefined) === (each.channel === undefined)) spot.fault('a step needs a "tool" or a "channel".');
  if (each.returns !== undefined && each.throws) spot.at("throws").fault('a step "returns" or "throws", not both.');
  if (each["approved-by"] && expect !== "ask") spot.at("approved-by").fault('"approved-by" needs "expect: ask".');
  if (each.code && expect === "allow") spot.at("code").fault('a "code" belongs to a step that expects a refusal.');
  if (expect === "allow" || each["approved-by"]) return;
  for (const key of ["withheld", "hidden", "as"] as const) {
    if (each[key] !== undefined) spot.at(key).fault(`"${key}" is about a result, and this step expects none.`);
  }
}

/** Throws if the file is faulty. Later findings are added to `faults` through the spot, so that they carry a line. */
export function readExamples(file: string, faults: Faults = new Faults()): { value: ExampleFile; spot: Spot } {
  const parsed = parseSource(file, readText(file, "the example flows"), exampleFile, faults);
  if (!parsed.value.flows && !parsed.value.never) parsed.spot.fault('the file needs "flows" or "never".');
  for (const [i, { steps }] of (parsed.value.flows ?? []).entries()) {
    for (const [j, each] of steps.entries()) checkStep(each, parsed.spot.at("flows", i, "steps", j));
  }
  faults.throwAny();
  return parsed;
}
