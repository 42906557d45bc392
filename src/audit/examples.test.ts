// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the policy's own expressions
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { mayflow, scratch } from "../../test/support/world.ts";
import { runExamples } from "./examples.ts";

const POLICY = `
version: 1
principal: mia@corp.example
ask: principal
groups:
  ops: [mia@corp.example, oli@corp.example]
  board@corp.example: { resolver: directory }
resolvers: { directory: {} }
tools:
  read_incident: { returns: { readers: ops, trust: record } }
  read_page: { returns: { readers: anyone, trust: external } }
  list_mail: { returns: { each: { readers: "\${item.to}", trust: record } } }
  send: { recipients: "\${args.to}", payload: [body], returns: status }
releases:
  status: { owner: ops, to: anyone, purpose: support, keep: { eta: number } }
purpose: support
`;

async function run(steps, top = "resolvers: { directory: [{ answer: [] }] }") {
  const folder = scratch();
  writeFileSync(join(folder, "p.yaml"), POLICY);
  const lines = steps.map((step) => `      - ${step}`).join("\n");
  writeFileSync(join(folder, "p.test.yaml"), `${top}\nflows:\n  - name: it\n    steps:\n${lines}\n`);
  const [{ failure }] = await runExamples(join(folder, "p.test.yaml"));
  return failure?.replace(`${folder}/`, "");
}

const READ = "{ tool: read_incident, returns: { eta: 3 } }";

test("a step with another verdict fails at its line, with the reason", async () => {
  expect(await run([READ, "{ tool: send, args: { to: oli@corp.example } }"])).toBeUndefined();
  expect(await run([READ, "{ tool: send, args: { to: x@evil.example } }"])).toMatch(
    /^p.test.yaml:6:9: expected allow, and got deny.\n +not_a_reader: ops's data from read_incident/,
  );
  expect(await run([READ, "{ tool: send, args: { to: x@evil.example }, expect: deny, code: limit }"])).toMatch(
    /expected the code limit/,
  );
});

test("a mistyped tool does not pass for a denial", async () => {
  expect(await run(["{ tool: sned, expect: deny }"])).toMatch(/Did you mean "send"/);
  expect(await run(["{ tool: sned, expect: deny, code: unlisted }"])).toBeUndefined();
});

test("stubs answer resolvers, and a missing stub does not pass for a denial", async () => {
  const stub = (key) => `resolvers: { directory: [{ key: ${key}, answer: [oli@corp.example] }] }`;
  const send = (verdict) => `{ tool: send, args: { to: board@corp.example }, expect: ${verdict} }`;
  expect(await run([READ, send("allow")], stub("board@corp.example"))).toBeUndefined();
  expect(await run([READ, send("deny")], stub("other"))).toMatch(/nothing under "resolvers" answers directory/);
  expect(await run([READ, send("deny")], "resolvers: { directory: [{ answer: fails }] }")).toBeUndefined();
});

test("handles and releases pass from step to step", async () => {
  const hidden = "{ tool: read_incident, hide: true, returns: { eta: 3, cause: x }, as: incident }";
  const release = '{ channel: "release:status", args: { value: "${incident}" }, as: status }';
  const send = (name, verdict) =>
    `{ tool: send, args: { to: a@b.example, body: "See \${${name}}" }, expect: ${verdict} }`;
  expect(await run([hidden, release, send("incident", "deny"), send("status", "allow")])).toBeUndefined();
});

test("an approval must come from someone with the authority", async () => {
  const send = (by) => `{ tool: send, args: { to: a@b.example }, expect: ask, approved-by: [${by}] }`;
  expect(await run(["{ tool: read_page }", send("mia@corp.example")])).toBeUndefined();
  expect(await run(["{ tool: read_page }", send("oli@corp.example")])).toMatch(/has no authority/);
});

test("withheld items are counted", async () => {
  const list = (n) => `{ tool: list_mail, returns: [{ to: mia@corp.example }, { to: a@b.example }], withheld: ${n} }`;
  expect(await run([list(1)])).toBeUndefined();
  expect(await run([list(0)])).toMatch(/expected 0 withheld, and got 1/);
});

test("a faulty file is refused with its line", async () => {
  await expect(run(["{ tool: send, expcet: deny }"])).rejects.toThrow(
    /:5:\d+: unknown key "expcet". Did you mean "expect"/,
  );
});

test("the command exits 0 only if every flow passes", () => {
  const file = "examples/invoice/mayflow.test.yaml";
  expect(mayflow(["test", file])).toMatchObject({ status: 0, stdout: expect.stringContaining("2 passed, 0 failed.") });
  expect(mayflow(["test", file, "--policy", "examples/office/mayflow.yaml"]).status).toBe(1);
});

const HIDDEN = "{ tool: read_incident, returns: { eta: 3 }, hide: true, as: incident }";

test("a mistyped name does not pass as text", async () => {
  expect(await run([HIDDEN, '{ tool: send, args: { to: x@evil.example, body: "${incidnet}" } }'])).toMatch(
    /Did you mean "incident"/,
  );
});

test("opening a handle raises the context", async () => {
  const open = '{ channel: open, args: { value: "${incident}" } }';
  expect(await run([HIDDEN, open, "{ tool: send, args: { to: x@evil.example }, expect: deny }"])).toBeUndefined();
});
