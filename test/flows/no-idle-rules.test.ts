// A rule must hold under every name of what it is about, or be a fault.
import { expect, test } from "vitest";
import { call, FRAN, MIA, passes, read, rulesOf, run, secret } from "./live.ts";

const toModel = [{ channel: "model", args: { model: "cloud" } }];
const PEOPLE = `people: { "github:fran": [${FRAN}] }`;

test("a pattern under except covers an owner whose alias it matches", async () => {
  const rules = rulesOf(`${PEOPLE}\nmodels: { cloud: { except: ["*@corp.example"] } }
tools: { ${secret("readers: principal")} }`);
  const sends = (principal) => passes(rules, [run(principal, "default", read(), toModel)]);
  expect([await sends(FRAN), await sends("github:gus")]).toEqual([false, true]);
});

test("data that does not say which tenant owns it could be that of a tenant under except", async () => {
  const rules = rulesOf(`models: { cloud: { except: ["tenant:acme"] } }
tools: { ${secret('owner: "tenant:${result.tenant}", readers: principal')} }`);
  const sends = (value) => passes(rules, [run(MIA, "default", read(value), toModel)]);
  expect([await sends({}), await sends({ tenant: "globex" })]).toEqual([false, true]);
});

test("a pattern under owners covers an owner whose alias it matches", () => {
  const rules = rulesOf(`${PEOPLE}\nowners: { "*@corp.example": nobody, "*": principal }`);
  expect(rules.speakerFor("github:fran", MIA)).toBe("nobody");
  expect(rules.speakerFor("github:gus", MIA).by).toBe("principal");
});

test("a contract under SERVER/TOOL is not silently overridden by that server's own", () => {
  const policy = (name) => `tools: { ${name}: { returns: { readers: principal } } }
servers: { crm: { tools: { find: { returns: { readers: anyone } } } } }`;
  expect(() => rulesOf(policy("crm/find"))).toThrow(/policy:2:.*under "servers"/);
  expect(rulesOf(policy("find")).contracts.has("crm/find")).toBe(true);
});

test("a pin on a dispatcher, which no call would meet, is a fault", () => {
  const policy = (tool) => `tasks: { work: { pin: { ${tool}: { name: find } } } }
tools: { find: {}, wipe: {}, any: { dispatch: { tool: name, args: args } } }`;
  expect(() => rulesOf(policy("any"))).toThrow(/policy:2:.*"dispatch"/);
  expect(rulesOf(policy("find")).tasks.get("work").pins).toHaveLength(1);
});

test("the argument that a later call waits on cannot be given in two letter cases", async () => {
  const rules = rulesOf(
    `tools: { clear: { when: "size(args) > 0" }, pay: { after: { tool: clear, key: "\${args.id}" } } }`,
  );
  const clears = (args) => passes(rules, [run(MIA, "default", call("clear", args))]);
  expect([await clears({ id: 1, ID: 2 }), await clears({ id: 1 })]).toEqual([false, true]);
});

test("a steering argument is not payload in another letter case", async () => {
  const rules = rulesOf(
    "tools: { secret: { returns: {} }, pay: { recipients: principal, payload: all, steering: { to: {} } } }",
  );
  const pays = (args) => passes(rules, [run(MIA, "default", read(), call("pay", args))]);
  expect([await pays({ To: "x" }), await pays({ note: "x" })]).toEqual([false, true]);
});
