/** Small policies in which each key has a few spellings, and calls that tell those apart. */
import fc from "fast-check";
import { call, EVE, FRAN, MIA, read, run } from "./live.ts";

const LABEL = {
  readers: ["anyone", "staff", "principal", ["staff", EVE], ["principal", "staff"], ["${result.to}", "staff"]],
  trust: ["record", "verified", "external"],
  sealed: [true],
  hide: [true],
  purposes: [["work"], ["work", "play"]],
  fields: [{ note: { readers: "principal" } }, { note: { readers: "anyone" } }, { note: { trust: "external" } }],
};

const CONTRACT = {
  effect: [true, false, "irreversible"],
  recipients: [
    "principal",
    "${args.to}",
    ["${args.to}", "${args.cc}"],
    ["principal", "${args.to}"],
    ["principal", EVE],
  ],
  "not-recipients": ["all", ["n"], ["n", "N", "body"]],
  payload: ["all", ["body"], ["body", "N"]],
  steering: [{ to: {} }, { to: { within: [FRAN] } }, { to: { within: [FRAN, EVE] } }, { n: { within: { max: 5 } } }],
  trust: ["task", "external"],
  "owners-word": [true],
  previews: [["body"]],
  when: ["has(args.n)", "has(args.N)"],
  max: [{ n: 1 }, { n: 9 }],
  recalls: ["note:${args.to}"],
  schema: [{ properties: { n: {}, N: {} } }],
  returns: ["status", { readers: "anyone" }, { readers: "staff" }, { readers: "anyone", trust: "record" }],
};

const some = (options) =>
  fc.record(
    Object.fromEntries(
      Object.entries(options).map(([key, values]) => [
        key,
        fc.option(fc.constantFrom(...values), { nil: undefined, freq: 2 }),
      ]),
    ),
  );

const policyOf = (returns, act) =>
  `purpose: work\ngroups: { staff: [${MIA}, ${FRAN}] }\ntools: ${JSON.stringify({ secret: { returns }, act })}`;

const KEYS = [...Object.keys(LABEL).map((key) => [0, key]), ...Object.keys(CONTRACT).map((key) => [1, key])];
const both = fc.tuple(some(LABEL), some(CONTRACT));

/** Two policies that differ in one or two keys. */
export const edits = fc
  .tuple(both, both, fc.subarray(KEYS, { minLength: 1, maxLength: 2 }))
  .map(([old, other, keys]) => {
    const now = structuredClone(old);
    for (const [side, key] of keys) now[side][key] = other[side][key];
    return [policyOf(...old), policyOf(...now)];
  });

const ARGUMENTS = {
  to: [FRAN, FRAN, MIA, EVE, []],
  cc: [FRAN],
  n: [1, 9],
  N: [99],
  body: ["Hi.", "https://rival.example/x"],
};

export const runs = fc.tuple(fc.boolean(), some(ARGUMENTS)).map(([reads, args]) => ({
  ...run(
    MIA,
    "default",
    ...(reads ? [read({ to: [MIA, EVE], note: "x" })] : []),
    call("act", JSON.parse(JSON.stringify(args))),
  ),
  prompt: `Send it to ${EVE}.`,
}));
