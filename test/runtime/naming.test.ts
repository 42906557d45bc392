// Wherever the policy names a person or a key, each way of writing it means what it says, or is a fault.
import { expect, test } from "vitest";
import { open } from "../../src/index.ts";
import { scratch, world } from "../support/world.ts";

const policy = (more) => `version: 1
principal: mia@corp.example
people: { ann@corp.example: [user:ann] }
groups: { staff: ["*@corp.example"], finance: [fran@corp.example] }
tools:
  mine: { returns: { readers: principal, trust: record } }
  anns: { returns: { owner: ann@corp.example, readers: staff, trust: record } }
  books: { returns: { owner: finance, readers: staff, trust: record } }
  ticket: { returns: { owner: "tenant:a@corp.example", readers: staff, trust: record } }
  mail: { recipients: anyone, returns: status }
${more}`;
const READS = ["mine", "anns", "books", "ticket"];

/** The reads after which the call is allowed. */
async function passing(more, call) {
  const { start } = await world(policy(more), {});
  const passed = [];
  for (const tool of READS) {
    const { task } = await start();
    await task.call({ tool }, () => "");
    if ((await task.call(call, () => "")).ok) passed.push(tool);
  }
  return passed;
}

test.each([
  ["principal", ["mine"]],
  ["user:ann", ["anns"]],
  ["Ann@Corp.example", ["anns"]],
  ['"*@corp.example"', ["mine", "anns"]],
  ["finance", ["books"]],
  ['"tenant:*"', ["ticket"]],
])("a server or a model is cleared for, or denied, the data of %s", async (owner, theirs) => {
  const others = READS.filter((each) => !theirs.includes(each));
  for (const [cleared, expected] of [
    [`[${owner}]`, theirs],
    [`{ except: [${owner}] }`, others],
  ]) {
    const server = `servers: { s: { cleared: ${cleared}, tools: { find: { returns: { readers: anyone } } } } }`;
    expect(await passing(server, { server: "s", tool: "find" })).toEqual(expected);
    expect(await passing(`models: { m: ${cleared} }`, { channel: "model", args: { model: "m" } })).toEqual(expected);
  }
});

test("the most exact entry for a model or an owner counts, wherever it stands", async () => {
  const models = 'models: { "*": all, "far/*": [finance], far/big: [] }';
  const of = (model) => passing(models, { channel: "model", args: { model } });
  expect([await of("llama:8b"), await of("far/small"), await of("far/big")]).toEqual([READS, ["books"], []]);

  const { start } = await world(policy('owners: { "*": staff, "*@corp.example": principal, user:ann: nobody }'), {});
  const asked = async (tool) => {
    const { task } = await start();
    await task.call({ tool }, () => "");
    const { remedies } = (await task.call({ tool: "mail" }, () => "")).refusal;
    return remedies.find(({ kind }) => kind === "ask")?.text.split(" ")[1];
  };
  expect([await asked("books"), await asked("mine"), await asked("anns")]).toEqual([
    "staff",
    "mia@corp.example",
    undefined,
  ]);
});

test.each([
  ['models: { m: { except: ["fin*"] } }', /"fin\*" is no pattern that can match/],
  ["channels: { log: { after: { tool: mine, key: args.id } } }", /Did you mean "\$\{args.id\}"/],
  ['channels: { log: { limit: { max: 5, total: "{{ args.n }}" } } }', /Did you mean "\$\{args.n\}"/],
  ["channels: { log: { recipients: tenant:args.id } }", /Did you mean "tenant:\$\{args.id\}"/],
  ["channels: { log: { keeps: file:$args.path } }", /Did you mean "\$\{args.path\}"/],
  ["tasks: { t: { pin: { mine: { id: principal.tenant } } } }", /Did you mean "\$\{principal.tenant\}"/],
  ['channels: { log: { previews: ["subject, body"] } }', /taken as one key/],
  ["channels: { log: { ground: { note.text: { in: [mine] } } } }", /taken as one key/],
  ["channels: { log: { returns: { fields: { user.email: { hide: true } } } } }", /taken as one key/],
  ["tasks: { t: { pin: { mine: { options.tenant: acme } } } }", /taken as one key/],
  ["tasks: { t: { principals: [principal] } }", /name them/],
  ["channels: { log: { dispatch: { tool: a, args: b }, confirm: principal } }", /put "confirm" there/],
  ["channels: { fetch: { steering: { n: { within: { min: 5, max: 1 } } } } }", /no value lies between/],
  ["ask: { by: ann@corp.example, count: 2 }", /is one person/],
  ["releases: { r: { owner: finance, to: anyone, purpose: p, review: nobody } }", /state one method/],
])("%s, which would match nothing or always the same, is a fault", async (more, cause) => {
  await expect(open({ yaml: policy(more) }, { state: scratch() })).rejects.toThrow(cause);
});

test("a key that does hold a dot can be named", async () => {
  const { start } = await world(policy(String.raw`  row: { returns: { fields: { a\.b: { hide: true } } } }`), {
    row: { "a.b": 1 },
  });
  expect((await (await start()).row()).value["a.b"]).toMatch(/^mfh_/);
});

test.each([
  ["principal", ["mia@corp.example"]],
  ["user:ann", ["Ann <ann@corp.example>"]],
  ["board", ["Ann <ann@corp.example>", "bo@else.example"]],
  ["broken", []],
])("a value is within the members of %s", async (members, expected) => {
  const yaml = policy(`  page: { returns: { readers: anyone } }
  add: { recipients: principal, steering: { who: { within: { members: ${members} } } }, returns: status }
resolvers: { list: {}, down: {} }`).replace(
    "groups: {",
    "groups: { board: { resolver: list }, broken: { resolver: down },",
  );
  const resolvers = { list: () => [["user:ann", "bo@else.example"]], down: () => Promise.reject(new Error()) };
  const { start, callsOf } = await world(yaml, { page: "", add: "" }, { resolvers });
  const { page, add } = await start();
  await page();
  for (const who of ["mia@corp.example", "Ann <ann@corp.example>", "bo@else.example", "eve@else.example"])
    await add({ who });
  expect(callsOf("add").map(({ who }) => who)).toEqual(expected);
});
