// Each field of a compiled policy is changed in turn. Only the kinds of change that are named here may go unlisted.
import { expect, test } from "vitest";
import { ruleChanges } from "../../src/flows/against.ts";
import { Rules } from "../../src/policy/rules.ts";
import { policyFile } from "../../src/policy/schema.ts";
import { rulesOf } from "./live.ts";

const EVERY_KEY = `principal: mia@corp.example
purpose: work
task: work
use: []
observe: { tools: [find], tenants: [acme] }
candidate: next.yaml
unlisted: guard
ask: principal
people: { mia@corp.example: ["github:mia"] }
groups: { staff: [mia@corp.example], "tenant:acme": [al@acme.example], board: { resolver: r } }
contacts: { al@acme.example: [Al] }
shared-hosts: [forum.example]
owners: { staff: principal }
resolvers: { r: { server: crm, tool: who, args: { id: "\${key}" } } }
prompt: { readers: staff }
tasks: { work: { purpose: work, tools: [find], principals: [staff], trust: record, audience: staff, pin: { pay: { org: a } } } }
channels: {}
servers: { bare: {}, crm: { with: { cel: 1, named: 2 }, cleared: [staff] } }
models: { cloud: { except: [staff] } }
envelopes: { name: desk, callers: { bot: { keys: [${"k".repeat(43)}] } } }
releases: { mean: { owner: staff, to: anyone, purpose: work, keep: [a] } }
extraction: { bits: 1 }
tools:
  any: { dispatch: { tool: name, args: args } }
  find:
    { effect: false, recipients: nobody, classify: r, attested: true, page: "\${args.url}", recalls: "note:\${args.id}",
      messages: { from: "\${item.from}", text: "\${item.text}" }, cases: [{ if: args.all }],
      returns: { owner: staff, readers: [staff, principal], purposes: [work], trust: verified, sealed: true, hide: true,
        each: { fields: { id: { optional: true, resolve: { r: "\${value}" }, cases: [{ if: item.mine, trust: record }] } } } } }
  pay:
    { effect: irreversible, recipients: [staff, "\${args.to}"], payload: [body], previews: [body], owners-word: true,
      steering: { to: { trust: record, vouch: [find.id], within: [a] }, n: { within: { max: 5 } }, x: { value: "\${links}" } },
      reads: { readers: staff }, when: "args.n < 9", max: { n: 9 }, after: { tool: find, key: "\${args.id}" },
      limit: { max: 3, every: 1d }, ground: { body: { in: [find] } }, ask: staff, confirm: staff, keeps: "note:\${args.id}",
      lookup: { who: { r: "\${args.to}" } }, not-recipients: [tag], schema: { properties: { cel: {} } }, returns: status }`;

const SCALES = [
  ["external", "untrusted", "verified", "record", "task"],
  ["deny", "guard"],
];

/** Each way to change a value, or one thing inside it: where, how, and the new value. */
function* changesOf(value, path = ""): Generator<[string, unknown]> {
  const scale = SCALES.find((each) => each.includes(value));
  const at = scale?.indexOf(value);
  if (scale?.[at + 1]) yield [`${path} raised`, scale[at + 1]];
  if (scale?.[at - 1]) yield [`${path} lowered`, scale[at - 1]];
  if (typeof value === "string" && !scale) yield [`${path} changed`, `${value}2`];
  if (typeof value === "boolean") yield [`${path} ${value ? "cleared" : "set"}`, !value];
  if (typeof value === "number")
    yield* [
      [`${path} raised`, value + 1],
      [`${path} lowered`, value - 1],
    ];
  if (Array.isArray(value)) {
    // A pair, such as a field's name and its rule, keeps its length.
    const isPair = /(groups|fields|max|owners)\.#$/.test(path);
    if (!isPair && typeof value[0] === "string") yield [`${path} grown`, [...value, "other"]];
    for (const [i, item] of value.entries()) {
      if (!isPair) yield [`${path} shrunk`, value.toSpliced(i, 1)];
      for (const [how, each] of changesOf(item, `${path}.${isPair ? i : "#"}`)) yield [how, value.with(i, each)];
    }
  } else if (typeof value === "object") {
    yield [`${path} given a key that nobody knows`, { ...value, novel: 1 }];
    for (const [key, item] of Object.entries(value).filter(([, each]) => each !== undefined)) {
      // An empty list says what none would, and `Rules` works a missing kind out.
      if (item.length !== 0 && key !== "kind") yield [`${path}.${key} dropped`, { ...value, [key]: undefined }];
      for (const [how, each] of changesOf(item, `${path}.${key}`)) yield [how, { ...value, [key]: each }];
    }
  }
}

function isListed(old, policy): boolean {
  try {
    return !ruleChanges(old, new Rules(policy)).next().done;
  } catch (error) {
    // A key that the compiler always writes is gone, so the command would fail.
    return error instanceof TypeError;
  }
}

/** A case is compared as its contract is, and a part's label as the whole's. */
const kindOf = (how) =>
  how
    .replace(".cases.#.contract", "")
    .replace(/\.(returns|reads)(\.each|\.fields\.#\.1|\.cases\.#\.rule)*/, ".label")
    .replace(/\.(marks|schemaKeys)\b.*/, ".$1")
    .replaceAll(".#", "")
    .slice(1);

const HARMLESS = [
  ...["version changed", "version dropped", "candidate dropped", "tasks.cel dropped", "tasks.cel set"],
  ...["cel", "grounds"].flatMap((key) => ["cleared", "dropped", "set"].map((how) => `contracts.${key} ${how}`)),
  ...["limits", "when", "steering.within"].flatMap((key) => [
    `contracts.${key}.rule changed`,
    `contracts.${key}.rule dropped`,
  ]),
  "contracts.marks",
  // They follow from rules that are compared themselves. They shrink only where each argument steers alike.
  ...["inspects", "named"].flatMap((key) =>
    ["changed", "dropped", "grown", "shrunk"].map((how) => `contracts.${key} ${how}`),
  ),
];

const STRICTER = [
  ...["ask dropped", "groups.1 shrunk", "observe dropped", "releases dropped", "releases shrunk", "servers shrunk"],
  ...["tasks shrunk", "tasks.principals shrunk", "tasks.tools shrunk", "unlisted lowered"],
  ...[
    ...["irreversible set", "trust raised", "recipients grown", "payload dropped", "payload shrunk"],
    ...["known.others dropped", "known.others shrunk", "ownersWord cleared", "ownersWord dropped"],
    ...["limits.apart cleared", "limits.apart dropped", "limits.max lowered", "max.1 lowered"],
    ...["label.purposes shrunk", "label.readers shrunk", "label.trust lowered", "label.vouches dropped"],
    // Only where anyone could read it before.
    ...["label.readers changed", "label.readers grown"],
    // Only a rule that asks for no more than its contract does.
    "steering shrunk",
    ...["steering.trust raised", "steering.vouch dropped", "steering.vouch shrunk", "steering.within dropped"],
    ...["max lowered", "min raised", "values dropped", "values shrunk"].map((how) => `steering.within.${how}`),
  ].map((how) => `contracts.${how}`),
];

test("the policy has every key that a file can have", () => {
  const { tools, ...top } = policyFile.shape;
  const inContract = tools.unwrap().valueType.shape;
  const keys = Object.keys({ ...top, ...inContract, ...top.tasks.unwrap().valueType.shape });
  expect(keys.filter((key) => !`version: 1\n${EVERY_KEY}`.includes(`${key}:`))).toEqual([]);
});

test("a change of any field is listed, unless it is of a kind known to be harmless or stricter", () => {
  const whole = rulesOf(EVERY_KEY).policy;
  const old = new Rules({ ...whole, contracts: whole.contracts.filter(({ kind }) => kind === "tool") });
  const changes = [...changesOf(old.policy)];
  const unlisted = changes.filter(([, policy]) => !isListed(old, policy)).map(([how]) => kindOf(how));
  expect(changes.length).toBeGreaterThan(900);
  expect([...new Set(unlisted)].sort()).toEqual([...HARMLESS, ...STRICTER].sort());
});
