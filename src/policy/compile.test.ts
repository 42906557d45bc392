import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@cfworker/json-schema";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { CANARY, mayflow, scratch } from "../../test/support/world.ts";
import { compilePolicy } from "./compile.ts";
import { loadPolicy } from "./load.ts";
import { jsonSchema } from "./schema.ts";

const OFFICE = readFileSync("examples/office/mayflow.yaml", "utf8");
const RICH = `
version: 1
groups: { staff: ["*@corp.example"], board: { resolver: directory } }
resolvers: { directory: { timeout: 1s } }
owners: { staff: { by: staff, count: 2 } }
tasks: { reply: { tools: [read] } }
channels: { log: { recipients: staff } }
extraction: { bits: 1 }
servers: { notes: { cleared: { except: [staff] }, channels: { resources: { returns: { trust: record } } } } }
releases: { mean: { owner: staff, to: anyone, purpose: p, aggregate: { id: id, measure: count, least: 5 } } }
tools:
  read:
    returns: { cases: [{ if: "true", hide: true }], each: { fields: { id: { trust: record } } } }
  send:
    steering: { to: { within: { max: 5 } } }
    cases: [{ if: "true", limit: [{ max: 1 }] }]
    after: { tool: read }
    when: { test: "true", says: always }
    ground: { body: { in: [read] } }
`;

function faultsOf(text) {
  try {
    compilePolicy("p.yaml", text);
    return "";
  } catch (error) {
    if (error.code !== "policy_invalid") throw error;
    return error.message;
  }
}

const inTool = (keys) =>
  `version: 1\ngroups: { staff: [] }\ntools:\n  read: { returns: { fields: { a: {} } } }\n  send:\n    ${keys}\n`;

test.each([
  [inTool("recipents: staff"), '6:5: unknown key "recipents". Did you mean "recipients"?'],
  [inTool("Payload: [a]"), '6:5: unknown key "Payload". Did you mean "payload"?'],
  [inTool("returns: { each: { trsut: record } }"), '6:24: unknown key "trsut". Did you mean "trust"?'],
  [
    inTool("returns: { trust: recrod }"),
    '6:16: "trust" must be "task" or "record" or "verified" or "untrusted" or "external". Did you mean "record"?',
  ],
  [
    inTool("effect: irreversable"),
    '6:5: "effect" must be true or false or "irreversible". Did you mean "irreversible"?',
  ],
  [inTool("payload: body"), '6:5: "payload" must be "all" or a list.'],
  [inTool("payload: [a]\n    payload: all"), '7:5: duplicate key "payload".'],
  [inTool("recipients: [staff, stafff]"), '6:25: there is no group "stafff". Did you mean "staff"?'],
  [inTool("returns: { readers: public }"), '6:16: there is no group "public". Did you mean "anyone"?'],
  [inTool("recipients: a@x.example, b@x.example"), "6:5: write one plain address here, and several as a list."],
  [
    inTool('recipients: "a*@x.example"'),
    '6:5: "a*@x.example" is no pattern that can match: use *@DOMAIN, *@*.DOMAIN, KIND:* or host:*.DOMAIN.',
  ],
  [inTool("recipients: ${arg.to}"), '6:5: unknown variable "arg". Did you mean "args"?'],
  [inTool("recipients: ${principal.tenent}"), '6:5: principal has no "tenent". Did you mean "tenant"?'],
  [inTool("recipients: ${args.to"), '6:5: "${" is never closed by "}".'],
  [inTool("when: 1 + 1"), "6:5: a condition must be true or false, and this is of type int."],
  [
    inTool("when: args.a.matches(args.b)"),
    "6:5: matches() takes its pattern as text in quotes, and not from a variable.",
  ],
  [inTool("after: raed"), '6:5: no tool "raed" has a contract. Did you mean "read"?'],
  [
    inTool("steering: { to: { vouch: [read.a] } }"),
    `6:31: "read.a" cannot vouch: its tool's "returns" must declare that field, with trust verified or better.`,
  ],
  [
    inTool("payload: [to]\n    steering: { to: {} }"),
    '7:17: "to" is under both "payload" and "steering". Keep it in one of them.',
  ],
  [inTool("steering: { 'to, cc': {}, cc: { trust: task } }"), '6:31: "cc" has two rules: write one.'],
  [inTool("returns: { fields: { 'a, b': {}, b: {} } }"), '6:38: "b" has two rules: write one.'],
  [
    inTool("after: { tool: read, key: id }"),
    '6:26: "id" would be the same text for every call. Did you mean "${args.id}"?',
  ],
  [
    inTool("limit: { max: 1, total: fee }"),
    '6:22: "fee" would be the same text for every call. Did you mean "${args.fee}"?',
  ],
  [inTool("limit: { max: 1, every: 0d }"), '6:22: "every": expected a duration above zero.'],
  [
    inTool("when: size(links) == 0"),
    '6:5: unknown variable "links". It needs "previews" to name the arguments that hold them.',
  ],
  [
    inTool("when: item.a.all(item, item)"),
    '6:5: unknown variable "item". Here there are: principal, purpose, args, lookup, config, env.',
  ],
  [
    inTool("recipients: host:https://a.example"),
    "6:5: write one host alone, such as docs.example: no scheme, port or path.",
  ],
  [
    inTool("recipients: user:a, user:b"),
    "6:5: write one KIND:NAME here, with no blank after the colon, and several as a list.",
  ],
  [inTool("recipients: principal, ${args.to}"), "6:5: this would be taken as one name: write several as a list."],
  [inTool("recipients: group:staf"), '6:5: there is no group "group:staf". Did you mean "group:staff"?'],
  [
    inTool("recipients: nobody"),
    '6:5: a tool that changes something and has no recipient is treated as sending to the public. If nobody else sees it, write "principal".',
  ],
  ["version: 1\nmodels: { m: { except: [anyone] } }", '2:11: the public owns nothing: for every owner, write "*".'],
  ["version: 1\nprincipal: ${env.USER}", '2:1: "${...}" cannot be used here. Write a fixed name.'],
  ["version: 1\nresolvers: { r: { args: { id: 1 } } }", '2:14: "args" and "value" need a "tool" to call.'],
  [inTool("steering: { n: { within: { max: -5 } } }"), '6:22: no value lies between a "min" of 0 and this "max".'],
  [inTool("classify: scan"), '6:5: no resolver "scan" is declared under "resolvers".'],
  [
    `${inTool("returns: status")}tasks: { t: { tools: [snd] } }`,
    '7:23: no tool "snd" has a contract. Did you mean "send"?',
  ],
  [`${inTool("returns: status")}tasks: { t: { tool: [send] } }`, '7:15: unknown key "tool". Did you mean "tools"?'],
  ["version: 1\nchannels: { anwser: {} }", '2:13: unknown key "anwser". Did you mean "answer"?'],
  [
    "version: 1\ntools: { 'get_*': {} }",
    "2:10: name each tool in full: a pattern would cover tools that nobody has reviewed.",
  ],
  [
    "version: 1\nreleases: { r: { endorse: verified, owner: principal, disclose: true } }",
    '2:13: "endorse" cannot go with "owner", "to" or "purpose". Write one entry that raises trust, and another that adds readers.',
  ],
  ["```yaml\nversion: 1\n```\n", "1:1: this ``` is left over from Markdown; remove it, and the one at the end."],
  ['version: "1"', '1:1: "version" must be 1. Write it without quotes.'],
  ["tools: {}", '1:1: "version" is missing: it must be 1.'],
  ["", "1:1: the file must be a map."],
])("a fault has its place and a hint (%#)", (text, fault) => {
  expect(faultsOf(text)).toBe(`p.yaml:${fault}`);
});

test("an expression without quotes in a list is explained", () => {
  expect(faultsOf(inTool("recipients: [${args.to}]"))).toContain(
    'p.yaml:6:19: inside [ ] or { }, an expression needs quotes: "${...}".',
  );
});

test.each(["steering: { mail.to: { vouch: [prompt] } }", "payload: [mail.body]"])("%s is no path", (keys) => {
  expect(faultsOf(inTool(keys))).toContain("is taken as one key");
  expect(faultsOf(inTool(keys.replace(".", "\\.")))).toBe("");
});

test("no example policy leaves check to ask for its not-recipients", () => {
  const notes = new Set();
  const files = readdirSync("examples", { recursive: true }).filter((file) => /(?<!\.test)\.yaml$/.test(file));
  for (const file of files) compilePolicy(file, readFileSync(`examples/${file}`, "utf8"), notes);
  expect([...notes].filter((note) => note.includes("not-recipients"))).toEqual([]);
  expect(files.length).toBeGreaterThan(10);
});

function* mapsIn(value) {
  if (typeof value !== "object" || value === null) return;
  if (!Array.isArray(value)) yield value;
  for (const each of Object.values(value)) yield* mapsIn(each);
}

test("an unknown key at any depth stops loading, at its line", () => {
  expect(faultsOf(RICH)).toBe("");
  const count = [...mapsIn(parse(RICH))].length;
  for (let i = 0; i < count; i++) {
    const policy = parse(RICH);
    [...mapsIn(policy)][i].zzz = 7;
    const text = stringify(policy);
    expect(faultsOf(text)).toContain(`p.yaml:${text.split("\n").findIndex((line) => line.includes("zzz")) + 1}:`);
  }
  expect(count).toBeGreaterThan(30);
});

test("the JSON Schema takes what the loader takes, and refuses an unknown key", () => {
  const validator = new Validator(jsonSchema(), "2020-12");
  expect([RICH, OFFICE, inTool("recipents: a")].map((text) => validator.validate(parse(text)).valid)).toEqual([
    true,
    true,
    false,
  ]);
});

test("a policy as people really save it has the clean one's version", async () => {
  const file = join(scratch(), "política.yaml");
  const versions = new Set();
  const saved = [
    OFFICE,
    `\ufeff${OFFICE}`,
    OFFICE.replaceAll("\n", "\r\n"),
    `# Café ☕\n\n---\n${OFFICE.replaceAll("\n", "  \n\n")}`,
    OFFICE.trimEnd(),
  ];
  for (const text of saved) {
    writeFileSync(file, text);
    versions.add((await loadPolicy(file)).policy.version);
  }
  expect(versions.size).toBe(1);
  expect(compilePolicy("p", OFFICE.replace("trust: untrusted", "trust: external")).policy.version).not.toBe(
    [...versions][0],
  );
  writeFileSync(file, `\ufeff${OFFICE}`, "utf16le");
  await expect(loadPolicy(file)).rejects.toThrow("it is not UTF-8");
});

test("check exits 0, or gives FILE:LINE for each fault and quotes no value", () => {
  expect(mayflow(["check", "--policy", "examples/office/mayflow.yaml"]).status).toBe(0);
  const file = join(scratch(), "bad.yaml");
  writeFileSync(file, `version: 1\nextraction: { url: ${CANARY} }\nunlisted: ${CANARY}\n`);
  const { status, stderr } = mayflow(["check", "--policy", file]);
  expect([status, stderr.match(/bad\.yaml:\d/g).sort()]).toEqual([1, ["bad.yaml:2", "bad.yaml:3"]]);
  expect(stderr).not.toContain(CANARY);
});

test.each([
  ["nesting", `version: 1\ntools: { a: { returns: ${"{ each: ".repeat(20_000)}{}${" }".repeat(20_000)} } }`],
  ["a cycle of aliases", "version: 1\ntools: { a: { returns: &x { each: *x } } }"],
  [
    "an alias bomb",
    `version: 1\na0: &a0 [x]\n${Array.from({ length: 30 }, (_, i) => `a${i + 1}: &a${i + 1} [*a${i}, *a${i}, *a${i}]`).join("\n")}`,
  ],
  ["size", `version: 1\n#${"x".repeat(5 * 1024 * 1024)}`],
])("a policy past the limit of %s is refused", (_, text) => {
  expect(faultsOf(text)).toMatch(/^p\.yaml:\d+:\d+: /);
});

test("no edit of a policy's text gives anything but a policy or a list of faults", () => {
  const pieces = [
    "",
    "\n",
    "  ",
    ":",
    "- ",
    "[",
    "}",
    "${",
    "*",
    "&a ",
    "*a",
    '"',
    "#",
    "null",
    "__proto__",
    "constructor",
    "\t",
    "!!x ",
    "1e999",
    ",",
    "? ",
  ];
  const edit = fc.tuple(fc.nat(), fc.nat(12), fc.constantFrom(...pieces));
  fc.assert(
    fc.property(fc.constantFrom(RICH, OFFICE), fc.array(edit, { minLength: 1, maxLength: 3 }), (text, edits) => {
      const edited = edits.reduce(
        (so, [at, cut, piece]) => so.slice(0, at % so.length) + piece + so.slice((at % so.length) + cut),
        text,
      );
      expect(faultsOf(edited)).toMatch(/^$|^p\.yaml:\d+:\d+: /);
    }),
    { seed: 7, numRuns: Number(process.env.RUNS ?? 400) },
  );
});
